"""Checking the delays and trees that a user hands over."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from p2psim.core.arrays import Bools, Floats
from p2psim.core.errors import InputError, suggestion
from p2psim.formats.layout import split_unit
from p2psim.formats.newick import parse_newick, read_newick
from p2psim.formats.numerals import MISSING
from p2psim.formats.outcomes import FAILED
from p2psim.formats.textfile import shown
from p2psim.tomography.tree import Link, Tree

MAX_RECEIVERS = 1024
MAX_DELAYS = 50_000_000  # probes times receivers
MAX_DELAY = 1e100  # squares must stay finite

# The names of columns that are not receivers, in the plain form of `split_unit`.
PROBE_NAMES = (
    *("probe", "probeid", "probenumber", "probeno", "packet", "packetid", "index", "id"),
    *("seq", "seqno", "seqnum", "sequence", "sequencenumber", "icmpseq", "unnamed0"),
)
TIME_NAMES = ("time", "timestamp", "date", "datetime", "epoch", "sent", "sendtime", "senttime")
RECEIVER_NAMES = (
    *("receiver", "receiverid", "receivername", "host", "hostname", "node", "nodeid"),
    *("peer", "peerid", "destination", "dest", "dst", "target", "monitorid"),
)
ONE_WAY_NAMES = ("delay", "owd", "onewaydelay")
DELAY_NAMES = (*ONE_WAY_NAMES, "latency", "rtt")
LOSS_WORDS = dict.fromkeys(["lost", "timeout", *sorted(FAILED), "*", "\N{INFINITY}"], np.inf)

UNCLEAR = MAX_DELAY
"""Holds the place of a cell that may or may not mean a loss, until `settle_failures` is told."""

# fping writes a dash and RRDtool a U for a lost ping, but people write a dash for no data.
DELAY_WORDS = LOSS_WORDS | dict.fromkeys(
    ["-", "--", "\N{EN DASH}", "\N{EM DASH}", "u", "x", "?"], UNCLEAR
)


def check_size(probes: int, receivers: int, place: object) -> None:
    if receivers > MAX_RECEIVERS:
        hint = " Each row must be a probe, and each column a receiver" if probes < receivers else ""
        raise InputError(
            f"{place}: {receivers:,} receivers are past the limit of {MAX_RECEIVERS:,}.{hint}"
        )
    if probes * receivers > MAX_DELAYS:
        raise InputError(
            f"{place}: {probes:,} probes times {receivers:,} receivers are past the limit of "
            f"{MAX_DELAYS:,}"
        )


def check_names(names: Sequence[str], place: object) -> None:
    if "" in names:
        raise InputError(f"{place}: a receiver has no name")
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{place}: two receivers are named {shown(name)}")


def as_matrix(delays: Any) -> tuple[Floats, list[str], list[str]]:
    """(probes, receivers) numbers, the receivers' names, and notes, from an array or DataFrame."""
    frame = delays if isinstance(delays, pd.DataFrame) else _as_frame(delays)
    plain = [split_unit(str(name))[0] for name in frame.columns]
    if set(plain) & set(RECEIVER_NAMES) and set(plain) & set(DELAY_NAMES):
        raise InputError(
            "delays: this table has a row per delay. Give a row per probe, as from "
            "table.pivot(index='probe', columns='receiver', values='delay')"
        )
    labels = np.array([name in PROBE_NAMES + TIME_NAMES for name in plain], dtype=bool)
    notes = [f"The column {shown(str(name))} is not a receiver." for name in frame.columns[labels]]
    frame = frame.loc[:, ~labels]
    if not frame.size:
        raise InputError(f"delays: there are {len(frame)} probes and {frame.shape[1]} receivers")
    check_size(*frame.shape, "delays")
    names = [str(name) for name in frame.columns]
    check_names(names, "delays")
    values = np.column_stack([_numbers(column) for _, column in frame.items()])
    for row, column in np.argwhere(is_impossible(values))[:1]:
        raise InputError(
            f"delays, row {row}, column {shown(names[column])}: {values[row, column]} is not a "
            "delay. A lost probe is inf"
        )
    return values, names, notes


def is_impossible(delays: Floats) -> Bools:
    return np.asarray((abs(delays) > MAX_DELAY) & (delays != np.inf))


def is_heard(delays: Floats) -> Bools:
    """For each receiver, whether any probe was seen to arrive."""
    return np.asarray(np.isfinite(delays).any(axis=0))


def _as_frame(delays: Any) -> pd.DataFrame:
    if isinstance(delays, str | Path):
        raise InputError("delays: give an array or a DataFrame, such as read_delays(path)")
    try:
        array = np.asanyarray(delays)
    except ValueError:
        raise InputError("delays: the rows differ in length. Use NaN for not observed") from None
    if array.ndim != 2:
        raise InputError(f"delays: the shape must be (probes, receivers), not {array.shape}")
    check_size(len(array), array.shape[1], "delays")
    return pd.DataFrame(array, copy=False)


def _numbers(column: pd.Series[Any]) -> Floats:
    place = f"column {shown(str(column.name))}"
    if column.dtype.kind == "m":
        return np.asarray(column.to_numpy() / np.timedelta64(1, "ms"))
    if column.dtype.kind in "bcM":
        raise InputError(f"delays, {place}: values of type {column.dtype} are not delays")
    if column.dtype.kind in "iuf":
        return column.to_numpy(float, na_value=np.nan)
    text = column.astype(str).str.strip().str.casefold().fillna("")
    values = pd.to_numeric(text, errors="coerce").fillna(text.map(DELAY_WORDS))
    for row in np.flatnonzero(values.isna() & ~text.isin(MISSING))[:1]:
        cell = shown(str(column.iloc[row]))
        raise InputError(f"delays, row {row}, {place}: {cell} is not a number or 'lost'")
    return values.to_numpy(float)


def as_tree(tree: str | Path, names: Sequence[str]) -> tuple[Tree, list[str]]:
    """The tree over these receivers, from Newick text or a file, and the leaves left out of it."""
    is_text = isinstance(tree, str) and re.match(r"\s*[(\[]", tree)
    place = "the given tree" if is_text else str(tree)
    root = parse_newick(str(tree), place) if is_text else read_newick(Path(tree))
    leaves = set(root.leaves())
    # Most programs write a space in a name as an underscore.
    bits = {
        name if name in leaves else name.replace(" ", "_"): 1 << column
        for column, name in enumerate(names)
    }
    for column, name in enumerate(names):
        if not any(
            bits.get(leaf) == 1 << column for leaf in {name, name.replace(" ", "_")} & leaves
        ):
            spare = sorted(leaves - bits.keys())[:50]
            hint = f" {suggestion(name, spare)}" if spare else ""
            raise InputError(f"{place} has no leaf for the receiver {shown(name)}.{hint}")
    below: dict[int, Link] = {}
    for node in reversed(list(root.walk())):
        own = 0 if node.children else bits.get(node.name, 0)
        below[id(node)] = own + sum(below[id(child)] for child in node.children)
    return Tree.from_links(len(names), below.values()), sorted(leaves - bits.keys())


def listing(names: Iterable[str], most: int = 8) -> str:
    """Users' names for a message."""
    quoted = [shown(name) for name in names]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more
