"""The peers and the stretch of time that a run replays."""

from dataclasses import dataclass, replace

import numpy as np

from p2psim.core.errors import InputError
from p2psim.core.options import OptionError, as_key, options_spelt
from p2psim.core.streams import stream
from p2psim.core.units import SECOND, describe_duration, format_duration, nanoseconds
from p2psim.formats.textfile import checksum
from p2psim.traces.pitfalls import SYNTHETIC_NOTE, peer_pitfalls, recording_pitfalls
from p2psim.traces.public import locate
from p2psim.traces.replay.jitter import jittered, sampling_period
from p2psim.traces.replay.reuse import reused
from p2psim.traces.settings import DEFAULT_DURATION, ChurnSettings, ReadOptions, default_peers
from p2psim.traces.trace import Trace


@dataclass(frozen=True)
class Churn:
    trace: Trace
    """Exactly what to replay, from time 0."""
    notes: list[str]
    """What could mislead a study of these peers in this window."""
    checksum: str | None = None
    """The SHA-256 of the trace file, or of the contents of a `Trace` given from Python."""


def load_churn(
    settings: ChurnSettings, duration: float | None, seed: int, *, predicts: bool = True
) -> Churn:
    """A scenario's churn, before `disturb` applies its events.

    With no `duration` in seconds, a trace is replayed to its end. Unless the run `predicts`, the
    notes leave out what concerns only predictors.
    """
    if settings.trace is None:
        return _generated(settings, duration or DEFAULT_DURATION, seed)
    if isinstance(settings.trace, Trace):
        whole, digest = settings.trace, settings.trace.checksum
    else:
        from p2psim.traces.formats.read import read_with  # which a synthetic run need not load

        path = locate(settings.trace)
        with options_spelt(as_key("churn.read")):
            whole, digest = read_with(path, settings.read or ReadOptions()), checksum(path)
    jitter = (
        sampling_period(whole) if settings.jitter is True else nanoseconds(settings.jitter or 0)
    )
    with options_spelt(as_key("churn")):
        churn = excerpt(
            whole,
            settings.start,
            duration,
            settings.peers,
            seed,
            settings.reuse,
            jitter,
            predicts=predicts,
        )
    return Churn(churn.trace, churn.notes, digest)


def excerpt(
    whole: Trace,
    start: float = 0.0,
    duration: float | None = None,
    peers: int | None = None,
    seed: int = 0,
    reuse: bool | None = None,
    jitter: int = 0,
    *,
    predicts: bool = True,
) -> Churn:
    """A window of a trace in seconds, for a random subset of its peers, with its warnings.

    `reuse` is None where the user has no such option. `jitter` is in nanoseconds.
    """
    first = nanoseconds(start)
    if first >= whole.span:
        raise InputError(
            f"the start, {format_duration(start)}, is not before the end of the trace, "
            f"which lasts {_exactly(whole.span)}"
        )
    span = whole.span - first if duration is None else nanoseconds(duration)
    peers = peers or whole.peers
    shortfall = _shortfall(whole, first, span, peers)
    if shortfall and reuse is None:
        raise InputError(shortfall)
    if shortfall and not reuse:
        raise OptionError(shortfall, "reuse", True, advice="Ask for less, or give {}")

    chosen = jittered(whole, jitter, seed)  # first, so that no choice of window or peers matters
    if peers < whole.peers:  # a prefix of one order, so that a larger subset holds a smaller one
        order = stream(seed, "churn", "peers").permutation(whole.peers)
        chosen = chosen.select(np.sort(order[:peers]))
    if shortfall:
        trace, used, notes = reused(chosen.window(first, whole.span), peers, span, seed)
    else:
        trace, used, notes = chosen.window(first, first + span), span, []
    if not trace.availability >= 0:
        raise InputError("the trace observed none of these peers in this window")
    if whole.synthetic:
        return Churn(trace, [SYNTHETIC_NOTE, *notes])
    recording = recording_pitfalls(whole, first, first + used)
    return Churn(
        trace, [*whole.remarks, *notes, *recording, *peer_pitfalls(trace, predicts=predicts)]
    )


def _generated(settings: ChurnSettings, duration: float, seed: int) -> Churn:
    from p2psim.traces.synthetic.generator import (
        generate,  # Numba, which reading a file can do without
    )

    model = settings.synthetic or "skype"
    trace = generate(model, settings.peers or default_peers(model), duration, seed, settings.start)
    if model == "none":  # no churn at all, so none that could pass for measured
        return Churn(replace(trace, synthetic=False), [])
    return Churn(trace, [SYNTHETIC_NOTE])


def _shortfall(whole: Trace, first: int, span: int, peers: int) -> str | None:
    if peers > whole.peers:
        return f"{peers:,} peers were asked for, but the trace has {whole.peers:,}"
    if first + span > whole.span:
        after = f" after the start at {format_duration(first / SECOND)}" if first else ""
        return (
            f"a duration of {format_duration(span / SECOND)} was asked for, "
            f"but the trace has {_exactly(whole.span - first)}{after}"
        )
    return None


def _exactly(span: int) -> str:
    rounded, exact = describe_duration(span / SECOND), format_duration(span / SECOND)
    return exact if rounded.replace(" ", "") == exact else f"{rounded} ({exact})"
