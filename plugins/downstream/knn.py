"""Nearest neighbours."""

from typing import Any, ClassVar

from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from benchbed.plugins.downstream._tuned import Tuned
from benchbed.plugins.methods.base.problem import Problem


class Neighbours(Tuned):
    _max_rows: ClassVar = 30_000

    def _candidates(self, problem: Problem) -> list[Any]:
        kind = KNeighborsClassifier if problem.n_classes else KNeighborsRegressor
        most = min(len(train) for train, _ in problem.folds(self.cv))
        return [kind(count) for count in (31, 15, 7, 3, 1) if count <= most]
