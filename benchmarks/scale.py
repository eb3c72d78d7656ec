"""Whole `p2psim` processes: start-up, the whole job, and how the cost grows.

TRACES=folder python benchmarks/scale.py [start] [job] [growth] [large]
"""

import compileall
import os
import tempfile
from pathlib import Path

from processes import P2PSIM, SCENARIOS, measure, median, run, run_parts
from tables import write_table

COST = ["time", "peak memory"]
TINY = "churn.peers=10", "duration=10s"


def start() -> None:
    compileall.compile_dir(SCENARIOS.with_name("p2psim"), quiet=1)  # as installing does
    costs = {
        f"`p2psim {arguments[0]}`": median([measure([*P2PSIM, *arguments]) for _ in range(5)])
        for arguments in (["--help"], ["check", str(SCENARIOS / "skype.yaml")])
    }
    costs["a tiny run, with no report"] = median([run("gossip.yaml", *TINY)[0] for _ in range(5)])
    with tempfile.TemporaryDirectory() as cache:
        for label in ("the first time", "later"):
            cost, _ = run("quickstart.yaml", env=os.environ | {"NUMBA_CACHE_DIR": cache})
            costs[f"`quickstart.yaml`, {label}"] = cost
    write_table("start-up", ["command", *COST], ([k, *cost.cells()] for k, cost in costs.items()))


def job() -> None:
    trace, rows = Path(os.environ.get("TRACES", ""), "skype.avt"), []
    churn = [f"churn.trace={trace}"] if trace.is_file() else []
    run("quickstart.yaml", "report=false")  # fills the kernels' cache
    for observe in ("exchange", "ping"):
        cost, _ = run("skype.yaml", *churn, f"prediction.observe={observe}")
        rows.append(["real" if churn else "synthetic", f"`{observe}`", *cost.cells()])
    write_table("skype-job", ["trace", "`prediction.observe`", *COST], rows)


def growth() -> None:
    """Ten times the work should cost ten times the time, and more messages no more memory."""
    rows = []
    for scenario, key, values, stage in (
        ("gossip.yaml", "churn.peers", ("10000", "100000", "1000000"), "simulation"),
        ("gossip.yaml", "duration", ("2000s", "20000s"), "simulation"),
        ("heavy-churn.yaml", "probing.probes", ("3000", "30000"), "tomography"),
    ):
        run(scenario, "report=false", "churn.peers=100")
        for value in values:
            cost, summary = run(scenario, "report=false", f"{key}={value}")
            part = f"{stage}, {summary['provenance']['seconds'][stage]:.1f} s"
            rows.append([f"`{scenario} {key}={value}`", *cost.cells(), part])
    write_table("growth", ["run", *COST, "of which"], rows)


def large() -> None:
    cost, _ = run("skype.yaml", "churn.peers=100000", "duration=7d", "prediction.train=3d")
    write_table("skype-large", ["peers", "duration", *COST], [["100,000", "7 d", *cost.cells()]])


if __name__ == "__main__":
    run_parts(start, job, growth, large)
