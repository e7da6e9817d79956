"""The training data as the built-in methods see it, and its inner folds."""

from dataclasses import dataclass

import numpy as np

from benchbed.model_selection import Split, inner_folds
from benchbed.tasks import Task


@dataclass(frozen=True, eq=False)
class Problem:
    """Standardised training data, in an order that does not depend on the caller's."""

    #: (rows, columns), float64. A constant column is all zeros.
    X: np.ndarray
    #: Class codes from 0, or the standardised target.
    y: np.ndarray
    task: Task
    #: The feature that each column belongs to: ascending, from 0, with no gaps.
    feature_of: np.ndarray
    groups: np.ndarray | None
    #: What the regression target was divided by; 1 for classes.
    target_scale: float
    seed: int

    @property
    def n_features(self) -> int:
        return int(self.feature_of[-1]) + 1

    @property
    def n_classes(self) -> int:
        """0 for regression."""
        return int(self.y.max()) + 1 if self.task.has_classes else 0

    def folds(self, count: int, repeat: int = 0) -> list[Split]:
        """Up to `count` (training rows, validation rows) pairs: stratified, groups kept whole."""
        return inner_folds(self.y, self.groups, count, seed=[self.seed, repeat])
