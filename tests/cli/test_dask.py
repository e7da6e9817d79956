"""Sweeps on a real Dask cluster, in a network namespace with only loopback: `make test-dask`."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client

pytestmark = pytest.mark.dask

DASK = "hydra/launcher=dask"
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture(autouse=True)
def _only_loopback():
    with Path("/proc/net/route").open() as routes:
        assert len(routes.readlines()) <= 1, "Run these tests by `make test-dask`."


class Cluster:
    def __init__(self, folder, bench):
        self.folder, self.bench, self.processes = folder, bench, []
        about = folder / "scheduler.json"
        self.scheduler = self._start(folder, "scheduler", "--port=0", f"--scheduler-file={about}")
        bench.wait_for(lambda: about.exists() and about.read_text().endswith("}"))
        self.address = json.loads(about.read_text())["address"]
        self.words = DASK, f"hydra.launcher.address={self.address}"

    def add_worker(self, name, *words, **environment):
        """In a folder of its own. It cannot see the command's."""
        (folder := self.folder / name).mkdir(exist_ok=True)
        hide = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']
        words = ("worker", self.address, "--nthreads=1", f"--local-directory={folder}", *words)
        return self._start(folder, *words, prefix=[*hide, self.bench.folder], **environment)

    def fits(self, name):
        log = self.folder / name / "fits.log"
        return log.read_text().split() if log.exists() else []

    def _start(self, folder, *words, prefix=(), **environment):
        command = [*prefix, sys.executable, "-m", "dask", *words, *LOOPBACK]
        with (folder / "log").open("w") as log:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=os.environ | {"BENCHBED_CACHE": str(folder / "downloads"), **environment},
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process


@pytest.fixture
def cluster(quick):
    with tempfile.TemporaryDirectory() as folder:
        yield (started := Cluster(Path(folder), quick))
        for process in reversed(started.processes):
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def write_own_code_and_table():
    Path("own").mkdir()
    source = Path("probe.py").read_text().replace("self.keep -", "self.keep - utils.more() -")
    Path("own/mine.py").write_text(f"import utils\n{source}")
    Path("own/utils.py").write_text("import os\ndef more(): return int(os.environ['MORE'])")
    Path("mine.yaml").write_text("_target_: own/mine.py:Probe\nsearch: {keep: [1, 2]}")
    Path("kept.py").write_text("def kept(selected):\n    return selected.sum()")
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 6)).round(3)).add_prefix("x")
    table.assign(y=table.pop("x0") + table["x1"] > 0).to_csv("table.csv", index=False)


def test_a_users_plugin_and_table_give_the_local_results(quick, cluster, monkeypatch):
    cluster.add_worker("one"), cluster.add_worker("two", "--no-nanny")
    write_own_code_and_table()
    monkeypatch.setenv("MORE", "0")  # So that it is put back.
    words = ["-m", "method=mine.yaml", "tuning.budget=0,2", "protocol.repeats=2", "downstream=knn"]
    words += ["dataset=xor,file", "dataset.n_samples=60", "dataset.path=table.csv"]
    words += ["dataset.target=y", "metrics=[kept.py]", "+hydra.job.env_set.MORE=1"]
    remote = quick.run(*words, *cluster.words)
    assert not quick.fits()
    fits = len(cluster.fits("one") + cluster.fits("two"))
    local = quick.run(*words, "cache_dir=local", "n_jobs=1")
    assert fits == len(quick.fits())
    assert remote.results["kept"].max() == 3
    pd.testing.assert_frame_equal(remote.findings, local.findings)
    pd.testing.assert_frame_equal(remote.table("findings.csv"), local.table("findings.csv"))
    assert not list(cluster.folder.rglob("*.json.gz"))
    # All of it has come back to the cache, under the keys of a local run.
    for launcher in cluster.words, ():
        assert quick.run(*words, *launcher).results["reused"].all()
    assert fits == len(quick.fits()) == len(cluster.fits("one") + cluster.fits("two"))


