"""Integrated path stability selection (Melikechi and Miller), through the `ipss` package."""

from typing import Any, ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from benchbed.errors import UnsuitableError
from benchbed.plugins.methods.base.constraints import StrOptions, at_least
from benchbed.plugins.methods.base.fdr_rival import QValueRival
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import warn_of_dependent_rows
from benchbed.seeds import global_seed

#: What the package's preselection keeps. With no more columns than this, it would only cost time.
PRESELECTED = 200
#: Its default preselection holds several rows x rows matrices. Past this, boosting preselects.
MAX_DISTANCE_ROWS = 5000
#: Of each class, so that a random half of the rows all but surely holds both.
MIN_ROWS = 10


class IPSS(QValueRival):
    """Selects the features that a base selector chooses steadily on halves of the rows.

    Parameters
    ----------
    fdr : float, default 0.1
        Features with a q-value up to this are selected.
    selector : {"gb", "rf", "l1"}, default "gb"
        Boosted stumps, a random forest or the lasso.
    n_subsamples : int, optional
        The package's `B`: by default 100 for boosting, and else 50.
    task : {"auto", "classification", "regression"}, default "auto"
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    q_values_ : float array of shape (columns,)
    support_ : bool array of shape (columns,)
    feature_importances_ : float array of shape (columns,)
        1 / (1 + the false positives expected if the feature is selected).
    """

    _package = "ipss"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **QValueRival._parameter_constraints,
        "selector": [StrOptions({"gb", "rf", "l1"})],
        "n_subsamples": [at_least(2), None],
    }

    def __init__(
        self,
        *,
        fdr: float = 0.1,
        selector: str = "gb",
        n_subsamples: int | None = None,
        task: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.fdr = fdr
        self.selector = selector
        self.n_subsamples = n_subsamples
        self.task = task
        self.random_state = random_state

    def _solve(self, problem: Problem) -> None:
        warn_of_dependent_rows(problem)
        varying = self._usable_columns(problem)
        q_values, scores = np.ones(problem.X.shape[1]), np.zeros(problem.X.shape[1])
        if len(varying):
            result = self._run(problem, varying)
            q_values[varying] = [result["q_values"][j] for j in range(len(varying))]
            scores[varying] = [1 / (1 + result["efp_scores"][j]) for j in range(len(varying))]
        self._answer_by_q_values(problem, q_values, scores)

    def _run(self, problem: Problem, columns: np.ndarray) -> dict[str, Any]:
        from ipss import ipss

        n_rows = len(problem.y)
        if (np.bincount(problem.y).min() if problem.n_classes else n_rows) < MIN_ROWS:
            each = " of each class" if problem.n_classes else ""
            raise UnsuitableError(
                f"It fits on halves of the rows, and needs {MIN_ROWS} rows{each}."
            )
        with global_seed(problem.seed), threadpool_limits(1):
            return ipss(
                problem.X[:, columns],
                problem.y,
                selector=self.selector,
                B=self.n_subsamples,
                preselect=len(columns) > PRESELECTED,
                preselector="gb" if n_rows > MAX_DISTANCE_ROWS else None,
                force_regression=not problem.n_classes,
            )
