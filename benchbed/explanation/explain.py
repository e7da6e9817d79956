"""One job's explanation: the fit on all rows, and then one regression on its findings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from threadpoolctl import threadpool_limits

from benchbed import progress
from benchbed.data.dataset import Dataset
from benchbed.data.encoded import Encoded
from benchbed.design import at_rows
from benchbed.errors import UserError
from benchbed.explanation.audit import Auditor
from benchbed.explanation.describe import Describer
from benchbed.explanation.fitting import Regression
from benchbed.explanation.procedure import HeldOut, Procedure
from benchbed.explanation.risk_groups import risk_groups
from benchbed.explanation.saved_model import final_model
from benchbed.explanation.thresholds import class_scores, find_thresholds
from benchbed.model import FittedModel
from benchbed.model.calibration import Calibration
from benchbed.model.outcome_columns import OutcomeColumns
from benchbed.model.saving import UnsavableError, to_bytes
from benchbed.record import Record
from benchbed.results.explanation import Explanation, SavedModel

#: Applies a function that fits to each task, and raises UserError if it fails on any. The text
#: tells the user what is being done.
FitEach = Callable[[str, Callable[[Any], Any], Sequence[Any]], list[Any]]


@dataclass(frozen=True, eq=False)
class FinalFit:
    #: With no test rows.
    record: Record
    calibration: Calibration
    saved: bytes | None
    notes: list[str]
    #: Left behind in a worker, since a third party's estimator may not pickle.
    model: FittedModel | None
    described: SavedModel
    #: False if the method says that its inference has not converged.
    settled: bool = True

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": None}


@dataclass(frozen=True, eq=False)
class Explainer:
    procedure: Procedure
    dataset: Dataset
    data: Encoded
    #: The pooled predictions of the splits' test rows.
    held_out: HeldOut | None
    #: The cores that the fit on all rows may use.
    threads: int = 1

    def explain(self, fit_each: FitEach) -> tuple[Explanation, FittedModel | None]:
        """The model too, if it was fitted in this process."""
        [final] = fit_each("Fitting on all rows", self.fit_on_all_rows, [None])
        record = final.record
        describer = Describer(self.data, self.dataset.target, self.procedure.seed)
        # As in a worker. On a busy machine, BLAS threads slow its small matrices a hundredfold.
        with progress.stage("Measuring importances and effects"), threadpool_limits(1):
            claims = describer.claims(record)
            explanation, regression = describer.describe(claims, record.interactions)
        explanation = replace(
            explanation,
            by_importance=record.selected is None,
            settled=final.settled,
            notes=final.notes,
            saved=final.described,
            model=final.saved,
        )
        if self.held_out and explanation.findings:
            explanation = self._with_predictions(explanation, final.calibration, self.held_out)
        if self.procedure.spec.dataset.audit:
            explanation = self._audited(explanation, regression, fit_each)
        return explanation, final.model

    def fit_on_all_rows(self, _: None) -> FinalFit:
        procedure = replace(self.procedure, threads=self.threads)
        fitted, record = procedure.select(self.data)
        model, described = final_model(procedure, fitted, record, self.held_out)
        model = replace(model, target=OutcomeColumns.of(self.dataset, self.data.schema))
        settled = bool(getattr(fitted.estimator, "converged_", True))
        try:
            saved, notes = to_bytes(model), record.warnings
        except UnsavableError as error:
            saved, notes = None, [*record.warnings, f"The model was not saved. {error}"]
        return FinalFit(record, model.output, saved, notes, model, described, settled)

    def _with_predictions(
        self, explanation: Explanation, calibration: Calibration, held_out: HeldOut
    ) -> Explanation:
        """With what the splits' test rows say of using the model."""
        schema, weights = self.data.schema, at_rows(self.data.design.weights, held_out.rows)
        if schema.task.is_censored:
            groups = risk_groups(self.data, held_out.rows, held_out.predictions.values)
            return replace(explanation, risk_groups=groups)
        if not schema.task.has_classes:
            return explanation
        chances = calibration.apply(held_out.predictions)
        if (positive := schema.positive) is None:
            scores = class_scores(chances, held_out.y, weights)
            return replace(explanation, by_class=dict(zip(schema.classes, scores, strict=True)))
        thresholds = find_thresholds(chances[:, positive], held_out.y == positive, weights)
        return replace(explanation, thresholds=thresholds)

    def _audited(
        self, explanation: Explanation, regression: Regression, fit_each: FitEach
    ) -> Explanation:
        auditor = Auditor.like(self.procedure, self.dataset.X, self.data, explanation, regression)
        try:
            results = fit_each(
                "Auditing", auditor.run, range(self.procedure.spec.dataset.audit or 0)
            )
        except UserError as error:
            return replace(explanation, notes=[*explanation.notes, f"The audit failed. {error}"])
        return replace(explanation, audit=auditor.summary(results))
