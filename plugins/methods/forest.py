"""A random forest, ranking by impurity importance."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from benchbed.model import steps as s
from benchbed.model.sklearn_steps import expected_steps
from benchbed.model_selection import Split
from benchbed.plugins.methods.base.constraints import COUNT, N_JOBS, SHARE
from benchbed.plugins.methods.base.estimator import Predictor
from benchbed.plugins.methods.base.hazard_rates import as_rates
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.size_choice import RankedSelector, columns_with, or_constant
from benchbed.tasks import BINARY

#: For censored times: the events that a leaf should hold, and the lowest hazard ratio.
_LEAF_EVENTS, _LEAST_RATIO = 8, 0.01
#: The most trees with which an inner fold ranks the features, and judges a size.
_FOLD_TREES, _SIZE_TREES = 100, 30


@dataclass(kw_only=True, eq=False, repr=False)
class Forest(Predictor):
    """scikit-learn's forest. It ranks and predicts; a feature scores the sum over its columns.

    For censored times its trees predict hazard ratios.

    Parameters
    ----------
    n_estimators : int, default 500
    max_features : float, optional
        The share of the columns that a split may use. By default the square root of their number
        for classes, all for regression, and half for censored times.
    min_samples_leaf : int, optional
        By default 1, or for censored times enough rows to hold 8 events.
    """

    n_estimators: int = 500
    max_features: float | None = None
    min_samples_leaf: int | None = None
    n_jobs: int | None = None

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Predictor._parameter_constraints,
        "n_estimators": [COUNT],
        "max_features": [SHARE, None],
        "min_samples_leaf": [COUNT, None],
        "n_jobs": N_JOBS,
    }
    _handles: ClassVar = {"survival", "weights"}

    def _solve(self, problem: Problem) -> None:
        self._forest = self._grow(problem, problem.X, self.n_estimators)
        self.feature_importances_ = self._per_column(_importances(self._forest, problem))

    def _grow(self, problem: Problem, X: np.ndarray, n_trees: int) -> Any:
        kind = RandomForestClassifier if problem.task.has_classes else RandomForestRegressor
        forest = kind(n_trees, n_jobs=self.n_jobs, random_state=problem.seed)
        y, weights = problem.y, problem.design.weights
        if problem.task.is_censored:
            leaf = min(round(_LEAF_EVENTS / y["event"].mean()), 1 + len(y) // 6)
            forest.set_params(criterion="poisson", min_samples_leaf=leaf, max_features=0.5)
            y, weights = as_rates(y, weights)
        # scikit-learn would read the integer 1 as one column.
        share = self.max_features and float(self.max_features)
        given = {"max_features": share, "min_samples_leaf": self.min_samples_leaf}
        forest.set_params(**{name: value for name, value in given.items() if value is not None})
        # Threads would add up the trees' predictions in a varying order.
        return forest.fit(X, y, weights).set_params(n_jobs=1)

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        if self.task_.is_censored:
            return np.log(np.maximum(self._forest.predict(X), _LEAST_RATIO))
        if not self.task_.has_classes:
            return self._forest.predict(X)
        logits = np.log(np.maximum(self._forest.predict_proba(X), 1e-12))
        return logits[:, 1] - logits[:, 0] if self.task_ == BINARY else logits

    def _output_steps(self) -> list[s.Step]:
        if self.task_.is_censored:
            return [*expected_steps(self._forest), s.Clip(_LEAST_RATIO), s.Apply("log")]
        return expected_steps(self._forest) + s.logits(len(getattr(self, "classes_", ())), 1e-12)


@dataclass(kw_only=True, eq=False, repr=False)
class SizedForest(RankedSelector, Forest):
    """The forest's best features, as many as inner folds choose, and a forest grown on them."""

    cv: int = 3

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Forest._parameter_constraints,
        **RankedSelector._parameter_constraints,
    }
    _handles: ClassVar = {"weights", "adjust"}

    def _solve(self, problem: Problem) -> None:
        parts = (problem.rows(fold.train) for fold in problem.folds(self.cv))
        few = min(self.n_estimators, _FOLD_TREES)
        fold_scores = [_importances(self._grow(part, part.X, few), part) for part in parts]
        scores = _importances(self._grow(problem, problem.X, self.n_estimators), problem)
        selected = self._choose(problem, scores, fold_scores, self._losses)
        self._columns = columns_with(problem, selected)
        X = or_constant(problem.X[:, self._columns])
        self._forest = self._grow(problem, X, self.n_estimators)

    def _losses(self, problem: Problem, columns: np.ndarray, fold: Split) -> list[float]:
        """Squared error, which for classes is the Brier score."""
        X, held = or_constant(problem.X[:, columns]), problem.rows(fold.test)
        few = min(self.n_estimators, _SIZE_TREES)
        forest = self._grow(problem.rows(fold.train), X[fold.train], few)
        if problem.task.has_classes:
            errors = np.eye(problem.n_classes)[held.y]
            errors[:, forest.classes_] -= forest.predict_proba(X[fold.test])
        else:
            errors = (held.y - forest.predict(X[fold.test]))[:, None]
        return [float(np.average(np.square(errors).sum(axis=1), weights=held.design.weights))]

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return super()._outputs(or_constant(X[:, self._columns]))

    def _output_steps(self) -> list[s.Step]:
        return [s.Take(self._columns), *super()._output_steps()]


def _importances(forest: Any, problem: Problem) -> np.ndarray:
    return np.bincount(problem.feature_of, weights=forest.feature_importances_)
