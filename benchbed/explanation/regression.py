"""Least squares and Cox's regression, with variances that allow for weights and dependent rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import norm, t

from benchbed.design import cluster_sums
from benchbed.outcomes.censored import Cox
from benchbed.outcomes.glm import fit_glm
from benchbed.results.explanation import COVERAGE


class Regression(NamedTuple):
    #: (columns, outputs)
    coefficients: np.ndarray
    #: From (k, columns) weights of the coefficients to the (outputs, k, k) covariance of the sums.
    covariance: Callable[[np.ndarray], np.ndarray]
    #: The standard errors from an estimate to an end of its interval.
    reach: float


def least_squares(
    design: np.ndarray, targets: np.ndarray, weights: np.ndarray, units: np.ndarray | None
) -> Regression:
    """With a sandwich variance, which includes that of the targets' mean."""
    weighted = design.T * weights
    solve = np.linalg.pinv(weighted @ design, rcond=1e-10, hermitian=True) @ weighted
    leverage = np.minimum(np.einsum("ij,ji->i", design, solve), 0.9)
    coefficients = solve @ targets
    left = (targets - design @ coefficients) / (1 - leverage)[:, None]

    def covariance(sums: np.ndarray) -> np.ndarray:
        influence = (sums @ solve + weights / weights.sum()).T
        by_unit = (cluster_sums(influence * each[:, None], units) for each in left.T)
        return np.array([each.T @ each for each in by_unit])

    return Regression(coefficients, covariance, reach(len(cluster_sums(weights, units))))


def reach(n_units: int, coverage: float = COVERAGE) -> float:
    return float(t.ppf((1 + coverage) / 2, max(n_units - 1, 1)))


def cox(
    design: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    units: np.ndarray | None,
    offset: np.ndarray | float = 0.0,
    ridge: float = 1e-6,
) -> Regression:
    """Efron's ties. The variance is the usual one, or with units or uneven weights a sandwich."""
    X = np.column_stack([np.ones(len(y)), design - design.mean(axis=0)])
    fit = fit_glm(Cox(), X, y, weights, offset + np.zeros(len(y)), ridge)
    variance, ends = np.linalg.inv(fit.information[1:, 1:]), float(norm.ppf((1 + COVERAGE) / 2))
    if units is not None or np.ptp(weights):
        influence = cluster_sums(fit.scores[:, 1:], units) @ variance
        variance, ends = influence.T @ influence, reach(len(influence))
    return Regression(fit.coefficients[1:], lambda sums: (sums @ variance @ sums.T)[None], ends)
