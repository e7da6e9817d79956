"""Each kind of outcome as values with normal errors, and a precision for each row."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.stats import rankdata

from benchbed.linalg import orthonormal
from benchbed.outcomes.family import LeftOut
from benchbed.plugins.methods.base.problem import Problem

#: A residual beyond this many standard deviations loses weight.
OUTLIER = 3.0
#: The noise counts as uneven above this chi-square, on three degrees of freedom.
UNEVEN = 10.0
#: No row's noise is taken for less than this share of the mean.
LOWEST_SPREAD = 0.5
#: The noise of a longer table is measured on evenly spaced rows, at least half this many.
NOISE_ROWS = 50_000
_PATH_POINTS = 4

#: Takes (outputs, rows) errors to what is new in each, given the earlier ones.
Innovations = Callable[[np.ndarray], np.ndarray]


class Fit(NamedTuple):
    """The regression on one draw's functions."""

    #: (functions, rows), whitened.
    functions: np.ndarray
    #: The inverse of their cross-products plus the ridge.
    inverse: np.ndarray
    #: (functions, outputs).
    coefficients: np.ndarray
    #: (outputs, rows) whitened residuals, and (outputs,) their variance.
    residuals: np.ndarray
    noise: np.ndarray
    #: (outputs, rows) predictions, and (rows,) their variance where the noise's is known.
    predictions: np.ndarray
    variances: np.ndarray | None
    #: (rows,) the pull of each row on its own prediction.
    leverage: np.ndarray


class Outcome(ABC):
    #: Whether `precisions` are absolute, and not only relative to each other.
    known_variance: ClassVar[bool] = False
    #: (outputs, rows) and (rows,).
    values: np.ndarray
    precisions: np.ndarray

    @abstractmethod
    def update(self, fits: Sequence[Fit], innovations: Innovations) -> list[np.ndarray]:
        """Set `values` and `precisions` from what `fits` predict. Returns each one's residuals."""

    def flattery(self, predictions: np.ndarray) -> float:
        """The deviance that (outputs, rows) `predictions` gain, over what `values` make of it."""
        return 1.0

    def _residuals(self, fits: Sequence[Fit]) -> list[np.ndarray]:
        return [self.values - fit.predictions for fit in fits]

    def _errors(self, fits: Sequence[Fit], innovations: Innovations = np.asarray) -> np.ndarray:
        """The fits' mean residuals, scaled to the variance that they have without leverage."""
        held_out = [
            innovations(r) / (1 - fit.leverage)
            for r, fit in zip(self._residuals(fits), fits, strict=True)
        ]
        leverage = np.mean([fit.leverage for fit in fits], axis=0)
        return np.asarray(np.mean(held_out, axis=0) * np.sqrt(1 - leverage))


def outcome_of(problem: Problem) -> Outcome:
    if problem.task.known_variance:
        return Linearised(problem)
    values = problem.task.working_response(problem.y).values
    return Number(values) if len(values) == 1 else Multivariate(values)


class Number(Outcome):
    """One output, with less weight on outliers and on noisier rows."""

    def __init__(self, values: np.ndarray) -> None:
        self.values, self.precisions = values, _outlier_weights(np.abs(values[0]))

    def update(self, fits: Sequence[Fit], innovations: Innovations) -> list[np.ndarray]:
        errors = np.abs(self._errors(fits, innovations)[0])
        spread = _spread(errors, np.mean([fit.predictions[0] for fit in fits], axis=0))
        self.precisions = _outlier_weights(errors / spread) / spread**2
        return self._residuals(fits)


class Multivariate(Outcome):
    """Several outputs, whose errors may be correlated."""

    def __init__(self, values: np.ndarray) -> None:
        self.values, self.precisions = orthonormal(values, 1e-9), np.ones(values.shape[1])

    def update(self, fits: Sequence[Fit], innovations: Innovations) -> list[np.ndarray]:
        errors, residuals = self._errors(fits, innovations), self._residuals(fits)
        # Along these axes the errors are uncorrelated, as the likelihood assumes.
        axes = np.linalg.eigh(errors @ errors.T)[1].T
        self.values = axes @ self.values
        return [axes @ r for r in residuals]


class Linearised(Outcome):
    """A likelihood that a normal factor for each row stands in for, near the predictions."""

    known_variance = True

    def __init__(self, problem: Problem) -> None:
        design, family = problem.design, problem.task
        y = family.loss(problem.y).encode(problem.y)
        self._near = partial(
            family.working_response, y, weights=design.weights, offset=design.offset
        )
        self._weights = design.row_weights(len(y))
        #: What the other rows say about a row is cheap to find only if rows are independent.
        self._independent = design.order is None
        self.values, self.precisions = self._near()

    def update(self, fits: Sequence[Fit], innovations: Innovations) -> list[np.ndarray]:
        responses = [self._near(fit.predictions[0], self._left_out(fit)) for fit in fits]
        self.precisions = np.mean([each.precisions for each in responses], axis=0)
        scaled = np.mean([each.precisions * each.values for each in responses], axis=0)
        self.values = scaled / self.precisions
        return self._residuals(fits)

    def flattery(self, predictions: np.ndarray) -> float:
        """The true gain over a constant is the integral of the score along the way."""
        weights, fitted = self._weights, predictions[0]
        first = self._near()
        start = np.average(first.values[0], weights=weights * first.precisions)
        true = 0.0
        for share in (np.arange(_PATH_POINTS) + 0.5) / _PATH_POINTS:
            values, precisions = self._near(at := start + share * (fitted - start))
            true += 2 * (weights * precisions * (values[0] - at)) @ (fitted - start) / _PATH_POINTS
        own = weights * self.precisions
        errors = self.values[0] - np.average(self.values[0], weights=own), self.values[0] - fitted
        approximate = own @ (errors[0] ** 2 - errors[1] ** 2)
        return float(max(true / approximate, 1)) if approximate > 0 else 1.0

    def _left_out(self, fit: Fit) -> LeftOut | None:
        if not self._independent or fit.variances is None:
            return None
        means = self.values - (self.values - fit.predictions) / (1 - fit.leverage)
        return LeftOut(means[0], fit.variances / (1 - fit.leverage))


def _outlier_weights(errors: np.ndarray) -> np.ndarray:
    """From absolute errors. The second measure of spread serves where most errors are 0."""
    some = errors[:: 1 + len(errors) // NOISE_ROWS]
    capped = np.minimum(some, np.quantile(some, 0.99, method="lower") or errors.max())
    limit = OUTLIER * max(1.4826 * np.median(some), capped.mean() or errors.mean()) + 1e-300
    return np.asarray(np.square(limit / np.maximum(errors, limit)))


def _spread(errors: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Each row's noise, as a curve of the prediction's rank, if it clearly varies."""
    if step := len(errors) // NOISE_ROWS:
        some = predictions[:: step + 1]
        knots = np.argsort(some)[np.linspace(0, len(some) - 1, 32).astype(int)]
        return np.interp(predictions, some[knots], _spread(errors[:: step + 1], some)[knots])
    ranks = rankdata(predictions) / len(errors)
    powers = np.vander(2 * ranks - 1, 4).T
    curves = orthonormal(powers - powers.mean(axis=1, keepdims=True))
    errors = errors * np.sqrt(_outlier_weights(errors))
    relative = errors / (errors.mean() + 1e-300) - 1
    parts = curves @ relative
    shrinkage = max(1 - UNEVEN * relative.var() / (parts @ parts + 1e-300), 0)
    return np.asarray(np.maximum(1 + shrinkage * parts @ curves, LOWEST_SPREAD))
