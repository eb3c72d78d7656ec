"""The few numbers that a reader wants first, for the terminal and the top of the page."""

from collections.abc import Iterable, Mapping, Sequence

from p2psim.core.metrics import Metric
from p2psim.core.units import describe_duration
from p2psim.prediction.metrics import SCORE_COLUMNS
from p2psim.report.metrics import SYMBOLS, format_number, users_metrics
from p2psim.report.settings import shows_overlay
from p2psim.report.text_table import TextTable, more_in
from p2psim.simulation.metrics import LINKS, TRAFFIC
from p2psim.simulation.settings import BUILT_IN_LABELS
from p2psim.store.metric_names import PERCENTILES, name_parts
from p2psim.store.metrics import declared_or_guessed
from p2psim.store.results import Results
from p2psim.tomography.metrics import CHANGES
from p2psim.traces.metrics import TRACE

_OVERVIEW = (
    "churn.peers",
    "churn.availability",
    "overlay.shuffles",
    "overlay.dead_links",
    "overlay.largest_component",
    "prediction.histories_held",
)
_TREE = ("tomography.exact", "tomography.rf_error", "tomography.coverage", "tomography.link_error")
_CHANGES = tuple(metric.name for metric in CHANGES)
_MAX_ROWS = 40
_MAX_COLUMNS = 6


def headlines(results: Results) -> list[TextTable]:
    if results.kind == "sweep":
        from p2psim.report.sweep.headlines import sweep_tables

        return sweep_tables(results)
    metrics = results.metrics
    if results.kind == "trace":
        return [trace_overview(metrics, results.synthetic)]
    changed = any(metrics.get(name) for name in _CHANGES)
    has_overlay = shows_overlay(results)
    overview = [name for name in _OVERVIEW if has_overlay or not name.startswith("overlay.")]
    tables = [
        _listing("overlay" if has_overlay else "churn", overview, metrics),
        _accuracy(metrics),
        _listing("hidden tree", _TREE + _CHANGES if changed else _TREE, metrics),
    ]
    if results.kind == "run":
        tables.append(_by_protocol("traffic", TRAFFIC, metrics))
        tables.append(_by_protocol("links", LINKS, metrics))
        tables.append(_protocols(metrics, results.metric_units))
    return [table for table in tables if table.rows]


def trace_overview(metrics: Mapping[str, float], synthetic: bool) -> TextTable:
    rows = [
        [each.label, _shown(each, metrics[each.name])] for each in TRACE if each.name in metrics
    ]
    return TextTable(["synthetic trace" if synthetic else "trace", ""], rows)


def ranking(results: Results) -> TextTable:
    """Each predictor's accuracy and rank at every horizon, from the results of `p2psim predict`."""
    cells: dict[str, dict[str, str]] = {}
    for row in results.accuracy.to_dict("records"):
        cell = f"{100 * row['accuracy']:.2f} ({row['rank']})"
        cells.setdefault(row["predictor"], {})[row["horizon"]] = cell
    title = "% right (rank), synthetic churn" if results.synthetic else "% right (rank)"
    return TextTable(
        [title, *results.accuracy["horizon"].unique()],
        [[name, *row.values()] for name, row in cells.items()],
        "Predictors share a rank unless they differ with 95% confidence, paired peer by peer.",
    )


def _listing(title: str, names: Iterable[str], metrics: dict[str, float]) -> TextTable:
    listed = [declared_or_guessed(name, [metrics[name]]) for name in names if name in metrics]
    return TextTable(
        [title, ""], [[each.label, _shown(each, metrics[each.name])] for each in listed]
    )


def _shown(metric: Metric, value: float) -> str:
    if metric.kind == "rate" and value in (0, 1):
        return "yes" if value else "no"
    return describe_duration(value) if metric.unit == "s" else format_number(value, metric.unit)


def _by_protocol(title: str, family: Sequence[Metric], metrics: dict[str, float]) -> TextTable:
    """A column for each protocol that has these metrics."""
    parts = (name.partition(".")[0] for name in filter(family[0].declares, metrics))
    labels, rows = [part for part in parts if part not in BUILT_IN_LABELS], []
    for metric in family:
        values = (metrics.get(f"{label}.{metric.name.partition('.')[2]}") for label in labels)
        rows.append([metric.label, *("" if v is None else _shown(metric, v) for v in values)])
    return TextTable([title, *labels], rows if labels else [])


def _protocols(metrics: dict[str, float], units: dict[str, str]) -> TextTable:
    """A row for each of users' metrics, with its percentiles. Splits come last, as room allows."""
    own = users_metrics(metrics)
    folded = {f"{name}.{ending}" for name in own for ending in PERCENTILES}
    names = sorted((n for n in own if n not in folded), key=_splits_last)
    # Where the whole and its part are both 0, the part says nothing new.
    telling = [
        n for n in names if metrics[n] or metrics.get(base := name_parts(n).base) != 0 or n == base
    ]
    rows = [_with_percentiles(name, metrics, units) for name in telling[:_MAX_ROWS]]
    has_percentiles = any(row[2:] for row in rows)
    header = ["protocols", "value", *PERCENTILES] if has_percentiles else ["protocols", ""]
    rows = [row + [""] * (len(header) - len(row)) for row in rows]
    return TextTable(header, rows, more_in(len(names) - len(rows), "metric", "summary.json"))


def _splits_last(name: str) -> tuple[str, str]:
    parts = name_parts(name)
    return (parts.base, parts.split) if parts.split else ("", "")


def _with_percentiles(name: str, metrics: dict[str, float], units: dict[str, str]) -> list[str]:
    """Without them if they would only repeat the value. A unit that is a word is written once."""
    value, percentiles = metrics[name], [metrics.get(f"{name}.{each}") for each in PERCENTILES]
    known = [each for each in percentiles if each is not None]
    unit = declared_or_guessed(name, [value, *known], units).unit
    symbol = unit if unit in SYMBOLS else ""
    cells = ["" if each is None else format_number(each, symbol) for each in percentiles]
    return [name, format_number(value, unit), *cells * any(each != value for each in known)]


def _accuracy(metrics: dict[str, float]) -> TextTable:
    scores: dict[str, dict[str, str]] = {}
    accuracy = SCORE_COLUMNS["accuracy"]
    for name in filter(accuracy.declares, metrics):
        predictor, horizon = accuracy.placeholders(name).values()
        scores.setdefault(predictor, {})[horizon] = _shown(accuracy, metrics[name])
    horizons = _spread(list(dict.fromkeys(horizon for row in scores.values() for horizon in row)))
    rows = [[predictor, *(row.get(h, "") for h in horizons)] for predictor, row in scores.items()]
    return TextTable(["forecast accuracy", *horizons], rows)


def _spread(names: list[str]) -> list[str]:
    """As many as fit a terminal, from the first to the last."""
    if len(names) <= _MAX_COLUMNS:
        return names
    return [names[i * (len(names) - 1) // (_MAX_COLUMNS - 1)] for i in range(_MAX_COLUMNS)]
