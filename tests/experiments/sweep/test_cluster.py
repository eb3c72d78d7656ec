import json
import threading
import warnings
from contextlib import contextmanager

import pandas as pd
import pytest

import p2psim
from p2psim.experiments.sweep import cluster as cluster_module
from tests.experiments.sweep.reading import WAYS, write_readers, write_value
from tests.experiments.sweep.sweeping import background, started, wait_for, write_sweep

distributed = pytest.importorskip("distributed")

ON_LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")


@contextmanager
def dask(folder, *arguments):
    folder.mkdir()
    with background(folder, "dask", *arguments, *ON_LOOPBACK) as process:
        yield process


@contextmanager
def scheduler(folder):
    contact = folder / "scheduler.json"
    with dask(folder, "scheduler", "--port", 0, "--scheduler-file", contact):
        wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
        yield json.loads(contact.read_text())["address"]


def worker(folder, address):
    return dask(folder, "worker", address, "--nthreads", 1, "--no-nanny", "--local-directory", ".")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address of a real scheduler with two workers, each in a folder of its own."""
    folder = tmp_path_factory.mktemp("cluster")
    with scheduler(folder / "scheduler") as address:
        with worker(folder / "one", address), worker(folder / "two", address):
            with distributed.Client(address) as client:
                client.wait_for_workers(2, timeout=300)
            yield address
        assert not list(folder.rglob("p2psim-*"))


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The working folder. Workers cannot see it: it is away whenever one of them is running."""
    home, away = tmp_path / "home", tmp_path / "away"
    home.mkdir()
    monkeypatch.chdir(home)

    def submit(backend, task, submit=cluster_module._Cluster.submit):
        home.rename(away)
        future = submit(backend, task)
        future.exception()
        away.rename(home)
        return future

    monkeypatch.setattr(cluster_module._Cluster, "submit", submit)
    return home


def test_a_cluster_with_no_shared_disk_gives_the_local_table(cluster, home, tmp_path):
    overrides = {"protocols.toy.folder": str(tmp_path)}
    local = p2psim.sweep(write_sweep(home), overrides, jobs=1)
    remote = p2psim.sweep(home / "s.yaml", overrides, cluster=cluster)
    pd.testing.assert_frame_equal(remote.runs, local.runs)
    pd.testing.assert_frame_equal(remote.recorded, local.recorded)
    pd.testing.assert_frame_equal(remote.distributions, local.distributions)
    assert remote.notes == local.notes
    assert remote.provenance["workers"] == local.provenance["workers"]


def test_a_run_on_a_cluster_is_stopped_at_the_time_limit(cluster, home, tmp_path):
    (tmp_path / "hold-1").touch()
    overrides = {"protocols.toy.folder": str(tmp_path), "protocols.toy.scale": 1}
    overrides |= {"sweep.repeats": 1, "sweep.time_limit": "2s"}
    with pytest.warns(UserWarning, match=f"sweep.time_limit, 2s, at {home}/toy.py, line"):
        assert len(p2psim.sweep(write_sweep(home), overrides, cluster=cluster).failures) == 1


def test_data_files_reach_the_workers_however_they_are_opened(cluster, home, tmp_path):
    scenario = write_readers(home)
    for value in (3, 7):
        write_value(home, value)
        results = p2psim.sweep(scenario, out=tmp_path / "out", cluster=cluster)
        assert results.runs.set_index("protocols.p.way")["p.value"].to_dict() == dict.fromkeys(
            WAYS, value
        )
    again = p2psim.sweep(scenario, out=tmp_path / "out", jobs=1)
    assert again.provenance["runs"] == {"reused": len(WAYS), "computed": 0}
    assert list(tmp_path.parent.glob("cluster*/*/written.txt"))


def test_a_fetched_trace_reaches_the_workers(cluster, home, monkeypatch):
    monkeypatch.setenv("P2PSIM_DATA", str(home / "fetched"))
    (home / "fetched").mkdir()
    (home / "fetched/skype.avt").write_text("a 1 0 100\nb 1 0 50\n")
    scenario = {"churn": {"trace": "skype"}, "sweep": {"repeats": 1}}
    assert p2psim.sweep(scenario, cluster=cluster).runs["churn.availability"].tolist() == [0.75]


def test_the_loss_of_the_last_worker_is_reported_and_a_new_one_goes_on(tmp_path):
    scenario = write_sweep(tmp_path)
    (tmp_path / "hold-1").touch()
    with (
        scheduler(tmp_path / "scheduler") as address,
        warnings.catch_warnings(record=True) as heard,
        worker(tmp_path / "first", address) as first,
    ):
        warnings.simplefilter("always")
        ended = []
        overrides = {"sweep.repeats": 1}
        sweep = threading.Thread(
            target=lambda: ended.append(p2psim.sweep(scenario, overrides, cluster=address)),
            daemon=True,
        )
        sweep.start()
        wait_for(lambda: started(tmp_path))
        first.kill()
        wait_for(lambda: any("The last worker" in str(each.message) for each in heard))
        (tmp_path / "hold-1").unlink()
        with worker(tmp_path / "second", address):
            wait_for(lambda: not sweep.is_alive())
    assert ended[0].metrics["sweep.runs"] == 2
