"""Mutual information between each feature and the target."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from benchbed.errors import UnsuitableError
from benchbed.plugins.methods.base.constraints import COUNT
from benchbed.plugins.methods.base.estimator import Method
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.size_choice import RankedSelector


@dataclass(kw_only=True, eq=False, repr=False)
class MutualInfo(Method):
    """scikit-learn's nearest-neighbour estimate, in nats. It only ranks.

    For censored times the target is the martingale residual: events seen less events expected.
    """

    n_neighbors: int = 3

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Method._parameter_constraints,
        "n_neighbors": [COUNT],
    }
    _handles: ClassVar = {"survival"}

    def _solve(self, problem: Problem) -> None:
        self.feature_importances_ = self._per_column(self._information(problem))

    def _information(self, problem: Problem) -> np.ndarray:
        regression = not problem.task.has_classes
        if len(problem.y) <= max(self.n_neighbors, problem.n_classes):
            raise UnsuitableError(
                f"Mutual information needs more than {self.n_neighbors} rows, "
                "and more rows than classes."
            )
        y = problem.y
        if problem.task.is_censored:
            y = problem.loss.residuals(y)[:, 0]
        estimate = mutual_info_regression if regression else mutual_info_classif
        blocks = np.split(problem.X, np.flatnonzero(np.diff(problem.feature_of)) + 1, axis=1)
        variables = [
            (feature, *variable)
            for feature, block in enumerate(blocks)
            for variable in _variables(block)
        ]
        features, columns, discrete = (np.array(part) for part in zip(*variables, strict=True))
        information = estimate(
            columns.T,
            y,
            discrete_features=discrete,
            n_neighbors=self.n_neighbors,
            random_state=problem.seed,
        )
        scores = np.zeros(problem.n_features)
        np.maximum.at(scores, features, information)
        return scores


@dataclass(kw_only=True, eq=False, repr=False)
class SizedMutualInfo(RankedSelector, MutualInfo):
    """The features of highest mutual information, as many as inner folds choose."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **MutualInfo._parameter_constraints,
        **RankedSelector._parameter_constraints,
    }
    _handles: ClassVar = set()

    def _rank(self, problem: Problem) -> np.ndarray:
        return self._information(problem)


def _variables(block: np.ndarray) -> list[tuple[np.ndarray, bool]]:
    """A feature's (values, discrete) pairs. Indicator columns fold back into one variable."""
    if all(len(np.unique(column)) <= 2 for column in block.T):
        codes = np.unique(block, axis=0, return_inverse=True)[1].ravel()
        # Levels seen once would each seem to predict their own row perfectly, so they are pooled.
        return [(np.where(np.bincount(codes)[codes] > 1, codes, -1).astype(float), True)]
    return [(column, False) for column in block.T]
