"""The points of a sweep, each validated before any is run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from p2psim.core.errors import InputError
from p2psim.core.keys import Keys, dotted
from p2psim.core.usercode import CodeName
from p2psim.scenario.draft import SECTIONS, Draft, turns_off
from p2psim.scenario.grid import Point, check_exclusions, expand, fix_swept_key
from p2psim.scenario.inputs import absolute, map_leaves, own_settings, sources
from p2psim.scenario.load import (
    Override,
    Overrides,
    Source,
    parse_overrides,
    read_draft,
    resolve,
    validate,
)
from p2psim.scenario.model import Scenario
from p2psim.scenario.sweep_settings import SweepSettings
from p2psim.scenario.values import label
from p2psim.scenario.yamltext import write_yaml


@dataclass
class SweepPlan:
    """A scenario, and the points at which to run it."""

    written: Draft
    settings: SweepSettings
    points: list[Point]
    overrides: list[Override]
    sources: list[Path | str] = field(default_factory=list)
    """The files and modules that any point names."""
    public_traces: set[str] = field(default_factory=set)
    own_settings: set[str] = field(default_factory=set)
    """The texts that any point passes to users' code."""
    _code: dict[CodeName, Any] = field(default_factory=dict)

    @cached_property
    def _base(self) -> Draft:
        return self.written.without(("sweep",))

    @property
    def keys(self) -> list[str]:
        return [dotted(change.keys) for change in self.points[0]]

    @property
    def runs(self) -> int:
        return len(self.points) * self.settings.repeats

    def describe(self) -> str:
        counts = {"point": len(self.points), "repeat": self.settings.repeats, "run": self.runs}
        points, repeats, runs = (f"{n:,} {word}{'s' * (n != 1)}" for word, n in counts.items())
        return f"{runs}: {points} with {repeats}"

    def changes(self, point: Point) -> list[Override]:
        """What turns the base into this point: wholes, then their parts, then what is off."""
        inner = [o for o in self.overrides if any(_within(o.keys, c.keys) for c in point)]
        return sorted(
            [*point, *inner], key=lambda change: (turns_off(*change[:2]), len(change.keys))
        )

    def scenario(self, point: Point) -> Scenario:
        draft = self._base
        for change in self.changes(point):
            draft = draft.override(*change)
        with blame_point(point):
            return resolve(draft.normalised(), self._code)

    def dump(self) -> str:
        """YAML that gives this sweep again, anywhere. Defaults may differ by point, so stay out."""
        data = map_leaves(
            self.written.data,
            lambda value, keys: self.with_whole_paths(value, self.written.place(keys).folder),
        )
        return write_yaml(data)

    def with_whole_paths(self, value: Any, folder: Path) -> Any:
        """The value, with each input file that it names by its whole path."""

        def anchor(leaf: Any, _: Keys) -> Any:
            if not isinstance(leaf, str) or "\0" in leaf:
                return leaf
            file, colon, name = leaf.rpartition(":") if ".py:" in leaf else (leaf, "", "")
            path = absolute(file.strip(), folder)
            return f"{path}{colon}{name}" if path in self.sources else leaf

        return map_leaves(value, anchor) if self.sources else value


def load_plan(source: Source, overrides: Overrides = None) -> SweepPlan:
    """Expand and validate a scenario's sweep. An override of a swept key holds it fixed."""
    changes = [part for change in parse_overrides(overrides) for part in _parts(change)]
    draft = read_draft(source, changes)
    if not draft.has(("sweep",)):
        raise InputError(
            f"{draft.locate(())} has no `sweep:` section. Add one, or give overrides such as "
            "sweep.repeats=10 and 'sweep.grid.overlay.view=[10, 20]'"
        )
    check_exclusions(validate(SweepSettings, draft, ("sweep",)), draft)
    for change in changes:
        draft = fix_swept_key(change, draft)
    settings = validate(SweepSettings, draft, ("sweep",))
    plan = SweepPlan(draft, settings, expand(settings, draft), changes)
    named: dict[Path | str, None] = {}
    for scenario in map(plan.scenario, plan.points):
        named |= dict.fromkeys(sources(scenario))
        plan.own_settings.update(own_settings(scenario))
        if isinstance(trace := scenario.churn.trace, str):
            plan.public_traces.add(trace)
        elif not isinstance(trace, Path | None):
            raise InputError("churn.trace: a sweep's workers read the trace from a file. Name one")
    plan.sources = list(named)
    return plan


def describe_point(point: Point) -> str:
    return " ".join(f"{dotted(change.keys)}={label(change.value)}" for change in point)


@contextmanager
def blame_point(point: Point) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if not point:
            raise
        raise InputError(f"{error}\nThe point is {describe_point(point)}") from None


def _parts(change: Override) -> Iterator[Override]:
    """A mapping for a section as an override for each of its keys."""
    keys, value, place = change
    if dotted(keys) in SECTIONS and isinstance(value, dict) and value:
        yield from (Override((*keys, key), inner, place) for key, inner in value.items())
    else:
        yield change


def _within(inner: Keys, outer: Keys) -> bool:
    return len(inner) > len(outer) and inner[: len(outer)] == outer
