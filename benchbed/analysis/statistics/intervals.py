"""The uncertainty of a mean over correlated splits (Nadeau and Bengio)."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, inf, isfinite, sqrt
from statistics import fmean

from scipy import special

from benchbed.analysis.statistics.ties import without_rounding_error


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float
    degrees_of_freedom: int

    def interval(
        self, alpha: float, bounds: tuple[float, float] = (-inf, inf)
    ) -> tuple[float, float]:
        half = float(special.stdtrit(self.degrees_of_freedom, 1 - alpha / 2)) * self.error
        return max(bounds[0], self.mean - half), min(bounds[1], self.mean + half)

    @property
    def p_value(self) -> float:
        """Two-sided, against a true mean of zero."""
        if self.mean == 0:
            return 1.0
        if without_rounding_error(self.error, abs(self.mean)) == 0:
            # Equal values allow no t-test. This is the sign test's answer.
            return 0.5**self.degrees_of_freedom
        return 2 * float(special.stdtr(self.degrees_of_freedom, -abs(self.mean) / self.error))


def standard_deviation(values: Sequence[float]) -> float | None:
    """None for fewer than two values. No square is formed, so 1e300 and 1e-300 survive."""
    if len(values) < 2:
        return None
    mean = fmean(values)
    return hypot(*(value - mean for value in values)) / sqrt(len(values) - 1)


def estimate(values: Sequence[float], correlation: float) -> Estimate | None:
    """The mean and standard error of values of which any two have this correlation.

    None for a single value, and for a correlation of 1: the spread of refits on the same rows
    says nothing of new rows.
    """
    sd = standard_deviation(values)
    if sd is None or correlation >= 1:
        return None
    error = sd * sqrt(1 / len(values) + correlation / (1 - correlation))
    return Estimate(fmean(values), error, len(values) - 1)


def mean_interval(
    values: Sequence[float], correlation: float, alpha: float, bounds: tuple[float, float]
) -> tuple[float, float] | None:
    """Student's interval. Values that are all equal do not show that no other is possible.

    If they are independent and bounded, Clopper and Pearson limit the chance of another value,
    which may lie at either bound. Otherwise they give no interval.
    """
    if (found := estimate(values, correlation)) is None:
        return None
    if without_rounding_error(found.error, abs(found.mean)) > 0:
        return found.interval(alpha, bounds)
    if correlation > 0 or not all(map(isfinite, bounds)):
        return None
    unseen = 1 - (alpha / 2) ** (1 / len(values))
    low, high = (found.mean + unseen * (bound - found.mean) for bound in bounds)
    return low, high


def wilson_interval(share: float, n: float, alpha: float) -> tuple[float, float]:
    """For the share of successes in `n` independent trials."""
    pull = float(special.ndtri(1 - alpha / 2)) ** 2 / n
    centre = (share + pull / 2) / (1 + pull)
    half = sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))
