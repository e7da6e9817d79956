"""The control that knows nothing."""

from typing import ClassVar

import numpy as np

from benchbed.plugins.methods.base.estimator import Method
from benchbed.plugins.methods.base.problem import Problem


class RandomRanking(Method):
    """Gives each feature a uniform random score, whatever the target."""

    _handles: ClassVar = {"survival", "weights", "adjust"}

    def _solve(self, problem: Problem) -> None:
        # A stream of its own: the plain seed has already shuffled the columns.
        rng = np.random.default_rng([problem.seed, 1])
        scores = rng.random(problem.n_features)
        self.feature_importances_ = self._per_column(np.where(problem.adjusted, 0, scores))
