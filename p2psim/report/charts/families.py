"""A family is the metrics that one figure draws. Where their names differ is a dimension of it."""

from itertools import takewhile

from p2psim.core.errors import InputError, suggestion
from p2psim.report.metrics import is_forecast_score, matching
from p2psim.report.words import metric_words, spaced
from p2psim.scenario.plot_settings import TIME, PlotSettings
from p2psim.store.metric_names import SPLITS, name_parts
from p2psim.store.metrics import declaration

NAME_PARTS = ("predictor", "horizon", "metric", "percentile", *SPLITS)
_OF_SCORES = {"predictor": 1, "horizon": 2}


def family(
    written: str, plot: PlotSettings, metrics: list[str], keys: list[str], absent: str
) -> list[str]:
    """The metrics that are `written`, and their kin if the plot asks for what tells them apart.

    `keys` are the swept ones, and `absent` begins the error for a name that is not in `metrics`.
    """
    each = (_matching(part.strip(), metrics, absent) for part in written.split(","))
    names = list(dict.fromkeys(name for found in each for name in found))
    asked = {plot.x, *plot.by, (plot.baseline or "").partition("=")[0].strip()}
    if all(map(is_forecast_score, names)):
        return _other_scores(names, asked, plot.baseline, metrics)
    asked = {word for word in (*asked, *plot.where) if word and not matching(word, keys)}
    for split in filter(asked.__contains__, SPLITS):
        if plot.x == TIME:
            raise InputError(f"curves over time are not split by {split}. Distributions are")
        names = _other_groups(names, split, metrics)
    if "percentile" in asked:
        names = _other_percentiles(names, metrics)
    if "metric" in asked and len(names) == 1:
        return _siblings(names[0], metrics)
    return names


def name_dimensions(names: list[str]) -> dict[str, list[str]]:
    """The dimensions of a family, each with its value for each name."""
    if all(map(is_forecast_score, names)):
        places = _OF_SCORES | ({"metric": 3} if _shared_pattern(names)[3] == "*" else {})
        return {part: [name.split(".")[at] for name in names] for part, at in places.items()}
    bases, splits, groups, percentiles = map(list, zip(*map(name_parts, names), strict=True))
    if len(set(splits) - {""}) > 1:
        return {"metric": _differing(names)}
    dimensions = {"metric": _differing(bases)} if len(set(bases)) > 1 else {}
    if any(splits):
        dimensions[max(splits)] = [group or "all" for group in groups]
    if len(set(percentiles)) > 1:
        dimensions["percentile"] = [each or "mean" for each in percentiles]
    return dimensions


def shared_words(names: list[str], metrics: list[str]) -> str:
    """Without what differs between the names. A predictor and a horizon are named elsewhere."""
    metric, *others = {declaration(name) for name in names}
    if all(map(is_forecast_score, names)):
        return metric.label if metric and not others else "score"
    if metric and not others:
        return metric_words(names[0], metrics) if len(names) == 1 else metric.label
    bases, _, _, percentiles = map(list, zip(*map(name_parts, names), strict=True))
    ending = f".{percentiles[0]}" if len(set(percentiles)) == 1 and percentiles[0] else ""
    if len(set(bases)) == 1:
        return metric_words(bases[0] + ending, metrics)
    start, end = _shared_ends(bases)
    shared = spaced(".".join([*start[1:], *end])) or "value"
    return metric_words(f"label.{shared}{ending}")


def _matching(pattern: str, metrics: list[str], absent: str) -> list[str]:
    """A `*` takes in percentiles and splits only if it finds nothing else."""
    if found := matching(pattern, metrics):
        whole = [name for name in found if name_parts(name).base == name]
        return whole or found
    if name_parts(pattern).base == pattern:
        metrics = list(dict.fromkeys(name_parts(name).base for name in metrics))
    endings = [name.rpartition(".")[2] for name in metrics]
    hint = suggestion(pattern, metrics if "." in pattern else endings) if metrics else ""
    raise InputError(f"{absent} '{pattern}'. {hint}".strip())


def _other_scores(
    names: list[str], asked: set[str | None], baseline: str | None, metrics: list[str]
) -> list[str]:
    parts = _shared_pattern(names)
    if baseline in {name.split(".")[1] for name in filter(is_forecast_score, metrics)}:
        asked = asked | {"predictor"}
    widened = [index for part, index in _OF_SCORES.items() if part in asked]
    if all(parts[index] == "*" for index in widened):
        return names
    return matching(".".join("*" if i in widened else p for i, p in enumerate(parts)), metrics)


def _other_groups(names: list[str], split: str, metrics: list[str]) -> list[str]:
    wanted = {name_parts(name)._replace(split=split, group="") for name in names}
    found = [name for name in metrics if name_parts(name)._replace(group="") in wanted]
    if not found:
        needs = "a protocol with `roles`" if split == "role" else f"`split_by: {split}`"
        raise InputError(f"{names[0]} is not split by {split}. That takes {needs}")
    return found


def _other_percentiles(names: list[str], metrics: list[str]) -> list[str]:
    wanted = {name_parts(name)[:3] for name in names}
    found = [
        name for name in metrics if (parts := name_parts(name))[:3] in wanted and parts.percentile
    ]
    if not found:
        raise InputError(f"{names[0]} has no percentiles in this kind of figure")
    return found


def _siblings(name: str, metrics: list[str]) -> list[str]:
    """`storage.*.load` for `storage.random.load`."""
    parts = name.split(".")
    middle = ["*"] * (len(parts) - 2)
    return _matching(".".join([parts[0], *middle, parts[-1]]), metrics, "") if middle else [name]


def _differing(names: list[str]) -> list[str]:
    """Each name, less the parts with which all begin and end."""
    start, end = map(len, _shared_ends(names))
    return [".".join(p[start : len(p) - end] or p) for p in (name.split(".") for name in names)]


def _shared_pattern(names: list[str]) -> list[str]:
    columns = zip(*(name.split(".") for name in names), strict=True)
    return [column[0] if len(set(column)) == 1 else "*" for column in columns]


def _shared_ends(names: list[str]) -> tuple[list[str], list[str]]:
    """The parts with which all the names begin, and those with which they then end."""
    split = [name.split(".") for name in names]
    start = _shared_start(split)
    return start, _shared_start([parts[len(start) :][::-1] for parts in split])[::-1]


def _shared_start(split: list[list[str]]) -> list[str]:
    columns = zip(*split, strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
