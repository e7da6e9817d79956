"""Calling a plugin's code: its forks end with the call, and its cost is measured and limited."""

import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

#: Seconds for each `plugin_call`. `time_limit` sets it.
TIME_LIMIT: ContextVar[float | None] = ContextVar("time_limit", default=None)


@contextmanager
def ending_forks() -> Iterator[None]:
    """A child of `os.fork()` that leaves this block exits, and does not go on as the harness."""
    process, status = os.getpid(), 1
    try:
        yield
        status = 0
    except SystemExit as request:
        status = request.code if isinstance(request.code, int) else int(request.code is not None)
        raise
    finally:
        if os.getpid() != process:
            try:
                sys.stdout.flush()
            finally:
                os._exit(status)


class Stopwatch:
    """Wall and CPU time, which stand still while any thread has paused it.

    When its wall time passes `limit`, SIGALRM ends the process. No handler runs, so this also
    stops compiled code that holds the interpreter's lock.
    """

    def __init__(self, limit: float | None = None) -> None:
        self.seconds = self.cpu_seconds = 0.0
        self._limit, self._pauses, self._lock = limit, 1, threading.RLock()
        self.resume()

    def pause(self) -> None:
        with self._lock:
            if not self._pauses:
                self.seconds += time.perf_counter() - self._since
                self.cpu_seconds += _cpu_time() - self._cpu_since
                if self._limit is not None:
                    signal.setitimer(signal.ITIMER_REAL, 0)
            self._pauses += 1

    def resume(self) -> None:
        with self._lock:
            self._pauses = max(0, self._pauses - 1)
            if not self._pauses:
                self._since, self._cpu_since = time.perf_counter(), _cpu_time()
                if self._limit is not None:
                    signal.setitimer(signal.ITIMER_REAL, max(self._limit - self.seconds, 1e-6))


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """For a worker: inside, a `plugin_call` that takes longer than this ends the process."""
    if seconds is not None:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
    outer = TIME_LIMIT.set(seconds)
    try:
        yield
    finally:
        TIME_LIMIT.reset(outer)


@contextmanager
def plugin_call() -> Iterator[Stopwatch]:
    """Time a block, less Numba's compiling or loading of kernels.

    A process pays for that once, so it would make its first fit look slow.
    """
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")  # Starts Linux's peak of memory anew.
    watch = Stopwatch(TIME_LIMIT.get())
    with ending_forks(), ExitStack() as stack:
        if (events := sys.modules.get("numba.core.event")) is not None:
            methods = {"on_start": lambda *_: watch.pause(), "on_end": lambda *_: watch.resume()}
            listener = type("Pauses", (events.Listener,), methods)()
            stack.enter_context(events.install_listener("numba:compiler_lock", listener))
        try:
            yield watch
        finally:
            watch.pause()


def peak_memory_mb() -> float | None:
    """The process's highest resident memory since the last `plugin_call` began. Linux only."""
    if not os.access("/proc/self/clear_refs", os.W_OK):
        return None
    peak = re.search(rb"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_bytes())
    return int(peak[1]) * 1024 / 1e6 if peak else None


def _cpu_time() -> float:
    """Of all threads, and of the child processes that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
