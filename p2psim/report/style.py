"""The look that all figures share."""

import zlib
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import matplotlib as mpl
import pandas as pd
from cycler import cycler
from matplotlib.figure import Figure

from p2psim.core.units import DAY_SECONDS, HOUR_SECONDS
from p2psim.prediction.settings import USUAL_STATE

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#000000", "#888888"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK, GREY)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")

_PREDICTORS = (
    "bagged_ngram",
    "seasonal",
    "cluster_ngram",
    "hybrid",
    "state_based",
    "ngram",
    "last_state",
    "saturating_counter",
)
# From Paul Tol's palettes.
_INDIGO = "#332288"
_OTHER_COLOURS = ("#AA4499", "#882255", "#999933", "#44AA99", "#661100")


class ReportFigure(NamedTuple):
    """A figure, with its file name (no ending) and the words that go with it on the page."""

    name: str
    title: str
    caption: str
    figure: Figure
    table: pd.DataFrame | None = None
    """Its numbers, if they are in no other table. They are saved beside it."""


def house_style() -> AbstractContextManager[None]:
    """Draw and save inside this. Users' text is never read as mathematics."""
    return mpl.rc_context(
        {
            "axes.grid": True,
            "axes.axisbelow": True,
            "axes.prop_cycle": cycler(color=COLOURS),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": "medium",
            "font.size": 10,
            "grid.color": "#E6E6E6",
            "legend.frameon": False,
            "lines.markersize": 4.5,
            "pdf.fonttype": 42,
            "savefig.dpi": 130,
            "text.parse_math": False,
        }
    )


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (6.4, 3.6), **sharing: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, as from `pyplot.subplots` but with no global state."""
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(rows, columns, **sharing)


def predictor_style(name: str) -> dict[str, Any]:
    """The colour and marker of a predictor, the same in every figure."""
    if name == USUAL_STATE:
        return {"color": _INDIGO, "marker": "<"}
    if name in _PREDICTORS:
        index = _PREDICTORS.index(name)
        return {"color": COLOURS[index], "marker": MARKERS[index]}
    index = zlib.crc32(name.encode())
    return {
        "color": _OTHER_COLOURS[index % len(_OTHER_COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
    }


def time_unit(span: float) -> tuple[float, str]:
    """The seconds in, and the name of, a unit that suits an axis of `span` seconds."""
    for size, name in ((DAY_SECONDS, "days"), (HOUR_SECONDS, "hours"), (60, "minutes")):
        if span >= 3 * size:
            return size, name
    return 1, "seconds"
