"""Model-X knockoffs (Candès, Fan, Janson and Lv), through the `hidimstat` package."""

import warnings
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoCV

from benchbed.errors import UnsuitableError
from benchbed.plugins.methods.base.constraints import COUNT, at_least
from benchbed.plugins.methods.base.fdr_rival import FDRRival
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import best_column, warn_of_dependent_rows

#: Making knockoffs takes several decompositions of a columns x columns matrix.
MAX_COLUMNS = 2500


class Knockoffs(FDRRival):
    """Selects the columns whose lasso coefficient beats that of a Gaussian knockoff.

    The filter selects at least 1 / `fdr` columns, or none. Two classes are fitted as 0 and 1.

    Parameters
    ----------
    fdr : float, default 0.1
    n_repeats : int, default 1
        Draws of knockoffs. Several are aggregated by the quantiles of their p-values.
    cv : int, default 5
        The folds that choose the lasso's lambda.
    task : {"auto", "classification", "regression"}, default "auto"
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    support_ : bool array of shape (columns,)
    feature_importances_ : float array of shape (columns,)
        The size of a column's coefficient less that of its knockoff's, as a mean over the draws.
    """

    _package = "hidimstat"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **FDRRival._parameter_constraints,
        "n_repeats": [COUNT],
        "cv": [at_least(2)],
    }

    def __init__(
        self,
        *,
        fdr: float = 0.1,
        n_repeats: int = 1,
        cv: int = 5,
        task: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.fdr = fdr
        self.n_repeats = n_repeats
        self.cv = cv
        self.task = task
        self.random_state = random_state

    def _solve(self, problem: Problem) -> None:
        warn_of_dependent_rows(problem)
        varying = self._usable_columns(problem)
        if len(varying) > MAX_COLUMNS:
            raise UnsuitableError(
                f"It takes at most {MAX_COLUMNS:,} columns, and there are {len(varying):,}. "
                "Its cost grows with the cube of their number."
            )
        selected, scores = np.zeros((2, problem.X.shape[1]))
        if len(varying):
            selected[varying], scores[varying] = self._filter(problem, varying)
        self._answer(best_column(problem, selected), best_column(problem, scores))

    def _filter(self, problem: Problem, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each column is selected, and its statistic."""
        from hidimstat import ModelXKnockoff

        search = ModelXKnockoff(
            LassoCV(cv=problem.folds(self.cv)),
            n_repeats=self.n_repeats,
            # The package's own grid grows with rows / columns, and can miss the useful lambdas.
            preconfigure_lasso_path=False,
            random_state=problem.seed,
        )
        with warnings.catch_warnings():
            # Equicorrelated knockoffs are singular by design, which it corrects and reports.
            warnings.filterwarnings("ignore", "The .* for knockoffs is not positive definite")
            # At the path's smallest lambdas, which the folds then reject.
            warnings.simplefilter("ignore", ConvergenceWarning)
            statistics = search.fit_importance(problem.X[:, columns], problem.y.astype(float))
        return search.fdr_selection(self.fdr), statistics.mean(axis=0)
