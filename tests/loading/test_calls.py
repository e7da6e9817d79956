import os
import sys  # noqa: F401 (for the endings below)
import time

import pytest

from benchbed.loading.calls import plugin_call


@pytest.fixture
def clock(monkeypatch):
    """Moves only when a test moves it."""
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    return now


def test_compiling_a_kernel_is_not_timed(clock):
    from numba import extending, njit

    with plugin_call() as call:

        def double(x): ...

        @extending.overload(double)
        def compile_slowly(x):
            clock[0] += 100
            return lambda x: 2 * x

        assert njit(lambda x: double(x))(2) == 4
        clock[0] += 1
    assert call.seconds == 1 < 100 < clock[0]


@pytest.mark.parametrize(
    ("ending", "status"), [("pass", 0), ("sys.exit()", 0), ("sys.exit(3)", 3), ("1 / 0", 1)]
)
def test_a_forked_child_ends_with_the_call(ending, status):
    parent = os.getpid()
    try:
        with plugin_call():
            if not (child := os.fork()):
                exec(ending)
    finally:
        if os.getpid() != parent:
            os._exit(99)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == status
