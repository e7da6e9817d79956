"""The held-out errors of each lambda, and the rules that choose one."""

from dataclasses import dataclass
from types import EllipsisType

import numpy as np

from benchbed.nn.network import Network

#: The share of a constant predictor's error below which a difference in error is not worth having.
NEGLIGIBLE = 0.01


@dataclass(frozen=True, eq=False)
class LambdaPath:
    """Each lambda, tried on each fold."""

    #: By lambda from the largest, then by fold.
    networks: list[list[Network]]
    #: (lambdas, held-out rows): each one's error times its weight. Infinite after a divergence.
    errors: np.ndarray
    #: The mean error of a constant predictor, or the loss's `unit`.
    constant_error: float
    #: What one misclassified row adds to the mean error. 0 without classes.
    resolution: float
    #: The columns that may be dropped.
    candidates: np.ndarray | EllipsisType = ...

    @property
    def negligible(self) -> float:
        return NEGLIGIBLE * self.constant_error

    def lowest(self) -> int:
        return int(self.errors.mean(axis=1).argmin())

    def largest_tied(self, share: float) -> int:
        """The largest lambda that is worse than the best by neither a row nor `share` of its gain.

        On classes that are nearly separable, the error hardly depends on lambda. Its lowest point
        is then decided by two or three rows, and their standard error is too small to show that.
        """
        means = self.errors.mean(axis=1)
        margin = np.clip(share * (self.constant_error - means.min()), 0, self.resolution)
        return int(np.argmax(means <= means.min() + margin))

    def within_one_se(self) -> int:
        """The largest lambda that is tied, or is worse by neither chance's margin nor much.

        "Nor much" matters with few rows, where one standard error is a lot to give up. It is
        waived for a network that uses no candidate, so that noise yields an empty selection.
        """
        best, tied = self.lowest(), self.largest_tied(NEGLIGIBLE)
        for index in range(tied):
            gap, standard_error = self.gap(index, best)
            if gap <= standard_error and (gap <= self.negligible or self.is_empty(index)):
                return index
        return tied

    def gap(self, worse: int, better: int) -> tuple[float, float]:
        """The mean of the row-by-row differences in error, and its standard error."""
        if not np.isfinite(self.errors[worse]).all():
            return np.inf, 0.0
        gaps = self.errors[worse] - self.errors[better]
        return float(gaps.mean()), float(gaps.std() / np.sqrt(len(gaps)))

    def is_empty(self, index: int) -> bool:
        return not any(
            network.weights[0][self.candidates].any() for network in self.networks[index]
        )
