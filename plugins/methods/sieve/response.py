"""The outcome as `sieve`'s chain sees it: values with independent normal errors, all alike."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import logsumexp

from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.adjustment import adjustment_functions
from benchbed.plugins.methods.sieve.outcomes import Fit, outcome_of
from benchbed.plugins.methods.sieve.whitening import Block, Whitening

__all__ = ["Fit", "Response"]

#: The noise is taken to hold at least this share of the variance, since no shape fits exactly.
NOISE_FLOOR = 0.01
#: The degrees of freedom of a variance that is known.
KNOWN = 1e7
#: The chi-square at which a term is about to become a finding. The second serves for a variance
#: that is measured on the term's own rows, which luck inflates along with the chi-square.
BORDERLINE, MEASURED_BORDERLINE = 25.0, 16.0
#: A term is left out if the adjusted columns or the past explain all but this share of it.
REDUNDANT = 1e-4
#: With a design, the model without terms is fitted this many times before any term is judged.
FIRST_FITS = 3


class Response:
    """Joins the outcome, its whitening, and the functions that are in every model."""

    def __init__(self, problem: Problem) -> None:
        self._outcome, self._fixed = outcome_of(problem), adjustment_functions(problem)
        self._whitening = Whitening(problem, self._fixed)
        self._weights = problem.weights
        #: Whether whitening changes terms' sizes, and whether the noise depends on their rows.
        self._reshapes = problem.order is not None or len(self._fixed) > 1
        self._uneven = self._reshapes or problem.weights is not None
        values, precisions = self._outcome.values, self._outcome.precisions
        centre = values @ precisions / precisions.sum()
        self._prepare([(values - centre[:, None], precisions / precisions.sum())])
        for _ in range(FIRST_FITS * self._uneven):
            self.update([self.fit(self._fixed[:0], np.empty(0))])

    def whiten(self, functions: np.ndarray) -> np.ndarray:
        """(any, rows) weighted so that errors are independent and alike, less `nuisance`."""
        weighted = self._whitening(functions)
        nuisance = self.nuisance.astype(functions.dtype, copy=False)
        weighted -= np.dot(weighted @ nuisance.T, nuisance)
        return weighted

    def blocks(self, size: int) -> Iterator[Block]:
        """`whiten` in parts, and without taking `nuisance` away: see `Whitening.blocks`."""
        return self._whitening.blocks(size)

    @property
    def is_linearised(self) -> bool:
        return self._outcome.known_variance

    def unwhiten(self, residuals: np.ndarray) -> np.ndarray:
        """Rows whose products with plain functions are those of `residuals` with whitened ones."""
        return self._whitening.transposed(residuals)

    def term_information(self, squares: np.ndarray) -> np.ndarray:
        """(terms,) what a term's size is relative to, from its whitened functions' `squares`.

        A term that the adjusted columns or the past mostly explain must be larger to be seen.
        """
        if self._reshapes:
            return np.asarray(np.maximum(squares, REDUNDANT * self._mean_square * self._n_rows))
        return np.full(len(squares), self.information)

    def log_excess(
        self, white: np.ndarray, widths: np.ndarray, rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """(terms,) the log of a Bayes factor's mean where the term has no effect, at least 0.

        It is 0 for normal errors. With a rare class or skewed noise, or on heavy or noisy rows, a
        term is often lucky, and its prior is divided by this mean. `white` is (functions, `rows`).
        """
        excess = np.zeros(len(widths))
        if not self._outcome.known_variance:
            unweighted = self._errors / (1 if self._weights is None else np.sqrt(self._weights))
            excess = _excess_by_tails(unweighted, white, widths)
        if not self._uneven:
            return excess
        noise = np.square(self._errors[:, rows]).sum(axis=0) + 1e-100
        noise /= np.average(noise, weights=self._whitening.scale[rows] ** 2)
        squares, starts = np.square(white), widths.cumsum() - widths
        sizes = np.add.reduceat(squares.sum(axis=1), starts) + 1e-100
        inflation = np.add.reduceat(squares @ noise.astype(squares.dtype), starts) / sizes
        borderline = MEASURED_BORDERLINE + widths * len(self.outputs) - 1
        excess = np.maximum(excess, borderline * (inflation - 1) / 2)
        return np.where(sizes > REDUNDANT * self._mean_square * len(noise), excess, 100.0)

    def fit(self, functions: np.ndarray, ridge: np.ndarray) -> Fit:
        functions = functions.astype(np.float64)
        white = self._whitening(functions)
        along = white @ self.nuisance.T
        white -= np.dot(along, self.nuisance)
        inverse = np.linalg.inv(white @ white.T + np.diag(ridge))
        coefficients = inverse @ (white @ self.outputs.T)
        residuals = self.outputs - np.dot(coefficients.T, white)
        noise = self.squares - np.vecdot(self.outputs, self.outputs - residuals)
        functions -= np.dot(along, self._plain)
        return Fit(
            white,
            inverse,
            coefficients,
            residuals,
            noise / self.freedom,
            self._baseline + np.dot(coefficients.T, functions),
            _column_products(functions, inverse) + _column_products(self._plain),
            np.minimum(_column_products(white, inverse) + _column_products(self.nuisance), 0.99),
        )

    def update(self, fits: Sequence[Fit]) -> None:
        """Weigh the rows again, each by what the other rows predict for it in `fits`."""
        residuals = self._outcome.update(fits, self._whitening.innovations)
        self._prepare([(r, fit.leverage) for r, fit in zip(residuals, fits, strict=True)])

    def _prepare(self, errors: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
        """`errors` are residuals with their leverage, from which the whitening is estimated."""
        self._whitening.adapt(self._outcome, errors)
        self._mean_square = float(np.mean(self._whitening.scale**2))
        fixed = self._whitening(self._fixed)
        self._n_rows = fixed.shape[1]
        #: The number of rows, as they are weighed.
        self.information = float(fixed[0] @ fixed[0])
        variances, axes = np.linalg.eigh(fixed @ fixed.T)
        kept = variances > 1e-10 * variances[-1]
        axes = (axes[:, kept] / np.sqrt(variances[kept])).T
        #: (functions, rows) orthonormal: the constant and the adjusted columns' curves, whitened.
        self.nuisance, self._plain = np.dot(axes, fixed), np.dot(axes, self._fixed)
        #: (outputs, rows) whitened.
        self.outputs = self._whitening(self._outcome.values)
        along = self.outputs @ self.nuisance.T
        self.outputs -= np.dot(along, self.nuisance)
        self._baseline = np.dot(along, self._plain)
        self._errors = self.whiten(errors[0][0])
        self.squares = np.vecdot(self.outputs, self.outputs)
        if self._outcome.known_variance:
            self.freedom, self.squares = KNOWN, self.squares + KNOWN
        else:
            self.freedom = max(self._whitening.units - len(axes), 1.0)
            self.squares = self.squares * (1 + NOISE_FLOOR) + 1e-300


def _column_products(functions: np.ndarray, matrix: np.ndarray | None = None) -> np.ndarray:
    """(rows,) the quadratic form of each row's values."""
    mapped = functions if matrix is None else np.dot(matrix, functions)
    return np.asarray(np.einsum("ij,ij->j", functions, mapped))


def _excess_by_tails(errors: np.ndarray, white: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """From the errors' cumulant function, beyond the normal one."""
    errors = errors / (errors.std(axis=1, keepdims=True) + 1e-300)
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
    sides = [BORDERLINE * np.vecdot(side[places], units) for side in (per_square, per_square[::-1])]
    return np.asarray(
        np.add.reduceat(np.logaddexp(*sides) - np.log(2), widths.cumsum() - widths).clip(0)
    )
