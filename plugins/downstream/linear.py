"""Ridge or logistic regression."""

from typing import Any

from sklearn.linear_model import LogisticRegression, Ridge

from benchbed.plugins.downstream._tuned import Tuned
from benchbed.plugins.methods.base.problem import Problem


class Linear(Tuned):
    def _candidates(self, problem: Problem) -> list[Any]:
        penalties = [10.0**power for power in range(4, -3, -1)]
        if problem.n_classes:
            return [LogisticRegression(C=1 / penalty, max_iter=300) for penalty in penalties]
        return [Ridge(penalty) for penalty in penalties]
