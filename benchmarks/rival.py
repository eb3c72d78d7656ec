"""Two scenarios and their twins in PeerSim: `PEERSIM=classpath python benchmarks/rival.py`.

PEERSIM is the Java class path of PeerSim and its two libraries, such as
`peersim-1.0.5.jar:jep-2.3.0.jar:djep-1.0.0.jar`. Without it, only p2psim is timed.
"""

import os
import subprocess
import tempfile
from pathlib import Path

from processes import Cost, measure, median, run
from tables import replace_table, write_table

TWINS = Path(__file__).with_name("peersim")
JAVA = ["java", "-XX:+UseParallelGC"]


def against_peersim(name: str, rounds: int, heap: str) -> tuple[Cost, Cost | None]:
    """Time `scenarios/<name>.yaml` and `peersim/<name>.cfg` in turn, as whole processes."""
    peersim, ours, theirs = os.environ.get("PEERSIM"), [], []
    run(f"{name}.yaml", "churn.peers=100")  # fills the cache of compiled code
    with tempfile.TemporaryDirectory() as classes:
        if peersim:
            subprocess.run(
                ["javac", "-cp", peersim, "-d", classes, *TWINS.glob("*.java")], check=True
            )
        options = [f"-Xmx{heap}", "-cp", f"{classes}{os.pathsep}{peersim}"]
        for _ in range(rounds):
            ours.append(run(f"{name}.yaml")[0])
            if peersim:
                theirs.append(
                    measure([*JAVA, *options, "peersim.Simulator", f"{TWINS / name}.cfg"])
                )
    print(f"{name}.yaml, whole process, median of {rounds}: {median(ours)}", flush=True)
    return median(ours), median(theirs) if theirs else None


def row(workload: str, ours: Cost, theirs: Cost) -> list[str]:
    ratios = theirs.seconds / ours.seconds, theirs.cpu_seconds / ours.cpu_seconds
    costs = (", ".join(cost.cells()) for cost in (ours, theirs))
    return [workload, *costs, *(f"{ratio:.1f}" for ratio in ratios)]


def main() -> None:
    averaging, gossip = against_peersim("averaging", 3, "1g"), against_peersim("gossip", 5, "192m")
    if not os.environ.get("PEERSIM"):
        return
    rows = [row("`averaging.yaml`", *averaging), row("`gossip.yaml`", *gossip)]
    write_table("peersim", ["workload", "p2psim", "PeerSim", "times faster", "in CPU time"], rows)
    replace_table(
        "peersim-headline",
        f"Among 100,000 peers, a user's averaging protocol runs **{rows[0][3]} times** faster than "
        f"in PeerSim, and the built-in gossip **{rows[1][3]} times**.",
    )


if __name__ == "__main__":
    main()
