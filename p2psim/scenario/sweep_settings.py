"""The `sweep:` section of a scenario."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from p2psim.core.errors import InputError
from p2psim.core.settings import Count, PositiveDuration, Settings
from p2psim.scenario.plot_settings import PlotSettings
from p2psim.scenario.ranges import swept_values


def _has_values(written: Any) -> Any:
    swept_values(written)
    return written


def _equally_long(group: dict[str, Any]) -> dict[str, Any]:
    lengths = {key: len(swept_values(written)) for key, written in group.items()}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{key} has {length}" for key, length in lengths.items())
        raise InputError(f"keys that vary together need equally many values, but {counts}")
    return group


Axes = dict[str, Annotated[Any, AfterValidator(_has_values)]]


class SweepSettings(Settings):
    """What `p2psim sweep` varies. `p2psim run` ignores it."""

    grid: Axes = Field(
        default={},
        description="Dotted keys, each with a list or a range. Every combination is run.",
    )
    together: tuple[Annotated[Axes, AfterValidator(_equally_long)], ...] = Field(
        default=(), description="Groups of keys whose values go in step. A group is one more axis."
    )
    exclude: tuple[dict[str, Any], ...] = Field(
        default=(),
        description="Points to leave out: those that match all the keys of any one entry.",
    )
    repeats: Count = Field(
        default=1,
        description="Runs of each point. Repeat r has one seed at every point, from `seed` and r.",
    )
    time_limit: PositiveDuration | None = Field(
        default=None,
        description="The wall time after which a run is stopped, and fails. "
        "Compiling does not count.",
    )
    max_rows: Count = Field(
        default=1_000_000,
        description="The size to which each table of curves, distributions or "
        "logged rows is thinned.",
    )
    plots: tuple[PlotSettings, ...] = Field(
        default=(),
        description="The report's figures. By default the main metrics against the swept keys.",
    )
