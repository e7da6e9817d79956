"""The outcome as `sieve`'s chain sees it: values with normal errors, and a weight for each row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import log_ndtr, logsumexp, ndtri
from scipy.stats import rankdata

from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.basis import orthonormal

#: A residual beyond this many standard deviations loses weight.
OUTLIER = 3.0
#: The noise is taken to hold at least this share of the variance, since no shape fits exactly.
NOISE_FLOOR = 0.01
#: The degrees of freedom of a variance that is known.
KNOWN = 1e7
#: The chi-square at which a term is about to become a finding.
BORDERLINE = 25.0
#: The noise counts as uneven above this chi-square, on three degrees of freedom.
UNEVEN = 10.0
#: No row's noise is taken for less than this share of the mean.
LOWEST_SPREAD = 0.5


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


class Response:
    """Two classes follow a probit model, through expectation propagation's normal factors.

    A number, or the indicators of more classes, is taken as it is, with less weight on outliers
    and on noisier rows.
    """

    def __init__(self, problem: Problem) -> None:
        n_rows = len(problem.y)
        self._signs = 2.0 * problem.y - 1 if problem.n_classes == 2 else None
        self._groups = problem.groups
        self._numeric = not problem.n_classes
        if self._signs is not None:
            centre = np.full(n_rows, ndtri(problem.y.mean()))
            self._weights, scaled = _probit_factors(self._signs, centre, np.zeros(n_rows))
            self._values = (scaled / self._weights)[None]
        elif problem.n_classes:
            indicators = np.eye(problem.n_classes)[:, problem.y]
            self._values = orthonormal(indicators - indicators.mean(axis=1, keepdims=True), 1e-9)
            self._weights = np.ones(n_rows)
        else:
            self._values = (problem.y - np.median(problem.y))[None]
            self._weights = _outlier_weights(np.abs(self._values[0]))
        centre = self._values @ self._weights / self._weights.sum()
        self._prepare([(self._values - centre[:, None], self._weights / self._weights.sum())])

    def whiten(self, functions: np.ndarray) -> np.ndarray:
        """(any, rows) weighted so that errors are independent and alike, less the intercept."""
        weighted = self._weigh(functions)
        intercept = self._intercept.astype(functions.dtype)
        weighted -= np.outer(weighted @ intercept, intercept)
        return weighted

    def unwhiten(self, residuals: np.ndarray) -> np.ndarray:
        """Rows whose products with plain functions are those of `residuals` with whitened ones."""
        scores = residuals * self._scale
        if self._members is not None:
            rows, gather, spread = self._members
            scores[:, rows] += (gather.T @ (spread @ residuals[:, rows].T)).T
        return scores

    def log_excess(self, white: np.ndarray, widths: np.ndarray) -> np.ndarray:
        """(terms,) the log of a Bayes factor's mean where the term has no effect, at least 0.

        It is 0 for normal errors. With a rare class or skewed noise, a term that rests on a few
        rows is often lucky, and its prior is divided by this mean.
        """
        if self._signs is not None:
            return np.zeros(len(widths))
        errors = self._errors / (self._errors.std(axis=1, keepdims=True) + 1e-300)
        errors = np.sort(errors.ravel())
        errors = errors[np.linspace(0, len(errors) - 1, min(len(errors), 2000)).astype(int)]
        slopes = np.linspace(-1, 1, 1001) * np.sqrt(BORDERLINE)
        coarse = slopes[::25]
        excess = logsumexp(np.outer(coarse, errors), axis=1) - np.log(len(errors))
        excess -= coarse * errors.mean() + coarse**2 * errors.var() / 2
        per_square = np.interp(slopes, coarse, excess / np.maximum(coarse**2, 1e-9)).astype("f4")
        units = white.astype(np.float32)
        norms = np.sqrt(np.vecdot(units, units) * np.sqrt(widths.repeat(widths))) + 1e-9
        units /= norms[:, None]
        places = (units * 500 + 500.5).astype(np.int16)
        units *= units
        sides = [
            BORDERLINE * np.vecdot(side[places], units) for side in (per_square, per_square[::-1])
        ]
        return np.asarray(
            np.add.reduceat(np.logaddexp(*sides) - np.log(2), widths.cumsum() - widths).clip(0)
        )

    def fit(self, functions: np.ndarray, ridge: np.ndarray) -> Fit:
        functions = functions.astype(np.float64)
        white = self.whiten(functions)
        inverse = np.linalg.inv(white @ white.T + np.diag(ridge))
        coefficients = inverse @ (white @ self.outputs.T)
        residuals = self.outputs - coefficients.T @ white
        noise = self.squares - np.vecdot(self.outputs, self.outputs - residuals)
        centred = functions - self._mean(functions)
        return Fit(
            white,
            inverse,
            coefficients,
            residuals,
            noise / self.freedom,
            self._mean(self._values) + coefficients.T @ centred,
            (centred * (inverse @ centred)).sum(axis=0) + 1 / self.information,
            np.minimum((white * (inverse @ white)).sum(axis=0) + self._intercept**2, 0.99),
        )

    def update(self, fits: Sequence[Fit]) -> None:
        """Weigh the rows again, each by what the other rows predict for it in `fits`."""
        residuals = [self._values - fit.predictions for fit in fits]
        held_out = [r / (1 - fit.leverage) for r, fit in zip(residuals, fits, strict=True)]
        if self._signs is not None:
            factors = [
                _probit_factors(self._signs, (self._values - r)[0], f.variances / (1 - f.leverage))
                for r, f in zip(held_out, fits, strict=True)
            ]
            self._weights, scaled = np.mean(factors, axis=0)
            self._values = (scaled / self._weights)[None]
            residuals = [self._values - fit.predictions for fit in fits]
        else:
            errors = np.mean(held_out, axis=0)
            errors *= np.sqrt(1 - np.mean([fit.leverage for fit in fits], axis=0))
            if self._numeric:
                spread = _spread(np.abs(errors[0]), np.mean([f.predictions[0] for f in fits], 0))
                self._weights = _outlier_weights(np.abs(errors[0]) / spread) / spread**2
            else:
                # Along these axes the errors are uncorrelated, as the likelihood assumes.
                axes = np.linalg.eigh(errors @ errors.T)[1].T
                self._values, residuals = axes @ self._values, [axes @ r for r in residuals]
        self._prepare([(r, fit.leverage) for r, fit in zip(residuals, fits, strict=True)])

    def _prepare(self, errors: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
        """`errors` are residuals with their leverage, from which the groups' effect is measured."""
        self._scale, self._members = np.sqrt(self._weights), None
        units = float(len(self._scale))
        if self._groups is not None and len(self._groups) > self._groups.max() + 1:
            units = self._weigh_groups(self._groups, errors)
        intercept = self._weigh(np.ones((1, len(self._scale))))[0]
        #: The number of rows, as they are weighed.
        self.information = float(intercept @ intercept)
        self._intercept = intercept / np.sqrt(self.information)
        #: (outputs, rows) whitened.
        self.outputs = self.whiten(self._values)
        self._errors = self.whiten(errors[0][0])
        self.squares = np.vecdot(self.outputs, self.outputs)
        if self._signs is None:
            self.freedom = max(units - 1, 1.0)
            self.squares = self.squares * (1 + NOISE_FLOOR) + 1e-300
        else:
            self.freedom, self.squares = KNOWN, self.squares + KNOWN

    def _weigh_groups(
        self, groups: np.ndarray, errors: Sequence[tuple[np.ndarray, np.ndarray]]
    ) -> float:
        """A group's mean counts for less by the design effect. Returns the degrees of freedom."""
        sizes, n_rows = np.bincount(groups), len(groups)
        rows = np.flatnonzero(sizes[groups] > 1)
        _, codes, counts = np.unique(groups[rows], return_inverse=True, return_counts=True)
        unit = self._scale[rows] / np.sqrt(np.bincount(codes, self._weights[rows]))[codes]
        members = sparse.csr_array((unit, (codes, np.arange(len(rows)))))

        def within(values: np.ndarray) -> float:
            total = np.square(values[:, rows]).sum() - np.square(members @ values[:, rows].T).sum()
            return max(float(total), 0) / (len(rows) - len(counts))

        totals, withins = [], []
        for residuals, leverage in errors:
            weighted = residuals * self._scale
            withins.append(within(weighted))
            # Any function may have been spent on fitting the groups' means.
            left = max(len(sizes) - leverage.sum() - 2, len(sizes) / 8)
            between = (np.square(weighted).sum() - withins[-1] * (n_rows - len(sizes))) / left
            totals.append(withins[-1] + max(between - withins[-1], 0) / sizes.mean() + 1e-300)
        correlation = 1 - np.mean(withins) / np.mean(totals)
        # An outcome that is the same throughout a group says nothing about differences within it.
        inside = np.sqrt(min(1, within(self._values * self._scale) / np.mean(totals)))
        change = 1 / np.sqrt(1 + (counts - 1) * correlation) - inside
        self._members = rows, members * self._scale[rows], members * change[:, None]
        self._scale = self._scale * np.where(sizes[groups] > 1, inside, 1)
        return float(len(sizes) + inside**2 * (1 - correlation) * (n_rows - len(sizes)))

    def _weigh(self, functions: np.ndarray) -> np.ndarray:
        weighted = functions * self._scale.astype(functions.dtype)
        if self._members is not None:
            rows, gather, spread = self._members
            weighted[:, rows] += (spread.T @ (gather @ functions[:, rows].T)).T
        return weighted

    def _mean(self, functions: np.ndarray) -> np.ndarray:
        return np.asarray(self._weigh(functions) @ self._intercept / self.information**0.5)[:, None]


def _probit_factors(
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
    capped = np.minimum(errors, np.quantile(errors, 0.99, method="lower") or errors.max())
    limit = OUTLIER * max(1.4826 * np.median(errors), capped.mean()) + 1e-300
    return np.asarray(np.square(limit / np.maximum(errors, limit)))


def _spread(errors: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Each row's noise, as a curve of the prediction's rank, if it clearly varies."""
    ranks = rankdata(predictions) / len(errors)
    powers = np.vander(2 * ranks - 1, 4).T
    curves = orthonormal(powers - powers.mean(axis=1, keepdims=True))
    errors = errors * np.sqrt(_outlier_weights(errors))
    relative = errors / (errors.mean() + 1e-300) - 1
    parts = curves @ relative
    shrinkage = max(1 - UNEVEN * relative.var() / (parts @ parts + 1e-300), 0)
    return np.asarray(np.maximum(1 + shrinkage * parts @ curves, LOWEST_SPREAD))
