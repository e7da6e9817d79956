"""Adding to a study the explanation of each of the user's tables."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from benchbed.analysis.study import analyse
from benchbed.data.encoded import Schema
from benchbed.errors import UserError
from benchbed.execution.fit import Fit
from benchbed.execution.runner import CellTask, Runner
from benchbed.execution.workers import Advance, Died, Done, run_in_workers
from benchbed.explanation import explain
from benchbed.explanation.procedure import ENOUGH_ROWS, HeldOut, Procedure, pooled
from benchbed.loading.targets import describe
from benchbed.metrics.scoring import measure
from benchbed.model import FittedModel, Predictions
from benchbed.results.explanation import Explanation
from benchbed.results.store import StorageError
from benchbed.results.study import Job, Study
from benchbed.seeds import digest
from benchbed.tasks import censored


@dataclass
class Explanations:
    runner: Runner
    #: None fits in this process, as a notebook does.
    cores: int | None
    #: Is told what is being done, and the share of that which is done.
    observe: Callable[[str, float], None] = lambda stage, share: None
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
            # The scores of the adjusted columns alone.
            [runner.code(at) for at, each in enumerate(runner.plan) if each.role == "reference"],
            [
                (name, metric.code)
                for name, metric in runner.metrics.items()
                if data.covariate_names
            ],
        )
        if (explanation := runner.store.load_explanation(key)) is None:
            device = runner.devices.get(index, "cpu")
            workers = self.cores and (1 if device == "cuda" else self.cores)
            fit_each = partial(self._fit_each, workers=workers)
            procedure, held_out = Procedure(spec, device, 1), self._held_out(job, data.schema)
            explainer = explain.Explainer(procedure, dataset, data, held_out, self.cores or 1)
            explanation, model = explainer.explain(fit_each)
            if data.covariate_names:
                explanation = self._with_adjusted_alone(explanation, index, job, fit_each)
            if model is not None:
                self.models[job.dataset.label] = model
            if explanation.explained is not None or not explanation.notes:  # Retry a failure.
                runner.store.save_explanation(key, explanation)
        return replace(job, explanation=explanation)

    def _with_adjusted_alone(
        self, explanation: Explanation, index: int, job: Job, fit_each: explain.FitEach
    ) -> Explanation:
        """With the scores of the reference on the adjusted columns alone, in the job's splits."""
        plan = self.runner.plan
        reference = next(
            at
            for at, each in enumerate(plan)
            if each.role == "reference" and each.dataset == plan[index].dataset
        )
        splits = [cell.split for cell in job.cells if cell.metrics.get("n_test")]
        score = partial(_score_adjusted_alone, self.runner, reference)
        try:
            scores = fit_each("Fitting the adjusted columns alone", score, splits) if splits else []
        except UserError as error:
            note = f"The adjusted columns alone could not be scored. {error}"
            return replace(explanation, notes=[*explanation.notes, note])
        return replace(explanation, adjusted_alone=dict(zip(map(str, splits), scores, strict=True)))

    def _held_out(self, job: Job, schema: Schema) -> HeldOut | None:
        """From the splits that had a model. A generator's draws each code the classes anew."""
        records = (self.runner.store.load(cell.record) for cell in job.cells if cell.record)
        classes, parts, targets, rows = schema.classes, [], [], []
        # Each split gives an even sample of its test rows, if they are more than enough.
        most = ENOUGH_ROWS // min(len(job.cells), 10)
        for record in records:
            if record is None or not record.predictions or Procedure.read(record) == []:
                continue
            if sorted(record.classes) != sorted(classes):
                continue
            some = slice(None, None, 1 + len(record.test_rows) // most)
            values, y = np.array(record.predictions[some]), np.array(record.y_test[some])
            scores = None
            if record.events is not None:
                y = censored(y, record.events[some])
            if classes:
                code = np.array([classes.index(label) for label in record.classes])
                values, y = code[values.astype(int)], code[y.astype(int)]
                if record.class_scores is not None:
                    scores = np.array(record.class_scores[some])[:, np.argsort(code)]
            parts.append(Predictions(values, scores))
            targets.append(y)
            rows.append(record.test_rows[some])
        if not parts:
            return None
        return HeldOut(pooled(parts, schema.task), np.concatenate(targets), np.concatenate(rows))

    def _fit_each(
        self, stage: str, function: Callable[[Any], Any], tasks: Sequence[Any], workers: int | None
    ) -> list[Any]:
        if workers is None:
            try:
                return [function(task) for task in tasks]
            except Exception as error:
                raise UserError(describe(error)) from error
        results, shares = {}, dict.fromkeys(range(len(tasks)), 0.0)
        work = _Numbered(function, tasks)
        self.observe(stage, 0.0)
        with closing(run_in_workers(work, [list(shares)], min(workers, len(tasks)))) as news:
            for each in news:
                if isinstance(each, Died):
                    raise UserError(each.cause)
                if isinstance(each, Advance):
                    shares[each.task] = max(each.share, shares[each.task])
                elif isinstance(each, Done):
                    results[each.task], shares[each.task] = each.result, 1.0
                self.observe(stage, fmean(shares.values()))
        return [results[number] for number in range(len(tasks))]


def _score_adjusted_alone(runner: Runner, reference: int, split: int) -> dict[str, float]:
    request, _ = runner.request(CellTask(reference, split))
    fitted = Fit(replace(request, given=[], as_predictor=True), threads=1)
    return measure(fitted.predicted(fitted.record(fitted.run())), runner.metrics.values())[0]


@dataclass(frozen=True)
class _Numbered:
    function: Callable[[Any], Any]
    tasks: Sequence[Any]

    def __call__(self, number: int) -> Any:
        return self.function(self.tasks[number])
