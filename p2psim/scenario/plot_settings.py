"""What one figure shows, and how it looks."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from p2psim.core.errors import InputError
from p2psim.core.settings import Settings, Whole
from p2psim.scenario.values import label

TIME = "time"
_MAX_INCHES = 30


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _joined(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else value


def _peers(value: Any) -> Any:
    if isinstance(value, str):
        return [] if value == "all" else value.split(",")
    return _listed(value)


def inches(size: str) -> tuple[float, float]:
    """The width and height in `3.4x2.4` or `8.5x6cm`."""
    found = re.fullmatch(r"(\d+\.?\d*) ?x ?(\d+\.?\d*) ?(in|cm|)", size.strip().lower())
    if not found:
        raise InputError("write a width and a height, such as 3.4x2.4 in inches, or 8.5x6cm")
    width, height = (float(side) / (2.54 if found[3] == "cm" else 1) for side in found.groups()[:2])
    if not 1 <= min(width, height) <= max(width, height) <= _MAX_INCHES:
        raise InputError(f"each side must be from 1 to {_MAX_INCHES} inches")
    return width, height


Text = Annotated[str, BeforeValidator(label)]
Metrics = Annotated[str, BeforeValidator(_joined)]
AxisScale = Literal["linear", "log"]


class PlotSettings(Settings):
    """One [figure](figures.md). The options of `p2psim plot` have the same names."""

    y: Metrics | None = Field(
        default=None,
        description="A metric, a list, or a family: `storage.*.load`. By default the main ones.",
    )
    x: str | None = Field(
        default=None,
        description="A swept key, `time`, `horizon`, `predictor` or a metric. By default a "
        "swept key.",
    )
    cdf: Metrics | None = Field(
        default=None, description="In place of `x` and `y`: a recorded value, for its distribution."
    )
    tail: bool = Field(
        default=False, description="With `cdf`: the share above each value, on a logarithmic axis."
    )
    sequence: Annotated[tuple[Whole, ...], BeforeValidator(_peers)] | None = Field(
        default=None,
        description="For one run only: the peers, or `all`, for a diagram of its message log.",
    )
    by: Annotated[tuple[str, ...], BeforeValidator(_listed)] = Field(
        default=(),
        description="What gets a line each: swept keys, `metric`, `percentile`, `region`, `class`, "
        "`role`, `predictor` or `horizon`.",
    )
    where: dict[str, Any] = Field(
        default={},
        description="Draw only these values, as in `{horizon: 12h}` or `{horizon: [3h, 12h]}`.",
    )
    baseline: Text | None = Field(
        default=None,
        description="Draw paired differences from this value: `last_state`, `usual_state`, or "
        "`KEY=VALUE`.",
    )
    heatmap: bool = Field(
        default=False, description="Draw `by` against `x`, with `y` as the colour."
    )
    goal: Text | None = Field(
        default=None, description="A level of `y` to mark. The caption says where lines reach it."
    )
    title: Text | None = Field(default=None, description="Above the figure, and on the page.")
    xlabel: Text | None = Field(default=None, description="The x axis's words. Its unit is added.")
    ylabel: Text | None = Field(default=None, description="Likewise.")
    rename: dict[Text, Text] = Field(
        default={}, description="Words to show for keys and values, as in `{d: mesh degree}`."
    )
    xscale: AxisScale | None = Field(default=None, description="By default as suits the values.")
    yscale: AxisScale | None = Field(default=None, description="Likewise.")
    xmin: Text | None = Field(
        default=None, description="Where the x axis begins, with its unit: `30min`, `5%`, `1MB`."
    )
    xmax: Text | None = Field(default=None, description="Where it ends.")
    ymin: Text | None = Field(default=None, description="Likewise.")
    ymax: Text | None = Field(default=None, description="Likewise.")
    size: Annotated[Text, AfterValidator(lambda size: inches(size) and size)] | None = Field(
        default=None, description="Width and height, as in `3.4x2.4` (inches) or `8.5x6cm`."
    )

    @property
    def is_curve(self) -> bool:
        """Whether it draws distributions or courses over time, and not one number for each run."""
        return self.cdf is not None or self.x == TIME

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.cdf is not None and (self.x or self.y):
            raise InputError("cdf sets both axes, so it goes without x and y")
        others = (
            self.x,
            self.y,
            self.cdf,
            self.by,
            self.where,
            self.baseline,
            self.heatmap,
            self.goal,
        )
        if self.sequence is not None and any(
            (*others, self.xscale, self.yscale, self.xmin, self.xmax)
        ):
            raise InputError("sequence goes only with words, a size, and the times ymin and ymax")
        if self.tail and self.cdf is None:
            raise InputError("tail is a way to draw a distribution, so it needs cdf")
        if self.is_curve and (self.baseline or self.heatmap):
            raise InputError("a distribution or a curve over time has no baseline or heat map")
        if self.heatmap and (self.xscale or self.xmin or self.xmax):
            raise InputError("a heat map's columns have no scale or limits. Choose them with where")
        return self
