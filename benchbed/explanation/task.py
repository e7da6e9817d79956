"""The fit on all rows of a user's table and its explanation, as a task of the runner."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from benchbed import progress
from benchbed.data.encoded import Schema
from benchbed.errors import UserError
from benchbed.execution.fit import Fit
from benchbed.execution.runner import CellTask, JobTask, Runner
from benchbed.execution.workers import map_on_cores
from benchbed.explanation.explain import Explainer, FitEach
from benchbed.explanation.procedure import ENOUGH_ROWS, HeldOut, Procedure, pooled
from benchbed.metrics.scoring import measure
from benchbed.model import FittedModel, Predictions
from benchbed.results.explanation import Explanation
from benchbed.results.study import Job, Status
from benchbed.seeds import digest
from benchbed.tasks import censored


@dataclass(frozen=True, eq=False)
class Explained:
    status: Status = "ok"
    reason: str = ""
    explanation: Explanation | None = None
    #: Left behind in a worker, since a third party's estimator may not pickle.
    model: FittedModel | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": None}


@dataclass(frozen=True)
class ExplanationTask(JobTask):
    """It holds all that it needs of the job's cells, so its worker needs none of their records."""

    #: Of its explanation in the cache.
    key: str
    #: The job's splits that have test rows.
    tested_splits: tuple[int, ...]
    held_out: HeldOut | None = field(compare=False)

    @classmethod
    def of(cls, runner: Runner, index: int, job: Job) -> Self:
        """`job` holds the finished cells of the plan's job at `index`."""
        spec = runner.plan[index].spec
        dataset, data = runner.loader.load(spec, repeat=0)
        key = digest(
            runner.steps.fingerprint([{"_target_": __name__}, spec.dataset.call]),
            repr([spec.to_config(), dataset.target, data.schema]),
            [runner.code(index), runner.code(_reference(runner, index))],
            [data.digest, *(cell.record for cell in job.cells)],
            # Only the scores of the covariates alone use them.
            [(name, each.code) for name, each in runner.metrics.items() if data.covariate_names],
        )
        tested = tuple(cell.split for cell in job.cells if cell.metrics.get("n_test"))
        return cls(index, key, tested, _held_out(runner, job, data.schema))

    @classmethod
    def run(cls, runner: Runner, batch: Sequence[Self]) -> Iterator[tuple[Self, Explained]]:
        return ((task, task._explain(runner)) for task in batch)

    def unfinished(self, status: Status, reason: str) -> Explained:
        return Explained(status, reason)

    def _explain(self, runner: Runner) -> Explained:
        spec, cores = runner.plan[self.job].spec, runner.steps.threads
        dataset, data = runner.loader.load(spec, repeat=0)
        device = runner.devices.get(self.job, "cpu")

        def fit_each(stage: str, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
            with progress.stage(stage):
                return map_on_cores(function, items, 1 if device == "cuda" else cores)

        explainer = Explainer(Procedure(spec, device, 1), dataset, data, self.held_out, cores)
        explanation, model = explainer.explain(fit_each)
        if data.covariate_names and self.tested_splits:
            explanation = self._with_covariates_alone(explanation, runner, fit_each)
        if explanation.explained is not None or not explanation.notes:  # Retry a failure.
            runner.steps.check_code([{"_target_": __name__}, spec.to_config()])
            runner.store.save_explanation(self.key, explanation)
        return Explained(explanation=explanation, model=model)

    def _with_covariates_alone(
        self, explanation: Explanation, runner: Runner, fit_each: FitEach
    ) -> Explanation:
        """With the scores of the reference on the covariates alone, in the job's splits."""
        score = partial(_score_covariates_alone, runner, _reference(runner, self.job))
        try:
            scores = fit_each("Fitting the covariates alone", score, self.tested_splits)
        except UserError as error:
            note = f"The covariates alone could not be scored. {error}"
            return replace(explanation, notes=[*explanation.notes, note])
        by_split = dict(zip(map(str, self.tested_splits), scores, strict=True))
        return replace(explanation, adjusted_alone=by_split)


def _reference(runner: Runner, job: int) -> int:
    """The position of the job that fits all columns of this job's table."""
    return next(
        index
        for index, each in enumerate(runner.plan)
        if each.role == "reference" and each.dataset == runner.plan[job].dataset
    )


def _score_covariates_alone(runner: Runner, reference: int, split: int) -> dict[str, float]:
    request, _ = runner.request(CellTask(reference, split))
    fitted = Fit(replace(request, given=[], as_predictor=True), threads=1)
    return measure(fitted.predicted(fitted.record(fitted.run())), runner.metrics.values())[0]


def _held_out(runner: Runner, job: Job, schema: Schema) -> HeldOut | None:
    """From the splits that had a model. A generator's draws each code the classes anew."""
    records = (runner.store.load(cell.record) for cell in job.cells if cell.record)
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
