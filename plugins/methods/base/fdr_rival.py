"""What the rivals that take a false discovery rate share."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np

from benchbed.errors import UnsuitableError
from benchbed.plugins.methods.base.constraints import Interval
from benchbed.plugins.methods.base.estimator import Selector
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import NeedsRivalsExtra, best_column


class FDRRival(NeedsRivalsExtra, Selector):
    """A selector whose package cannot take constant columns."""

    fdr: float

    #: Whether it takes more than two classes.
    _takes_many_classes: ClassVar[bool] = False
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Selector._parameter_constraints,
        "fdr": [Interval(Real, 0, 1, closed="neither")],
    }

    def _usable_columns(self, problem: Problem) -> np.ndarray:
        """The positions of the columns that vary: none if the target does not."""
        self.check_installed()
        if problem.n_classes > 2 and not self._takes_many_classes:
            raise UnsuitableError(
                f"It fits a number or two classes, and the target has {problem.n_classes} classes."
            )
        return np.flatnonzero(problem.X.any(axis=0) & (np.ptp(problem.y) > 0))


class QValueRival(FDRRival):
    """One whose level only cuts its q-values."""

    selects_by_q_values = True

    def _answer_by_q_values(self, problem: Problem, q: np.ndarray, scores: np.ndarray) -> None:
        """Both have one entry per column of the `Problem`."""
        least = -best_column(problem, -q)
        is_tested = self._per_column(~self._adjusted)
        self.q_values_ = np.where(is_tested, self._per_column(least), 1.0)
        self._answer(least <= self.fdr, best_column(problem, scores))
