"""A random forest, ranking by impurity importance."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from benchbed.model import steps as s
from benchbed.model.sklearn_steps import expected_steps
from benchbed.plugins.methods.base.constraints import COUNT, N_JOBS
from benchbed.plugins.methods.base.cox import as_rates
from benchbed.plugins.methods.base.estimator import Predictor
from benchbed.plugins.methods.base.problem import Problem
from benchbed.tasks import BINARY, SURVIVAL

#: For censored times: the events that a leaf should hold, and the lowest hazard ratio.
_LEAF_EVENTS, _LEAST_RATIO = 8, 0.01


@dataclass(kw_only=True, eq=False, repr=False)
class Forest(Predictor):
    """scikit-learn's forest. It ranks and predicts; a feature scores the sum over its columns.

    For censored times its trees predict hazard ratios.
    """

    n_estimators: int = 500
    n_jobs: int | None = None

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Predictor._parameter_constraints,
        "n_estimators": [COUNT],
        "n_jobs": N_JOBS,
    }
    _handles: ClassVar = {"survival", "weights"}

    def _solve(self, problem: Problem) -> None:
        kind = RandomForestClassifier if problem.task.has_classes else RandomForestRegressor
        self._forest = kind(self.n_estimators, n_jobs=self.n_jobs, random_state=problem.seed)
        y, weights = problem.y, problem.weights
        if problem.task == SURVIVAL:
            leaf = min(round(_LEAF_EVENTS / y["event"].mean()), 1 + len(y) // 6)
            self._forest.set_params(criterion="poisson", min_samples_leaf=leaf, max_features=0.5)
            y, weights = as_rates(y, weights)
        # Threads would add up the trees' predictions in a varying order.
        self._forest.fit(problem.X, y, weights).set_params(n_jobs=1)
        scores = np.bincount(problem.feature_of, weights=self._forest.feature_importances_)
        self.feature_importances_ = self._per_column(scores)

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        if self.task_ == SURVIVAL:
            return np.log(np.maximum(self._forest.predict(X), _LEAST_RATIO))
        if not self.task_.has_classes:
            return self._forest.predict(X)
        logits = np.log(np.maximum(self._forest.predict_proba(X), 1e-12))
        return logits[:, 1] - logits[:, 0] if self.task_ == BINARY else logits

    def _output_steps(self) -> list[s.Step]:
        if self.task_ == SURVIVAL:
            return [*expected_steps(self._forest), s.Clip(_LEAST_RATIO), s.Apply("log")]
        return expected_steps(self._forest) + s.logits(len(getattr(self, "classes_", ())), 1e-12)
