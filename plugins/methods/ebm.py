"""The explainable boosting machine (Lou and colleagues, 2013), through `interpret-core`."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from benchbed.plugins.methods.base.constraints import COUNT, NON_NEGATIVE, at_least
from benchbed.plugins.methods.base.estimator import Method
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import NeedsRivalsExtra


@dataclass(kw_only=True, eq=False, repr=False)
class EBM(NeedsRivalsExtra, Method):
    """Boosts a curve for each column and a surface for some pairs, and ranks by their sizes.

    Parameters
    ----------
    interactions : float, optional
        The pairs that it fits, as a multiple of the number of columns. With over two classes it
        fits none.
    n_pairs : int, default 10
        The number of the strongest pairs that it reports. The package sets no threshold.
    outer_bags, max_leaves, max_rounds : int, optional
        These and `interactions` are by default the package's, which differ by task.
    task : {"auto", "classification", "regression"}, default "auto"
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    feature_importances_ : float array of shape (columns,)
        The mean absolute value of the feature's strongest term, be it a curve or a pair.
    interactions_ : list of tuple of int
        Pairs of columns, the strongest first.
    """

    interactions: float | None = None
    n_pairs: int = 10
    outer_bags: int | None = None
    max_leaves: int | None = None
    max_rounds: int | None = None

    _package = "interpret"
    _handles: ClassVar = {"weights"}
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Method._parameter_constraints,
        "interactions": [NON_NEGATIVE, None],
        "n_pairs": [at_least(0)],
        "outer_bags": [COUNT, None],
        "max_leaves": [at_least(2), None],
        "max_rounds": [COUNT, None],
    }

    def _solve(self, problem: Problem) -> None:
        self.check_installed()
        model, scores = self._model(problem), np.zeros(problem.n_features)
        with warnings.catch_warnings():
            # A class of one row cannot be both fitted and held out, which it allows for.
            warnings.filterwarnings("ignore", "Too few samples per class")
            model.fit(problem.X, problem.y, problem.design.weights)
        sizes, pairs = model.term_importances(), dict[tuple[int, ...], None]()
        for term in np.argsort(-sizes, kind="stable"):
            features = np.unique(problem.feature_of[list(model.term_features_[term])])
            scores[features] = np.maximum(scores[features], sizes[term])
            if len(features) == 2 and sizes[term] > 0:
                pairs[tuple(features)] = None
        self.feature_importances_ = self._per_column(scores)
        self.interactions_ = self._as_interactions(list(pairs)[: self.n_pairs])

    def _model(self, problem: Problem) -> Any:
        from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

        settings = {
            name: getattr(self, name) for name in ("outer_bags", "max_leaves", "max_rounds")
        }
        if problem.n_classes > 2:
            settings["interactions"] = 0
        elif self.interactions is not None:
            settings["interactions"] = round(self.interactions * problem.X.shape[1])
        kind = ExplainableBoostingClassifier if problem.n_classes else ExplainableBoostingRegressor
        given = {name: value for name, value in settings.items() if value is not None}
        return kind(**given, n_jobs=1, random_state=problem.seed)
