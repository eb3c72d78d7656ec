"""Following a changing tree: changes found, false alarms, congestion, and what the check costs.

    [RTT=FOLDER] python benchmarks/changes.py [CASE ...] [--runs 100] [--seed 0] [--quick]

Each run has 16 receivers with clock offsets, and 1,000 probes on each side of its change. The
delays come from the tests' generator, which shares no code with the package. --quick leaves out
the search for trees, which takes nearly all of the time. With it and RTT, all the cases together
write the manual's table.
"""

import argparse
import os
import sys
import time
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
from tables import write_table

import p2psim
from p2psim.tomography.changes.detection import find_link_changes, find_tree_changes
from p2psim.tomography.tree import Tree, link_of

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.tomography import changing
from tests.tomography.trees import tree_of

RECEIVERS, SIDE, NEAR = 16, 1000, 50
CASES = (
    *("move", "move-pareto", "move-correlated", "move-churn", "move-measured"),
    *("none", "none-churn", "none-drift", "none-correlated", "none-measured"),
    *("congestion", "congestion-churn"),
)
VARIANTS = {
    "": "exponential",
    "-pareto": "Pareto",
    "-correlated": "correlated in time",
    "-drift": "clocks that drift",
    "-churn": "receivers away 40% of the time, and 2% loss",
    "-measured": "real round-trip series",
}
COLUMNS = {
    ("move", "found"): "a move is found",
    ("move", "near"): f"within {NEAR} probes",
    ("none", "alarm"): "a move is invented",
    ("congestion", "its link alone"): "a slow link is named alone",
    ("congestion", "alarm"): "or taken for a move",
}
TARGETS = {"move": "found and near 90%, exact 80%", "none": "alarm at most 5%"}


def draw(case: str, laws: dict, rng: np.random.Generator, receivers=RECEIVERS, side=SIDE):
    """The delays, the true tree on each side, and the link that a congestion would hit."""
    kind, _, variant = case.partition("-")
    before = after = changing.random_links(rng, receivers)
    slow = before[rng.integers(len(before))][0]
    if kind != "none":
        after = changing.moved(rng, before) if kind == "move" else changing.congested(before, slow)
    law, loss = laws.get(variant, laws["exponential"]), 0.02 * (variant == "churn")
    delays = changing.delays_through(rng, [(before, side), (after, side)], law, loss)
    if spoil := {"churn": changing.with_churn, "drift": changing.with_drift}.get(variant):
        delays = spoil(rng, delays)
    return delays, [tree_of(before), tree_of(after)], link_of(slow)


def outcome(case: str, delays: np.ndarray, trees: list[Tree], slow: int, quick: bool) -> dict:
    if quick:
        rows, periods = [change.row for change in find_tree_changes(delays)], None
    else:
        periods = p2psim.infer_tree(delays).periods
        rows = [period.start for period in periods[1:]]
    if case.startswith("move"):
        found = {"found": len(rows) == 1, "near": len(rows) == 1 and abs(rows[0] - SIDE) <= NEAR}
        return found if quick else found | {"exact": [p.tree for p in periods] == trees}
    links = find_link_changes(delays, trees[0]) if quick else periods[-1].link_changes
    if case.startswith("congestion"):
        return {"alarm": bool(rows), "its link alone": [c.link for c in links] == [slow]}
    return {"alarm": bool(rows), "link alarm": bool(links)}


def cost() -> None:
    print("\nCPU time of the check, with no change")
    rng = np.random.default_rng(0)
    for receivers, probes in (16, 500), (16, 10_000), (16, 100_000), (64, 1000), (256, 1000):
        runs = [draw("none", changing.LAWS, rng, receivers, probes // 2)[0] for _ in range(3)]
        began = time.process_time()
        for delays in runs:
            find_tree_changes(delays)
        print(f"  {receivers:3} x {probes:7,}  {(time.process_time() - began) / len(runs):.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--runs", type=int, help="default: 50, of which a few search for trees")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true")
    args = parser.parse_args()
    laws = dict(changing.LAWS)
    if folder := os.environ.get("RTT"):
        laws["measured"] = changing.measured_law(Path(folder))
    plan = [(case, args.runs or 50, args.quick or not args.runs) for case in args.cases or CASES]
    if not args.runs and not args.quick:
        plan.append(("move", 10, False))
    rates = {}
    for case, runs, quick in plan:
        if case.endswith("measured") and not folder:
            print(f"{case:17} skipped: set RTT to a folder of round-trip series")
            continue
        counts: Counter[str] = Counter()
        for run in range(runs):
            rng = np.random.default_rng([args.seed, zlib.crc32(case.encode()), run, SIDE])
            counts.update(
                {k: int(v) for k, v in outcome(case, *draw(case, laws, rng), quick).items()}
            )
        rates |= {(case, name): f"{count / runs:.0%}" for name, count in counts.items()}
        shares = "  ".join(f"{name} {count / runs:4.0%}" for name, count in counts.items())
        target = TARGETS.get(case if case.startswith("move") else case.partition("-")[0], "none")
        print(f"{case:17} {runs:3} runs  {shares:36} target: {target}", flush=True)
    if args.quick and folder and not args.cases:
        rows = [
            [label, *(rates.get((kind + variant, name), "") for kind, name in COLUMNS)]
            for variant, label in VARIANTS.items()
        ]
        write_table("tomography-changes", ["links", *COLUMNS.values()], rows)
    if not args.cases and not args.quick:
        cost()


if __name__ == "__main__":
    main()
