"""The training data as the built-in methods see it, and its inner folds."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from benchbed.design import at_rows
from benchbed.model_selection import Split, inner_folds
from benchbed.tasks import Task


@dataclass(frozen=True, eq=False)
class Problem:
    """Standardised training data, in an order that does not depend on the caller's.

    Standardising takes no account of `weights`.
    """

    #: (rows, columns), float64. A constant column is all zeros.
    X: np.ndarray
    #: Class codes from 0, the standardised target, or the fields "event" and "time".
    y: np.ndarray
    task: Task
    #: The feature that each column belongs to: ascending, from 0, with no gaps.
    feature_of: np.ndarray
    groups: np.ndarray | None
    #: What the regression target was divided by; 1 for other tasks.
    target_scale: float
    seed: int
    #: Above 0, with mean 1.
    weights: np.ndarray | None = None
    #: Each row's rank in time, from 0. The rows are not sorted by it.
    order: np.ndarray | None = None
    #: The ranks left out between the training and validation rows of a fold.
    gap: int = 0
    #: For each feature, whether it is in every model and no candidate. All False unless given.
    adjusted: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=bool))

    def __post_init__(self) -> None:
        if not self.adjusted.any():
            object.__setattr__(self, "adjusted", np.zeros(self.n_features, dtype=bool))

    @property
    def n_features(self) -> int:
        return int(self.feature_of[-1]) + 1

    @property
    def n_classes(self) -> int:
        """0 for a task without classes."""
        return int(self.y.max()) + 1 if self.task.has_classes else 0

    def folds(self, count: int, repeat: int = 0) -> list[Split]:
        """Up to `count` (training rows, validation rows) pairs: stratified, groups kept whole.

        With an order they train on the past, the latest first, and some rows validate in none.
        """
        return inner_folds(self.y, self.groups, count, [self.seed, repeat], self.order, self.gap)

    def rows(self, rows: np.ndarray) -> Self:
        """Those rows alone. They are not standardised again, and `order` keeps its ranks."""
        weights = at_rows(self.weights, rows)
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            groups=at_rows(self.groups, rows),
            weights=None if weights is None else weights / weights.mean(),
            order=at_rows(self.order, rows),
        )
