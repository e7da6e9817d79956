"""Ending the processes that plugins start, so that none outlives the command."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

import psutil

#: Whether a process can adopt its orphaned descendants, and so find every one of them.
ADOPTS_ORPHANS = sys.platform == "linux"
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_POLL_SECONDS = 0.1


def kill_descendants(pid: int, spared: Collection[psutil.Process] = ()) -> None:
    """Kill and reap all below a process, apart from the trees of its `spared` children."""
    for _ in range(100):  # A process may start another while the list is being made.
        found = []
        with suppress(psutil.Error):
            for child in psutil.Process(pid).children():
                if child not in spared and not _is_resource_tracker(child):
                    found += [child, *child.children(recursive=True)]
        killed = [process for process in found if _kill(process)]
        if pid == os.getpid() and ADOPTS_ORPHANS:
            psutil.wait_procs(found, timeout=1)
        if not killed:
            return


def _kill(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        if process.status() != psutil.STATUS_ZOMBIE:
            process.kill()
            return True
    return False


def _is_resource_tracker(process: psutil.Process) -> bool:
    """Python's and joblib's free shared memory after the others have gone, and then exit."""
    with suppress(psutil.Error):
        return "resource_tracker import main" in " ".join(process.cmdline())
    return False


@contextmanager
def no_process_left() -> Iterator[None]:
    """On leaving, kill what was started inside, as by a data set's function."""
    earlier = psutil.Process().children()
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    try:
        yield
    finally:
        kill_descendants(os.getpid(), spared=earlier)
        _prctl(_PR_SET_CHILD_SUBREAPER, 0)


def continue_supervised(control: Connection, parent: int) -> None:
    """Fork, and return only in the child. This process stays behind to clean up after it.

    It waits until the child ends, `parent` ends, or a message comes on `control`. Then it kills all
    its descendants and sends the child's exit code. A thread could not do that for a child that is
    killed, or that holds the interpreter's lock in compiled code.
    """
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    if not (child := os.fork()):
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        control.close()
        return
    code = -signal.SIGKILL.value
    try:
        os.setpgid(0, 0)  # Out of reach of a signal to the command's group.
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        while os.getppid() == parent and not control.poll(_POLL_SECONDS):
            if (ended := _reap(child)) is not None:
                code = ended
                break
        kill_descendants(os.getpid())
        control.send(code)
    finally:
        os._exit(0)


def _reap(child: int) -> int | None:
    """Collect the children that have ended, adopted ones too. The exit code of `child`, if any."""
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == child:
            return os.waitstatus_to_exitcode(ended[1])
    return None


def exit_with_parent() -> None:
    """In place of `continue_supervised` on other systems."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        kill_descendants(os.getpid())
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _prctl(option: int, value: int) -> None:
    if ADOPTS_ORPHANS:
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))