def test_a_lost_workers_cells_are_fitted_by_another(quick, cluster):
    (cluster.folder / "one").mkdir()
    (cluster.folder / "one" / "stall").touch()
    lost, words = cluster.add_worker("one", "--no-nanny"), ("method=probe.py", "dataset=xor")
    process = quick.start(*words, *cluster.words, "out=remote")
    quick.wait_for(lambda: len(cluster.fits("one")) > 4 and len(quick.records()) == 4)
    cluster.add_worker("two", "--no-nanny")
    lost.kill()
    assert "Traceback" not in process.communicate(timeout=100)[1]
    assert process.returncode == 0
    assert len(cluster.fits("two")) == 6
    remote = pd.read_csv("remote/results.csv")
    local = quick.run(*words, "cache_dir=local").findings
    pd.testing.assert_frame_equal(remote[local.columns], local)
    assert not is_running(cluster.fits("one")[-1])


@pytest.mark.parametrize("stopped", ["command", "scheduler"])
def test_a_stopped_run_keeps_its_cells(quick, cluster, stopped):
    cluster.add_worker("one", "--no-nanny")
    (cluster.folder / "one" / "stall").touch()
    process = quick.start("method=probe.py", *cluster.words)
    quick.wait_for(lambda: len(cluster.fits("one")) > 4 and len(quick.records()) == 4)
    process.terminate() if stopped == "command" else cluster.scheduler.kill()
    err = process.communicate(timeout=100)[1]
    assert process.returncode == (130 if stopped == "command" else 2)
    assert "Finished cells are kept" in err
    assert "Traceback" not in err, err
    quick.wait_for(lambda: not is_running(cluster.fits("one")[-1]), seconds=60)


def test_a_worker_with_another_library_is_refused(quick, cluster):
    (info := cluster.folder / "other" / "scipy-99.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: scipy\nVersion: 99\n")
    cluster.add_worker("one", "--no-nanny", PYTHONPATH=str(info.parent))
    assert "scipy" in quick.run("method=probe.py", *cluster.words, status=2).err
    assert not cluster.fits("one")


def test_a_local_cluster_listens_on_loopback_alone_and_outlasts_bad_fits(quick):
    Path("stall").touch()
    words = ("-m", "method=probe.py", "protocol.repeats=6", "time_limit=4", "n_jobs=1")
    process = quick.start(*words, "method.fault=die", DASK, "out=local")
    quick.wait_for(lambda: quick.fits() or process.poll() is not None)
    listening = [each.laddr.ip for each in psutil.net_connections() if each.status == "LISTEN"]
    children = psutil.Process(process.pid).children(recursive=True)
    err = process.communicate(timeout=200)[1]
    assert set(listening) == {"127.0.0.1"}, err
    assert "Traceback" not in err, err
    assert set(pd.read_csv("local/results.csv")["status"]) == {"ok", "failed", "timeout"}
    quick.wait_for(lambda: not any(is_running(child.pid) for child in children), seconds=30)


def test_an_address_with_no_scheduler_is_a_clear_error(quick):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"hydra.launcher.address=tcp://127.0.0.1:{unheard.getsockname()[1]}"
        assert "No Dask scheduler" in quick.run("method=probe.py", DASK, address, status=2).err
    assert "address" in quick.run("method=probe.py", DASK, "hydra.launcher.adress=x", status=2).err


def is_running(pid):
    return psutil.pid_exists(int(pid)) and psutil.Process(int(pid)).status() != "zombie"


def test_short_cells_share_tasks_and_give_the_local_results(quick, cluster):
    cluster.add_worker("one", "--no-nanny")
    words = (
        "-m",
        "method=probe.py",
        "dataset=xor,wine",
        "dataset.n_samples=60",
        "protocol.repeats=60",
    )
    remote = quick.run(*words, *cluster.words)
    pd.testing.assert_frame_equal(remote.findings, quick.run(*words, "cache_dir=local").findings)
    with Client(cluster.address, set_as_default=False) as client:
        [count] = client.run(lambda dask_worker: dask_worker.state.executed_count).values()
    assert len(cluster.fits("one")) == 120
    assert count < 100
