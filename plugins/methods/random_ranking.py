"""The control that knows nothing."""

from typing import Any

import numpy as np

from benchbed.plugins.methods.base.estimator import Method
from benchbed.plugins.methods.base.problem import Problem


class RandomRanking(Method):
    """Gives each feature a uniform random score, whatever the target."""

    def __init__(self, *, task: str = "auto", random_state: Any = None) -> None:
        self.task = task
        self.random_state = random_state

    def _solve(self, problem: Problem) -> None:
        # A stream of its own: the plain seed has already shuffled the columns.
        rng = np.random.default_rng([problem.seed, 1])
        self.feature_importances_ = self._per_column(rng.random(problem.n_features))
