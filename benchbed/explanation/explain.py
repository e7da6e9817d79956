"""One job's explanation: the fit on all rows, then what held-out models say of its findings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import rankdata

from benchbed.data.dataset import Dataset
from benchbed.data.encoded import Encoded
from benchbed.errors import UserError
from benchbed.explanation import relations
from benchbed.explanation.audit import Auditor
from benchbed.explanation.held_out import Questions
from benchbed.explanation.outputs import Outputs
from benchbed.explanation.procedure import HeldOut, Procedure
from benchbed.explanation.thresholds import find_thresholds
from benchbed.model import FittedModel
from benchbed.model.calibration import Calibration
from benchbed.model.saving import UnsavableError, to_bytes
from benchbed.record import Record
from benchbed.results.explanation import Explanation, Finding
from benchbed.seeds import best_first

#: Applies a function that fits to each task, and raises UserError if it fails on any.
FitEach = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]

#: A longer table is explained from a sample of its rows. The findings and the model use all.
_MAX_ROWS = 20_000
#: Of a method that selects nothing, this many columns are tried for importance.
_MAX_EXAMINED = 60


@dataclass(frozen=True, eq=False)
class FinalFit:
    record: Record
    calibration: Calibration
    saved: bytes | None
    notes: list[str]
    #: Left behind in a worker, since a third party's estimator may not pickle.
    model: FittedModel | None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": None}


@dataclass(frozen=True, eq=False)
class Explainer:
    procedure: Procedure
    dataset: Dataset
    data: Encoded
    #: The pooled predictions of the splits' test rows.
    held_out: HeldOut | None

    def explain(self, fit_each: FitEach) -> tuple[Explanation, FittedModel | None]:
        """The model too, if it was fitted in this process."""
        [final] = fit_each(self.fit_on_all_rows, [None])
        rng = np.random.default_rng(self.procedure.seed)
        data = self.data.rows(np.sort(rng.permutation(len(self.data.y))[:_MAX_ROWS]))
        outputs, names = Outputs.of(data, self.dataset.target), data.schema.features
        alone = relations.p_values(data, rankdata(outputs.observed, axis=0))
        explanation, residuals = self._findings(final, data, outputs, alone, fit_each)
        found = {name for finding in explanation.findings for name in finding.features}
        rest = [j for j in np.argsort(alone, kind="stable") if names[j] not in found]
        beyond = alone if residuals is None else relations.p_values(data, residuals)
        kinds = relations.classify(alone[rest], beyond[rest])
        explanation = replace(
            explanation,
            others={names[j]: kind for j, kind in zip(rest, kinds, strict=True)},
            detectable_correlation=relations.detectable_correlation(data),
            model=final.saved,
        )
        if (positive := data.schema.positive) is not None and self.held_out and found:
            chances = final.calibration.apply(self.held_out.predictions)[:, positive]
            thresholds = find_thresholds(chances, self.held_out.y == positive)
            explanation = replace(explanation, thresholds=thresholds)
        return self._audited(explanation, fit_each), final.model

    def fit_on_all_rows(self, _: None) -> FinalFit:
        fitted, record = self.procedure.select(self.data)
        model = self.procedure.final_model(fitted, record, self.held_out)
        try:
            return FinalFit(record, model.output, to_bytes(model), record.warnings, model)
        except UnsavableError as error:
            notes = [*record.warnings, f"The model was not saved. {error}"]
            return FinalFit(record, model.output, None, notes, model)

    def _findings(
        self, final: FinalFit, data: Encoded, outputs: Outputs, alone: np.ndarray, fit_each: FitEach
    ) -> tuple[Explanation, np.ndarray | None]:
        """With the held-out residuals, unless there is no model to leave any."""
        record, names = final.record, data.schema.features
        sets = _sets(record, alone)
        findings = {
            features[0]: Finding([names[j] for j in features], probability)
            for features, probability in sets
        }
        together = [each for each in record.interactions if set(each) <= findings.keys()]
        means = (outputs.observed.mean(axis=0) * outputs.unit).tolist()
        explanation = Explanation(
            list(findings.values()) if record.selected is not None else [],
            outputs.names,
            means,
            by_importance=record.selected is None,
            interactions=[[names[j] for j in each] for each in together],
            notes=final.notes,
        )
        if not findings:
            return explanation, None
        read = list(range(len(names))) if record.selected is None else record.selected
        place = {feature: k for k, feature in enumerate(read)}
        questions = Questions.about(
            self.procedure,
            record,
            final.calibration,
            data.only(read),
            outputs,
            [place[lead] for lead in findings],
            [[place[j] for j in each] for each in together],
        )
        try:
            answers = fit_each(questions.ask, self.procedure.folds(data))
        except UserError as error:
            note = f"Importances and effects could not be estimated. {error}"
            return replace(explanation, notes=[*final.notes, note]), None
        measured = [
            replace(
                each, features=findings[read[k]].features, probability=findings[read[k]].probability
            )
            for k, (each, sure) in questions.findings(answers).items()
            if sure or record.selected is not None
        ]
        residuals = questions.residuals(answers)
        return replace(
            explanation,
            findings=sorted(measured, key=lambda finding: -(finding.importance or 0)),
            explained=float(
                1 - np.mean(residuals**2, axis=0).sum() / outputs.observed.var(0).sum()
            ),
            pairs=questions.pair_effects(answers),
        ), residuals

    def _audited(self, explanation: Explanation, fit_each: FitEach) -> Explanation:
        if not (count := self.procedure.spec.dataset.audit):
            return explanation
        strength = explanation.explained or explanation.detectable_correlation**2
        n_findings = len(explanation.findings)
        auditor = Auditor(self.procedure, self.dataset.X, self.data, n_findings, strength)
        try:
            return replace(explanation, audit=auditor.summary(fit_each(auditor.run, range(count))))
        except UserError as error:
            return replace(explanation, notes=[*explanation.notes, f"The audit failed. {error}"])


def _sets(record: Record, p_values: np.ndarray) -> list[tuple[list[int], float | None]]:
    """Each selected feature, with the set that it leads. With no selection, the likeliest."""
    if record.selected is None:
        scores = -p_values if record.scores is None else np.array(record.scores)
        return [([j], None) for j in best_first(scores, record.seed)[:_MAX_EXAMINED].tolist()]
    sets, selected = record.sets or [], set(record.selected)
    chances: Sequence[float | None] = record.set_probabilities or [None] * len(sets)
    # Whatever else the model reads is a finding of its own, so that its effect is shown.
    led = {
        each[0]: ([each[0], *(j for j in each[1:] if j not in selected)], chance)
        for each, chance in zip(sets, chances, strict=True)
    }
    return [led.get(j, ([j], None)) for j in record.selected]
