import io
import time
from types import SimpleNamespace

import pytest
from rich.console import Console

from benchbed import progress
from benchbed.cli import progress as display
from benchbed.execution import workers
from benchbed.execution.workers import Advance, Done, run_in_workers


def nested(_):
    with progress.part(0, 0.5):
        for _ in progress.steps("ab"):
            time.sleep(0.001)
            progress.report(1, 5)
    for _ in progress.steps("ab"):
        break
    progress.report(3, 4)


def test_a_worker_passes_on_each_part_as_a_share_of_the_whole(monkeypatch):
    monkeypatch.setattr(workers, "_HEARTBEAT_SECONDS", 0)
    *advances, last = filter(None, run_in_workers(nested, [["task"]], 1))
    assert [each.share for each in advances] == pytest.approx([0.05, 0.25, 0.3, 0.5, 0.5, 0.75])
    assert {each.task for each in advances} == {"task"}
    assert last == Done("task", None)


def test_the_time_left_is_known_before_a_cell_has_finished(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0.0)
    monkeypatch.setattr(display, "time", clock)
    shown = display.Display(Console(file=(text := io.StringIO())), [], n_cells=2)
    clock.monotonic = lambda: 100.0
    shown.observe(Advance(["first"], 0.5))
    assert text.getvalue() == "0 of 2 cells: none yet. About 0:05:00 left.\n"


def test_the_fit_on_all_rows_has_its_own_time_left(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0.0)
    monkeypatch.setattr(display, "time", clock)
    with display.Display(Console(file=(text := io.StringIO())), [], n_cells=0) as shown:
        for now, stage, share in (20, "Fitting", 0), (80, "Fitting", 0.25), (90, "Measuring", 0):
            clock.monotonic = lambda now=now: now
            shown.observe(Advance(["table"], share, stage))
    assert text.getvalue().splitlines()[1:] == ["Fitting. About 0:03:00 left."]
