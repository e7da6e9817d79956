"""A selector written as a plain function of X and y, as an estimator."""

import inspect
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from benchbed.errors import UserError

#: The parts of a study's design that a function gets if it names them.
DESIGN = ("groups", "sample_weight", "order", "adjust")


class FunctionSelector(BaseEstimator):
    """The function returns a mask, a score per column, or the chosen positions, best first."""

    def __init__(
        self,
        function: Callable[..., Any],
        task: str = "auto",
        random_state: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.function = function
        self.task = task
        self.random_state = random_state
        self.n_jobs = n_jobs

    def accepts(self, argument: str) -> bool:
        """Whether the function takes this part of the design. `fit` passes on whatever it gets."""
        return argument in DESIGN and argument in inspect.signature(self.function).parameters

    def fit(self, X: np.ndarray, y: np.ndarray, **design: Any) -> Self:
        parameters = inspect.signature(self.function).parameters
        offered = {"task": self.task, **dict.fromkeys(DESIGN), **design}
        offered |= dict.fromkeys(("random_state", "seed"), self.random_state)
        given = {
            name: value
            for name, value in offered.items()
            if name in parameters
            and parameters[name].default in (None, "auto", inspect.Parameter.empty)
        }
        if "n_jobs" in parameters:
            given["n_jobs"] = self.n_jobs
        try:
            answer = self.function(X.copy(), y.copy(), **given)
        except AttributeError as error:
            # A signature does not say that it wants a data frame. Its columns are the positions.
            if not hasattr(pd.DataFrame, error.name or "") or hasattr(X, error.name or ""):
                raise
            answer = self.function(pd.DataFrame(X), pd.Series(y), **given)
        self._read(answer, X.shape[1])
        return self

    def _read(self, answer: Any, n_columns: int) -> None:
        if isinstance(answer, tuple) and answer and np.ndim(answer[0]) == 1:
            answer = answer[0]  # Such as the scores of `f_classif`, before its p-values.
        if isinstance(answer, pd.Series) and answer.dtype.kind in "bf":
            answer = answer.sort_index()
        values = np.asarray(sorted(answer) if isinstance(answer, set) else answer)
        per_column, kind = values.shape == (n_columns,), values.dtype.kind
        whole = values.ndim == 1 and (kind in "iu" or not values.size)
        if whole and len(set(values)) == len(values) and np.isin(values, range(n_columns)).all():
            self.support_ = np.isin(np.arange(n_columns), values)
            self.scores_ = np.zeros(n_columns)
            if not isinstance(answer, set):
                self.scores_[values.astype(int)] = np.arange(len(values), 0, -1)
        elif per_column and kind in "biu" and np.isin(values, (0, 1)).all():
            self.support_ = values.astype(bool)
        elif per_column and kind == "f":
            self.scores_ = values
        else:
            raise UserError(
                f"The function returned {values.dtype} of shape {values.shape}. Return True or "
                f"False, or a floating-point score, for each of the {n_columns} columns; or the "
                "positions of the chosen columns, from 0, best first."
            )

    @available_if(lambda self: hasattr(self, "support_"))
    def get_support(self) -> np.ndarray:
        return self.support_
