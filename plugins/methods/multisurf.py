"""MultiSURF (Urbanowicz and colleagues, 2018), through the `skrebate` package."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from benchbed.errors import UnsuitableError
from benchbed.plugins.methods.base.constraints import at_least
from benchbed.plugins.methods.base.estimator import Method
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import NeedsRivalsExtra

#: It holds the distance of every pair of rows, and visits each pair in Python.
MAX_ROWS = 10_000


@dataclass(kw_only=True, eq=False, repr=False)
class MultiSURF(NeedsRivalsExtra, Method):
    """Ranks a feature by how it differs between near rows whose targets differ.

    Parameters
    ----------
    categorical_threshold : int, default 10
        A column or numeric target with at most this many values is taken as labels.
    task : {"auto", "classification", "regression"}, default "auto"
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    feature_importances_ : float array of shape (columns,)
    """

    categorical_threshold: int = 10

    _package = "skrebate"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Method._parameter_constraints,
        "categorical_threshold": [at_least(2)],
    }

    def _solve(self, problem: Problem) -> None:
        self.check_installed()
        import skrebate

        if len(problem.y) > MAX_ROWS:
            raise UnsuitableError(
                f"It takes at most {MAX_ROWS:,} rows, and there are {len(problem.y):,}. "
                "Its cost grows with the square of their number."
            )
        X, is_text = _by_feature(problem)
        # The least score that there is. The package would put a constant above the noise.
        scores, varies = np.full(problem.n_features, -1.0), np.ptp(X, axis=0) > 0
        if varies.any() and np.ptp(problem.y) > 0:
            few = [len(set(column)) <= self.categorical_threshold for column in X.T]
            relief = skrebate.MultiSURF(
                categorical_features=np.flatnonzero((is_text | few)[varies]).tolist(),
                categorical_threshold=self.categorical_threshold,
                multiclass_threshold=problem.n_classes or self.categorical_threshold,
            )
            scores[varies] = relief.fit(X[:, varies], problem.y).feature_importances_
        self.feature_importances_ = self._per_column(scores)


def _by_feature(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """A column for each feature, and which are text. Indicators would count a difference twice."""
    is_text = np.bincount(problem.feature_of) > 1
    X = problem.X[:, np.searchsorted(problem.feature_of, np.arange(problem.n_features))]
    for feature in np.flatnonzero(is_text):
        indicators = problem.X[:, problem.feature_of == feature]
        X[:, feature] = np.unique(indicators, axis=0, return_inverse=True)[1]
    return X, is_text
