"""What runs in a thread of a Dask worker: it hands each task to a process of benchbed's own.

A plugin, its seed and its time limit belong to a whole process, and a Dask worker may have
several threads and other users. A plugin's crash then costs only its cell, as it does locally.
"""

import multiprocessing
import pickle
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from benchbed.execution.workers import Died, Done, Notice, Worker

#: After this long with no task a process ends, in case its command was killed.
_IDLE_SECONDS = 60


@dataclass(eq=False)
class _Process:
    session: str
    worker: Worker
    #: The names of the data that it holds.
    data: set[str] = field(default_factory=set)
    #: Ends it when it has been idle for long. None while it has a task.
    timer: threading.Timer | None = None
    is_ended: bool = False


_processes: list[_Process] = []
_lock = threading.Lock()


def run(session: str, code: bytes, batch: bytes, data: Mapping[str, bytes]) -> list[list[Any]]:
    """For each task of the batch: what `_run_one` gives, and its seconds."""
    replies = []
    for work, names in pickle.loads(batch):
        start = time.monotonic()
        reply = _run_one(session, code, work, {name: data[name] for name in names})
        if not reply:  # The command has ended, and waits for no more.
            break
        replies.append([*reply, time.monotonic() - start])
    return replies


def _run_one(session: str, code: bytes, work: bytes, data: Mapping[str, bytes]) -> list[Any]:
    """The task's notices, and then its pickled answer or `Died`."""
    from distributed import Reschedule, get_worker

    process, news = _take(session, code), list[Any]()
    try:
        new_data = {name: None if name in process.data else data[name] for name in data}
        process.worker.send((work, new_data))
        process.data = set(data)
        while not process.is_ended:
            if get_worker().status.name in ("closing", "closed"):  # It waits for this thread.
                raise Reschedule
            match process.worker.wait_for_news() and process.worker.receive():
                case Notice() as notice:
                    news.append(notice)
                case Done(result=answer):
                    _put_back(process)
                    return [*news, answer]
                case Died(cause=cause, status=status):
                    news.append(Died(None, cause, status))
                    break
    except BaseException:
        _stop(process)
        raise
    _stop(process)
    return [] if process.is_ended else news


def end_session(session: str) -> None:
    with _lock:
        ended = [process for process in _processes if process.session == session]
        for process in ended:
            process.is_ended = True  # One with a task is stopped by its own thread.
    for process in ended:
        _stop_if_idle(process)


def _take(session: str, code: bytes) -> _Process:
    with _lock:
        for process in _processes:
            if process.session == session and process.timer and not process.is_ended:
                process.timer.cancel()
                process.timer = None
                return process
        # A nanny's worker is a daemon, which Python allows no children. Ours end with it anyway.
        multiprocessing.current_process().daemon = False
        _processes.append(process := _Process(session, Worker(code)))
    return process


def _put_back(process: _Process) -> None:
    with _lock:
        process.timer = threading.Timer(
            0 if process.is_ended else _IDLE_SECONDS, _stop_if_idle, [process]
        )
        process.timer.daemon = True
        process.timer.start()


def _stop_if_idle(process: _Process) -> None:
    with _lock:
        if process.timer is None:
            return
        process.timer.cancel()
        process.timer = None
    _stop(process)


def _stop(process: _Process) -> None:
    with _lock:
        _processes.remove(process)
    process.worker.stop()
