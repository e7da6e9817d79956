"""Gradient-boosted trees."""

from typing import Any, ClassVar

from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from benchbed.plugins.downstream._tuned import Tuned
from benchbed.plugins.methods.base.problem import Problem


class Boosting(Tuned):
    _handles: ClassVar = {"weights", "adjust"}

    def _candidates(self, problem: Problem) -> list[Any]:
        kind = (
            HistGradientBoostingClassifier if problem.n_classes else HistGradientBoostingRegressor
        )
        # Its own early stopping would hold out rows without regard to groups.
        shared = {"early_stopping": False, "random_state": problem.seed}
        leaf = min(20, max(2, len(problem.y) // 20))
        return [
            kind(max_iter=rounds, max_leaf_nodes=leaves, min_samples_leaf=leaf, **shared)
            for rounds, leaves in ((50, 4), (150, 8), (150, 31))
        ]
