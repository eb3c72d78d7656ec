"""Timing whole processes, as a user would with `time`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

SCENARIOS = Path(__file__).resolve().parents[1] / "scenarios"
P2PSIM = [sys.executable, "-m", "p2psim"]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s ({self.cpu_seconds:.2f} s of CPU), {self.megabytes:,.0f} MB"

    def cells(self) -> list[str]:
        """Its time and peak memory, for a table."""
        digits = 2 if self.seconds < 1 else 1 if self.seconds < 20 else 0
        return [f"{self.seconds:.{digits}f} s", f"{self.megabytes:,.0f} MB"]


def measure(command: list[str], **options) -> Cost:
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{command} failed:\n{output.read().decode()}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak_megabytes(usage))


def peak_megabytes(usage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def run(scenario: str, *overrides: str, **options) -> tuple[Cost, dict]:
    """`p2psim run` on an example scenario: its cost, and its summary."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        command = [*P2PSIM, "run", str(SCENARIOS / scenario), *overrides, "--out", str(out)]
        return measure(command, **options), json.loads((out / "summary.json").read_text("utf-8"))


def median(costs: list[Cost]) -> Cost:
    return sorted(costs)[len(costs) // 2]


def run_parts(*parts: Callable[[], None]) -> None:
    """Call those that the command line names, or else all."""
    by_name = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"there is no part '{unknown.pop()}'. The parts are {', '.join(by_name)}")
    for name in sys.argv[1:] or by_name:
        by_name[name]()
