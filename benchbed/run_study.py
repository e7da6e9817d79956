"""Running a study, for the command and the notebook alike: check, fit the cells, explain."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from benchbed.config.checks import check_jobs
from benchbed.execution.plan import make_plan
from benchbed.execution.pool import Executor, Observer, run_here, run_tasks
from benchbed.execution.runner import Runner
from benchbed.execution.spec import JobSpec
from benchbed.execution.sweep import run_cells
from benchbed.execution.workers import Advance
from benchbed.metrics import Metric
from benchbed.model import FittedModel
from benchbed.results.store import MemoryStore, Store
from benchbed.results.study import Study

if TYPE_CHECKING:
    from benchbed.explanation.task import Explained


@dataclass(frozen=True)
class FinishedStudy:
    study: Study
    #: What went wrong in the fits on all rows. A failed cell is in its job.
    failures: Sequence[str] = ()
    #: By the label of the data set: the models that were fitted on all rows in this process.
    models: Mapping[str, FittedModel] = field(default_factory=dict)


def prepare_study(
    specs: Sequence[JobSpec],
    store: Store | MemoryStore,
    metrics: Mapping[str, Metric],
    note: Callable[[str], None],
    data_dir: str | None = None,
    time_limit: float | None = None,
) -> Runner:
    """Bad input raises UserError here, before anything is fitted or written."""
    check_jobs(specs)
    runner = Runner(make_plan(specs), store, data_dir, metrics, time_limit)
    runner.inspect_data()
    names = {job.dataset.label: job.spec.dataset.name for job in runner.plan}
    notes = [f"{names[label]}: {n}" for label, said in runner.notes.items() for n in said]
    for text in dict.fromkeys(notes):
        note(text)
    return runner


def run_study(
    runner: Runner, execute: Executor = run_here, observe: Observer = lambda event: None
) -> FinishedStudy:
    """`runner` is from `prepare_study`. `execute` decides where every task runs."""
    study = run_cells(runner, execute, observe)
    study = replace(study, versions=runner.versions(), id=uuid.uuid4().hex[:12])
    jobs, failures, models = list(study.jobs), [], {}
    for index, result in sorted(_explain_tables(study, runner, execute, observe).items()):
        job = jobs[index] = replace(jobs[index], explanation=result.explanation)
        if result.status != "ok":
            labels = f"{job.method.label} failed on all rows of {job.dataset.label}"
            failures.append(f"{labels}. {result.reason}")
        if result.model is not None:
            models[job.dataset.label] = result.model
    study = replace(study, jobs=jobs, notes=[*study.notes, *failures])
    return FinishedStudy(study, failures, models)


def _explain_tables(
    study: Study, runner: Runner, execute: Executor, observe: Observer
) -> dict[int, "Explained"]:
    """By position, for the job that answers for each of the user's tables."""
    if not study.references:
        return {}  # Before the imports, which a comparison does not need.
    from benchbed.analysis.analyse import analyse
    from benchbed.explanation.task import Explained, ExplanationTask

    chosen = [each.result.job for each in analyse(study).answers if each.result is not None]
    results, tasks = {}, []
    for index in map(study.jobs.index, chosen):  # The listed jobs come first in a plan.
        task = ExplanationTask.of(runner, index, study)
        # Looked up here, so that a finished command waits in no cluster's queue.
        if (stored := runner.store.load_explanation(task.key)) is None:
            tasks.append(task)
            observe(Advance([task], 0.0, "Fitting on all rows"))
        else:
            results[index] = Explained(explanation=stored)
    done = run_tasks(runner, tasks, execute, observe)
    return results | {task.job: result for task, result in done.items()}
