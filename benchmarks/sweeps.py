"""What a sweep costs beyond its runs, and what a second core gains. Run it on a quiet machine."""

import json
import tempfile
from pathlib import Path

from processes import P2PSIM, Cost, measure
from tables import write_table

TINY = """\
duration: 10s
report: false
churn: {synthetic: none, peers: 4}
network: {routers: 2}
overlay: {view: 2, snapshots: 1}
"""
ABOUT_A_SECOND = """\
duration: 2d
report: false
churn: {synthetic: none, peers: 2700}
overlay: {snapshots: 1}
"""


def command(folder: Path, *arguments: object) -> Cost:
    """Its peak memory is that of the largest process: the command, or one of its workers."""
    return measure([*P2PSIM, *map(str, arguments)], cwd=folder)


def overhead(folder: Path) -> list[list[str]]:
    """Everything but the simulations, start-up and tables included, on one worker."""
    measured = {}
    for points in (100, 1000):
        grid = f"sweep.grid.overlay.period={{from: 1s, to: {points}s, step: 1s}}"
        sweep = ("sweep", "tiny.yaml", grid, "sweep.repeats=10", "--jobs", 1, "--out", points)
        measured[points] = command(folder, *sweep)
    (_, _, small), (seconds, _, large) = measured.values()
    summary = json.loads((folder / "1000/summary.json").read_text())
    each = (seconds - summary["provenance"]["seconds"]["in runs"]) / 10_000
    return [
        ["overhead of each of 10,000 runs", f"{each * 1000:.1f} ms"],
        ["peak memory, 1,000 and 10,000 runs", f"{small:.0f} and {large:.0f} MB"],
        ["resuming 10,000 finished runs", f"{command(folder, *sweep).seconds:.1f} s"],
    ]


def speed_up(folder: Path, runs: int = 40) -> list[str]:
    sweep = ("sweep", "second.yaml", f"sweep.repeats={runs}")
    one, two = (command(folder, *sweep, "--jobs", n, "--out", f"jobs-{n}").seconds for n in (1, 2))
    return [
        f"two workers against one, {runs} runs of {one / runs:.1f} s",
        f"{one / two:.2f} times faster",
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "tiny.yaml").write_text(TINY)
        (folder / "second.yaml").write_text(ABOUT_A_SECOND)
        command(folder, "run", "tiny.yaml")  # so that no timing includes compiling
        write_table("sweeps", ["what", "measured"], [*overhead(folder), speed_up(folder)])


if __name__ == "__main__":
    main()
