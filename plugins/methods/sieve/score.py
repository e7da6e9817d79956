"""The score test of a term against what the chosen features leave unexplained."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import betaincc

from benchbed.plugins.methods.sieve.basis import orthonormal

#: Regression residuals are clipped at this many median absolute residuals: 2 sigma, if normal.
CLIP = 3.0
#: Keeps the Gram matrix invertible when functions repeat.
RIDGE = 1e-7
SMALLEST_P = 1e-300


@dataclass(frozen=True, eq=False)
class Span:
    """A space of functions of the rows, which can shrink or grow with no new pass over them."""

    functions: np.ndarray
    #: The inverse of the used functions' Gram matrix, with zeros for the others.
    inverse: np.ndarray
    used: np.ndarray
    #: Unit vectors, orthogonal to each other and to the used functions.
    added: np.ndarray

    @classmethod
    def of(cls, functions: np.ndarray) -> Self:
        ridge = RIDGE * functions.shape[1] * np.eye(len(functions))
        inverse = np.linalg.inv(functions @ functions.T + ridge)
        return cls(functions, inverse, np.ones(len(functions), bool), functions[:0])

    @property
    def width(self) -> int:
        return int(self.used.sum()) + len(self.added)

    def only(self, used: np.ndarray) -> Self:
        """Call before `plus`. A Schur complement, since few functions leave at a time."""
        gone = self.used & ~used
        edge = self.inverse[gone]
        inverse = self.inverse - edge.T @ np.linalg.solve(edge[:, gone], edge)
        inverse[gone] = inverse[:, gone] = 0
        return replace(self, inverse=inverse, used=used)

    def plus(self, functions: np.ndarray) -> Self:
        return replace(self, added=np.vstack([self.added, orthonormal(self.remove(functions))]))

    def remove(self, functions: np.ndarray) -> np.ndarray:
        """What is left of `functions` (any, rows) outside the span."""
        left = functions - (functions @ self.functions.T) @ self.inverse @ self.functions
        return np.asarray(left - (left @ self.added.T) @ self.added)


class Residual:
    """The part of `target` (outputs, rows) outside `span`, ready to be tested against."""

    def __init__(self, target: np.ndarray, span: Span, groups: np.ndarray | None) -> None:
        self.span, self._groups = span, groups
        left = span.remove(target)
        if len(target) == 1:
            limit = max(CLIP * np.median(np.abs(left)), np.abs(left).mean())
            left = span.remove(np.clip(left, -limit, limit))
        #: Orthonormal, the largest last. There are none when the fit is exact.
        self.outputs = orthonormal(left, floor=1e-10)

    def surprise(self, functions: np.ndarray) -> float:
        """-log p for the hypothesis that `functions` (any, rows) explain none of the residual."""
        directions = orthonormal(self.span.remove(functions))
        if not (len(directions) and len(self.outputs)):
            return 0.0
        weights = self.outputs @ directions.T
        fit = weights @ directions
        shares = np.vecdot(weights, weights)
        n_rows = fit.shape[1]
        freedom = (n_rows - self.span.width) / self._design_effect(fit) - len(directions)
        if freedom < 1 or not shares.all():
            return 0.0
        # Noise may be larger in the rows that carry the fit. Each row is judged without its own
        # pull on the fit, so that a coincidence of two rare values counts for little.
        errors = self.outputs * (1 + np.square(directions).sum(axis=0)) - fit
        errors **= 2
        inflation = np.vecdot(errors, fit**2) / (shares * errors.mean(axis=1))
        share = float(np.mean(shares / (shares + np.maximum(inflation, 1) * (1 - shares))))
        return _beta_surprise(share, weights.size / 2, len(fit) * freedom / 2)

    def _design_effect(self, fit: np.ndarray) -> float:
        """Rows count for less as far as both the fit and the residual follow the groups."""
        if self._groups is None:
            return 1.0
        between, within = self._variances
        following = np.square(self._totals(fit)).sum() / np.square(fit).sum()
        return max(1.0, float(between * following + within))

    @cached_property
    def _variances(self) -> tuple[float, float]:
        """Of a group's effect and of a row's own noise, in units of the residual's mean square.

        By the method of moments, allowing for the part of the groups' effects that the span has
        absorbed. Otherwise each false feature would hide the groups and let in the next.
        """
        assert self._groups is not None
        span, sizes = self.span, np.bincount(self._groups)
        totals, added = self._totals(span.functions), self._totals(span.added)
        # With Z the groups' indicators and P the span's projection, Z'PZ is left' right.
        left, right = np.vstack([span.inverse @ totals, added]), np.vstack([totals, added])
        absorbed, gram = np.vecdot(left.T, right.T), left @ right.T
        # The trace of Z'(I - P)Z, and of its square.
        trace = float(np.sum(sizes - absorbed))
        square = float(sizes @ (sizes - 2 * absorbed) + np.sum(gram * gram.T))
        freedom = max(len(self._groups) - span.width, 1)
        spread = square - trace**2 / freedom
        if spread <= 1e-6 * len(self._groups):
            return 0.0, 1.0
        observed = np.square(self._totals(self.outputs)).sum() / len(self.outputs)
        between = float(np.clip((observed * freedom - trace) / spread, 0, freedom / trace))
        return between, 1 - between * trace / freedom

    def _totals(self, functions: np.ndarray) -> np.ndarray:
        """Each function's sum over each group."""
        assert self._groups is not None
        totals = [np.bincount(self._groups, weights=row) for row in functions]
        return np.reshape(totals, (len(functions), self._groups.max() + 1))


def _beta_surprise(share: float, a: float, b: float) -> float:
    share = min(share, 1 - 1e-12)
    p = float(betaincc(a, b, share))
    if p > SMALLEST_P:
        return float(-np.log(p))
    # Past the range of floats only the order matters, and the tail's leading factor keeps it.
    return float(max(-np.log(SMALLEST_P), -b * np.log1p(-share)))
