"""Progress bars: for the cells, with each failure shown as it happens, and for an answer."""

import time
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from rich import progress
from rich.console import Console

from benchbed.execution.plan import PlannedJob
from benchbed.execution.pool import Event
from benchbed.execution.workers import Advance, Notice
from benchbed.results.study import Cell
from benchbed.secrets import hide_in_message

_REFRESH_SECONDS = 0.1
#: Where there is no terminal to draw on, a line this often.
_LOG_SECONDS = 60
_KINDS = {kind: kind for kind in ("fitted", "reused", "skipped", "failed")} | {
    "timeout": "timed out"
}


class _Bar:
    """Drawn on a terminal, and elsewhere printed as a line now and then."""

    def __init__(self, console: Console) -> None:
        self.console, self._drawn = console, time.monotonic()
        # No drawing thread and no captured streams: workers are forked while the bar is up.
        self._progress = progress.Progress(
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}"),
            console=console,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
            transient=True,
        )
        self._task = self._progress.add_task("", total=1)

    def is_due(self) -> bool:
        pause = _REFRESH_SECONDS if self.console.is_terminal else _LOG_SECONDS
        return time.monotonic() - self._drawn > pause

    def draw(self, share: float, text: str) -> None:
        self._drawn = time.monotonic()
        if self.console.is_terminal:
            self._progress.start()
            self._progress.update(self._task, completed=share, description=text, refresh=True)
        else:
            self.console.print(text)

    def remove(self) -> None:
        if self.console.is_terminal:
            self._progress.stop()


class Display:
    def __init__(self, console: Console, plan: Sequence[PlannedJob], n_cells: int) -> None:
        self.console, self.plan, self.n_cells = console, plan, n_cells
        self.counts: Counter[str] = Counter()
        self._said: set[object] = set()
        #: The share that is done of each cell being fitted.
        self._running: dict[object, float] = {}
        #: For each task that follows the cells: its latest progress, and when that stage began.
        self._stages: dict[object, tuple[Advance, float]] = {}
        self._started, self._bar = time.monotonic(), _Bar(console)

    def __enter__(self) -> "Display":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.remove()
        self._say_once("tally", self._tally())

    def observe(self, event: Event) -> None:
        if isinstance(event, Notice):
            self._say_once(event.text, event.text, "dim")
        elif isinstance(event, Advance):
            self._advance(event)
        elif event is not None:
            task, result = event
            self._running.pop(task, None)
            self._stages.pop(task, None)
            if isinstance(result, Cell):
                self._count(task.job, result)
        if self._bar.is_due():
            self._draw()

    def _advance(self, event: Advance) -> None:
        for task in event.task:
            if event.stage:
                self._say_once("tally", self._tally())
                last, began = self._stages.get(task, (event, time.monotonic()))
                self._stages[task] = event, began if last.stage == event.stage else time.monotonic()
            elif task not in self._stages:
                self._running[task] = max(event.share, self._running.get(task, 0.0))

    def _count(self, index: int, cell: Cell) -> None:
        self.counts["reused" if cell.reused else cell.status.replace("ok", "fitted")] += 1
        if cell.status != "ok":
            job = self.plan[index]
            self._say_once(
                (index, cell.reason),
                f"{cell.status.capitalize()}: {job.method.label} on {job.dataset.label}, "
                f"split {cell.split}. {cell.reason}",
                "yellow" if cell.status == "skipped" else "red",
            )

    def _draw(self) -> None:
        if self._stages:
            latest, began = next(iter(self._stages.values()))
            left = _time_left(began, latest.share, 1 - latest.share)
            self._bar.draw(latest.share, f"{latest.stage}.{left}")
        elif "tally" not in self._said:
            done = self.counts.total() + sum(self._running.values())
            # A reused cell took no time, and so says nothing of the pace.
            fitted = done - self.counts["reused"] - self.counts["skipped"]
            left = _time_left(self._started, fitted, self.n_cells - done)
            self._bar.draw(done / self.n_cells, self._tally() + left)

    def _say_once(self, topic: object, text: str, style: str | None = None) -> None:
        if topic not in self._said:
            self._said.add(topic)
            self.console.print(hide_in_message(text), style=style, soft_wrap=True)

    def _tally(self) -> str:
        counted = ", ".join(
            f"{self.counts[k]} {text}" for k, text in _KINDS.items() if self.counts[k]
        )
        return f"{self.counts.total()} of {self.n_cells} cells: {counted or 'none yet'}."


def _time_left(began: float, done: float, remaining: float) -> str:
    if done <= 0:
        return ""
    seconds = (time.monotonic() - began) * remaining / done
    return f" About {timedelta(seconds=round(min(seconds, 1e9)))} left."
