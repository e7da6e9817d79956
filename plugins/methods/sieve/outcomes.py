"""Each kind of outcome as values with normal errors, and a precision for each row."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri
from scipy.stats import rankdata

from benchbed.linalg import orthonormal
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.hazards import Hazards
from benchbed.tasks import SURVIVAL

#: A residual beyond this many standard deviations loses weight.
OUTLIER = 3.0
#: The noise counts as uneven above this chi-square, on three degrees of freedom.
UNEVEN = 10.0
#: No row's noise is taken for less than this share of the mean.
LOWEST_SPREAD = 0.5
#: The noise of a longer table is measured on evenly spaced rows, at least half this many.
NOISE_ROWS = 50_000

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
    #: (outputs, rows) predictions, and (rows,) their variance in units of the noise's.
    predictions: np.ndarray
    variances: np.ndarray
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
    if problem.task == SURVIVAL:
        return Censored(problem.y, problem.weights)
    if problem.n_classes == 2:
        return TwoClasses(problem.y, independent=problem.order is None)
    return ManyClasses(problem.y) if problem.n_classes else Number(problem.y)


class Number(Outcome):
    """Taken as it is, with less weight on outliers and on noisier rows."""

    def __init__(self, y: np.ndarray) -> None:
        self.values = (y - np.median(y))[None]
        self.precisions = _outlier_weights(np.abs(self.values[0]))

    def update(self, fits: Sequence[Fit], innovations: Innovations) -> list[np.ndarray]:
        errors = np.abs(self._errors(fits, innovations)[0])
        spread = _spread(errors, np.mean([fit.predictions[0] for fit in fits], axis=0))
        self.precisions = _outlier_weights(errors / spread) / spread**2
        return self._residuals(fits)


class ManyClasses(Outcome):
    """The classes' indicators."""

    def __init__(self, y: np.ndarray) -> None:
        indicators = np.eye(y.max() + 1)[:, y]
        self.values = orthonormal(indicators - indicators.mean(axis=1, keepdims=True), 1e-9)
        self.precisions = np.ones(len(y))

    def update(self, fits: Sequence[Fit], innovations: Innovations) -> list[np.ndarray]:
        errors, residuals = self._errors(fits, innovations), self._residuals(fits)
        # Along these axes the errors are uncorrelated, as the likelihood assumes.
        axes = np.linalg.eigh(errors @ errors.T)[1].T
        self.values = axes @ self.values
        return [axes @ r for r in residuals]


class _Linearised(Outcome):
    """A likelihood that a normal factor for each row stands in for, near the predictions."""

    known_variance = True

    @abstractmethod
    def _factors(self, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
        """Each row's precision, and that times its value."""

    def update(self, fits: Sequence[Fit], innovations: Innovations) -> list[np.ndarray]:
        self._take(*np.mean([self._factors(fit) for fit in fits], axis=0))
        return self._residuals(fits)

    def _take(self, precisions: np.ndarray, scaled: np.ndarray) -> None:
        self.precisions, self.values = precisions, (scaled / precisions)[None]


class TwoClasses(_Linearised):
    """A probit model, through expectation propagation, or else through Newton's method.

    The first needs what the other rows say about a row, which is cheap only if `independent`.
    """

    def __init__(self, y: np.ndarray, independent: bool) -> None:
        self._signs, self._independent = 2.0 * y - 1, independent
        self._take(*probit_factors(self._signs, np.full(len(y), ndtri(y.mean())), np.zeros(len(y))))

    def _factors(self, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
        if not self._independent:
            return probit_factors(self._signs, fit.predictions[0], np.zeros(len(self._signs)))
        held_out = self.values - (self.values - fit.predictions) / (1 - fit.leverage)
        return probit_factors(self._signs, held_out[0], fit.variances / (1 - fit.leverage))


class Censored(_Linearised):
    """Cox's model. Where the updates come to rest, its partial likelihood is at its peak."""

    def __init__(self, y: np.ndarray, weights: np.ndarray | None) -> None:
        self._hazards = Hazards(y, weights)
        self.values, self.precisions = self._hazards.linearised(np.zeros(len(y)))

    def _factors(self, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
        values, precisions = self._hazards.linearised(fit.predictions[0])
        return precisions, precisions * values[0]


def probit_factors(
    signs: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The precision, and that times the mean, of the normal factor that matches each class.

    `means` and `variances` are of the row's latent value, given the other rows.
    """
    spread = np.sqrt(1 + variances)
    margins = signs * means / spread
    hazard = np.exp(-(margins**2) / 2 - np.log(2 * np.pi) / 2 - log_ndtr(margins))
    curvature = np.maximum(hazard * (hazard + margins), 1e-6) / spread**2
    shrinkage = 1 - variances * curvature
    return curvature / shrinkage, (signs * hazard / spread + curvature * means) / shrinkage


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
