"""The fit on all rows of a user's table and its explanation, as a task of the runner."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from benchbed import progress
from benchbed.errors import UserError
from benchbed.execution.fit import Fit
from benchbed.execution.runner import CellTask, JobTask, Runner
from benchbed.execution.workers import map_on_cores
from benchbed.explanation.explain import Explainer, FitEach
from benchbed.explanation.procedure import Procedure
from benchbed.explanation.saved_model import (
    TestedSplit,
    choose_in_split,
    pooled_tests,
    with_split_scores,
)
from benchbed.metrics.scoring import measure
from benchbed.model import FittedModel
from benchbed.record import Record
from benchbed.results.explanation import Explanation
from benchbed.results.study import Job, Status, Study
from benchbed.seeds import digest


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
    tested: tuple[TestedSplit, ...] = field(compare=False, repr=False)
    #: Without the reference, no model can be chosen.
    has_reference: bool

    @classmethod
    def of(cls, runner: Runner, index: int, study: Study) -> Self:
        """`study` holds the finished cells of the plan's job at `index`."""
        spec, job = runner.plan[index].spec, study.jobs[index]
        dataset, data = runner.loader.load(spec, repeat=0)
        reference = study.references[job.dataset.label]
        has_reference = all(cell.status == "ok" for cell in reference.cells)
        key = digest(
            runner.steps.fingerprint([{"_target_": __name__}, spec.dataset.call]),
            repr([spec.to_config(), dataset.target, data.schema, has_reference]),
            [dataset.design_names, dataset.event_labels],
            [runner.code(index), runner.code(_reference(runner, index))],
            [data.digest, *(cell.record for cell in job.cells)],
            [(name, each.code) for name, each in runner.metrics.items()],
        )
        return cls(index, key, _tested_splits(runner, job, reference), has_reference)

    @classmethod
    def run(cls, runner: Runner, batch: Sequence[Self]) -> Iterator[tuple[Self, Explained]]:
        return ((task, task._explain(runner)) for task in batch)

    def unfinished(self, status: Status, reason: str) -> Explained:
        return Explained(status, reason)

    @property
    def splits(self) -> Sequence[int]:
        return [0, *self._tested_splits]

    @property
    def _tested_splits(self) -> list[int]:
        return [each.split for each in self.tested]

    def _explain(self, runner: Runner) -> Explained:
        spec, cores = runner.plan[self.job].spec, runner.steps.threads
        dataset, data = runner.loader.load(spec, repeat=0)
        device = runner.devices.get(self.job, "cpu")

        def fit_each(stage: str, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
            with progress.stage(stage):
                return map_on_cores(function, items, 1 if device == "cuda" else cores)

        notes = []
        if spec.dataset.chooses_model and not self.has_reference:
            spec = replace(spec, dataset=replace(spec.dataset, model="findings"))
            notes = ["The reference did not finish, so the saved model is that of the findings."]
        records, chosen = [each.method for each in self.tested], []
        if spec.dataset.chooses_model and self.tested:
            choose = partial(choose_in_split, runner, self.job)
            chosen = fit_each("Choosing the model in each split", choose, self.tested)
            records = [each.record for each in chosen]
        held_out = pooled_tests(records, data.schema)
        explainer = Explainer(Procedure(spec, device, 1), dataset, data, held_out, cores)
        explanation, model = explainer.explain(fit_each)
        explanation = replace(explanation, notes=[*explanation.notes, *notes])
        if chosen and explanation.saved:
            metrics = runner.metrics.values()
            saved = with_split_scores(explanation.saved, self._tested_splits, chosen, metrics)
            explanation = replace(explanation, saved=saved)
        if data.covariate_names and self.tested:
            explanation = self._with_covariates_alone(explanation, runner, fit_each)
        runner.steps.check_code([{"_target_": __name__}, spec.to_config()])
        runner.store.save_explanation(self.key, explanation)
        return Explained(explanation=explanation, model=model)

    def _with_covariates_alone(
        self, explanation: Explanation, runner: Runner, fit_each: FitEach
    ) -> Explanation:
        """With the scores of the reference on the covariates alone, in the job's splits."""
        score = partial(_score_covariates_alone, runner, _reference(runner, self.job))
        try:
            scores = fit_each("Fitting the covariates alone", score, self._tested_splits)
        except UserError as error:
            note = f"The covariates alone could not be scored. {error}"
            return replace(explanation, notes=[*explanation.notes, note])
        by_split = dict(zip(map(str, self._tested_splits), scores, strict=True))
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


def _tested_splits(runner: Runner, job: Job, reference: Job) -> tuple[TestedSplit, ...]:
    def records(job: Job) -> dict[int, Record | None]:
        tested = (cell for cell in job.cells if cell.record and cell.metrics.get("n_test"))
        return {cell.split: runner.store.load(cell.record) for cell in tested}

    references = records(reference)
    return tuple(
        TestedSplit(split, record, references.get(split))
        for split, record in records(job).items()
        if record is not None
    )
