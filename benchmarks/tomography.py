"""Tomography's speed beside scikit-bio, its links' errors, and what each part of the search adds.

    [RTT=FOLDER] [QUEUES=FOLDER] python benchmarks/tomography.py [PART...] [--runs 40]

The delays come from the tests' generator, which shares no code with the package. The part `queues`
reads measurements instead: each NAME.csv.gz beside a NAME.nwk whose lengths are the links' means.
Each part yields a table, header first, which goes into the manual. Those of `laws`, and of `queues`
without QUEUES, are only printed. Times are CPU time.
"""

import argparse
import os
import resource
import sys
import tempfile
import time
import zlib
from itertools import combinations, groupby
from pathlib import Path

import numpy as np
import pandas as pd
from processes import P2PSIM, measure, peak_megabytes
from recovery import our_branches, peer_branches, peer_rate
from skbio import TreeNode
from tables import markdown, write_table

import p2psim
from p2psim.tomography.estimate import estimate_tree
from p2psim.tomography.likelihood.pseudo import count_pairs, fit_pseudo, spreading
from p2psim.tomography.links.fitting import fit_links
from p2psim.tomography.search.support import BELIEVED_SUPPORT
from p2psim.tomography.settings import TomographySettings
from p2psim.tomography.tree import Tree, link_of, receivers_of

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.tomography import changing
from tests.tomography.trees import tree_of

BINS, EM_STEPS = 20, 20
LINK_LAWS = {
    "exponential": changing.LAWS["exponential"],
    "lognormal": changing.LAWS["lognormal"],
    "Pareto": changing.LAWS["pareto"],
    "M/M/1, half of the time empty": changing.LAWS["queue"],
    "nine tenths of the time empty": changing.idle,
    "a chain of three queues": changing.chain,
    "chains of one to three queues": changing.uneven_chains,
    "each of one of six laws": changing.mixed,
    "correlated in time": changing.LAWS["correlated"],
    "all busy and quiet together": changing.under_common_load,
}


def timed(function, *arguments):
    began = time.process_time()
    return function(*arguments), time.process_time() - began


def trials(name, runs, receivers, probes, law=changing.LAWS["exponential"], loss=0, widest=4):
    for run in range(runs):
        rng = np.random.default_rng([zlib.crc32(name.encode()), receivers, run])
        links = changing.random_links(rng, receivers, widest)
        yield rng, links, changing.delays_through(rng, [(links, probes)], law, loss)


def speed(runs):
    yield "receivers x probes", "`infer_tree`", "exact", "peak memory", "scikit-bio"
    p2psim.infer_tree(next(trials("warm", 1, 8, 200, loss=0.01))[2])
    star = [(frozenset(below), 5) for below in (range(16), *zip(range(16)))]
    rngs = map(np.random.default_rng, range(5))
    stars = ((rng, star, changing.delays_through(rng, [(star, 500)])) for rng in rngs)
    for label, cases in {
        "16 x 500": trials("speed", 5, 16, 500),
        "16 x 500, a star": stars,
        "16 x 1,000, under churn": _churned(trials("speed", 3, 16, 1000, loss=0.02)),
        "16 x 5,000": trials("speed", 3, 16, 5000),
        "16 x 10,000, under churn": _churned(trials("speed", 3, 16, 10_000, loss=0.02)),
        "64 x 500": trials("speed", 3, 64, 500),
        "256 x 500": trials("speed", 1, 256, 500),
    }.items():
        ours, peers, exact = [], [], 0
        for _, links, delays in cases:
            found, seconds = timed(our_branches, delays)
            ours.append(seconds)
            peers.append(timed(peer_branches, delays)[1])
            exact += found == [changing.branches(links)]
        peak = peak_megabytes(resource.getrusage(resource.RUSAGE_SELF))  # of the process so far
        ours, peers, exact = np.median(ours), np.median(peers), f"{exact} of {len(ours)}"
        yield label, f"{ours:.1f} s", exact, f"{peak:.0f} MB", f"{peers:.2f} s"


def _churned(cases):
    return ((rng, true, changing.with_churn(rng, delays)) for rng, true, delays in cases)


