"""What a command's own processes do: whose code they run, whose answer they give, how they end."""

import os
import signal
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest

from benchbed.execution import placement, workers

TWICE = ("dataset=wine", "protocol.repeats=2")


def variant(path, before_fit="pass", members=""):
    """A copy of the probe that first runs some statements."""
    source = Path("probe.py").read_text().replace("class Probe", "class _Probe")
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(
        f"{source}\nclass Method(_Probe):\n    def fit(self, X, y):\n        {before_fit}\n"
        f"        return super().fit(X, y)\n{members}"
    )


def kept(outcome):
    """By method, in alphabetical order."""
    return outcome.results.groupby("method")["n_selected"].mean().tolist()


@pytest.mark.parametrize("start", ["fork", pytest.param("spawn", marks=pytest.mark.slow)])
def test_plugins_in_a_sweep_each_use_their_own_utils(quick, monkeypatch, start):
    monkeypatch.setattr(workers, "start_method", lambda: start)
    for name, keep in (("new", 1), ("old", 3)):
        variant(f"{name}/{name}.py", "import utils; self.keep = utils.KEEP")
        Path(name, "utils.py").write_text(f"KEEP = {keep}")
    Path("utils.py").write_text("KEEP = 5")
    Path("one.py").write_text("def one(selected):\n    return 1.0")
    words = ("-m", "method=old/old.py,new/new.py", "metrics=[one.py,f1_macro]", "n_jobs=1")
    assert kept(quick.run(*words, *TWICE)) == [1, 3]


def test_an_edit_saved_during_a_run_stays_out_of_the_originals_records(quick):
    save = "[pathlib.Path(n).write_text('KEEP = 7') for n in ('helper.py', 'mine.py')]"
    variant("mine.py", f"{save}; self.keep = helper.KEEP", "import helper")
    original = Path("mine.py").read_text()
    for reused in (False, True):
        Path("mine.py").write_text(original)
        Path("helper.py").write_text("KEEP = 1")
        outcome = quick.run("method=mine.py", *TWICE)
        assert (kept(outcome), set(outcome.results["reused"])) == ([1], {reused})


def test_an_edit_to_a_helper_that_a_fit_imports_fails_that_method_and_stores_nothing(quick):
    save = "pathlib.Path('helper.py').write_text('KEEP = 7')"
    variant("mine.py", f"{save}; import helper; self.keep = helper.KEEP")
    Path("helper.py").write_text("KEEP = 1")
    outcome = quick.run("-m", "method=mine.py,probe.py", *TWICE, status=1)
    assert "helper.py changed during the command" in outcome.err
    assert outcome.results["status"].tolist() == ["failed", "failed", "ok", "ok"]
    assert len(quick.records()) == 2


