"""Any outcome and design as a Gaussian regression, and its sufficient statistics."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from benchbed.design.whitening import Block, Whitener
from benchbed.linalg import subtract_product
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.adjustment import adjustment
from benchbed.plugins.methods.sieve.basis.base import Basis, Functions
from benchbed.plugins.methods.sieve.outcomes import Fit, outcome_of
from benchbed.plugins.methods.sieve.settings import PriorSettings

#: The degrees of freedom of a variance that is known.
KNOWN_DOF = 1e7
#: A term is left out if the covariates or the past explain all but this share of it.
REDUNDANT = 1e-4
#: With a design, the errors are modelled this many times before any term is judged.
FIRST_FITS = 3


class SufficientStats(NamedTuple):
    """All that the chains need of the rows, for some terms."""

    #: (functions, functions) and (functions, outputs) whitened cross-products.
    gram: np.ndarray
    cross: np.ndarray
    #: (outputs,) the sums of squares.
    total: np.ndarray
    #: (outputs,) those sums, and their degrees of freedom, with the share of the noise's prior.
    squares: np.ndarray
    dof: float
    #: (terms,) the information that each one's size is relative to.
    information: np.ndarray


class RowSample(NamedTuple):
    #: (functions, `rows`) whitened.
    white: np.ndarray
    rows: np.ndarray


class WorkingModel:
    """The working response, whitened, and less the functions that are in every model."""

    def __init__(self, problem: Problem, settings: PriorSettings) -> None:
        self._outcome = outcome_of(problem)
        self._fixed, start = adjustment(problem, self._outcome)
        self._whitener = Whitener(problem.design, problem.y, self._fixed)
        self._weights, self._settings = problem.design.weights, settings
        rows_per_feature = min(1, len(problem.y) / problem.n_features)
        self._class_noise = settings.class_noise * rows_per_feature**0.5
        #: Whether the precisions are absolute, as those of a linearised likelihood are.
        self.known_variance = self._outcome.known_variance
        self._changes_sizes = problem.design.order is not None or len(self._fixed) > 1
        #: Whether the variance of a term's score can depend on which rows the term rests on.
        self.is_heteroscedastic = self._changes_sizes or problem.design.weights is not None
        values, precisions = self._outcome.values, self._outcome.precisions
        centre = values @ precisions / precisions.sum()
        self._prepare([(values - centre[:, None], precisions / precisions.sum())])
        for _ in range(FIRST_FITS * self.is_heteroscedastic):
            self.update([self.regress(start, np.full(len(start), 1e-3))])

    def whiten(self, functions: np.ndarray) -> np.ndarray:
        """(any, rows) weighted so that errors are independent and alike, less `nuisance`."""
        weighted = self._whitener(functions)
        nuisance = self.nuisance.astype(functions.dtype, copy=False)
        subtract_product(weighted, weighted @ nuisance.T, nuisance)
        return weighted

    def scores(self, residuals: np.ndarray) -> np.ndarray:
        """Rows whose products with plain functions are those of `residuals` with whitened ones."""
        return self._whitener.adjoint(residuals)

    def sums(
        self, basis: Basis, functions: Functions, sampled: np.ndarray
    ) -> tuple[SufficientStats, RowSample]:
        """In one pass over blocks of rows, which also keeps the rows in the mask `sampled`."""
        given, widths = np.vstack([self.outputs, self.nuisance]), functions.widths

        def products(block: Block) -> tuple[np.ndarray, ...]:
            rows, whiten = block
            white, some = whiten(functions.at(rows)), sampled[rows]
            return white @ white.T, white @ given[:, rows].T, white.compress(some, 1), rows[some]

        spread = map if self._whitener.is_sequential else basis.spread
        blocks = spread(products, self._whitener.blocks(basis.block_rows))
        gram, cross, *first = next(blocks)
        parts = [first]
        for own_gram, own_cross, *part in blocks:
            gram += own_gram
            cross += own_cross
            parts.append(part)
        cross, along = np.split(cross, [len(self.outputs)], axis=1)
        white, rows = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
        subtract_product(gram, along, along.T)
        subtract_product(white, along, self.nuisance[:, rows])
        information = np.full(len(widths), self.information)
        if self._changes_sizes:
            # A term that the covariates or the past mostly explain must be larger to be seen.
            own = np.add.reduceat(gram.diagonal(), widths.cumsum() - widths)
            information = np.maximum(own, self.negligible_square * basis.n_rows)
        stats = SufficientStats(gram, cross.copy(), self.total, self.squares, self.dof, information)
        return stats, RowSample(white, rows)

    def products(
        self, basis: Basis, values: Callable[[np.ndarray], np.ndarray], step: int
    ) -> tuple[np.ndarray, float]:
        """The Gram matrix of some functions and then the outputs, on every `step`th block of rows.

        `values` takes rows to (functions, rows). It also returns the share of the rows used.
        """

        def products(block: Block) -> tuple[np.ndarray, int]:
            rows, whiten = block
            white = np.vstack([whiten(values(rows)), self.outputs[:, rows], self.nuisance[:, rows]])
            return white @ white.T, len(rows)

        blocks = islice(self._whitener.blocks(basis.block_rows), 0, None, step)
        gram, n_rows = np.zeros(1), 0
        for own, count in (map if self._whitener.is_sequential else basis.spread)(products, blocks):
            gram, n_rows = gram + own, n_rows + count
        end = len(gram) - len(self.nuisance)
        along = gram[end:, :end]
        left = gram[:end, :end] - along.T @ np.linalg.pinv(gram[end:, end:], hermitian=True) @ along
        return left, n_rows / basis.n_rows

    @property
    def units(self) -> float:
        """The number of independent rows that these are worth."""
        return self._whitener.units

    @property
    def unweighted_errors(self) -> np.ndarray:
        """(outputs, rows) the whitened residuals of the last update, less the rows' weights."""
        return self._errors if self._weights is None else self._errors / np.sqrt(self._weights)

    def relative_variances(self, rows: np.ndarray) -> np.ndarray:
        """The squared whitened residuals of `rows`, over their mean."""
        squares = np.square(self._errors[:, rows]).sum(axis=0) + 1e-100
        return np.asarray(squares / np.average(squares, weights=self._whitener.scale[rows] ** 2))

    def regress(self, functions: np.ndarray, ridge: np.ndarray) -> Fit:
        """The ridge regression on (functions, rows), with each row's residual and leverage."""
        functions = functions.astype(np.float64)
        white = self._whitener(functions)
        along = white @ self.nuisance.T
        subtract_product(white, along, self.nuisance)
        inverse = np.linalg.inv(white @ white.T + np.diag(ridge))
        coefficients = inverse @ (white @ self.outputs.T)
        residuals = self.outputs - np.dot(coefficients.T, white)
        noise = self.squares - np.vecdot(self.outputs, self.outputs - residuals)
        subtract_product(functions, along, self._plain)
        variances = None
        if self.known_variance:
            variances = _column_products(functions, inverse) + _column_products(self._plain)
        return Fit(
            white,
            inverse,
            coefficients,
            residuals,
            noise / self.dof,
            self._baseline + np.dot(coefficients.T, functions),
            variances,
            np.minimum(_column_products(white, inverse) + _column_products(self.nuisance), 0.99),
        )

    def flattery(self, functions: np.ndarray, ridge: np.ndarray) -> float:
        """By which factor the likelihood's approximation understates what `functions` gain."""
        return self._outcome.flattery(self.regress(functions, ridge).predictions)

    def update(self, fits: Sequence[Fit]) -> None:
        """Renew the working response and the whitening, by what `fits` predict."""
        residuals = self._outcome.update(fits, self._whitener.innovations)
        self._prepare([(r, fit.leverage) for r, fit in zip(residuals, fits, strict=True)])

    def _prepare(self, errors: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
        """`errors` are residuals with their leverage, from which the whitening is estimated."""
        outcome = self._outcome
        self._whitener.fit(outcome.values, outcome.precisions, errors, not outcome.known_variance)
        #: A term whose whitened functions have a lower mean square is redundant.
        self.negligible_square = REDUNDANT * float(np.mean(self._whitener.scale**2))
        fixed = self._whitener(self._fixed)
        #: The sum of the rows' precisions, after whitening.
        self.information = float(fixed[0] @ fixed[0])
        variances, axes = np.linalg.eigh(fixed @ fixed.T)
        kept = variances > 1e-10 * variances[-1]
        axes = (axes[:, kept] / np.sqrt(variances[kept])).T
        #: (functions, rows) orthonormal: the constant and the covariates' curves, whitened.
        self.nuisance, self._plain = np.dot(axes, fixed), np.dot(axes, self._fixed)
        #: (outputs, rows) whitened.
        self.outputs = self._whitener(self._outcome.values)
        along = self.outputs @ self.nuisance.T
        self.outputs -= np.dot(along, self.nuisance)
        self._baseline = np.dot(along, self._plain)
        self._errors = self.whiten(errors[0][0])
        #: (outputs,) the sums of squares, and those with the share of the noise's prior.
        self.total = np.vecdot(self.outputs, self.outputs)
        if self._outcome.known_variance:
            self.dof, self.squares = KNOWN_DOF, self.total + KNOWN_DOF
        else:
            self.dof = max(self._whitener.units - len(axes), 1.0)
            self.squares = self.total * (1 + self._settings.noise_floor) + 1e-300
            if len(self.outputs) > 1:
                self.squares += self._class_noise * self.total
                self.dof *= 1 + self._class_noise


def _column_products(functions: np.ndarray, matrix: np.ndarray | None = None) -> np.ndarray:
    """(rows,) the quadratic form of each row's values."""
    mapped = functions if matrix is None else np.dot(matrix, functions)
    return np.asarray(np.einsum("ij,ij->j", functions, mapped))