def largest(runs):
    yield "`p2psim infer`, with links and report", "time", "peak memory", "wrong branches"
    _, links, delays = next(trials("largest", 1, 1024, 2000))
    with tempfile.TemporaryDirectory() as scratch:
        file, out = Path(scratch, "delays.csv"), Path(scratch, "results")
        pd.DataFrame(delays).add_prefix("r").round(4).to_csv(file, index=False)
        used = measure([*P2PSIM, "infer", file, "--out", out])
        found = TreeNode.read(str(out / "tree.newick")).subsets()
    wrong = {frozenset(int(name[1:]) for name in k) for k in found} ^ changing.branches(links)
    cost = f"{used.cpu_seconds:.0f} s", f"{used.megabytes:,.0f} MB"
    yield "1,024 receivers x 2,000 probes", *cost, len(wrong)


def plain_em(tree, bins, span):
    """The same EM in NumPy, a pair at a time. It leaves out loss, in its own favour."""
    spread = spreading(BINS, span)[:, :span]
    probabilities = np.full((len(tree.links), BINS + 2), 1 / (BINS + 2))
    paths = [{k for k, link in enumerate(tree.links) if link >> r & 1} for r in range(len(bins.T))]
    for _ in range(EM_STEPS):
        laws, slopes = probabilities @ spread, np.zeros((len(tree.links), span))
        for a, b in combinations(range(len(paths)), 2):
            parts = paths[a] & paths[b], paths[a] - paths[b], paths[b] - paths[a]
            shared, one, other = (convolved(laws, part) for part in parts)
            rests = [bins[:, [r]] - np.arange(span) for r in (a, b)]  # (probes, shared delay)
            joint = shared * one[rests[0]] * other[rests[1]] * (np.minimum(*rests) >= 0)
            posterior = (joint / joint.sum(axis=1, keepdims=True)).ravel()
            delays = np.broadcast_to(np.arange(span), joint.shape), *rests
            for part, law, delay in zip(parts, (shared, one, other), delays, strict=True):
                by_path = np.bincount(delay.ravel() % span, posterior, span) / (law + 1e-300)
                for k in part:
                    slopes[k] += np.correlate(by_path, convolved(laws, part - {k}), "full")[-span:]
        counts = probabilities * (slopes @ spread.T)
        probabilities = counts / counts.sum(axis=1, keepdims=True)
    return probabilities


def convolved(laws, links):
    total = np.eye(1, laws.shape[1])[0]
    for link in links:
        total = np.convolve(total, laws[link])[: len(total)]
    return total


def fit(runs):
    yield "one pseudo-likelihood fit", "ours, ms", "NumPy, ms", "ratio", "largest gap"
    for size in ((8, 200), (16, 1000)):
        _, links, delays = next(trials("em", 1, *size))
        tree, bins = tree_of(links), np.round(delays - delays.min(axis=0)).clip(0, 6 * BINS)
        pairs = count_pairs(bins, BINS)
        em, ours = min(
            (timed(fit_pseudo, tree, pairs, BINS, EM_STEPS) for _ in range(5)), key=lambda x: x[1]
        )
        plain, theirs = timed(plain_em, tree, bins.astype(int), pairs.span)
        gap = abs(plain - em.probabilities).max()
        times = f"{1000 * ours:.1f}", f"{1000 * theirs:.0f}", f"{theirs / ours:.0f}"
        yield "{} x {:,}".format(*size), *times, f"{gap:.0e}"


def densities(runs):
    yield "mean L1 error of an exponential link's histogram", "the default", "the paper's EM"
    both = TomographySettings(), TomographySettings(fitness="pseudo_likelihood")
    for probes in (200, 2000):
        errors = [
            [changing.link_error(true, fit_links(delays, tree_of(true), each)) for each in both]
            for _, true, delays in trials("links", runs, 8, probes)
        ]
        yield f"{probes:,} probes", *(f"{error:.3f}" for error in np.mean(errors, axis=0))


def links(runs):
    yield "links, at 1,000 probes", "error of means", "intervals that cover", "their half width"
    for name, law in LINK_LAWS.items():
        yield name, *_mean_scores(_fitted_links(law, run) for run in range(runs))


def _fitted_links(law, run):
    """The fits, and each link's true mean above the least delay that it gave."""
    rng = np.random.default_rng([1, run])
    true = changing.random_links(rng, 8)
    waits = law(rng, (1000, len(true)))
    delays = changing.delays_through(rng, [(true, 1000)], lambda *_: waits)
    units = waits.mean(axis=0) - waits.min(axis=0)
    means = {link_of(below): mean * unit for (below, mean), unit in zip(true, units, strict=True)}
    return fit_links(delays, tree_of(true), TomographySettings()), means


