"""In a first run, compiling on the spare cores what the run will need later.

Numba compiles one kernel at a time. So other processes do a tiny job with the tomography and with
each predictor, which leaves their kernels in the cache.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from p2psim.core.compiling import PROTOCOL, on_compiling
from p2psim.prediction.settings import BUILT_IN
from p2psim.scenario.model import Scenario

_TOMOGRAPHY = "tomography"


@contextmanager
def compiling_ahead(scenario: Scenario) -> Iterator[None]:
    """The processes start when the run first has to compile, and end with it at the latest."""
    jobs, processes = _jobs(scenario), list[subprocess.Popen[bytes]]()
    workers = min((os.process_cpu_count() or 1) - 1, len(jobs))

    def start(part: str) -> None:
        if part != PROTOCOL and not processes:
            processes.extend(_start(jobs[first::workers]) for first in range(workers))

    try:
        with on_compiling(start):
            yield
    finally:
        for process in processes:
            process.kill()  # the cache's files are written whole or not at all
            process.wait()


def _jobs(scenario: Scenario) -> list[str]:
    """What the run needs last comes first, so that it and they meet in the middle."""
    used = scenario.prediction.predictors.values() if scenario.prediction else ()
    names = [name for each in used for name, kind in BUILT_IN.items() if type(each) is kind]
    return [_TOMOGRAPHY] * bool(scenario.probing) + list(dict.fromkeys(reversed(names)))


def _start(jobs: list[str]) -> subprocess.Popen[bytes]:
    command, nowhere = [sys.executable, "-P", "-m", __name__, *jobs], subprocess.DEVNULL
    return subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)


def _do(job: str) -> None:
    random = np.random.default_rng(0)
    if job == _TOMOGRAPHY:
        from p2psim.tomography.infer import infer_tree

        delays = random.exponential(size=(60, 4)) + random.exponential(size=(60, 2)).repeat(2, 1)
        delays[::9, 0] = np.inf
        infer_tree(delays)
    else:
        from p2psim.prediction.forecast import forecast

        forecast(random.integers(2, size=(4, 100)), predictor=job, neighbours=2)


if __name__ == "__main__":
    for each in sys.argv[1:]:
        _do(each)
