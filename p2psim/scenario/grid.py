"""From a sweep's axes and exclusions to its points."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from p2psim.core.errors import InputError, suggestion
from p2psim.core.keys import Keys, dotted
from p2psim.scenario.draft import Draft, exclusive_key, split_keys, turns_off
from p2psim.scenario.load import Override, validate
from p2psim.scenario.ranges import MAX_RUNS, swept_values
from p2psim.scenario.sweep_settings import SweepSettings
from p2psim.scenario.values import label, meaning

type Point = tuple[Override, ...]
"""A value for each swept key."""

type Axis = dict[Keys, Sequence[Any]]
"""Keys that vary together: the values of each, by where it is written."""


def expand(settings: SweepSettings, draft: Draft) -> list[Point]:
    """Every combination that is not excluded, with the last axis varying fastest."""
    axes = list(_axes(settings))
    _check_keys(axes, draft)
    runs = settings.repeats * math.prod(len(next(iter(axis.values()))) for axis in axes)
    if runs > MAX_RUNS:
        raise InputError(
            f"{draft.locate(('sweep',))}: {runs:,} runs are past the limit of {MAX_RUNS:,}"
        )
    exclusions = [
        {key: _meanings(written) for key, written in entry.items()} for entry in settings.exclude
    ]
    combinations = itertools.product(*(_steps(axis, draft) for axis in axes))
    points = [sum(parts, ()) for parts in combinations]
    points = [point for point in points if not any(_matches(point, e) for e in exclusions)]
    if not points:
        raise InputError(f"{draft.locate(('sweep', 'exclude'))}: leaves no point to run")
    return points


def check_exclusions(settings: SweepSettings, draft: Draft) -> None:
    """A misspelt exclusion would exclude nothing, and say nothing."""
    swept = {str(at[-1]): values for axis in _axes(settings) for at, values in axis.items()}
    for index, entry in enumerate(settings.exclude):
        for key, written in entry.items():
            place = draft.locate(("sweep", "exclude", index, key))
            if key not in swept:
                raise InputError(f"{place}: is not swept. {suggestion(key, swept)}")
            if not _meanings(written) & set(map(meaning, swept[key])):
                hint = suggestion(label(written), map(label, swept[key][:50]))
                raise InputError(f"{place}: is never {label(written)}. {hint}")


def fix_swept_key(change: Override, draft: Draft) -> Draft:
    """Stop sweeping what an override sets, turns off or rules out."""
    for axis in _axes(validate(SweepSettings, draft, ("sweep",))):
        for at, values in axis.items():
            keys = split_keys(str(at[-1]))
            off = turns_off(change.keys, change.value) and keys[: len(change.keys)] == change.keys
            if keys == change.keys:
                count = len(values) if len(axis) > 1 else 1
                draft = draft.put(at, [change.value] * count, change.place)
            elif off or keys[:2] == exclusive_key(change.keys):
                draft = draft.without(at)
    return draft


def _axes(settings: SweepSettings) -> Iterator[Axis]:
    for key, written in settings.grid.items():
        yield {("sweep", "grid", key): swept_values(written)}
    for index, group in enumerate(settings.together):
        if group:
            yield {("sweep", "together", index, key): swept_values(v) for key, v in group.items()}


def _check_keys(axes: list[Axis], draft: Draft) -> None:
    seen: set[Keys] = set()
    for at in itertools.chain(*axes):
        keys = split_keys(str(at[-1]))
        if keys[0] in ("name", "report", "sweep") or "" in keys:
            raise InputError(f"{draft.locate(at)}: cannot be swept")
        if keys in seen:
            raise InputError(f"{draft.locate(at)}: is swept twice")
        seen.add(keys)


def _steps(axis: Axis, draft: Draft) -> list[Point]:
    """The axis' points. One that is listed twice counts once, or it would narrow the intervals."""
    columns = [(split_keys(str(at[-1])), draft.place(at)) for at in axis]
    rows = {tuple(map(label, row)): row for row in zip(*axis.values(), strict=True)}
    return [
        tuple(Override(keys, value, at) for (keys, at), value in zip(columns, row, strict=True))
        for row in rows.values()
    ]


def _meanings(written: Any) -> set[object]:
    """An exclusion's value, which if it is a list also stands for each of its items."""
    return set(map(meaning, [written, *(written if isinstance(written, list) else ())]))


def _matches(point: Point, exclusion: dict[str, set[object]]) -> bool:
    values = {dotted(change.keys): change.value for change in point}
    return bool(exclusion) and all(
        key in values and meaning(values[key]) in excluded for key, excluded in exclusion.items()
    )
