"""When things happen in a run of a given length, and whether they fit."""

from p2psim.core.errors import SettingError
from p2psim.core.units import DAY_SECONDS, SECOND, describe_duration, nanoseconds
from p2psim.simulation.network.settings import NetworkSettings
from p2psim.simulation.settings import PredictionSettings, ProbingSettings

MAX_SAMPLES = 1_000_000
_LAST_REPORTS = 60 * SECOND


def first_training(settings: PredictionSettings, end: int) -> int:
    """When peers first train, in a run that ends at `end`. Both are in nanoseconds."""
    if settings.train is not None:
        return nanoseconds(settings.train)
    return nanoseconds(10 * DAY_SECONDS) if end >= nanoseconds(14 * DAY_SECONDS) else end // 2


def probing_period(settings: ProbingSettings, end: int) -> tuple[int, int]:
    """Probes are sent in [start, stop), which leaves time for the last reports."""
    start = nanoseconds(settings.start)
    if settings.interval is not None:
        return start, start + settings.probes * nanoseconds(settings.interval)
    return start, end - _closing_time(end)


def probe_timeout(end: int) -> int:
    """How long a receiver waits for a probe, or for a report to be acknowledged."""
    return max(_closing_time(end) // 12, 1)


def _closing_time(end: int) -> int:
    return min(_LAST_REPORTS, end // 10)


def check_warmup(duration: float, warmup: float) -> None:
    if nanoseconds(warmup) >= nanoseconds(duration):
        lasts = describe_duration(duration)
        raise SettingError("warmup", f"leaves nothing to measure, as the whole run lasts {lasts}")


def check_timetable(
    duration: float,
    network: NetworkSettings,
    prediction: PredictionSettings | None,
    probing: ProbingSettings | None,
) -> None:
    """Refuse settings that ask for more time than the run has."""
    end = nanoseconds(duration)

    def require(needed: int, key: str, what: str) -> None:
        if needed > end:
            raise SettingError(
                key,
                f"{what}. That needs a `duration` of {describe_duration(needed / SECOND)}, "
                f"and the run lasts {describe_duration(duration)}",
            )

    def limit_samples(interval: float, key: str) -> None:
        if duration / interval > MAX_SAMPLES:
            raise SettingError(
                key,
                f"fits {duration / interval:,.0f} times into the run. The limit is {MAX_SAMPLES:,}",
            )

    for event in network.events:
        require(nanoseconds(event.at), "network.events", "an event is after the end")
    if prediction:
        limit_samples(prediction.interval, "prediction.interval")
        limit_samples(prediction.retrain or duration, "prediction.retrain")
        interval = nanoseconds(prediction.interval)
        first_scored = -(-first_training(prediction, end) // interval)
        require(
            (first_scored + prediction.steps[-1] + 1) * interval,
            "prediction.train",
            "this and the longest horizon leave nothing to score",
        )
    if probing:
        limit_samples(probing.report, "probing.report")
        start, stop = probing_period(probing, end)
        if probing.schedule != "even":
            require(
                start + 4 * nanoseconds(probing.report) + _closing_time(end),
                "probing.report",
                "a guided schedule needs four rounds of reports",
            )
        require(
            max(stop, start + probing.probes) + _closing_time(end),
            "probing",
            "`start`, `probes` and `interval` leave no time for the last reports",
        )
