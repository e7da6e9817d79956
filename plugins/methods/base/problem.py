"""The training data as the built-in methods see it, and its inner folds."""

from dataclasses import dataclass

import numpy as np

from benchbed.errors import UnsuitableError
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

    def folds(self, count: int, repeat: int = 0) -> list[tuple[np.ndarray, np.ndarray]]:
        """Up to `count` (training rows, validation rows) pairs: stratified, groups kept whole.

        A class with one row is absent from the training rows of one pair.
        """
        rng = np.random.default_rng([self.seed, repeat])
        labels = np.arange(len(self.y)) if self.groups is None else self.groups
        _, first_row, unit_of = np.unique(labels, return_index=True, return_inverse=True)
        units = len(first_row)
        if units < 2:
            raise UnsuitableError("Tuning needs at least 2 rows or groups, and there is 1 sample.")
        count = min(count, units)
        order = rng.permutation(units)
        if self.task != "regression":
            order = order[np.argsort(self.y[first_row[order]], kind="stable")]
        fold_of_unit = np.empty(units, dtype=int)
        fold_of_unit[order] = np.arange(units) % count
        fold_of = fold_of_unit[unit_of]
        return [(np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in range(count)]
