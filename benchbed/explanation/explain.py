"""One job's explanation: the fit on all rows, then what held-out models say of its findings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata

from benchbed.data.dataset import Dataset
from benchbed.data.encoded import Encoded
from benchbed.design import at_rows
from benchbed.errors import UserError
from benchbed.explanation import hazards, relations
from benchbed.explanation.audit import Auditor
from benchbed.explanation.dependence import Noise
from benchbed.explanation.directions import trend
from benchbed.explanation.held_out import FoldAnswers, Questions
from benchbed.explanation.outputs import Outputs
from benchbed.explanation.procedure import HeldOut, Procedure
from benchbed.explanation.saved_model import final_model
from benchbed.explanation.thresholds import find_thresholds
from benchbed.model import FittedModel
from benchbed.model.calibration import Calibration
from benchbed.model.saving import UnsavableError, to_bytes
from benchbed.model.target import Target
from benchbed.record import Record
from benchbed.results.explanation import Explanation, Finding, SavedModel
from benchbed.seeds import best_first

#: Applies a function that fits to each task, and raises UserError if it fails on any. The text
#: tells the user what is being done.
FitEach = Callable[[str, Callable[[Any], Any], Sequence[Any]], list[Any]]

#: A longer table is explained from a sample of its rows. The findings and the model use all.
_MAX_ROWS = 20_000
#: Of a method that selects nothing, this many columns are tried for importance.
_MAX_EXAMINED = 60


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

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": None}


class _Unexplained(NamedTuple):
    """What held-out models leave of the target, in the rows `data`."""

    data: Encoded
    residuals: np.ndarray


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
        rng = np.random.default_rng(self.procedure.seed)
        data = self.data.rows(np.sort(rng.permutation(len(self.data.y))[:_MAX_ROWS]))
        outputs, names = Outputs.of(data, self.dataset.target), data.schema.features
        target = rankdata(outputs.residuals(outputs.means()), axis=0)
        alone = relations.p_values(data, target)
        explanation, left = self._findings(final, outputs, alone, fit_each)
        found = {name for finding in explanation.findings for name in finding.features}
        told = found | set(data.covariate_names)
        rest = [j for j in np.argsort(alone, kind="stable") if names[j] not in told]
        beyond = alone if left is None else relations.p_values(*left)
        kinds = relations.classify(alone[rest], beyond[rest])
        explanation = replace(
            explanation,
            others={names[j]: kind for j, kind in zip(rest, kinds, strict=True)},
            detectable_correlation=relations.detectable_correlation(self.data),
            saved=final.described,
            model=final.saved,
        )
        if self.held_out and found:
            explanation = self._with_predictions(explanation, final.calibration, self.held_out)
        if self.procedure.spec.dataset.audit:
            left = left or _Unexplained(data, target - relations.from_adjusted(data, target))
            explanation = self._audited(explanation, left, fit_each)
        return explanation, final.model

    def fit_on_all_rows(self, _: None) -> FinalFit:
        procedure = replace(self.procedure, threads=self.threads)
        fitted, record = procedure.select(self.data)
        model, described = final_model(procedure, fitted, record, self.held_out)
        model = replace(model, target=Target.of(self.dataset, self.data.schema))
        try:
            return FinalFit(
                record, model.output, to_bytes(model), record.warnings, model, described
            )
        except UnsavableError as error:
            notes = [*record.warnings, f"The model was not saved. {error}"]
            return FinalFit(record, model.output, None, notes, model, described)

    def _findings(
        self, final: FinalFit, outputs: Outputs, alone: np.ndarray, fit_each: FitEach
    ) -> tuple[Explanation, _Unexplained | None]:
        """With the held-out residuals, unless there is no model to leave any."""
        record, data, names = final.record, outputs.data, outputs.data.schema.features
        findings = {
            features[0]: Finding([names[j] for j in features], probability)
            for features, probability in _sets(record, alone)
        }
        together = [each for each in record.interactions if set(each) <= findings.keys()]
        explanation = Explanation(
            list(findings.values()) if record.selected is not None else [],
            outputs.names,
            outputs.in_user_units(outputs.means()).tolist(),
            by_importance=record.selected is None,
            interactions=[[names[j] for j in each] for each in together],
            notes=final.notes,
        )
        if not findings:
            return explanation, None
        read = self.procedure.read(record)
        place = {feature: k for k, feature in enumerate(read)}
        try:
            questions = Questions.about(
                self.procedure,
                record,
                final.calibration,
                replace(outputs, data=data.only(read)),
                [place[lead] for lead in findings],
                [[place[j] for j in each] for each in together],
            )
            answers = fit_each("Measuring importances and effects", questions.ask, questions.folds)
        except UserError as error:
            note = f"Importances and effects could not be estimated. {error}"
            return replace(explanation, notes=[*final.notes, note]), None
        predicted, tested = questions.predicted(answers), data.rows(questions.tested_rows)
        measured = _measured(questions, answers, tested, {place[j]: f for j, f in findings.items()})
        return replace(
            explanation,
            findings=sorted(measured, key=lambda finding: -(finding.importance or 0)),
            explained=questions.tested.score(predicted),
            pairs=questions.pair_effects(answers),
        ), _Unexplained(tested, questions.tested.residuals(predicted))

    def _with_predictions(
        self, explanation: Explanation, calibration: Calibration, held_out: HeldOut
    ) -> Explanation:
        """With what the splits' test rows say of using the model."""
        if self.data.schema.task.is_censored:
            groups = hazards.risk_groups(self.data, held_out.rows, held_out.predictions.values)
            return replace(explanation, risk_groups=groups)
        if (positive := self.data.schema.positive) is None:
            return explanation
        chances = calibration.apply(held_out.predictions)[:, positive]
        weights = at_rows(self.data.design.weights, held_out.rows)
        thresholds = find_thresholds(chances, held_out.y == positive, weights)
        return replace(explanation, thresholds=thresholds)

    def _audited(
        self, explanation: Explanation, left: _Unexplained, fit_each: FitEach
    ) -> Explanation:
        target = Outputs.of(self.data, self.dataset.target)
        signal = explanation.detectable_correlation**2
        if explanation.explained is not None:
            signal = target.signal(max(explanation.explained, 0))
        noise, count = Noise.like(left.residuals[:, 0], left.data), len(explanation.findings)
        auditor = Auditor.like(self.procedure, self.dataset.X, target, count, signal, noise)
        try:
            results = fit_each(
                "Auditing", auditor.run, range(self.procedure.spec.dataset.audit or 0)
            )
        except UserError as error:
            return replace(explanation, notes=[*explanation.notes, f"The audit failed. {error}"])
        return replace(explanation, audit=auditor.summary(results))