def _mean_scores(cases):
    """The median error of a tree's means, the intervals' coverage, and their median half width."""
    errors, covered, widths = [], [], []
    for fits, true in cases:
        errors.append(sum(abs(fits[k].delay.mean - true[k]) for k in true) / sum(true.values()))
        for link, mean in true.items():
            low, high = fits[link].mean_interval
            covered.append(low <= mean <= high)
            widths.append((high - low) / 2 / mean)
    return f"{np.median(errors):.3f}", f"{np.mean(covered):.0%}", f"{np.median(widths):.0%}"


def queues(runs):
    yield "set", "exact", "scikit-bio's", "error of means", "intervals that cover", "half width"
    folder = Path(os.environ.get("QUEUES", Path(__file__).parents[1] / "scenarios"))
    for kind, files in groupby(sorted(folder.glob("*.csv.gz")), lambda f: f.name.rsplit("-")[0]):
        trees, cases = [], []
        for file in files:
            table = p2psim.read_delays(file)
            true = {
                link_of(
                    table.columns.get_loc(tip.name) for tip in node.tips(include_self=True)
                ): node.length
                for node in TreeNode.read(str(file).replace(".csv.gz", ".nwk")).traverse()
            }
            tree, delays = Tree.from_links(table.shape[1], true), table.to_numpy()
            trees.append(({frozenset(receivers_of(k)) for k in tree.branches}, delays))
            cases.append((p2psim.infer_tree(delays, tree=tree.newick()).periods[0].links, true))
        ours = sum(our_branches(delays) == [truth] for truth, delays in trees)
        exact = (f"{count:.0f} of {len(trees)}" for count in (ours, peer_rate(trees) * len(trees)))
        yield f"`{kind}`", *exact, *_mean_scores(cases)


def scores(cases, **settings):
    """Per tree: exact, its error, its true branches believed, any false one believed, seconds."""
    for _, true, delays in cases:
        estimate, seconds = timed(estimate_tree, delays, TomographySettings(**settings))
        truth, found = tree_of(true).branches, estimate.tree.branches
        sure = {
            branch for branch, support in estimate.support.items() if support >= BELIEVED_SUPPORT
        }
        error = len(truth ^ found) / (len(truth) + len(found))
        yield error == 0, error, len(sure & truth) / len(truth), bool(sure - truth), seconds


def laws(runs):
    yield "receivers x probes", "exact", "error", "true branches believed", "a false one believed"
    known = changing.LAWS
    if folder := os.environ.get("RTT"):
        known = known | {"measured": changing.measured_law(Path(folder))}
    for name, law in known.items():
        probes = 1000 if name in ("correlated", "measured") else 500
        yield _law_row(f"16 x {probes:,}, {name}", trials(name, runs, 16, probes, law))
    yield _law_row("16 x 1,000, churn", _churned(trials("churn", runs, 16, 1000, loss=0.02)))
    cases = trials("drift", runs, 16, 1000)
    drifting = ((rng, true, changing.with_drift(rng, delays)) for rng, true, delays in cases)
    yield _law_row("16 x 1,000, drift", drifting)
    yield _law_row("16 x 300, binary trees", trials("binary", runs, 16, 300, widest=2))
    yield _law_row("64 x 200", trials("weak", runs, 64, 200))
    yield _law_row("16 x 30", trials("few", runs, 16, 30))


def _law_row(label, cases):
    exact, error, believed, misled, _ = np.mean(list(scores(cases)), axis=0)
    return label, f"{exact:.0%}", f"{error:.3f}", f"{believed:.0%}", f"{misled:.0%}"


def search(runs):
    parts = {
        "neighbour joining": {"method": "neighbour_joining"},
        "seeds and local search": {"generations": 0},
        "and GP": {},
    }
    yield "exact (mean error), time", *parts
    for law, receivers, probes in (
        ("exponential", 16, 60),
        ("pareto", 16, 100),
        ("queue", 32, 150),
    ):
        cases = list(trials("search", runs, receivers, probes, changing.LAWS[law]))
        means = (np.mean(list(scores(cases, **settings)), axis=0) for settings in parts.values())
        cells = (f"{m[0]:.0%} ({m[1]:.3f}), {m[4]:.1f} s" for m in means)
        yield f"{law}, {receivers} x {probes}", *cells


PARTS = {p.__name__: p for p in (speed, largest, fit, densities, links, queues, laws, search)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--runs", type=int, default=40)
    options = parser.parse_args()
    for part in options.parts or PARTS:
        header, *rows = PARTS[part](options.runs)
        if part == "laws" or (part == "queues" and "QUEUES" not in os.environ):
            print(markdown(header, rows))
        else:
            write_table(f"tomography-{part}", header, rows)
