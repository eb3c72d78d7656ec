"""Drawing saved results: all of them again, or one figure that a user describes."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from p2psim.core.errors import InputError
from p2psim.core.options import validated
from p2psim.report.page import FIGURES, Picture, save_figures, write_report
from p2psim.report.plot import Plot
from p2psim.report.saving import FORMATS, finish
from p2psim.report.selection import chosen_figures
from p2psim.report.style import house_style
from p2psim.scenario.plot_settings import PlotSettings
from p2psim.store.folder import load
from p2psim.store.results import Results


def plot(results: Results | str | os.PathLike[str], **options: Any) -> Plot:
    """One figure of a run or a sweep, given as its results or its folder. Nothing is written.

    The options are those of `p2psim plot`, as in `plot(results, cdf="dht.latency", by="alpha")`.
    """
    settings = validated(PlotSettings, options)
    return one_plot(results if isinstance(results, Results) else load(results), settings)


def one_plot(results: Results, settings: PlotSettings) -> Plot:
    if settings.y is None and settings.cdf is None and settings.sequence is None:
        raise InputError("one figure needs its metric: give y or cdf")
    with house_style():
        (drawn,) = chosen_figures(results, settings)
        finish(drawn.figure, results.synthetic)
    assert drawn.table is not None
    return Plot(drawn.title, drawn.caption, drawn.figure, drawn.table)


def figure_formats(written: Iterable[str]) -> list[str]:
    """File endings, from texts such as `png,pdf` and `.SVG`."""
    endings = [part.strip(". ").lower() for text in written for part in text.split(",")]
    if unknown := set(endings) - set(FORMATS):
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not '{unknown.pop()}'")
    return endings


def redraw(folder: Path, formats: Sequence[str]) -> tuple[list[Picture], list[str]]:
    """Write the folder's figures and report. Returns the figures, and the notes for the reader."""
    results = load(folder)
    return write_report(results, folder, formats), results.notes


def add_figures(folder: Path, settings: PlotSettings, formats: Sequence[str]) -> list[Picture]:
    """Add figures to a folder, and leave its report as it is."""
    results = load(folder)
    figures = chosen_figures(results, settings)
    return save_figures(figures, folder / FIGURES, formats, results.synthetic)
