"""Any outcome as a weighted least-squares target, by which predictors are compared."""

from typing import NamedTuple, Self

import numpy as np

from benchbed.design import at_rows
from benchbed.plugins.methods.base.problem import Problem

#: The prior standard deviation of a predictor's share in a blend of two, around a half.
SHARE_SPREAD = 0.25


class Target(NamedTuple):
    """Predictions of it are shaped like `values`."""

    #: (rows, 1) numbers or log hazard ratios, or (rows, classes) indicators.
    values: np.ndarray
    weights: np.ndarray | None

    @classmethod
    def of(cls, problem: Problem, near: np.ndarray | None = None) -> Self:
        """For censored times it stands in for Cox's likelihood `near` some risks, by default 0."""
        if problem.n_classes:
            return cls(np.eye(problem.n_classes)[problem.y], problem.design.weights)
        if not problem.task.is_censored:
            return cls(problem.y[:, None], problem.design.weights)
        risks, weights = None if near is None else near[:, 0], problem.design.weights
        values, precisions = problem.task.working_response(problem.y, risks, weights=weights)
        precisions = precisions * problem.design.row_weights(len(problem.y))
        return cls(values.T, precisions / precisions.mean())

    def rows(self, rows: np.ndarray) -> Self:
        return type(self)(self.values[rows], at_rows(self.weights, rows))

    @property
    def mean(self) -> np.ndarray:
        return np.asarray(np.average(self.values, axis=0, weights=self.weights))

    def losses(self, predictions: np.ndarray) -> np.ndarray:
        """(..., rows) weighted squared errors."""
        return self._weighed(np.square(predictions - self.values))

    def share_of_second(self, first: np.ndarray, second: np.ndarray) -> float:
        """By least squares on held-out predictions, drawn towards a half when rows are few."""
        middle, gap = (first + second) / 2, second - first
        prior = self.losses(middle).mean() / SHARE_SPREAD**2 + 1e-12
        pull, size = (self._weighed(each * gap).sum() for each in (self.values - middle, gap))
        return float(np.clip(0.5 + pull / (size + prior), 0, 1))

    def _weighed(self, products: np.ndarray) -> np.ndarray:
        totals = products.sum(axis=-1)
        return np.asarray(totals if self.weights is None else totals * self.weights)
