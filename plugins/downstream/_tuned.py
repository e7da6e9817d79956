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
from benchbed.plugins.methods.base.sampling import sample

#: Candidates are judged on as many folds as hold this many rows.
_JUDGED_ROWS = 2000
#: A longer table is judged on a sample of this many.
_SAMPLED_ROWS = 15_000


def fit_rows(candidate: Any, problem: Problem) -> Any:
    """A fitted copy of a scikit-learn model."""
    weighted = {} if problem.design.weights is None else {"sample_weight": problem.design.weights}
    return clone(candidate).fit(problem.X, problem.y, **weighted)


class Tuned(Predictor):
    """The candidate of lowest squared error wins; for classes, that of the probabilities."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Predictor._parameter_constraints,
        "cv": [at_least(2)],
    }
    _handles: ClassVar = {"adjust"}
    #: The final fit takes a sample of a longer table.
    _max_rows: ClassVar = 250_000

    def __init__(self, *, cv: int = 3, task: str = "auto", random_state: Any = None) -> None:
        self.cv = cv
        self.task = task
        self.random_state = random_state

    @abstractmethod
    def _candidates(self, problem: Problem) -> list[Any]:
        """Unfitted classifiers or regressors, as the task needs. A tie goes to the first."""

    def _solve(self, problem: Problem) -> None:
        self._n_classes, judged = problem.n_classes, sample(problem, _SAMPLED_ROWS)
        X, y = judged.X, judged.y
        target = np.eye(self._n_classes)[y] if self._n_classes else y
        weights = np.ones(len(y)) if judged.design.weights is None else judged.design.weights
        folds = [(train, test) for train, test in judged.folds(self.cv) if np.ptp(y[train]) > 0]
        folds = folds[: 1 + _JUDGED_ROWS * self.cv // len(y)]

        def error(candidate: Any) -> float:
            fits = ((fit_rows(candidate, judged.rows(train)), test) for train, test in folds)
            errors = ((self._expected(fit, X[test]) - target[test], test) for fit, test in fits)
            return sum(np.sum(weights[test] * each.T**2) for each, test in errors)

        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            best = min(self._candidates(problem), key=error)
            self.model_ = fit_rows(best, sample(problem, self._max_rows))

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
