"""Worker processes. One that dies costs the task that it held, and no other."""

import functools
import gc
import logging
import multiprocessing
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from benchbed import progress
from benchbed.errors import UserError
from benchbed.execution import processes
from benchbed.loading.calls import TIME_LIMIT, ending_forks, time_limit
from benchbed.loading.targets import describe
from benchbed.loading.transfer import pack, unpack
from benchbed.results.study import Status

_HEARTBEAT_SECONDS = 0.25
#: The most that Windows waits on in one call, with room for its Ctrl-C event.
_MAX_HANDLES = 60


@dataclass(frozen=True)
class Notice:
    """A line that a worker logged for the user."""

    text: str


@dataclass(frozen=True)
class Advance:
    """The share of a task that is done."""

    task: Any
    share: float
    #: What it is doing, if it has several stages. `share` is then of that stage.
    stage: str = ""


@dataclass(frozen=True)
class Done:
    task: Any
    result: Any


@dataclass(frozen=True)
class Died:
    task: Any
    cause: str
    status: Status = "failed"


def start_method() -> str:
    """A fork inherits the imports and the loaded data, but cannot use CUDA once that has started.

    It is also unsafe on macOS, and absent on Windows.
    """
    if sys.platform != "linux":
        return "spawn"
    cuda = sys.modules.get("torch.cuda")
    if cuda is not None and cuda.is_initialized():
        return "spawn"
    # Other libraries start CUDA too, and each must load its driver first.
    return "spawn" if b"/libcuda.so" in Path("/proc/self/maps").read_bytes() else "fork"


class Worker:
    """A process that applies one function to the tasks that it is sent, one at a time."""

    def __init__(self, function: Callable[[Any], Any] | bytes) -> None:
        """`function` may have been packed by another process."""
        method = "spawn" if isinstance(function, bytes) else start_method()
        context: Any = multiprocessing.get_context(method)
        self.pipe, far_pipe = context.Pipe()
        self._control, far_control = context.Pipe()
        self.task: Any = None
        self._task_id = 0
        self._supervised = processes.ADOPTS_ORPHANS
        work = function if method == "fork" or isinstance(function, bytes) else pack(function)
        arguments = work, far_pipe, far_control if self._supervised else None, os.getpid()
        self._process = context.Process(target=_serve, args=arguments)
        self._process.start()
        far_pipe.close()
        far_control.close()

    def send(self, task: Any) -> None:
        self.task, self._task_id = task, self._task_id + 1
        with suppress(OSError):  # It has died, which `receive` reports.
            self.pipe.send((self._task_id, task))

    def has_news(self) -> bool:
        try:
            # A plugin's own child may keep the pipe open after the worker is gone.
            return self.pipe.poll() or not self._process.is_alive()
        except OSError:  # How Windows says that the other end is closed.
            return True

    def wait_for_news(self) -> bool:
        """For at most a heartbeat."""
        if not self.has_news():
            _wait_for_any([self.pipe])
        return self.has_news()

    def receive(self) -> Notice | Advance | Done | Died:
        """Waits for news of the last task sent. A UserError in the worker is raised here."""
        while True:
            while not self.wait_for_news():
                pass
            try:
                if not self.pipe.poll():
                    break
                task_id, message = self.pipe.recv()
            except (EOFError, OSError):
                break
            if isinstance(message, Notice):
                return message
            if task_id == self._task_id:
                if isinstance(message, UserError):
                    raise message
                outcome, content = message
                return outcome(self.task, *content)
        self._process.join(timeout=5)
        code = self._end()
        if self._supervised:
            with suppress(EOFError, OSError):
                code = self._control.recv() if self._control.poll() else code
        if -code == getattr(signal, "SIGALRM", None):
            return Died(self.task, "A fit ran past time_limit, and was stopped.", "timeout")
        return Died(self.task, _cause_of_death(code))

    def stop(self) -> None:
        """Ends the worker and every process that it has started."""
        self._end()
        self.pipe.close()
        self._control.close()

    def _end(self) -> int:
        if self._process.is_alive() and self._supervised:
            with suppress(OSError):
                self._control.send("stop")
            self._process.join()
        elif self._process.is_alive():
            processes.kill_descendants(self._process.pid)
            self._process.kill()
        self._process.join()
        return self._process.exitcode


