import mmap
import os
import random
import signal
import socket
import subprocess
import sys
import types
from multiprocessing import connection
from pathlib import Path

import psutil
import pytest

from benchbed.errors import UserError
from benchbed.execution import processes, workers
from benchbed.execution.workers import Died, Done, Worker, run_in_workers
from benchbed.loading.fingerprint import fingerprint
from benchbed.loading.snapshot import read_once

SLEEPER = [sys.executable, "-S", "-c", "import time; time.sleep(120)"]


def outcomes(*arguments, **keywords):
    news = run_in_workers(*arguments, **keywords)
    return {each.task: each for each in news if isinstance(each, Done | Died)}


def is_running(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


def misbehave(task):
    number, fault = task
    if fault.startswith("fork") and not os.fork():
        return "the child's answer" if fault == "fork and return" else sys.exit(0)
    if fault.startswith("fork"):
        os.wait()
    if fault == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "exit":
        os._exit(7)
    if fault == "interrupt":
        raise KeyboardInterrupt
    return number


CAUSES = {"kill": "lack of memory", "exit": "status 7", "interrupt": "KeyboardInterrupt"}


@pytest.mark.parametrize("seed", range(3))
def test_each_task_gets_its_own_outcome_whatever_the_others_do(seed):
    rng = random.Random(seed)
    faults = [*CAUSES, "fork and return", "fork and exit", *["none"] * 5]
    tasks = list(enumerate(rng.sample(faults, len(faults))))
    cut = rng.randrange(1, len(tasks))
    found = outcomes(misbehave, [tasks[:cut], tasks[cut:]], count=1 + seed % 2)
    assert sorted(found) == tasks
    for (number, fault), news in found.items():
        assert CAUSES[fault] in news.cause if fault in CAUSES else news.result == number


def test_a_reply_to_an_earlier_task_is_not_taken_for_the_last():
    worker = Worker(str.upper)
    worker.send("first")
    worker.send("second")
    assert worker.receive() == Done("second", "SECOND")
    worker.stop()


def test_tasks_in_turn_stay_with_one_worker_while_others_are_idle():
    found = outcomes(lambda _: os.getpid(), [["cpu"]], count=3, in_turn=range(8))
    assert len({found[task].result for task in range(8)}) == 1
    assert found["cpu"].result != found[0].result


def start_children(fault):
    """A child, one in a session of its own, and one whose parent has gone."""
    started = [subprocess.Popen(SLEEPER, start_new_session=own).pid for own in (False, True)]
    orphan = subprocess.check_output("sleep 120 > /dev/null & echo $!", shell=True)
    Path("children").write_text(" ".join(map(str, [*started, int(orphan)])))
    return misbehave((0, fault))


@pytest.mark.parametrize("fault", ["none", "kill"])
def test_a_workers_children_end_with_it(tmp_path, monkeypatch, fault):
    monkeypatch.chdir(tmp_path)
    outcomes(start_children, [[fault]], count=1)
    assert [is_running(int(pid)) for pid in Path("children").read_text().split()] == [False] * 3


def test_only_the_processes_that_a_command_started_end_with_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with subprocess.Popen(SLEEPER) as earlier:
        with processes.no_process_left():
            start_children("none")
        assert earlier.poll() is None
        earlier.kill()
    assert [is_running(int(pid)) for pid in Path("children").read_text().split()] == [False] * 3


# CUDA and Windows are not here, so stand-ins take their place.


def test_no_worker_is_forked_once_torch_has_started_cuda(monkeypatch):
    assert workers.start_method() == "fork"
    monkeypatch.setitem(sys.modules, "torch.cuda", types.SimpleNamespace(is_initialized=lambda: 1))
    inherited = outcomes(eval, [["'torch.cuda' in __import__('sys').modules"]], count=1)
    assert [news.result for news in inherited.values()] == [False]


def test_no_worker_is_forked_once_another_library_has_loaded_the_driver(tmp_path):
    (tmp_path / "libcuda.so.1").write_bytes(b"stand-in")
    with (tmp_path / "libcuda.so.1").open("r+b") as file, mmap.mmap(file.fileno(), 0):
        assert workers.start_method() == "spawn"


@pytest.fixture
def windows(monkeypatch):
    """No fork, no adoption, no SIGKILL, a `poll` that raises at the end, and a short `wait`."""
    poll = connection.Connection.poll

    def poll_or_raise(pipe, timeout=0.0):
        with socket.socket(fileno=os.dup(pipe.fileno())) as end:
            if poll(pipe, timeout) and not end.recv(1, socket.MSG_PEEK):
                raise BrokenPipeError
        return poll(pipe)

    def wait(handles, timeout):
        if len(handles) > 63:
            raise ValueError("need at most 63 handles")
        return connection.wait(handles, timeout)

    monkeypatch.setattr(connection.Connection, "poll", poll_or_raise)
    monkeypatch.setattr(workers, "wait", wait)
    monkeypatch.setattr(workers, "start_method", lambda: "spawn")
    monkeypatch.setattr(workers, "signal", types.SimpleNamespace(strsignal=signal.strsignal))
    monkeypatch.setattr(processes, "ADOPTS_ORPHANS", False)


@pytest.mark.slow
def test_on_windows_a_dead_worker_costs_its_task(windows):
    tasks = ["__import__('os')._exit(3)", "__import__('signal').raise_signal(15)", "1 + 1"]
    exited, killed, done = outcomes(eval, [tasks], count=1).values()
    assert ("status 3" in exited.cause, "killed" in killed.cause, done.result) == (True, True, 2)


def test_on_windows_a_workers_children_end_with_it(windows):
    [news] = outcomes(eval, [[f"__import__('subprocess').Popen({SLEEPER}).pid"]], count=1).values()
    assert not is_running(news.result)


def test_on_windows_more_workers_than_one_wait_takes_are_heard(windows):
    pipes = [connection.Pipe() for _ in range(130)]
    pipes[-1][1].send("last")
    workers._wait_for_any([near for near, _ in pipes])
    assert pipes[-1][0].recv() == "last"


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_runs_the_code_that_the_command_read(tmp_path, monkeypatch, method):
    monkeypatch.setattr(workers, "start_method", lambda: method)
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "p.py").write_text("import utils\ndef f():\n    return utils.NAME")
        (tmp_path / name / "utils.py").write_text(f"NAME = {name!r}")
    targets = [f"{tmp_path}/{name}/p.py:f" for name in ("old", "new")]
    with read_once():
        fingerprint(targets)
        for path in tmp_path.glob("*/*.py"):
            path.write_text("1 / 0")
        locate = "__import__('pkgutil').resolve_name('benchbed.loading.targets.locate')"
        found = outcomes(eval, [[f"{locate}({each!r})()" for each in targets]], count=1)
    assert [news.result for news in found.values()] == ["old", "new"]


def test_a_spawned_worker_refuses_a_library_that_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "start_method", lambda: "spawn")
    with read_once():
        fingerprint([])
        (tmp_path / "scipy-99.dist-info").mkdir()
        (tmp_path / "scipy-99.dist-info" / "METADATA").write_text("Name: scipy\nVersion: 99\n")
        monkeypatch.syspath_prepend(tmp_path)
        with pytest.raises(UserError, match="another version of scipy"):
            outcomes(str, [[0]], count=1)
