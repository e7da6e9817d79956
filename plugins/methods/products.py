"""A plain screen of pairwise products: the control for problems such as XOR."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy.stats import norm

from benchbed import progress
from benchbed.plugins.methods.base.constraints import Interval
from benchbed.plugins.methods.base.estimator import Selector
from benchbed.plugins.methods.base.margins import signed_targets
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import best_column, warn_of_dependent_rows

#: The columns whose products with all others are held at once.
BLOCK = 256


@dataclass(kw_only=True, eq=False, repr=False)
class ProductScreen(Selector):
    """Tests each column, square and product of two columns for a covariance with the target.

    Parameters
    ----------
    alpha : float, default 0.05
        The chance of selecting anything when no term covaries with the target, by Bonferroni.
    task : {"auto", "classification", "regression"}, default "auto"
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    support_ : bool array of shape (columns,)
    feature_importances_ : float array of shape (columns,)
        The largest |z| among the terms that hold the feature.
    interactions_ : list of tuple of int
        The pairs of columns whose product passes the test.
    """

    alpha: float = 0.05

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Selector._parameter_constraints,
        "alpha": [Interval(Real, 0, 1, closed="neither")],
    }

    def _solve(self, problem: Problem) -> None:
        warn_of_dependent_rows(problem)
        targets, n_columns = signed_targets(problem), problem.X.shape[1]
        # A product with the constant is the column itself.
        partners = np.column_stack([problem.X, np.ones(len(targets))])
        n_tests = targets.shape[1] * n_columns * (n_columns + 3) / 2
        critical, largest, pairs = norm.isf(self.alpha / 2 / n_tests), [], []
        for start in progress.steps(range(0, n_columns, BLOCK)):
            z = _sizes_of_z(problem.X[:, start : start + BLOCK], partners, targets)
            largest.append(z.max(axis=1))
            own, partner = np.nonzero(z[:, :-1] > critical)
            pairs.append(problem.feature_of[np.column_stack([start + own, partner])])
        scores = best_column(problem, np.concatenate(largest))
        self._answer(scores > critical, scores)
        self.interactions_ = self._as_interactions(
            np.unique(np.sort(np.concatenate(pairs)), axis=0)
        )


def _sizes_of_z(X: np.ndarray, partners: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """By column and partner. With sandwich errors, since products have long tails."""
    means, largest = X.T @ partners / len(X), np.zeros((X.shape[1], partners.shape[1]))
    for y in (targets - targets.mean(axis=0)).T:
        weighted = X.T * y
        second = np.square(weighted) @ np.square(partners) + np.square(means) * (y @ y)
        variances = second - 2 * means * ((weighted * y) @ partners)
        # What is left of a constant term is rounding error.
        errors = np.sqrt(np.where(variances > 1e-9 * second, variances, np.inf))
        largest = np.maximum(largest, np.abs(weighted @ partners / errors))
    return largest