def run_in_workers(
    function: Callable[[Any], Any],
    bundles: Iterable[Sequence[Any]],
    count: int,
    in_turn: Sequence[Any] = (),
) -> Generator[Notice | Advance | Done | Died | None, None, None]:
    """Yield news as it comes, and None as a heartbeat.

    A bundle's tasks share their data, so one worker takes them unless another would be idle.
    The tasks `in_turn` all go to one worker.
    """
    unshared = deque(in_turn)
    waiting = deque(filter(None, [unshared, *map(deque, bundles)]))
    queues: dict[Worker, deque[Any]] = {}

    def put_to_work(worker: Worker | None, queue: deque[Any]) -> None:
        if not queue and waiting:
            queue = waiting.popleft()
        shared = (each for each in queues.values() if each is not unshared)
        if take_from := queue or max(shared, key=len, default=queue):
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
            _wait_for_any([worker.pipe for worker in queues])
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


def map_on_cores(function: Callable[[Any], Any], items: Sequence[Any], cores: int) -> list[Any]:
    """For a task that has several fits: their results, or UserError if any fails."""
    if cores == 1 and TIME_LIMIT.get() is None:  # A fit past the limit ends its process.
        try:
            return [function(item) for item in progress.steps(items)]
        except (Exception, SystemExit) as error:
            raise UserError(describe(error)) from error
    results, shares = {}, dict.fromkeys(range(len(items)), 0.0)
    work = functools.partial(_apply_to_item, function, items, TIME_LIMIT.get())
    with closing(run_in_workers(work, [list(shares)], min(cores, len(items)))) as all_news:
        for news in all_news:
            if isinstance(news, Died):
                raise UserError(news.cause)
            if isinstance(news, Notice):
                logging.getLogger(__name__).warning(news.text)
            elif isinstance(news, Advance):
                shares[news.task] = max(news.share, shares[news.task])
            elif isinstance(news, Done):
                results[news.task], shares[news.task] = news.result, 1.0
            progress.report(sum(shares.values()), len(shares))
    return [results[index] for index in range(len(items))]


def _apply_to_item(
    function: Callable[[Any], Any], items: Sequence[Any], limit: float | None, index: int
) -> Any:
    """A forked worker inherits the items, so only a position is sent to it."""
    with time_limit(limit):
        return function(items[index])


def _wait_for_any(pipes: Sequence[Connection]) -> None:
    """Returns when one can be read, or after a heartbeat."""
    parts = [pipes[start : start + _MAX_HANDLES] for start in range(0, len(pipes), _MAX_HANDLES)]
    pause = _HEARTBEAT_SECONDS if len(parts) == 1 else 0.002
    deadline = time.monotonic() + _HEARTBEAT_SECONDS
    while not any(wait(part, pause) for part in parts) and time.monotonic() < deadline:
        pass


def _cause_of_death(code: int) -> str:
    if code >= 0:
        return f"Its process exited with status {code}."
    hint = ", perhaps for lack of memory" if -code == getattr(signal, "SIGKILL", None) else ""
    return f"Its process was killed ({signal.strsignal(-code)}){hint}."


class _Forward(logging.Handler):
    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self.pipe, self.process = pipe, os.getpid()
        self.start(0)

    def start(self, task_id: int) -> None:
        self._task_id, self._sent, self._stage = task_id, time.monotonic(), ""

    def emit(self, record: Any) -> None:
        if os.getpid() != self.process:
            return
        if record.name != progress.LOGGER.name:
            self.pipe.send((None, Notice(record.getMessage())))
        elif record.args[1] != self._stage or time.monotonic() - self._sent > _HEARTBEAT_SECONDS:
            self._sent, self._stage = time.monotonic(), record.args[1]
            self.pipe.send((self._task_id, (Advance, record.args)))


def _serve(work: Any, pipe: Connection, control: Connection | None, parent: int) -> None:
    """`work` is the function, or the function packed with the command's code."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):  # The parent's handlers would act twice.
            signal.signal(number, signal.SIG_DFL)
    if control is None:
        processes.exit_with_parent()
    else:
        processes.continue_supervised(control, parent)
    forward = _Forward(pipe)
    levels = {logging.getLogger("benchbed"): logging.INFO, progress.LOGGER: logging.DEBUG}
    for logger, level in levels.items():
        logger.handlers, logger.propagate = [forward], False
        logger.setLevel(level)
    with suppress(EOFError, ConnectionError):
        while True:
            task_id, task = pipe.recv()
            forward.start(task_id)
            try:
                work = unpack(work) if isinstance(work, bytes) else work
                if task_id == 1:
                    # No oversubscription, and sums do not depend on the number of cores.
                    threadpool_limits(1)
                with ending_forks():  # Only this process may answer.
                    reply: Any = Done, [work(task)]
            except UserError as error:
                reply = error
            except BaseException as error:
                reply = Died, [describe(error)]
            sys.stdout.flush()
            with forward.lock:  # type: ignore[union-attr]
                pipe.send((task_id, reply))
            gc.collect(1)  # The command collects seldom, and a task's cycles may hold its arrays.
