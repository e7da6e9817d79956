"""Adding to a study the explanation of each of the user's tables."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from benchbed.analysis.study import analyse
from benchbed.errors import UserError
from benchbed.execution.runner import Runner
from benchbed.execution.workers import Died, Done, run_in_workers
from benchbed.explanation import explain
from benchbed.explanation.procedure import HeldOut, Procedure, pooled
from benchbed.loading.targets import describe
from benchbed.model import FittedModel, Predictions
from benchbed.results.store import StorageError
from benchbed.results.study import Job, Study
from benchbed.seeds import digest


@dataclass
class Explanations:
    runner: Runner
    #: None fits in this process, as a notebook does.
    cores: int | None
    #: By the label of the data set: the models fitted in this process, and what went wrong.
    models: dict[str, FittedModel] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def add_to(self, study: Study) -> Study:
        answers = analyse(study).answers if study.references else []
        chosen = [answer.result.job for answer in answers if answer.result is not None]
        jobs = []
        for index, job in enumerate(study.jobs):  # The listed jobs come first in a plan.
            try:
                jobs.append(self._explained(index, job) if job in chosen else job)
            except StorageError:
                raise
            except UserError as error:
                label = job.dataset.label
                self.failures[label] = f"{job.method.label} failed on all rows of {label}. {error}"
                jobs.append(job)
        return replace(study, jobs=jobs, notes=[*study.notes, *self.failures.values()])

    def _explained(self, index: int, job: Job) -> Job:
        runner, spec = self.runner, self.runner.plan[index].spec
        dataset, data = runner.loader.load(spec, repeat=0)
        key = digest(
            runner.steps.fingerprint({"_target_": explain.__name__}),
            runner.code(index),
            [cell.record for cell in job.cells],
            repr([spec.method.search, spec.tuning]),
            [spec.downstream.call, spec.source and spec.source.to_config(), spec.score_with],
            [dataset.target, data.schema.levels, spec.dataset.audit, spec.method.top_k],
        )
        if (explanation := runner.store.load_explanation(key)) is None:
            device = runner.devices.get(index, "cpu")
            workers = self.cores and (1 if device == "cuda" else self.cores)
            held_out = self._held_out(job, data.schema.classes)
            explainer = explain.Explainer(Procedure(spec, device, 1), dataset, data, held_out)
            explanation, model = explainer.explain(partial(_fit_each, workers=workers))
            if model is not None:
                self.models[job.dataset.label] = model
            if explanation.explained is not None or not explanation.notes:  # Retry a failure.
                runner.store.save_explanation(key, explanation)
        return replace(job, explanation=explanation)

    def _held_out(self, job: Job, classes: list[str]) -> HeldOut | None:
        """From the splits that had a model. A generator's draws each code the classes anew."""
        records = (self.runner.store.load(cell.record) for cell in job.cells if cell.record)
        parts, targets, rows = [], [], list[int]()
        for record in records:
            if record is None or not record.predictions or record.selected == []:
                continue
            if sorted(record.classes) != sorted(classes):
                continue
            values, y, scores = np.array(record.predictions), np.array(record.y_test), None
            if classes:
                code = np.array([classes.index(label) for label in record.classes])
                values, y = code[values.astype(int)], code[y.astype(int)]
                if record.class_scores is not None:
                    scores = np.array(record.class_scores)[:, np.argsort(code)]
            parts.append(Predictions(values, scores))
            targets.append(y)
            rows += record.test_rows
        return HeldOut(pooled(parts), np.concatenate(targets), np.array(rows)) if parts else None


def _fit_each(
    function: Callable[[Any], Any], tasks: Sequence[Any], workers: int | None
) -> list[Any]:
    if workers is None:
        try:
            return [function(task) for task in tasks]
        except Exception as error:
            raise UserError(describe(error)) from error
    results = {}
    work = _Numbered(function, tasks)
    with closing(run_in_workers(work, [range(len(tasks))], min(workers, len(tasks)))) as news:
        for each in news:
            if isinstance(each, Died):
                raise UserError(each.cause)
            if isinstance(each, Done):
                results[each.task] = each.result
    return [results[number] for number in range(len(tasks))]


@dataclass(frozen=True)
class _Numbered:
    function: Callable[[Any], Any]
    tasks: Sequence[Any]

    def __call__(self, number: int) -> Any:
        return self.function(self.tasks[number])