@pytest.mark.slow
def test_helpers_that_are_swapped_or_edited_unseen_are_recomputed(quick, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    variant("mine.py", "import left, right; self.keep = left.KEEP")
    for left, right in ((1, 3), (3, 1), (4, 1)):
        for name, keep in (("left.py", left), ("right.py", right)):
            Path(name).write_text(f"KEEP = {keep}")
            os.utime(name, (1e9, 1e9))
        assert kept(quick.run("method=mine.py", *TWICE)) == [left]


@pytest.mark.parametrize("child", ["sys.exit(0)", "setattr(self, 'keep', 9)"])
def test_a_plugins_fork_answers_for_nobody(quick, child):
    variant("forks.py", f"self.keep = 1; os.wait() if os.fork() else {child}")
    variant("other.py", "self.keep = 3")
    words = ("-m", "method=forks.py,probe.py,other.py", "n_jobs=1", *TWICE)
    assert kept(quick.run(*words)) == kept(quick.run(*words)) == [1, 3, 2]


BATCH = """
    def prefers_batch(self, n_splits, n_rows, n_columns):
        return True

    @classmethod
    def fit_many(cls, estimators, arguments):
        for estimator, keywords in zip(estimators, arguments):
            estimator.fit(**keywords)
"""


def test_a_batch_runs_in_a_worker_and_its_crash_fails_only_its_cells(quick):
    variant("batch.py", "self.keep == 1 and os.kill(os.getpid(), signal.SIGKILL)", BATCH)
    results = quick.run("-m", "method=batch.py", "method.keep=1,2", *TWICE, status=1).results
    assert results["status"].tolist() == ["failed", "failed", "ok", "ok"]
    assert len(set(quick.fits()) - {str(os.getpid())}) == 1


@pytest.mark.slow
def test_torch_on_the_cpu_spreads_over_the_cores_and_saves_each_cell(quick):
    Path("deep.py").write_text(
        "import os, pathlib\nfrom benchbed.methods import AdaptiveGroupLasso\n"
        "class Deep(AdaptiveGroupLasso):\n    def fit(self, X, y):\n"
        "        saved = len(list(pathlib.Path('outputs/cache').glob('*/*.gz')))\n"
        "        print(f'{os.getpid()}:{saved}', file=open('fits.log', 'a'), flush=True)\n"
        "        return super().fit(X, y)"
    )
    small = ("method.hidden=[3,2]", "method.epochs=5", "dataset=wine", "protocol.repeats=3")
    quick.run("method=deep.py", "n_jobs=2", *small)
    pids, saved = zip(*(map(int, line.split(":")) for line in quick.fits()), strict=True)
    assert len(set(pids) - {os.getpid()}) == min(2, len(os.sched_getaffinity(0)))
    assert saved[-1] >= 1


#: A stand-in for a method that can use a GPU. It keeps one more feature there.
ON_A_DEVICE = """
    def __init__(self, keep=2, fault=None, random_state=None, device="auto"):
        super().__init__(keep, fault, random_state)
        self.device = device
"""


@pytest.mark.slow
def test_gpu_work_goes_to_one_worker_under_a_key_of_its_own(quick, monkeypatch):
    variant("card.py", "self.keep += {'cpu': 0, 'cuda': 1}[self.device]", ON_A_DEVICE)
    words = ("-m", "method=card.py", "method.keep=1,2", "n_jobs=2", *TWICE)
    monkeypatch.setattr(placement, "resolve_device", lambda device: (device, None))
    assert kept(quick.run(*words)) == [2, 3]
    assert len(set(quick.fits())) == 1
    monkeypatch.setattr(placement, "resolve_device", lambda _: ("cpu", "The card is too old."))
    fallen_back = quick.run(*words)
    assert kept(fallen_back) == [1, 2]
    assert "The card is too old." in fallen_back.err
    assert quick.run(*words, "device=cpu").results["reused"].all()


def test_a_method_with_no_device_never_asks_for_the_gpu(quick, monkeypatch):
    monkeypatch.setattr(placement, "resolve_device", pytest.fail)
    quick.run("method=probe.py", *TWICE)


def test_the_first_splits_seconds_hold_no_librarys_import(quick, monkeypatch):
    (library := Path("site-packages")).mkdir()
    monkeypatch.syspath_prepend(library.resolve())
    (library / "heavy.py").write_text(
        "import time\nclock = time.perf_counter\ntime.perf_counter = lambda: clock() + 1e6"
    )
    variant("mine.py", "import heavy")
    assert quick.run("method=mine.py", *TWICE).results["fit_seconds"].between(0, 1e5).all()


CHILDREN = (
    "import subprocess; [print(subprocess.Popen(['sleep', '300'], start_new_session=own).pid, "
    "os.getpid(), file=open('pids', 'a'), flush=True) for own in (False, True)]"
)


def started():
    return [int(pid) for pid in Path("pids").read_text().split()] if Path("pids").exists() else []


def any_runs(pids):
    return any(
        p.pid in pids and p.info["status"] != "zombie" for p in psutil.process_iter(["status"])
    )


def test_no_process_outlives_a_command_that_ends_normally(quick):
    variant("mine.py", CHILDREN)
    Path("mine.py").write_text(f"{Path('mine.py').read_text()}\n{CHILDREN}")
    quick.run("method=mine.py", *TWICE)
    assert len(started()) == 12
    assert not any_runs(set(started()) - {os.getpid()})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("send", "number"),
    [
        (os.killpg, signal.SIGINT),
        (os.kill, signal.SIGTERM),
        (os.kill, signal.SIGKILL),
        (os.killpg, signal.SIGKILL),
    ],
)
def test_no_process_outlives_a_command_that_is_stopped(quick, send, number):
    # PyDLL keeps the interpreter's lock, as much compiled code does.
    variant("mine.py", f"{CHILDREN}; import ctypes; ctypes.PyDLL(None).sleep(300)")
    process = quick.start("method=mine.py", "n_jobs=1")
    quick.wait_for(lambda: len(started()) == 4)
    send(process.pid, number)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    quick.wait_for(lambda: not any_runs(started()), seconds=30)


@pytest.mark.slow
def test_a_launcher_takes_a_fit_that_reports_its_progress(quick):
    (quick.folder / "slow.py").write_text(
        "import time\nfrom benchbed import progress\n"
        "def slow(X, y):\n    time.sleep(2)\n    progress.report(1, 2)\n    return X[0]\n"
    )
    words = "method=slow.py", "method.top_k=2", "protocol.repeats=1"
    assert quick.run(*words, "hydra/launcher=submitit_local").results["status"].eq("ok").all()


@pytest.mark.slow
def test_the_local_launcher_shares_a_job_among_its_tasks(quick):
    words = ("method=probe.py", "protocol.repeats=4")
    launched = quick.run(*words, "hydra/launcher=submitit_local", "hydra.launcher.tasks_per_node=2")
    assert (len(quick.fits()), len(set(quick.fits()))) == (4, 2)
    pd.testing.assert_frame_equal(launched.findings, quick.run(*words, "cache_dir=new").findings)
