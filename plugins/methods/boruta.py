"""Boruta (Kursa and Rudnicki), through the `boruta` package."""

import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from benchbed.plugins.methods.base.constraints import (
    COUNT,
    N_JOBS,
    Interval,
    StrOptions,
    at_least,
)
from benchbed.plugins.methods.base.estimator import Selector
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import (
    NeedsRivalsExtra,
    best_column,
    warn_of_dependent_rows,
)


@dataclass(kw_only=True, eq=False, repr=False)
class Boruta(NeedsRivalsExtra, Selector):
    """Selects the features that beat shuffled copies in a forest more often than chance.

    `n_estimators`, `max_iter` and `alpha` are `BorutaPy`'s; `max_depth` is its forest's.
    """

    n_estimators: int | str = "auto"
    max_depth: int | None = 5
    max_iter: int = 100
    alpha: float = 0.05
    n_jobs: int | None = None

    _package = "boruta"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Selector._parameter_constraints,
        "n_estimators": [StrOptions({"auto"}), COUNT],
        "max_depth": [COUNT, None],
        "max_iter": [at_least(2)],
        "alpha": [Interval(Real, 0, 1, closed="neither")],
        "n_jobs": N_JOBS,
    }

    def _solve(self, problem: Problem) -> None:
        warn_of_dependent_rows(problem)
        self.check_installed()
        from boruta import BorutaPy

        forest = (
            RandomForestClassifier(class_weight="balanced")
            if problem.task.has_classes
            else RandomForestRegressor()
        )
        search = BorutaPy(
            forest.set_params(max_depth=self.max_depth, n_jobs=self.n_jobs),
            n_estimators=self.n_estimators,
            alpha=self.alpha,
            max_iter=self.max_iter,
            random_state=problem.seed,
        )
        with warnings.catch_warnings():
            # It takes medians over the rounds after a column was rejected, which are empty.
            warnings.simplefilter("ignore", RuntimeWarning)
            search.fit(problem.X, problem.y)
        self.n_iter_ = len(search.importance_history_) - 1
        # Its ranking ties all confirmed columns; their mean importance, at most 1, orders them.
        importance = np.nanmean(search.importance_history_[1:], axis=0)
        scores = 1 / (search.ranking_ + 1 - importance)
        self._answer(best_column(problem, search.support_), best_column(problem, scores))
