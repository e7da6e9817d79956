"""The uncertainty of a mean over splits whose training sets overlap (Nadeau and Bengio)."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy import special


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float
    degrees_of_freedom: int

    def interval(self, alpha: float) -> tuple[float, float]:
        half = float(special.stdtrit(self.degrees_of_freedom, 1 - alpha / 2)) * self.error
        return self.mean - half, self.mean + half

    @property
    def p_value(self) -> float:
        """Two-sided, against a true mean of zero."""
        if abs(self.mean) < 1e-12:
            return 1.0
        if self.error < 1e-12:
            # Equal values allow no t-test. This is the sign test's answer.
            return 0.5**self.degrees_of_freedom
        return 2 * float(special.stdtr(self.degrees_of_freedom, -abs(self.mean) / self.error))


def estimate(values: Sequence[float], test_to_train: float) -> Estimate | None:
    """The mean with its corrected standard error, or None for fewer than two values.

    `test_to_train` is the ratio of test rows to training rows, or 0 for independent draws.
    """
    n = len(values)
    if n < 2:
        return None
    error = sqrt((1 / n + test_to_train) * np.var(values, ddof=1))
    return Estimate(float(np.mean(values)), error, n - 1)
