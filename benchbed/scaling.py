"""Standardising columns so that neither a wild cell nor extreme units erase one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

#: A cell is wild this many typical deviations from its column's median: some 80 standard
#: deviations of a normal column. Nine in ten of the deviations above 0 are within a typical one.
WILD = 50
_TYPICAL = 0.9
#: It must also lie this many times as far out as any ordinary cell. A long tail has no such gap.
GAP = 20
#: The median and the typical deviation are taken from at most about this many rows.
_SAMPLE = 10_000


def wild_cells(values: np.ndarray) -> np.ndarray:
    """True at each wild cell of `values` (rows, columns), which may hold NaN."""
    lowest, highest = _limits(values)
    return np.asarray((values < lowest) | (values > highest))


def binary_unit(values: np.ndarray) -> np.ndarray:
    """Per column, a power of two near its largest magnitude. Dividing by it rounds nothing."""
    largest = np.maximum(values.max(axis=0), -values.min(axis=0))
    return np.asarray(np.ldexp(1.0, np.frexp(largest)[1] - 1))


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Mean 0 and variance 1 on the rows that it was fitted on. Each array has one entry a column.

    A wild cell takes the column's nearest ordinary value. A constant column becomes 0 everywhere.
    """

    #: (2, columns): the values outside which a cell is wild, and the extremes of the other cells.
    limits: np.ndarray
    extremes: np.ndarray
    #: `mean` and `spread` are in these units, so that no square overflows or vanishes.
    unit: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> Self:
        """`X` (rows, columns) is finite."""
        limits = _limits(X)
        ordinary = (limits[0] <= X) & (limits[1] >= X)
        low = X.min(axis=0, where=ordinary, initial=np.inf)
        extremes = np.stack([low, X.max(axis=0, where=ordinary, initial=-np.inf)])
        unit = binary_unit(extremes)
        scaled = np.clip(X, *extremes)
        scaled /= unit
        spread = np.where(extremes[0] < extremes[1], scaled.std(axis=0), np.inf)
        return cls(limits, extremes, unit, scaled.mean(axis=0), spread)

    def transform(self, X: np.ndarray) -> np.ndarray:
        scaled = np.where(self.limits[0] > X, self.extremes[0], X)
        np.copyto(scaled, self.extremes[1], where=self.limits[1] < X)
        scaled /= self.unit
        scaled -= self.mean
        scaled /= self.spread
        return scaled

    def inverse_transform(self, scaled: np.ndarray) -> np.ndarray:
        spread = np.where(np.isfinite(self.spread), self.spread, 0)
        return np.asarray((scaled * spread + self.mean) * self.unit)

    def only(self, columns: np.ndarray) -> Self:
        return type(self)(*(array[..., columns] for array in vars(self).values()))


def _limits(values: np.ndarray) -> np.ndarray:
    sample = np.sort(values[:: max(1, len(values) // _SAMPLE)].T)  # NaN sorts last.
    known, columns = np.count_nonzero(~np.isnan(sample), axis=1), np.arange(len(sample))
    median = sample[columns, np.maximum(known - 1, 0) // 2]
    with np.errstate(over="ignore", invalid="ignore"):
        deviations = np.sort(np.abs(sample - median[:, None]))
        zeros = np.count_nonzero(deviations == 0, axis=1)
        place = zeros + (_TYPICAL * (known - zeros - 1)).astype(int)
        reach = WILD * deviations[columns, np.minimum(place, sample.shape[1] - 1)]
        reach[~(reach > 0)] = np.inf  # A constant column has no scale to judge by.
        furthest = np.fmax(np.fmax.reduce(values) - median, median - np.fmin.reduce(values))
        for j in np.flatnonzero(furthest > reach):
            furthest[j] = _furthest_ordinary(np.abs(values[:, j] - median[j]), reach[j])
        reach = np.fmax(reach, GAP * furthest)
        return np.stack([median - reach, median + reach])


def _furthest_ordinary(deviations: np.ndarray, reach: float) -> float:
    """The last deviation before the first gap beyond `reach`."""
    within = deviations.max(where=deviations <= reach, initial=0)
    tail = np.append(within, np.sort(deviations[deviations > reach]))
    gaps = np.flatnonzero(tail[1:] > GAP * tail[:-1])
    return float(tail[gaps[0] if len(gaps) else -1])
