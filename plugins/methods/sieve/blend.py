"""How `sieve` predicts: networks on plain inputs, blended with networks on curved ones."""

from collections.abc import Sequence

import numpy as np

from benchbed.model import steps as s
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.inputs import LogTails, WithRanks
from benchbed.plugins.methods.sieve.networks import Networks

#: With more features than this, curved inputs cost much and only add variance.
MAX_CURVED_FEATURES = 20
#: The prior standard deviation of the curved networks' share, around a half.
SHARE_SPREAD = 0.25


class Blend:
    """Predicts from `features` alone. With none, it predicts the training mean."""

    def __init__(self, problem: Problem, features: Sequence[int]) -> None:
        target = as_outputs(problem)
        self._mean = target.mean(axis=1, keepdims=True)
        self._parts: list[tuple[float, Networks]] = []
        if not features:
            return
        plain = Networks(problem, features, LogTails)
        if len(features) > MAX_CURVED_FEATURES:
            self._parts = [(1.0, plain)]
            return
        curved = Networks(problem, features, WithRanks)
        share = _share_of_second(target, plain.held_out(), curved.held_out())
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
