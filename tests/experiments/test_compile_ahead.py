import subprocess
import sys

import pytest

from p2psim.core.jit import cached_in
from p2psim.experiments import compile_ahead
from p2psim.scenario.load import load_scenario

BOTH = {"probing": {}, "prediction": {"predictors": ["bagged_ngram", "seasonal"]}}


def test_the_tiny_jobs_run_as_their_process_would():
    """That process is silent, so nothing else would notice if it failed."""
    jobs = compile_ahead._jobs(load_scenario(BOTH))
    assert jobs == ["tomography", "seasonal", "bagged_ngram"]
    assert compile_ahead._start(jobs).wait() == 0


@pytest.mark.parametrize(("cores", "shares"), [(1, []), (2, [3]), (3, [2, 1]), (16, [1, 1, 1])])
def test_the_jobs_go_to_spare_cores_once_and_end_with_the_run(monkeypatch, cores, shares):
    started = []

    def start(jobs):
        process = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        started.append((len(jobs), process))
        return process

    def kernel():
        return 1

    kernel.__module__ = "p2psim.simulation.engine.loop"
    monkeypatch.setattr(compile_ahead, "_start", start)
    monkeypatch.setattr("os.process_cpu_count", lambda: cores)
    with compile_ahead.compiling_ahead(load_scenario(BOTH)):
        assert not started
        cached_in(None, kernel)(), cached_in(None, kernel)()
    assert [count for count, _ in started] == shares
    assert all(process.poll() is not None for _, process in started)
