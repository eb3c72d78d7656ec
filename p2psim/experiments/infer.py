"""Tomography as results: on a user's own measurements, and the part that a run shares."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from p2psim.core.progress import Progress, no_progress
from p2psim.formats.textfile import checksum
from p2psim.store.results import Results
from p2psim.tomography.export import graphml
from p2psim.tomography.infer import infer_tree
from p2psim.tomography.inference import Inference, tree_rows
from p2psim.tomography.periods import Period, Stretch
from p2psim.tomography.reading.validation import as_tree, is_heard, listing
from p2psim.tomography.tree import Tree, induced_link, induced_tree, rf_error

TIMELINE_STEPS = 100


class Reference(NamedTuple):
    """The tree that the rows from `start` up to `stop` are known to have crossed."""

    start: int
    stop: int
    tree: Tree
    reached: list[int]  # the receivers that were not cut off, and so count in a score


def infer_file(
    path: Path,
    delays: pd.DataFrame,
    compare: Path | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Results:
    """The trees behind the `delays` read from `path`, set against the tree in `compare`."""
    heard = [str(name) for name in delays.columns[is_heard(delays.to_numpy())]]
    given = as_tree(compare, heard) if compare else None  # a bad file fails before the work
    inference = infer_tree(delays, progress=progress, **options)
    results = describe(inference, delays, path.name.partition(".")[0] or "delays", progress)
    results.provenance = {"delays": str(path), "checksum": checksum(path), "options": options}
    if unit := delays.attrs.get("unit"):
        results.links["unit"] = unit
    if given:
        tree, spare = given
        if spare:
            results.notes.append(f"Left out of the tree to compare with: {listing(spare)}.")
        score(results, inference, [Reference(0, len(delays), tree, list(range(tree.receivers)))])
    return results


def describe(
    inference: Inference, delays: pd.DataFrame, name: str, progress: Progress = no_progress
) -> Results:
    """The tables, texts and metrics that need no truth. The index of `delays` labels the probes."""
    for period in inference.periods:
        period.fit(progress)
    results = Results("infer", name, notes=list(inference.notes))
    periods, last = inference.periods, inference.periods[-1]
    results.tables = {
        "periods": pd.DataFrame(
            [(number, p.start, p.stop, p.newick) for number, p in enumerate(periods, 1)],
            columns=["period", "start", "stop", "newick"],
        ),
        "links": inference.links,
        "link_delays": inference.link_delays,
        "link_changes": inference.link_changes,
        "clock_steps": inference.clock_steps,
        "unpaired": inference.unpaired,
        "fitness": pd.DataFrame(
            _fitness(periods), columns=["period", "generation", "best", "mean"]
        ),
        "timeline": _timeline(delays, inference.receivers),
    }
    for table, column in (
        (results.periods, "start"),
        (results.timeline, "start"),
        (results.link_changes, "row"),
        (results.clock_steps, "row"),
    ):
        labels = delays.index[table[column].to_numpy(int)]
        table[delays.index.name] = labels.astype(str) if labels.dtype.kind == "M" else labels
    results.tables = {name: table for name, table in results.tables.items() if len(table)}

    results.texts = {"tree.newick": last.newick + "\n", "tree.graphml": graphml(last)}
    for number, period in enumerate(periods if len(periods) > 1 else [], 1):
        results.texts[f"tree-{number}.newick"] = period.newick + "\n"
        results.texts[f"tree-{number}.graphml"] = graphml(period)
    results.metrics = {
        "tomography.branches": len(last.tree.branches),
        "tomography.changes": len(periods) - 1,
        "tomography.link_changes": sum(len(period.link_changes) for period in periods),
    }
    if trees := [generation.tree for generation in last.history]:
        results.metrics["tomography.generations"] = trees.index(trees[-1])
    return results


def score(results: Results, inference: Inference, references: list[Reference]) -> None:
    """Add how right the trees are, averaged over the probes, and mark the branches that differ."""
    errors, weights, true_rows, correct = [], [], [], {}
    for number, period in enumerate(inference.periods, 1):
        for known in references:
            if overlap(period, known) and len(known.reached) >= 3:
                trees = (
                    induced_tree(period.tree, known.reached),
                    induced_tree(known.tree, known.reached),
                )
                errors.append(rf_error(*trees))
                weights.append(overlap(period, known))
        known = max(references, key=lambda each: overlap(period, each))
        rows = tree_rows(known.tree, inference.receivers)
        for row, found in zip(rows, _shared(known.tree, period.tree, known.reached), strict=True):
            true_rows.append({"period": number, **row, "found": found})
        for index, right in enumerate(_shared(period.tree, known.tree, known.reached)):
            correct[number, index] = right
    links = results.links
    links["correct"] = [correct[key] for key in zip(links["period"], links["link"], strict=True)]
    results.tables["true_links"] = pd.DataFrame(true_rows).astype({"parent": "Int64"})
    if errors:
        results.metrics["tomography.exact"] = np.average(np.equal(errors, 0), weights=weights)
        results.metrics["tomography.rf_error"] = np.average(errors, weights=weights)


def overlap(one: Period | Stretch | Reference, other: Reference) -> int:
    """The number of rows in both."""
    return max(0, min(one.stop, other.stop) - max(one.start, other.start))


def _shared(tree: Tree, other: Tree, reached: list[int]) -> list[bool]:
    """For each of the tree's links, whether the other has it too."""
    theirs = {induced_link(link, reached) for link in other.links} | {0}
    return [induced_link(link, reached) in theirs for link in tree.links]


def _fitness(periods: list[Period]) -> Iterator[tuple[int, int, float, float]]:
    for number, period in enumerate(periods, 1):
        for index, generation in enumerate(period.history):
            yield number, index, generation.best, generation.mean


def _timeline(delays: pd.DataFrame, receivers: list[str]) -> pd.DataFrame:
    """Each receiver's median delay above its least, and its loss, in short runs of rows."""
    values = delays[receivers].to_numpy()
    size = max(-(-len(values) // TIMELINE_STEPS), min(10, len(values)))
    starts = np.arange(len(values)) // size * size
    arrived = pd.DataFrame(np.where(np.isfinite(values), values, np.nan), columns=receivers)
    lost = pd.DataFrame(np.where(np.isnan(values), np.nan, np.isinf(values)), columns=receivers)
    columns = {
        "delay": (arrived - arrived.min()).groupby(starts).median().stack(),
        "loss": lost.groupby(starts).mean().stack(),
    }
    return pd.DataFrame(columns).rename_axis(["start", "receiver"]).reset_index()
