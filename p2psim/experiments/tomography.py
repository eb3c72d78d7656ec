"""Scoring the tomography of a simulated run against its hidden truth."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from p2psim.core.arrays import Floats
from p2psim.core.progress import Progress, no_progress
from p2psim.experiments.infer import Reference, describe, overlap, score
from p2psim.store.results import Results
from p2psim.tomography.infer import infer_tree
from p2psim.tomography.inference import Inference, bin_edges, histogram
from p2psim.tomography.links.link_fit import zero_share
from p2psim.tomography.reading.validation import is_heard
from p2psim.tomography.settings import TomographySettings
from p2psim.tomography.tree import Link, Tree, induced_tree, link_of
from p2psim.tomography.truth import TruePeriod

DECIMALS = 6  # of a millisecond: the simulation's own clock is no finer
BINS_PER_MEAN = 5  # links of 3 to 8 ms then get the paper's bins of 1 ms


class _Truth(NamedTuple):
    """A true period in the estimate's terms."""

    rows: Reference
    samples: dict[Link, Floats]  # from the same zero as an estimate's
    routes: dict[Link, tuple[str, ...]]


def assess(
    delays: pd.DataFrame,
    times: Floats,
    truth: list[TruePeriod],
    settings: TomographySettings,
    progress: Progress = no_progress,
    *,
    seed: int = 0,
) -> Results:
    """Estimate trees from the `delays` alone, in ms, and score them against the `truth`.

    Given the same `seed`, `p2psim infer` finds the same trees in the table `measurements`.
    """
    delays = delays.round(DECIMALS).set_axis(pd.Index(times, name="time"))
    heard = is_heard(delays.to_numpy())
    if heard.sum() < 3:
        notes = [f"Only {heard.sum()} of the receivers reported a probe, too few for a tree."]
        results = Results("run", "tomography", notes=notes)
    else:
        options = settings.model_dump(mode="json")
        inference = infer_tree(delays, seed=seed, failed="delay", progress=progress, **options)
        results = describe(inference, delays, "tomography", progress)
        results.links["unit"] = "ms"
        truths = list(_truths(truth, inference.receivers, len(delays)))
        score(results, inference, [each.rows for each in truths])
        _name_routers(results, inference, truths)
        _score_changes(results, inference, truths)
        _score_links(results, inference, truths)
        _score_top_link(results, inference, truths)
        results.texts["true-tree.newick"] = truths[-1].rows.tree.newick(inference.receivers) + "\n"
    results.metrics["tomography.coverage"] = float(heard.mean())
    results.tables["measurements"] = delays.reset_index()
    return results


def _truths(truth: list[TruePeriod], receivers: list[str], probes: int) -> Iterator[_Truth]:
    columns = {name: column for column, name in enumerate(receivers)}
    stops = [period.start for period in truth[1:]] + [probes]
    for period, stop in zip(truth, stops, strict=True):
        if period.start < stop:
            _, links, named = period.restricted_to(frozenset(receivers))
            bits = {key: link_of(columns[name] for name in key) for key in links}
            samples = {bits[key]: _above_zero(links[key], stop - period.start) for key in links}
            routes = {bits[key]: route for key, route in named.items()}
            cut = [link for link, sample in samples.items() if np.isinf(sample).all()]
            reached = [c for c in columns.values() if not any(link >> c & 1 for link in cut)]
            tree = Tree.from_links(len(receivers), samples)
            yield _Truth(Reference(period.start, stop, tree, reached), samples, routes)


def _above_zero(sample: Floats, probes: int) -> Floats:
    arrived = sample[np.isfinite(sample)]
    zero = np.quantile(arrived, zero_share(probes)) if len(arrived) else 0.0
    return np.asarray(np.maximum(sample - zero, 0))


def _name_routers(results: Results, inference: Inference, truths: list[_Truth]) -> None:
    """Say where each true link runs: in words in `true_links`, and hop by hop in `true_routes`."""
    routes = {}
    for number, period in enumerate(inference.periods, 1):
        truth = max(truths, key=lambda each: overlap(period, each.rows))
        for index, link in enumerate(truth.rows.tree.links):
            routes[number, index] = truth.routes.get(link, ())
    if hops := [(*key, router) for key, route in routes.items() for router in route]:
        results.true_links["routers"] = [" > ".join(route) for route in routes.values()]
        results.tables["true_routes"] = pd.DataFrame(hops, columns=["period", "link", "router"])


