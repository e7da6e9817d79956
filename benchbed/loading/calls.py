"""Calling a plugin's code: its forks end with the call, and its time leaves out compiling."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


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
    """Stands still while any thread has paused it."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._pauses, self._since = 0, time.perf_counter()
        self._lock = threading.RLock()

    def pause(self) -> None:
        with self._lock:
            if not self._pauses:
                self.seconds += time.perf_counter() - self._since
            self._pauses += 1

    def resume(self) -> None:
        with self._lock:
            self._pauses, self._since = max(0, self._pauses - 1), time.perf_counter()


@contextmanager
def plugin_call() -> Iterator[Stopwatch]:
    """Time a block, less Numba's compiling or loading of kernels.

    A process pays for that once, so it would make its first fit look slow.
    """
    watch = Stopwatch()
    with ending_forks(), ExitStack() as stack:
        if (events := sys.modules.get("numba.core.event")) is not None:
            methods = {"on_start": lambda *_: watch.pause(), "on_end": lambda *_: watch.resume()}
            listener = type("Pauses", (events.Listener,), methods)()
            stack.enter_context(events.install_listener("numba:compiler_lock", listener))
        try:
            yield watch
        finally:
            watch.pause()
