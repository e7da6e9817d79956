"""How `sieve` predicts: networks on plain inputs, blended with networks on curved ones."""

from collections.abc import Sequence

import numpy as np

from benchbed.model import steps as s
from benchbed.model_selection import Split
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.inputs import LogTails, WithRanks
from benchbed.plugins.methods.sieve.networks import AdaptiveNetworks, MinibatchNetworks, Networks

#: With more features than this, curved inputs cost much and only add variance.
MAX_CURVED_FEATURES = 20
#: The prior standard deviation of the curved networks' share, around a half.
SHARE_SPREAD = 0.25
FOLDS = 5
#: A table with more rows is long. It trains by minibatches, on at most `MAX_ROWS`.
LONG, MAX_ROWS = 8000, 200_000
#: A long table trains on two of its folds, or on one where more rows make averaging needless.
LONG_FOLDS, ONE_FIT_ROWS = 10, 50_000


class Blend:
    """Predicts from `features` alone. With none, it predicts the training mean."""

    def __init__(self, problem: Problem, features: Sequence[int]) -> None:
        target = as_outputs(problem)
        self._mean = target.mean(axis=1, keepdims=True)
        self._parts: list[tuple[float, Networks]] = []
        if not features:
            return
        rng = np.random.default_rng(problem.seed)
        kind: type[Networks]
        if len(problem.y) > LONG:
            problem = problem.rows(np.sort(rng.permutation(len(problem.y))[:MAX_ROWS]))
            count = 1 if len(problem.y) > ONE_FIT_ROWS else 2
            kind, folds = MinibatchNetworks, problem.folds(LONG_FOLDS)[:count]
        else:
            kind, folds = AdaptiveNetworks, problem.folds(FOLDS)
        folds = [Split(rng.permutation(train), test) for train, test in folds]
        plain = kind(problem, features, LogTails, folds)
        if len(features) > MAX_CURVED_FEATURES:
            self._parts = [(1.0, plain)]
            return
        curved = kind(problem, features, WithRanks, folds)
        target = as_outputs(problem)[:, np.concatenate([test for _, test in folds])]
        share = _share_of_second(target, plain.held_out, curved.held_out)
        self._parts = [(1 - share, plain), (share, curved)]

    def predict(self, X: np.ndarray) -> np.ndarray:
        """(1, rows) values or (classes, rows) probabilities, for rows like `Problem.X`."""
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


def as_outputs(problem: Problem) -> np.ndarray:
    """The target as (1, rows) values, or as (classes, rows) indicators."""
    return np.eye(problem.n_classes)[:, problem.y] if problem.n_classes else problem.y[None]


def _share_of_second(target: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """By least squares on held-out predictions, drawn towards a half when rows are few."""
    errors, gap = target - (first + second) / 2, second - first
    prior = np.square(errors).sum(axis=0).mean() / SHARE_SPREAD**2 + 1e-12
    return float(np.clip(0.5 + np.sum(errors * gap) / (np.sum(gap**2) + prior), 0, 1))
