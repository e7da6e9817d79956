"""The best of a linear model, an SVM and boosting, chosen inside the training rows."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import Pipeline, make_pipeline

from benchbed.model import steps as s
from benchbed.model.sklearn_steps import decision_steps
from benchbed.plugins.methods.base.links import through
from benchbed.plugins.methods.base.margins import MarginPredictor
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.ridge_glm import fit_ridge_glm
from benchbed.plugins.methods.base.sampling import sample
from benchbed.plugins.methods.svm import TunedSVM

_FOLDS = 3
#: Candidates are judged on as many folds as hold this many rows.
_JUDGED_ROWS = 400
#: Of a longer table, samples of these sizes judge the candidates and fit the winner.
_SAMPLED_ROWS, _FINAL_ROWS = 12_000, 250_000
#: In a wider table, boosting gets the columns that are most related to the target.
_BOOSTED_COLUMNS = 300


class BestModel(MarginPredictor):
    """Judged by AUC or by squared error. `best_params_["model"]` names the kind that won.

    For the other families the choice is between their linear model and one with kernel features.
    """

    _handles: ClassVar = {"families", "weights", "adjust"}

    def __init__(self, *, task: str = "auto", random_state: Any = None) -> None:
        self.task = task
        self.random_state = random_state

    def _solve(self, problem: Problem) -> None:
        self._steps = None
        if problem.task.plain != problem.task:
            self._steps, chosen = fit_ridge_glm(problem, _FOLDS, kernel=True)
            self.best_params_ = {"model": chosen["model"]}
            return
        judged = sample(problem, _SAMPLED_ROWS)
        folds = [fold for fold in judged.folds(_FOLDS) if np.ptp(judged.y[fold[0]]) > 0]
        folds = folds[: 1 + _JUDGED_ROWS * _FOLDS // len(judged.y)]

        def error(candidate: tuple[str, Any]) -> float:
            fits = ((_fit(candidate[1], judged.rows(train)), test) for train, test in folds)
            return sum(_error(model, judged.rows(test)) for model, test in fits)

        with warnings.catch_warnings(action="ignore"):
            name, best = min(_candidates(problem), key=error)
            self.model_ = _fit(best, sample(problem, _FINAL_ROWS))
        self.best_params_ = {"model": name}

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        if self._steps is not None:
            return through(self._steps, X)
        respond = self.model_.decision_function if self.task_.has_classes else self.model_.predict
        return np.asarray(respond(X))

    def _output_steps(self) -> list[s.Step]:
        if self._steps is not None:
            return self._steps
        if not isinstance(self.model_, TunedSVM):
            return decision_steps(self.model_)
        return self.model_.to_steps() + [s.Take(np.array([1]))] * (self.task_ == "binary")


def _svm(problem: Problem) -> TunedSVM:
    return TunedSVM(cv=3, max_tuning_rows=400, task=problem.task.kind, random_state=problem.seed)


def _candidates(problem: Problem) -> Iterator[tuple[str, Any]]:
    classes, (n_rows, n_columns) = problem.task.has_classes, problem.X.shape
    for penalty in (300.0, 10.0, 0.3):
        yield "a linear model", LogisticRegression(C=1 / penalty) if classes else Ridge(penalty)
    yield "an SVM", _svm(problem)
    kind = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
    trees = kind(
        max_leaf_nodes=int(np.clip(n_rows // 100, 4, 31)),
        min_samples_leaf=int(np.clip(n_rows // 20, 2, 20)),
        max_bins=64,
        early_stopping=False,  # It would hold out rows without regard to groups.
        random_state=problem.seed,
    )
    relation = partial(_relation, classes, problem.adjusted[problem.feature_of])
    screen = SelectKBest(relation, k=_BOOSTED_COLUMNS)
    yield "boosting", make_pipeline(screen, trees) if n_columns > _BOOSTED_COLUMNS else trees


def _relation(classes: bool, adjusted: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.where(adjusted, np.inf, (f_classif if classes else f_regression)(X, y)[0])


def _fit(model: Any, problem: Problem) -> Any:
    design: dict[str, Any] = {"sample_weight": problem.design.weights}
    if isinstance(model, Pipeline):
        design = {f"{model.steps[-1][0]}__sample_weight": problem.design.weights}
    elif isinstance(model, TunedSVM):
        given = problem.design.fit_arguments(problem.feature_of)
        design = {name: value for name, value in given.items() if value is not None}
    with config_context(enable_metadata_routing=False):
        return clone(model).fit(problem.X, problem.y, **design)


def _error(model: Any, problem: Problem) -> float:
    X, y, weights = problem.X, problem.y, problem.design.weights
    if not problem.task.has_classes:
        return float(np.average((model.predict(X) - y) ** 2, weights=weights))
    scores = model.decision_function(X)
    scores = np.outer(scores, [-1, 1]) if scores.ndim == 1 else scores
    judged = [(y == c, s) for c, s in zip(model.classes_, scores.T, strict=True)]
    varied = [pair for pair in judged if np.ptp(pair[0].astype(int))]
    return -sum(roc_auc_score(*pair, sample_weight=weights) for pair in varied)
