"""Worker processes. One that dies costs the task that it held, and no other."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any

from threadpoolctl import threadpool_limits

from benchbed.errors import UserError

#: A fork inherits the imports and the loaded data. It is unsafe on macOS and absent on Windows.
_CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
_HEARTBEAT_SECONDS = 0.25


@dataclass(frozen=True)
class Notice:
    """A line that a worker logged for the user."""

    text: str


@dataclass(frozen=True)
class Done:
    task: Any
    result: Any


@dataclass(frozen=True)
class Died:
    task: Any
    cause: str


class Worker:
    """A process that applies one function to the tasks that it is sent."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.pipe, far_end = _CONTEXT.Pipe()
        self.task: Any = None
        self._process = _CONTEXT.Process(target=_serve, args=(function, far_end))
        self._process.start()
        far_end.close()

    def send(self, task: Any) -> None:
        self.task = task
        try:
            self.pipe.send(task)
        except OSError:
            self._process.kill()  # `receive` reports it.

    def has_news(self) -> bool:
        # A plugin's own child may keep the pipe open after the worker is gone.
        return self.pipe.poll() or not self._process.is_alive()

    def receive(self) -> Notice | Done | Died:
        """Waits for news. A UserError in the worker is raised here."""
        wait([self.pipe, self._process.sentinel])
        try:
            message = self.pipe.recv() if self.pipe.poll() else None
        except (EOFError, OSError):
            message = None
        if isinstance(message, UserError):
            raise message
        if message is None:
            self._process.join()
            return Died(self.task, _cause_of_death(self._process.exitcode))
        return message if isinstance(message, Notice) else Done(self.task, message[0])

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def run_in_workers(
    function: Callable[[Any], Any], bundles: Iterable[Sequence[Any]], count: int
) -> Iterator[Notice | Done | Died | None]:
    """Yield news as it comes, and None as a heartbeat.

    A bundle's tasks share their data, so one worker takes them unless another would be idle.
    """
    waiting = deque(deque(bundle) for bundle in bundles)
    queues: dict[Worker, deque[Any]] = {}

    def put_to_work(worker: Worker | None, queue: deque[Any]) -> None:
        if not queue and waiting:
            queue = waiting.popleft()
        if take_from := queue or max(queues.values(), key=len, default=queue):
            worker = worker or Worker(function)
            queues[worker] = queue
            worker.send(take_from.popleft())
        elif worker is not None:
            del queues[worker]
            worker.stop()

    try:
        for _ in range(count):
            put_to_work(None, deque())
        while queues:
            wait([worker.pipe for worker in queues], timeout=_HEARTBEAT_SECONDS)
            ready = [worker for worker in queues if worker.has_news()]
            if not ready:
                yield None
            for worker in ready:
                news = worker.receive()
                if isinstance(news, Done):
                    put_to_work(worker, queues[worker])
                elif isinstance(news, Died):
                    worker.stop()
                    put_to_work(None, queues.pop(worker))
                yield news
    finally:
        for worker in queues:
            worker.stop()


def _cause_of_death(code: int) -> str:
    if code >= 0:
        return f"Its process exited with status {code}."
    hint = ", perhaps for lack of memory" if -code == signal.SIGKILL else ""
    return f"Its process was killed ({signal.strsignal(-code)}){hint}."


class _Forward(logging.Handler):
    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self.pipe = pipe

    def emit(self, record: logging.LogRecord) -> None:
        self.pipe.send(Notice(record.getMessage()))


def _serve(function: Callable[[Any], Any], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    logger = logging.getLogger("benchbed")
    logger.handlers, logger.propagate = [_Forward(pipe)], False
    logger.setLevel(logging.INFO)
    # One thread: no oversubscription, and sums do not depend on the number of cores.
    threadpool_limits(1)
    try:
        while True:
            task = pipe.recv()
            try:
                reply: Any = (function(task),)
            except UserError as error:
                reply = error
            sys.stdout.flush()
            pipe.send(reply)
    except (EOFError, ConnectionError):
        return


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
