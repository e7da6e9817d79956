"""Questioning models of the findings on rows that they were not fitted on."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.explanation.effects import Steps, estimate_effects, local_steps, pair_totals
from benchbed.explanation.grid import Grid
from benchbed.explanation.importance import errors_without, find_donors, mean_with_interval
from benchbed.explanation.outputs import Outputs
from benchbed.explanation.procedure import Procedure
from benchbed.model.calibration import Calibration
from benchbed.model_selection import Split
from benchbed.record import Record
from benchbed.results.explanation import COVERAGE, Effect, Finding, PairEffect

#: Importances and local effects are averaged over about this many rows.
_QUESTIONED_ROWS = 2500
_MAX_INTERVALS, _MAX_PAIRS, _PAIR_ROWS = 10, 4, 30
#: A column may act through a pair, or by being missing. It then has a direction only if its own
#: curve holds this share of its importance.
_OWN_SHARE = 0.2


class FoldAnswers(NamedTuple):
    test: np.ndarray
    predicted: np.ndarray
    #: The first of the test rows, and for each feature their squared errors without it.
    questioned: np.ndarray
    errors: dict[int, np.ndarray]
    steps: dict[int, Steps]
    pairs: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class Questions:
    """`data` holds the features that the model reads, and positions are among those."""

    procedure: Procedure
    record: Record
    calibration: Calibration
    data: Encoded
    outputs: Outputs
    grids: dict[int, Grid]
    donors: dict[int, np.ndarray]
    pairs: list[tuple[int, int]]

    @classmethod
    def about(
        cls,
        procedure: Procedure,
        record: Record,
        calibration: Calibration,
        data: Encoded,
        outputs: Outputs,
        features: list[int],
        interactions: Sequence[Sequence[int]],
    ) -> "Questions":
        units = len(data.y) if data.groups is None else len(np.unique(data.groups))
        intervals = min(np.sqrt(units) / 2.5, len(data.y) / (4 * len(features)))
        count = int(np.clip(intervals, 2, _MAX_INTERVALS))
        grids = {j: Grid.of(data, j, count) for j in features}
        pairs = [pair for each in interactions for pair in itertools.combinations(each, 2)]
        donors = find_donors(data, features, procedure.seed)
        pairs = list(dict.fromkeys(pairs))[: 3 * _MAX_PAIRS]
        return cls(procedure, record, calibration, data, outputs, grids, donors, pairs)

    def ask(self, fold: Split) -> FoldAnswers:
        """Fits a model, so it runs in a worker."""
        model = self.procedure.predictor(self.record, self.data, fold)
        model, values = replace(model, calibration=self.calibration), self.data.values

        def predict(rows: np.ndarray) -> np.ndarray:
            return self.outputs.pick(model.expected(rows))

        test = np.random.default_rng(self.procedure.seed).permutation(fold.test)
        predicted = predict(values[test])
        some = test[: 1 + _QUESTIONED_ROWS * len(test) // len(values)]
        rows, observed = values[some], self.outputs.observed[some]
        errors = {
            j: errors_without(predict, rows, observed, j, values[donors[:, some], j])
            for j, donors in self.donors.items()
        }
        steps = {
            j: local_steps(predict, rows, predicted[: len(some)], j, grid)
            for j, grid in self.grids.items()
        }
        pairs = [pair_totals(predict, rows[:_PAIR_ROWS], pair, self.grids) for pair in self.pairs]
        return FoldAnswers(test, predicted, some, errors, steps, pairs)

    def residuals(self, answers: Sequence[FoldAnswers]) -> np.ndarray:
        residuals = self.outputs.observed.copy()
        for answer in answers:
            residuals[answer.test] -= answer.predicted
        return residuals

    def findings(self, answers: Sequence[FoldAnswers]) -> dict[int, tuple[Finding, bool]]:
        """Each feature's, and whether its importance is above 0 beyond doubt among so many."""
        data, residuals = self.data, self.residuals(answers)
        rows = np.concatenate([answer.questioned for answer in answers])
        groups = None if data.groups is None else data.groups[rows]
        errors, variance = np.sum(residuals[rows] ** 2, axis=1), self.outputs.observed.var(0).sum()
        steps = {
            j: Steps(
                *(np.sum(part, axis=0) for part in zip(*(a.steps[j] for a in answers), strict=True))
            )
            for j in self.grids
        }
        in_pairs, is_share = {j for pair in self.pairs for j in pair}, data.schema.task.has_classes
        strict = 1 - (1 - COVERAGE) / len(self.grids)
        found = {}
        for j, effect, direction in estimate_effects(
            data.values, data.groups, self.outputs, residuals, self.grids, steps, is_share
        ):
            lost = (np.concatenate([answer.errors[j] for answer in answers]) - errors) / variance
            importance = mean_with_interval(lost, groups)
            other_ways = j in in_pairs or None in effect.points
            if direction != "" and other_ways:
                own = _variance_along(effect, self.outputs.unit) / variance
                direction = direction if own > _OWN_SHARE * importance[0] else "mixed"
            if direction is None:
                output, first, last = effect.change
                rises = effect.values[output][last] > effect.values[output][first]
                direction = "mixed" if other_ways else "up" if rises else "down"
            finding = Finding([data.schema.features[j]], None, *importance, direction, effect)
            found[j] = finding, mean_with_interval(lost, groups, strict)[1] > 0
        return found

    def pair_effects(self, answers: Sequence[FoldAnswers]) -> list[PairEffect]:
        """Those that a sum of two curves describes worst come first."""
        found = []
        for k, pair in enumerate(self.pairs):
            surface = np.mean([answer.pairs[k] for answer in answers], axis=0)
            first, second = (self.grids[j].weights(self.data.values[:, j]) for j in pair)
            has_rows = first.T @ second >= 1
            joint = (
                surface - surface.mean(0) - surface.mean(1, keepdims=True) + surface.mean((0, 1))
            )
            strength = np.sum(joint[has_rows] ** 2, axis=0) / max(has_rows.sum(), 1)
            shown = surface[..., strength.argmax()] * self.outputs.unit
            shown = np.ma.masked_array(shown, ~has_rows)
            effect = PairEffect(
                [self.data.schema.features[j] for j in pair],
                [self.grids[j].points for j in pair],
                int(strength.argmax()),
                shown.tolist(),
            )
            found.append((-strength.max(), k, effect))
        return [effect for _, _, effect in sorted(found)[:_MAX_PAIRS]]


def _variance_along(effect: Effect, unit: float) -> float:
    """Of the first output's curve, over the rows in which the column is known."""
    known = np.array([point is not None for point in effect.points])
    shares, curve = np.array(effect.shares)[known], np.array(effect.values[0])[known] / unit
    return float(shares @ (curve - shares @ curve / max(shares.sum(), 1e-12)) ** 2)
