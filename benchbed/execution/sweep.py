"""A plan's cells: first the jobs that stand alone, then those that use another's selection."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from benchbed.execution.fit import deciding_part
from benchbed.execution.interchangeable import find_interchangeable
from benchbed.execution.pool import Executor, Observer, run_tasks
from benchbed.execution.runner import CellTask, Runner
from benchbed.results.study import Cell, Job, Study
from benchbed.seeds import best_first


def run_cells(runner: Runner, execute: Executor, observe: Observer) -> Study:
    """`runner` has inspected its data."""
    cells: list[dict[int, Cell]] = [{} for _ in runner.plan]
    for dependent in (False, True):
        tasks = []
        for index, job in enumerate(runner.plan):
            if (job.source is not None) == dependent:
                for task, gap in _tasks(runner, index, cells):
                    if gap is None:
                        tasks.append(task)
                    else:
                        cells[index][task.split] = gap
                        observe((task, gap))
        for stage in _fit_then_reuse(runner, tasks):
            for task, cell in run_tasks(runner, stage, execute, observe).items():
                cells[task.job][task.split] = cell
    return _collect(runner, cells)


def _fit_then_reuse(runner: Runner, tasks: Sequence[CellTask]) -> list[list[CellTask]]:
    """One task for each distinct fit of a method, then those that will find it in the cache."""
    fits = {}
    for index in {task.job for task in tasks}:
        job = runner.plan[index]
        method, from_truth = job.spec.method, job.spec.method.features_from == "truth"
        fits[index] = (
            repr(deciding_part(method.call)),
            repr(method.search and (method.search, job.spec.tuning)),
            method.prepare,
            from_truth,
            job.dataset.label,
            job.spec.device,
        )

    def uses_own_predictions(task: CellTask) -> bool:
        spec = runner.plan[task.job].spec
        return spec.score_with == "own" and not (spec.method.top_k or spec.method.size_from)

    first: dict[object, CellTask] = {}
    for task in sorted(tasks, key=uses_own_predictions, reverse=True):
        given = None if runner.plan[task.job].spec.method.size_from else task.source_selected
        first.setdefault((fits[task.job], task.split, given), task)
    fitting = set(first.values())
    return [[task for task in tasks if (task in fitting) == wanted] for wanted in (True, False)]


def _tasks(
    runner: Runner, index: int, cells: Sequence[dict[int, Cell]]
) -> Iterator[tuple[CellTask, Cell | None]]:
    """Each task of a job, with its outcome if its source has left it nothing to work on."""
    job = runner.plan[index]
    splits = range(runner.n_splits(index))
    if job.source is None:
        yield from ((CellTask(index, split), None) for split in splits)
        return
    source, done = runner.plan[job.source], cells[job.source]
    features = np.array(runner.datasets[source.dataset.label].features)
    top = job.spec.method.leaky_top
    for split in splits:
        used = [done[each] for each in sorted(done)] if top else [done[split]]
        gap = next((cell for cell in used if cell.selected is None), None)
        if gap is None:
            frequency = np.mean([cell.selected for cell in used if cell.selected is not None], 0)
            chosen = best_first(frequency, seed=0)[: top or np.count_nonzero(frequency)]
            yield CellTask(index, split, tuple(features[np.sort(chosen)].tolist())), None
        elif gap.status == "ok":
            reason = f"Its source {source.method.label} does not select. Name one that does."
            yield CellTask(index, split), Cell(split, "failed", reason)
        else:
            reason = f"Its source {source.method.label}: {gap.reason}"
            yield CellTask(index, split), Cell(split, gap.status, reason)


def _collect(runner: Runner, cells: Sequence[dict[int, Cell]]) -> Study:
    jobs, references = [], {}
    datasets = dict(runner.datasets)
    for index, (planned, done) in enumerate(zip(runner.plan, cells, strict=True)):
        in_order = [done[split] for split in sorted(done)]
        job = Job(
            planned.method, planned.dataset, in_order, planned.spec.to_config(), runner.code(index)
        )
        if planned.role == "listed":
            jobs.append(job)
        elif planned.role == "reference":  # These come last in a plan.
            label = job.dataset.label
            references[label] = job
            selections = [
                cell.selected
                for other in jobs
                for cell in other.cells
                if other.dataset.label == label and cell.selected is not None
            ]
            chosen = np.flatnonzero(np.any(selections, axis=0))
            twins = find_interchangeable(runner.loader.load(planned.spec, repeat=0)[1], chosen)
            datasets[label] = dataclasses.replace(datasets[label], interchangeable=twins)
    return Study(
        jobs=jobs, datasets=datasets, references=references, further_metrics=runner.metrics
    )
