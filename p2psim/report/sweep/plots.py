"""A sweep's metric against its settings: the figure, with its name and caption."""

from p2psim.report.charts.captions import chart_name, goal_sentence, held_values, repeats
from p2psim.report.charts.chart import Chart, groups
from p2psim.report.curves.sources import units_of, with_logged_means
from p2psim.report.metrics import format_number
from p2psim.report.style import ReportFigure
from p2psim.report.sweep.axes import in_order, x_words
from p2psim.report.sweep.data import make_chart, saved_settings
from p2psim.report.sweep.figures import heat_map, lines
from p2psim.report.words import sentence
from p2psim.scenario.plot_settings import PlotSettings
from p2psim.statistics.repeats import swept_keys
from p2psim.store.results import Results

_MAX_UNASKED_LINES = 10


def metric_figure(results: Results, plot: PlotSettings) -> ReportFigure:
    keys = swept_keys(results.runs)
    together = [[key for key in group if key in keys] for group in saved_settings(results).together]
    runs = with_logged_means(results, plot.y or "")
    chart = make_chart(runs, plot, together, units_of(results))
    if len(runs.columns) > len(results.runs.columns):
        chart.label = f"mean {chart.label}"
    crowded = bool(chart.by) and chart.table[chart.by[0]].nunique() > _MAX_UNASKED_LINES
    heat = plot.heatmap or (crowded and not plot.by and not chart.cost)
    title = f"{chart.label} against {x_words(chart)}"
    if chart.baseline:
        title += f", relative to {chart.setting_words(*chart.baseline)}"
    across = chart.cost.name if chart.cost else chart.x
    return ReportFigure(
        chart_name(chart, plot.y or "", f"vs {across}", *["heatmap"] * heat),
        plot.title or sentence(title),
        _caption(chart, heat),
        heat_map(chart) if heat else lines(chart),
        chart.table,
    )


def _caption(chart: Chart, heat: bool) -> str:
    mark = "cell" if heat else "point"
    sentences = [f"Each {mark} is one run, so there are no intervals."]
    if chart.table["runs"].max() > 1 or chart.kind == "rate":
        binomial = "Bonett-Price, for paired rates" if chart.baseline else "Wilson binomial"
        method = binomial if chart.kind == "rate" else "Student's t"
        sentences = [f"Each {mark} is the mean of {repeats(chart.table['runs'])}."]
        sentences += [] if heat else [f"Bands and bars are its 95% confidence interval ({method})."]
    if chart.baseline:
        key, value = chart.baseline
        sentences.insert(0, f"Differences from {key} = {value}, paired by repeat.")
    if chart.cost:
        varied, cost = chart.key_words(chart.x), chart.cost.label
        sentences.append(f"A line's points differ in {varied}, and lie at their mean {cost}.")
    sentences += held_values(chart)
    if chart.goal is not None and not heat:
        sentences.append(_goal_reached(chart, chart.goal))
    return " ".join(sentences)


def _goal_reached(chart: Chart, goal: float) -> str:
    """Whether the goal is a floor or a ceiling is read from the trend of all the lines."""
    order = {
        value: rank for rank, value in enumerate(in_order(list(chart.table[chart.x].unique())))
    }
    table = chart.table.sort_values(chart.x, key=lambda values: values.map(order), kind="stable")
    trend = table.groupby(chart.x, sort=False)["mean"].mean()
    rising = trend.iloc[-1] >= trend.iloc[0]
    places = {}
    for values, rows in groups(table, [*chart.panels, *chart.by]):
        reached = rows.loc[rows["mean"] >= goal if rising else rows["mean"] <= goal, chart.x]
        places[values] = next((chart.setting_words(chart.x, value) for value in reached), None)
    level = f"{format_number(goal, chart.unit)} or {'more' if rising else 'less'}"
    return goal_sentence(chart, level, places)
