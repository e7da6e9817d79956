"""Ways to run cells on this machine."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing

from benchbed.execution.placement import place
from benchbed.execution.runner import CellTask, Runner
from benchbed.execution.workers import Advance, Died, Done, Notice, run_in_workers
from benchbed.results.study import Cell

#: A finished cell, the progress of some cells, a line for the user, or a heartbeat.
Event = tuple[CellTask, Cell] | Advance | Notice | None
Executor = Callable[[Runner, Sequence[CellTask]], Iterator[Event]]


def run_here(runner: Runner, tasks: Sequence[CellTask]) -> Iterator[Event]:
    """In this process, one cell after another."""
    for task in tasks:
        yield task, runner.run([task])[0]


def run_on_cores(
    runner: Runner, tasks: Sequence[CellTask], cores: int
) -> Generator[Event, None, None]:
    """In worker processes, a cell at a time unless a method takes all of a job's at once.

    One worker does all the work for the GPU, so each fit may plan on its free memory.
    """
    placement = place(runner, dict.fromkeys(task.job for task in tasks))
    runner.devices.update(placement.devices)
    yield from map(Notice, placement.notes)
    batches: dict[object, list[CellTask]] = defaultdict(list)
    for task in tasks:
        batches[task.job if task.job in placement.batched else task].append(task)
    on_gpu, bundles = [], defaultdict(list)
    for batch in batches.values():
        if batch[0].job in placement.on_gpu:
            on_gpu.append(batch)
        else:
            bundles[runner.plan[batch[0].job].dataset.label, batch[0].split].append(batch)
    workers = min(cores, len(batches) - len(on_gpu) + bool(on_gpu))
    runner.steps.threads = cores // max(1, workers)
    with closing(run_in_workers(runner.run, bundles.values(), workers, on_gpu)) as all_news:
        for news in all_news:
            if isinstance(news, Done):
                yield from zip(news.task, news.result, strict=True)
            elif isinstance(news, Died):
                yield from ((task, Cell(task.split, "failed", news.cause)) for task in news.task)
            else:
                yield news