def _score_changes(results: Results, inference: Inference, truths: list[_Truth]) -> None:
    """List the true changes, and measure how far off the nearest found change of tree is."""
    changes = []
    for old, new in pairwise(truth.rows for truth in truths):
        both = sorted({*old.reached} & {*new.reached})
        moved = induced_tree(old.tree, both) != induced_tree(new.tree, both)
        changes.append((new.start, "tree" if moved else "links"))
    moves = np.array([row for row, kind in changes if kind == "tree"])
    found = np.array([period.start for period in inference.periods[1:]])
    results.metrics["tomography.true_changes"] = len(moves)
    if changes:
        results.tables["true_changes"] = pd.DataFrame(changes, columns=["row", "kind"])
    if len(moves) and len(found):
        results.metrics["tomography.change_error"] = abs(moves[:, None] - found).min(axis=1).mean()


def _score_links(results: Results, inference: Inference, truths: list[_Truth]) -> None:
    """Errors over the probes and the links that both trees have, and true histograms to draw."""
    arrived = [[s[np.isfinite(s)] for s in truth.samples.values()] for truth in truths]
    typical = np.median([s.mean() for samples in arrived for s in samples if len(s)])
    edges = bin_edges(float(typical) / BINS_PER_MEAN)
    errors: dict[str, list[tuple[float, int]]] = defaultdict(list)
    for stretch in (stretch for period in inference.periods for stretch in period.stretches):
        for rows, samples, _ in (truth for truth in truths if overlap(stretch, truth.rows)):
            for link in stretch.links.keys() & samples.keys():
                fit, true = stretch.links[link], _counts(samples[link], edges)
                if true.any():
                    weight = overlap(stretch, rows)
                    errors["loss_error"].append((abs(fit.loss - (1 - float(true.sum()))), weight))
                    if fit.delay:
                        l1 = abs(histogram(fit.delay, edges) - true / true.sum()).sum()
                        errors["link_error"].append((l1, weight))
    for name, found in errors.items():
        values, weights = zip(*found, strict=True)
        results.metrics[f"tomography.{name}"] = np.average(values, weights=weights)
    if "link_delays" in results.tables:
        results.link_delays["true"] = list(_true_histograms(results.link_delays, inference, truths))


def _score_top_link(results: Results, inference: Inference, truths: list[_Truth]) -> None:
    """Whether the link ranked first is the one with the longest mean wait, over the probes."""
    hits, weights = [], []
    for number, period in enumerate(inference.periods, 1):
        links = results.links[results.links["period"] == number]
        first = [
            period.tree.links[index]
            for index in links.loc[links["delay_rank"].eq(1).fillna(False), "link"]
        ]
        for rows, samples, _ in (truth for truth in truths if overlap(period, truth.rows)):
            arrived = {link: sample[np.isfinite(sample)] for link, sample in samples.items()}
            means = {link: sample.mean() for link, sample in arrived.items() if len(sample)}
            if any(means.values()):
                hits.append(max(means, key=means.__getitem__) in first)
                weights.append(overlap(period, rows))
    if hits:
        results.metrics["tomography.top_link"] = np.average(hits, weights=weights)


def _true_histograms(
    table: pd.DataFrame, inference: Inference, truths: list[_Truth]
) -> Iterator[float]:
    """The true chance of each of the table's bins, or NaN for a link that does not exist."""
    for _, bins in table.groupby(["period", "link"], sort=False):
        period = inference.periods[bins["period"].iloc[0] - 1]
        link, edges = period.tree.links[bins["link"].iloc[0]], np.append(bins["low"], np.inf)
        true = np.zeros(len(bins))
        for rows, samples, _ in truths:
            if link in samples and overlap(period, rows):
                true += overlap(period, rows) * _counts(samples[link], edges)
        yield from true / (true.sum() or np.nan)


def _counts(sample: Floats, edges: Floats) -> Floats:
    """The share of a sample in each bin. What is lost is in none."""
    return np.asarray(np.histogram(sample[np.isfinite(sample)], edges)[0] / len(sample))
