"""A scikit-learn model, chosen from a few candidates by inner folds."""

import warnings
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from benchbed.model import steps as s
from benchbed.model.sklearn_steps import expected_steps
from benchbed.plugins.methods.base.constraints import at_least
from benchbed.plugins.methods.base.estimator import Predictor
from benchbed.plugins.methods.base.problem import Problem

#: Candidates are judged on as many folds as hold this many rows.
_JUDGED_ROWS = 2000


class Tuned(Predictor):
    """The candidate of lowest squared error wins; for classes, that of the probabilities."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Predictor._parameter_constraints,
        "cv": [at_least(2)],
    }

    def __init__(self, *, cv: int = 3, task: str = "auto", random_state: Any = None) -> None:
        self.cv = cv
        self.task = task
        self.random_state = random_state

    @abstractmethod
    def _candidates(self, problem: Problem) -> list[Any]:
        """Unfitted classifiers or regressors, as the task needs. A tie goes to the first."""

    def _solve(self, problem: Problem) -> None:
        X, y, self._n_classes = problem.X, problem.y, problem.n_classes
        target = np.eye(self._n_classes)[y] if self._n_classes else y
        folds = [(train, test) for train, test in problem.folds(self.cv) if np.ptp(y[train]) > 0]
        folds = folds[: 1 + _JUDGED_ROWS * self.cv // len(y)]

        def error(candidate: Any) -> float:
            fits = ((clone(candidate).fit(X[train], y[train]), test) for train, test in folds)
            return sum(
                np.sum((self._expected(fit, X[test]) - target[test]) ** 2) for fit, test in fits
            )

        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.model_ = min(self._candidates(problem), key=error).fit(X, y)

    def _expected(self, model: Any, X: np.ndarray) -> np.ndarray:
        if not self._n_classes:
            return np.asarray(model.predict(X))
        probabilities = np.zeros((len(X), self._n_classes))
        probabilities[:, model.classes_] = model.predict_proba(X)
        return probabilities

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        expected = self._expected(self.model_, X)
        if not self._n_classes:
            return expected
        logits = np.log(np.maximum(expected, 1e-12))
        return logits[:, 1] - logits[:, 0] if self._n_classes == 2 else logits

    def _output_steps(self) -> list[s.Step]:
        return expected_steps(self.model_) + s.logits(self._n_classes, 1e-12)
