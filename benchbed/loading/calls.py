"""Calling a plugin's code: its forks end with the call, and its time leaves out loading."""

import builtins
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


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
    """Time a block, less its imports and Numba's compiling or loading of kernels.

    A process pays for those once, so they would make its first fit look slow.
    """
    watch, ordinary_import = Stopwatch(), builtins.__import__
    watching_numba = False

    def watch_numba() -> None:
        nonlocal watching_numba
        events = sys.modules.get("numba.core.event")
        if not watching_numba and events is not None and hasattr(events, "install_listener"):
            watching_numba = True
            methods = {"on_start": lambda *_: watch.pause(), "on_end": lambda *_: watch.resume()}
            listener = type("Pauses", (events.Listener,), methods)()
            stack.enter_context(events.install_listener("numba:compiler_lock", listener))

    def untimed_import(*arguments: Any, **keywords: Any) -> Any:
        watch.pause()
        try:
            return ordinary_import(*arguments, **keywords)
        finally:
            watch_numba()
            watch.resume()

    with ending_forks(), ExitStack() as stack:
        watch_numba()
        builtins.__import__ = untimed_import
        try:
            yield watch
        finally:
            builtins.__import__, watching_numba = ordinary_import, True
            watch.pause()
