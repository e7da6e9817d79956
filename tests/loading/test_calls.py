import os
import signal
import sys  # noqa: F401 (for the endings below)
import time

import pytest

from benchbed.loading.calls import plugin_call, time_limit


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


def test_the_limits_timer_runs_only_while_the_fit_is_timed(clock):
    def left():
        return signal.getitimer(signal.ITIMER_REAL)[0]

    with time_limit(1000), plugin_call() as call:
        clock[0] += 400
        call.pause()  # As Numba's compiler does.
        assert left() == 0
        clock[0] += 5000
        call.resume()
        assert left() == pytest.approx(600, abs=60)
    assert left() == 0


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
