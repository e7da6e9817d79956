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
from benchbed.secrets import hide_in_message

_REFRESH_SECONDS = 0.1
#: Where there is no terminal to draw on, a line this often.
_LOG_SECONDS = 60


def _make_bar(console: Console) -> progress.Progress:
    # No drawing thread and no captured streams: workers are forked while the bar is up.
    return progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}"),
        console=console,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
        transient=True,
        disable=not console.is_terminal,
    )


def _about_left(seconds: float) -> str:
    return f" About {timedelta(seconds=round(min(seconds, 1e9)))} left."


class Stages:
    """The steps that follow the cells, such as the fit on all rows. Each has its own time left."""

    def __init__(self, console: Console) -> None:
        self.console, self._bar, self._stage = console, _make_bar(console), ""
        self._task = self._bar.add_task("", total=1)
        self._started = self._drawn = time.monotonic()

    def __enter__(self) -> "Stages":
        return self

    def __exit__(self, *_: object) -> None:
        if self.console.is_terminal and self._stage:
            self._bar.stop()

    def observe(self, stage: str, share: float) -> None:
        now = time.monotonic()
        if stage != self._stage:
            self._stage, self._started = stage, now
            self._bar.start()
        if now - self._drawn > (_REFRESH_SECONDS if self.console.is_terminal else _LOG_SECONDS):
            self._drawn = now
            text = f"{stage}."
            if share:
                text += _about_left((now - self._started) * (1 - share) / share)
            if self.console.is_terminal:
                self._bar.update(self._task, completed=share, description=text, refresh=True)
            else:
                self.console.print(text)


class Display:
    def __init__(self, console: Console, plan: Sequence[PlannedJob], total: int) -> None:
        self.console, self.plan, self.total = console, plan, total
        self.counts: Counter[str] = Counter()
        self._said: set[object] = set()
        #: The share that is done of each cell being fitted.
        self._running: dict[object, float] = {}
        self._started = self._drawn = time.monotonic()
        self._bar = _make_bar(console)
        self._task = self._bar.add_task("", total=total)

    def __enter__(self) -> "Display":
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.console.is_terminal:
            self._bar.stop()
        self.console.print(self._tally())

    def observe(self, event: Event) -> None:
        if isinstance(event, Notice):
            self._say_once(event.text, event.text, "dim")
        elif isinstance(event, Advance):
            for task in event.task:
                self._running[task] = max(event.share, self._running.get(task, 0.0))
        elif event is not None:
            task, cell = event
            self._running.pop(task, None)
            self.counts["reused" if cell.reused else cell.status.replace("ok", "fitted")] += 1
            if cell.status != "ok":
                job = self.plan[task.job]
                self._say_once(
                    (task.job, cell.reason),
                    f"{cell.status.capitalize()}: {job.method.label} on {job.dataset.label}, "
                    f"split {cell.split}. {cell.reason}",
                    "red" if cell.status == "failed" else "yellow",
                )
        pause = _REFRESH_SECONDS if self.console.is_terminal else _LOG_SECONDS
        if time.monotonic() - self._drawn > pause:
            self._drawn = time.monotonic()
            done = self.counts.total() + sum(self._running.values())
            text = self._tally() + self._time_left(done)
            if self.console.is_terminal:
                self._bar.update(self._task, completed=done, description=text, refresh=True)
            else:
                self.console.print(text)

    def _time_left(self, done: float) -> str:
        """At the pace of the fitting so far. A reused cell took no time, and so says nothing."""
        if (fitted := done - self.counts["reused"] - self.counts["skipped"]) <= 0:
            return ""
        return _about_left((time.monotonic() - self._started) * (self.total - done) / fitted)

    def _say_once(self, topic: object, text: str, style: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            self.console.print(hide_in_message(text), style=style, soft_wrap=True)

    def _kinds(self) -> str:
        kinds = ("fitted", "reused", "skipped", "failed")
        return ", ".join(f"{self.counts[kind]} {kind}" for kind in kinds if self.counts[kind])

    def _tally(self) -> str:
        return f"{self.counts.total()} of {self.total} cells: {self._kinds() or 'none yet'}."
