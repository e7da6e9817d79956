"""Questioning models of the findings on rows that they were not fitted on."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from benchbed.explanation import effects
from benchbed.explanation.grid import Grid, grids_for
from benchbed.explanation.importance import draws_without, find_donors, share_with_interval
from benchbed.explanation.outputs import LogHazards, Outputs
from benchbed.explanation.procedure import Procedure
from benchbed.model.calibration import Calibration
from benchbed.model_selection import Split
from benchbed.record import Record
from benchbed.results.explanation import COVERAGE, Effect, Finding, PairEffect

#: Importances and local effects are averaged over about this many rows.
_QUESTIONED_ROWS = 2500
_MAX_PAIRS, _PAIR_ROWS = 4, 30
#: A column may act through a pair, or by being missing. It then has a direction only if its own
#: curve holds this share of its importance.
_OWN_SHARE = 0.2


class FoldAnswers(NamedTuple):
    test: np.ndarray
    predicted: np.ndarray
    #: The first of the test rows. For each feature, what they lose without it, out of `stakes`.
    questioned: np.ndarray
    lost: dict[int, np.ndarray]
    stakes: np.ndarray
    #: For each feature, how much the questioned rows' predictions vary with it.
    variances: dict[int, float]
    steps: dict[int, effects.Steps]
    pairs: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class Questions:
    """The data of `outputs` hold the features that the model reads. Positions are among those."""

    procedure: Procedure
    record: Record
    calibration: Calibration
    outputs: Outputs
    folds: list[Split]
    #: Of the findings, and then of the adjusted features.
    grids: dict[int, Grid]
    #: Of the findings.
    donors: dict[int, np.ndarray]
    pairs: list[tuple[int, int]]

    @classmethod
    def about(
        cls,
        procedure: Procedure,
        record: Record,
        calibration: Calibration,
        outputs: Outputs,
        features: list[int],
        interactions: Sequence[Sequence[int]],
    ) -> "Questions":
        data = outputs.data
        folds = procedure.folds(data)
        tested = data.rows(np.concatenate([fold.test for fold in folds]))
        grids = grids_for(tested, [*features, *np.flatnonzero(data.adjusted).tolist()])
        pairs = [pair for each in interactions for pair in itertools.combinations(each, 2)]
        donors = find_donors(data, features, procedure.seed)
        pairs = list(dict.fromkeys(pairs))[: 3 * _MAX_PAIRS]
        return cls(procedure, record, calibration, outputs, folds, grids, donors, pairs)

    @cached_property
    def tested(self) -> Outputs:
        """Forward folds test only the later rows."""
        return self.outputs.rows(self.tested_rows)

    @cached_property
    def tested_rows(self) -> np.ndarray:
        return np.sort(np.concatenate([fold.test for fold in self.folds]))

    def ask(self, fold: Split) -> FoldAnswers:
        """Fits a model, so it runs in a worker."""
        model = self.procedure.predictor(self.record, self.outputs.data, fold)
        model, values = replace(model, calibration=self.calibration), self.outputs.data.values
        origin = 0.0
        if isinstance(self.outputs, LogHazards):  # Each model's risks have an origin of their own.
            origin = model.expected(values[fold.train[:: 1 + len(fold.train) // 2000]]).mean()

        def predict(rows: np.ndarray) -> np.ndarray:
            return self.outputs.pick(model.expected(rows)) - origin

        test = np.random.default_rng(self.procedure.seed).permutation(fold.test)
        predicted = predict(values[test])
        some = test[: 1 + _QUESTIONED_ROWS * len(test) // len(self.tested_rows)]
        rows, own, asked = values[some], predicted[: len(some)], self.outputs.rows(some)
        weights, lost, variances, steps = self.outputs.weights[some], {}, {}, {}
        for j, donors in self.donors.items():
            donated, grid = values[donors[:, some], j], self.grids[j]
            draws = draws_without(predict, rows, j, donated)
            lost[j] = asked.lost(own, draws)
            variances[j] = float(weights @ draws.var(axis=0, ddof=1).sum(axis=1))
            if grid.is_text or not len(grid.knots):
                steps[j] = effects.level_steps(rows[:, j], weights, own, donated, draws, grid)
            else:
                steps[j] = effects.local_steps(predict, rows, weights, own, j, grid)
        few = rows[:_PAIR_ROWS], weights[:_PAIR_ROWS]
        pairs = [effects.pair_totals(predict, *few, pair, self.grids) for pair in self.pairs]
        stakes = asked.stakes(self.tested)
        return FoldAnswers(test, predicted, some, lost, stakes, variances, steps, pairs)

    def predicted(self, answers: Sequence[FoldAnswers]) -> np.ndarray:
        """For the tested rows."""
        rows = np.concatenate([answer.test for answer in answers])
        return np.asarray(np.concatenate([answer.predicted for answer in answers])[rows.argsort()])

    def findings(self, answers: Sequence[FoldAnswers]) -> dict[int, tuple[Finding, bool]]:
        """Each feature's, and whether its importance is above 0 beyond doubt among so many."""
        data, degree = self.outputs.data, self.outputs.degree
        rows = np.concatenate([answer.questioned for answer in answers])
        units, total = data.design.rows(rows).clusters, self.outputs.weights[rows].sum()
        stakes = np.concatenate([answer.stakes for answer in answers])
        steps = {
            j: effects.Steps(
                *(
                    np.sum(parts, axis=0)
                    for parts in zip(*(answer.steps[j] for answer in answers), strict=True)
                )
            )
            for j in self.donors
        }
        in_pairs, found = {j for pair in self.pairs for j in pair}, {}
        strict = 1 - (1 - COVERAGE) / len(steps)
        for j, effect, direction, is_sure in effects.estimate_effects(
            self.tested, self.predicted(answers), self.grids, steps
        ):
            if direction and (j in in_pairs or None in effect.points):
                whole = sum(answer.variances[j] for answer in answers) / total
                if not is_sure or _variance_along(effect, self.outputs.unit) <= _OWN_SHARE * whole:
                    direction = "mixed"
            lost = np.concatenate([answer.lost[j] for answer in answers])
            importance = share_with_interval(lost, stakes, units, degree)
            finding = Finding([data.schema.features[j]], None, *importance, direction, effect)
            found[j] = finding, share_with_interval(lost, stakes, units, degree, strict)[1] > 0
        return found

    def pair_effects(self, answers: Sequence[FoldAnswers]) -> list[PairEffect]:
        """Those that a sum of two curves describes worst come first."""
        data, found = self.tested.data, []
        for k, pair in enumerate(self.pairs):
            surface = np.mean([answer.pairs[k] for answer in answers], axis=0)
            first, second = (self.grids[j].weights(data.values[:, j]) for j in pair)
            has_rows = first.T @ second >= 1
            joint = (
                surface - surface.mean(0) - surface.mean(1, keepdims=True) + surface.mean((0, 1))
            )
            strength = np.sum(joint[has_rows] ** 2, axis=0) / max(has_rows.sum(), 1)
            shown = self.outputs.in_user_units(surface[..., strength.argmax()])
            effect = PairEffect(
                [data.schema.features[j] for j in pair],
                [self.grids[j].points for j in pair],
                int(strength.argmax()),
                np.ma.masked_array(shown, ~has_rows).tolist(),
            )
            found.append((-strength.max(), k, effect))
        return [effect for _, _, effect in sorted(found)[:_MAX_PAIRS]]

    def partial_residuals(self, feature: int, effect: Effect, predicted: np.ndarray) -> np.ndarray:
        """For the tested rows: what the model would leave of the first output without the curve."""
        curve = np.array(effect.values[0]) / self.outputs.unit
        own = self.grids[feature].weights(self.tested.data.values[:, feature]) @ curve
        return self.tested.residuals(predicted - own[:, None])[:, 0]


def _variance_along(effect: Effect, unit: float) -> float:
    """Of the first output's curve, over the rows in which the column is known."""
    known = np.array([point is not None for point in effect.points])
    shares, curve = np.array(effect.shares)[known], np.array(effect.values[0])[known] / unit
    return float(shares @ (curve - shares @ curve / max(shares.sum(), 1e-12)) ** 2)
