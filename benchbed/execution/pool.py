"""Ways to run cells on this machine."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from benchbed.estimators.reading import set_context
from benchbed.execution.runner import CellTask, Runner
from benchbed.execution.workers import Died, Done, Notice, run_in_workers
from benchbed.loading.targets import METHOD_KEYS, build
from benchbed.results.study import Cell

#: A finished cell, a line for the user, or a heartbeat.
Event = tuple[CellTask, Cell] | Notice | None
Executor = Callable[[Runner, Sequence[CellTask]], Iterator[Event]]


def run_here(runner: Runner, tasks: Sequence[CellTask]) -> Iterator[Event]:
    """In this process, one cell after another."""
    for task in tasks:
        yield task, runner.run([task])[0]


def run_on_cores(runner: Runner, tasks: Sequence[CellTask], cores: int) -> Iterator[Event]:
    """In worker processes, a cell at a time; then, here, the jobs that a GPU takes whole."""
    by_job: dict[int, list[CellTask]] = defaultdict(list)
    for task in tasks:
        by_job[task.job].append(task)
    batched = {job for job, batch in by_job.items() if _prefers_batch(runner, job, len(batch))}
    bundles: dict[tuple[str, int], list[CellTask]] = defaultdict(list)
    for task in tasks:
        if task.job not in batched:
            bundles[runner.plan[task.job].dataset.label, task.split].append(task)
    workers = min(cores, sum(len(bundle) for bundle in bundles.values()))
    runner.threads = cores // max(1, workers)
    for news in run_in_workers(functools.partial(_run_one, runner), bundles.values(), workers):
        if isinstance(news, Done):
            yield news.task, news.result
        elif isinstance(news, Died):
            yield news.task, Cell(news.task.split, "failed", news.cause)
        else:
            yield news
    runner.threads = cores
    for job in sorted(batched):
        yield from zip(by_job[job], runner.run(by_job[job]), strict=True)


def _run_one(runner: Runner, task: CellTask) -> Cell:
    return runner.run([task])[0]


def _prefers_batch(runner: Runner, index: int, n_splits: int) -> bool:
    job = runner.plan[index]
    estimator = build(job.config["method"], skip=METHOD_KEYS)
    if not hasattr(estimator, "prefers_batch"):
        return False
    data = runner.datasets[job.dataset.label]
    set_context(estimator, seed=0, task=data.task, device=job.config["device"], threads=1)
    return bool(estimator.prefers_batch(n_splits, data.n_rows, len(data.features)))
