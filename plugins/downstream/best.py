"""The best of a linear model, an SVM and boosting, chosen inside the training rows."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from benchbed.model import steps as s
from benchbed.model.sklearn_steps import decision_steps
from benchbed.plugins.methods.base.margins import MarginPredictor
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.svm import TunedSVM

_FOLDS = 3
#: Candidates are judged on as many folds as hold this many rows.
_JUDGED_ROWS = 400
#: In a wider table, boosting gets the columns that are most related to the target.
_BOOSTED_COLUMNS = 300


class BestModel(MarginPredictor):
    """Judged by AUC or by squared error. `best_params_["model"]` names the kind that won."""

    def __init__(self, *, task: str = "auto", random_state: Any = None) -> None:
        self.task = task
        self.random_state = random_state

    def _solve(self, problem: Problem) -> None:
        folds = [fold for fold in problem.folds(_FOLDS) if np.ptp(problem.y[fold[0]]) > 0]
        folds = folds[: 1 + _JUDGED_ROWS * _FOLDS // len(problem.y)]

        def error(candidate: tuple[str, Any]) -> float:
            fits = ((_fit(candidate[1], problem, train), test) for train, test in folds)
            return sum(_error(model, problem, test) for model, test in fits)

        with warnings.catch_warnings(action="ignore"):
            name, best = min(_candidates(problem), key=error)
            self.model_ = _fit(best, problem, np.arange(len(problem.y)))
        self.best_params_ = {"model": name}

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        respond = self.model_.decision_function if self.task_.has_classes else self.model_.predict
        return np.asarray(respond(X))

    def _output_steps(self) -> list[s.Step]:
        if not isinstance(self.model_, TunedSVM):
            return decision_steps(self.model_)
        return self.model_.to_steps() + [s.Take(np.array([1]))] * (self.task_ == "binary")


def _candidates(problem: Problem) -> Iterator[tuple[str, Any]]:
    classes, (n_rows, n_columns) = problem.task.has_classes, problem.X.shape
    for penalty in (300.0, 10.0, 0.3):
        yield "a linear model", LogisticRegression(C=1 / penalty) if classes else Ridge(penalty)
    svm = TunedSVM(cv=3, max_tuning_rows=400, task=problem.task.kind, random_state=problem.seed)
    yield "an SVM", svm
    kind = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
    trees = kind(
        max_leaf_nodes=int(np.clip(n_rows // 100, 4, 31)),
        min_samples_leaf=int(np.clip(n_rows // 20, 2, 20)),
        max_bins=64,
        early_stopping=False,  # It would hold out rows without regard to groups.
        random_state=problem.seed,
    )
    screen = SelectKBest(f_classif if classes else f_regression, k=_BOOSTED_COLUMNS)
    yield "boosting", make_pipeline(screen, trees) if n_columns > _BOOSTED_COLUMNS else trees


def _fit(model: Any, problem: Problem, rows: np.ndarray) -> Any:
    extra = {}
    if isinstance(model, TunedSVM) and problem.groups is not None:
        extra["groups"] = problem.groups[rows]
    return clone(model).fit(problem.X[rows], problem.y[rows], **extra)


def _error(model: Any, problem: Problem, rows: np.ndarray) -> float:
    X, y = problem.X[rows], problem.y[rows]
    if not problem.task.has_classes:
        return float(np.mean((model.predict(X) - y) ** 2))
    scores = model.decision_function(X)
    scores = np.outer(scores, [-1, 1]) if scores.ndim == 1 else scores
    judged = [(y == c, s) for c, s in zip(model.classes_, scores.T, strict=True)]
    return -sum(roc_auc_score(*pair) for pair in judged if np.ptp(pair[0].astype(int)))
