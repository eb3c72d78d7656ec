"""The figures that a user asks for, or that a sweep's scenario lists, or else the main ones."""

from collections.abc import Iterator

from p2psim.core.errors import InputError
from p2psim.report.curves.plots import curve_figure
from p2psim.report.curves.sources import main_curves, main_distributions
from p2psim.report.metrics import main_families
from p2psim.report.sequence import sequence_figure
from p2psim.report.style import ReportFigure
from p2psim.report.sweep.data import saved_settings
from p2psim.report.sweep.plots import metric_figure
from p2psim.scenario.plot_settings import TIME, PlotSettings
from p2psim.statistics.repeats import metric_names
from p2psim.store.results import Results

_MAX_UNASKED = 6
_MAX_UNASKED_CURVES = 3
_MAX_POINTS_FOR_CURVES = 24


def report_figures(results: Results) -> Iterator[ReportFigure]:
    """A sweep's report. A figure that cannot be drawn becomes a note, and stops no other."""
    if results.runs.empty:
        return
    listed = saved_settings(results).plots or [PlotSettings(), *_unasked_curves(results)]
    for plot in listed:
        if plot.sequence is not None:
            results.notes.append("a sequence diagram is for one run, so the sweep's is not drawn")
            continue
        for each in for_each_metric(results, plot):
            try:
                yield _draw(results, each)
            except InputError as error:
                results.notes.append(f"the figure of {each.y or each.cdf} is not drawn: {error}")


def chosen_figures(results: Results, plot: PlotSettings) -> Iterator[ReportFigure]:
    """The figure that `plot` describes or, if it names no metric, one for each main metric."""
    if results.kind not in ("run", "sweep"):
        raise InputError(f"the results of `p2psim {results.kind}` can only be redrawn whole")
    if plot.sequence is not None:
        yield sequence_figure(results, plot)
        return
    if results.kind == "run" and not plot.is_curve:
        plot = _over_time(plot)
    if results.kind == "sweep" and results.runs.empty:
        raise InputError("the sweep has no finished run to draw")
    for each in for_each_metric(results, plot):
        yield _draw(results, each)


def for_each_metric(results: Results, plot: PlotSettings) -> list[PlotSettings]:
    if plot.y is not None or plot.cdf is not None:
        return [plot]
    if plot.x == TIME:
        families = main_curves(results) or ["overlay.dead_links"]
    else:
        families = main_families(metric_names(results.runs))
    if {plot.x, *plot.by, *plot.where} & {"predictor", "horizon"}:
        families = [name for name in families if name.startswith("prediction.")] or families
    return [plot.model_copy(update={"y": family}) for family in families[:_MAX_UNASKED]]


def _over_time(plot: PlotSettings) -> PlotSettings:
    if plot.x is not None or plot.baseline or plot.heatmap:
        raise InputError(
            "these are the results of one run, not of a sweep. Draw a distribution with cdf, or a "
            "metric y against time"
        )
    return plot.model_copy(update={"x": TIME})


def _unasked_curves(results: Results) -> Iterator[PlotSettings]:
    if results.metrics.get("sweep.points", 1) <= _MAX_POINTS_FOR_CURVES:
        for name in main_distributions(results)[:_MAX_UNASKED_CURVES]:
            yield PlotSettings(cdf=name)
        for name in main_curves(results)[:_MAX_UNASKED_CURVES]:
            yield PlotSettings(x=TIME, y=name)


def _draw(results: Results, plot: PlotSettings) -> ReportFigure:
    return (curve_figure if plot.is_curve else metric_figure)(results, plot)
