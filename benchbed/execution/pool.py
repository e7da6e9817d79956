"""Ways to run tasks on this machine."""

from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any

from benchbed.execution.placement import place
from benchbed.execution.runner import JobTask, Runner
from benchbed.execution.workers import Advance, Died, Done, Notice, run_in_workers

#: A task with its result, the progress of some tasks, a line for the user, or a heartbeat.
Event = tuple[JobTask, Any] | Advance | Notice | None
Executor = Callable[[Runner, Sequence[JobTask]], Generator[Event, None, None]]
Observer = Callable[[Event], None]


def run_tasks(
    runner: Runner, tasks: Sequence[JobTask], execute: Executor, observe: Observer
) -> dict[Any, Any]:
    """The result of each task."""
    results = {}
    if tasks:
        with closing(execute(runner, tasks)) as events:  # Stops the workers at an interrupt.
            for event in events:
                if isinstance(event, tuple):
                    results[event[0]] = event[1]
                observe(event)
    return results


def run_here(runner: Runner, tasks: Sequence[JobTask]) -> Generator[Event, None, None]:
    """In this process, one task after another."""
    for task in tasks:
        yield task, runner.run([task])[0]


def run_on_cores(
    runner: Runner, tasks: Sequence[JobTask], cores: int
) -> Generator[Event, None, None]:
    """In worker processes, a task at a time unless a method takes all of a job's at once.

    One worker does all the work for the GPU, so each fit may plan on its free memory.
    """
    placement = place(runner, dict.fromkeys(task.job for task in tasks))
    runner.devices.update(placement.devices)
    yield from map(Notice, placement.notes)
    batches: dict[object, list[JobTask]] = defaultdict(list)
    for task in tasks:
        batches[task.job if task.job in placement.batched else task].append(task)
    on_gpu, bundles = [], defaultdict(list)
    for batch in batches.values():
        if batch[0].job in placement.on_gpu:
            on_gpu.append(batch)
        else:
            bundles[runner.plan[batch[0].job].dataset.label, batch[0].splits[0]].append(batch)
    workers = min(cores, len(batches) - len(on_gpu) + bool(on_gpu))
    runner.steps.threads = cores // max(1, workers)
    with closing(run_in_workers(runner.run, bundles.values(), workers, on_gpu)) as all_news:
        for news in all_news:
            if isinstance(news, Done):
                yield from zip(news.task, news.result, strict=True)
            elif isinstance(news, Died):
                yield from ((task, task.unfinished(news.status, news.cause)) for task in news.task)
            else:
                yield news
