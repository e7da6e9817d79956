"""Networks on plain inputs, blended with networks on curved ones."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from benchbed.model import steps as s
from benchbed.model.predictions import CrossValidated
from benchbed.model_selection import Split
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.sampling import LONG, validation_folds
from benchbed.plugins.methods.base.targets import Target
from benchbed.plugins.methods.ensemble.inputs import LogTails, WithCurves, WithRanks
from benchbed.plugins.methods.ensemble.networks import AdaptiveNetworks, MinibatchNetworks, Networks
from benchbed.scaling import Map

#: With more features than this, curved inputs cost much and only add variance.
MAX_CURVED_FEATURES = 20


class Blend:
    """Predicts from `features` and the covariates alone. With none, it predicts the mean."""

    def __init__(self, problem: Problem, features: Sequence[int], spread: Map = map) -> None:
        self._mean = Target.of(problem).mean[:, None]
        self._parts: list[tuple[float, Networks]] = []
        self.cross_validated: CrossValidated | None = None
        features = [*features, *np.flatnonzero(problem.adjusted)]
        if not features:
            return
        rng = np.random.default_rng(problem.seed)
        kind = MinibatchNetworks if len(problem.y) > LONG else AdaptiveNetworks
        rows, folds = validation_folds(problem, rng)
        problem = problem if len(rows) == len(problem.y) else problem.rows(rows)
        folds = [Split(rng.permutation(train), test) for train, test in folds]
        forms = [LogTails, WithRanks] if len(features) <= MAX_CURVED_FEATURES else [LogTails]
        models: list[Networks] = [*spread(lambda form: kind(problem, features, form, folds), forms)]
        # A linear model does better on few events, and on later rows beyond the range seen. It
        # also gives each covariate a curve with no penalty.
        if problem.task.is_censored or problem.design.order is not None or problem.adjusted.any():
            adjusted = problem.adjusted[problem.feature_of[np.isin(problem.feature_of, features)]]
            inputs = partial(
                WithCurves, curved=adjusted, cases=problem.task.effective_size(problem.y)
            )
            models.append(kind(problem, features, inputs, folds, linear=True))
        validation = problem.rows(validated := np.concatenate([test for _, test in folds]))
        self._parts, blended = [(1.0, models[0])], models[0].held_out.T
        for model in models[1:]:
            new = model.held_out.T
            share = Target.of(validation, (blended + new) / 2).share_of_second(blended, new)
            self._parts = [(own * (1 - share), each) for own, each in self._parts]
            self._parts.append((share, model))
            blended = blended + share * (new - blended)
        self.cross_validated = CrossValidated(rows[validated], blended)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """(1, rows) values or risks, or (classes, rows) probabilities. `X` is like a problem's."""
        if not self._parts:
            return np.repeat(self._mean, len(X), axis=1)
        return np.asarray(sum(share * networks.predict(X) for share, networks in self._parts))

    def steps(self) -> list[s.Step]:
        """`predict` as (rows, outputs), for a saved model."""
        if not self._parts:
            return s.constant(self._mean[:, 0])
        parts = [[*networks.steps(), s.Scale(share)] for share, networks in self._parts]
        # The parts take the same columns.
        return [parts[0][0], s.Sum([part[1:] for part in parts])]