def _measured(
    questions: Questions, answers: Sequence[FoldAnswers], tested: Encoded, sets: dict[int, Finding]
) -> list[Finding]:
    """`sets` are by their leads' positions in the questions. `tested` has every feature."""
    position = {name: j for j, name in enumerate(tested.schema.features)}
    data, predicted = questions.outputs.data, questions.predicted(answers)
    found = {
        k: replace(each, features=sets[k].features, probability=sets[k].probability)
        for k, (each, sure) in questions.findings(answers).items()
        if sure or questions.record.selected is not None
    }
    ratios = {}
    if data.schema.task.is_censored:
        held = {k: g for k, g in questions.grids.items() if k in found or k not in sets}
        straight = [k for k, each in found.items() if each.direction != "mixed"]
        ratios = hazards.hazard_ratios(data, held, straight)
    target = questions.outputs.residuals(questions.outputs.means())[:, 0]
    for k, each in found.items():
        members, alone = [position[name] for name in each.features[1:]], each.direction
        ways: list[Any] = ["" if tested.schema.is_text[j] else "mixed" for j in members]
        if members and each.effect and each.direction != "mixed" and predicted.shape[1] == 1:
            # A member stands in for the lead, beside the model's other features.
            others = [position[data.schema.features[j]] for j in questions.grids if j != k]
            left = questions.partial_residuals(k, each.effect, predicted)
            ways = [trend(tested, j, left, others) for j in members]
        if each.direction in ("up", "down"):
            alone = trend(data, k, target)
        found[k] = replace(
            each, member_directions=ways, direction_alone=alone, hazard_ratios=ratios.get(k, ())
        )
    return list(found.values())


def _sets(record: Record, p_values: np.ndarray) -> list[tuple[list[int], float | None]]:
    """Each selected feature, with the set that it leads. With no selection, the likeliest."""
    if record.selected is None:
        scores = -p_values if record.scores is None else np.array(record.scores)
        best = [j for j in best_first(scores, record.seed).tolist() if j not in record.adjusted]
        return [([j], None) for j in best[:_MAX_EXAMINED]]
    sets, selected = record.sets or [], set(record.selected)
    chances: Sequence[float | None] = record.set_probabilities or [None] * len(sets)
    # Whatever else the model reads is a finding of its own, so that its effect is shown.
    led = {
        each[0]: ([each[0], *(j for j in each[1:] if j not in selected)], chance)
        for each, chance in zip(sets, chances, strict=True)
    }
    return [led.get(j, ([j], None)) for j in record.selected]
