"""Standardising columns so that neither a wild cell nor extreme units erase one."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

#: A cell is wild this many typical deviations from its column's median: some 80 standard
#: deviations of a normal column. Nine in ten of the deviations above 0 are within a typical one.
WILD = 50
_TYPICAL = 0.9
#: It must also lie this many times as far out as any ordinary cell. A long tail has no such gap.
GAP = 20
#: The median and the typical deviation are taken from at most about this many rows.
_SAMPLE = 10_000
_BLOCK_ROWS = 8192
#: `map`, or a thread pool's.
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


@contextmanager
def threaded(threads: int) -> Iterator[Map]:
    with ThreadPoolExecutor(threads) as pool:
        yield pool.map if threads > 1 else map


def row_blocks(n_rows: int) -> Iterator[slice]:
    """Working on a long table block by block keeps the temporary arrays small, and in the cache."""
    return (slice(start, start + _BLOCK_ROWS) for start in range(0, n_rows, _BLOCK_ROWS))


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
    def fit(cls, X: np.ndarray, each: Map = map) -> Self:
        """`X` (rows, columns) is finite. `each` may share its blocks among threads."""
        limits, blocks = _limits(X), [X[rows] for rows in row_blocks(len(X))]
        lows, highs = zip(*each(lambda block: _extremes(block, limits), blocks), strict=True)
        extremes = np.stack([np.min(lows, axis=0), np.max(highs, axis=0)], dtype=np.float64)
        unit = binary_unit(extremes)

        def moments(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            scaled = np.clip(block, *extremes)
            scaled /= unit
            scaled -= (mean := scaled.mean(axis=0))
            return mean, np.square(scaled, out=scaled).mean(axis=0)

        means, variances = map(np.array, zip(*each(moments, blocks), strict=True))
        shares = np.array([len(block) for block in blocks]) / len(X)
        mean = shares @ means
        spread = np.sqrt(shares @ (variances + (means - mean) ** 2))
        return cls(
            limits, extremes, unit, mean, np.where(extremes[0] < extremes[1], spread, np.inf)
        )

    @classmethod
    def uncentred(cls, X: sparse.csc_array) -> Self:
        """For a sparse table. It gives variance 1 and keeps every zero, so `mean` is 0."""
        extremes = np.stack([end(axis=0).toarray() for end in (X.min, X.max)])
        unit, counts = binary_unit(extremes), np.diff(X.indptr)
        owners = np.repeat(np.arange(len(counts)), counts)
        cells = X.data / unit[owners]
        means = np.bincount(owners, cells, len(counts)) / X.shape[0]
        squares = np.bincount(owners, (cells - means[owners]) ** 2, len(counts))
        spread = np.sqrt((squares + (X.shape[0] - counts) * means**2) / X.shape[0])
        limits, varies = np.outer([-np.inf, np.inf], unit), extremes[0] < extremes[1]
        return cls(limits, extremes, unit, 0 * unit, np.where(varies, spread, np.inf))

    def transform_sparse(self, X: sparse.csc_array) -> sparse.csc_array:
        """If it is `uncentred`."""
        unit, spread = (np.repeat(each, np.diff(X.indptr)) for each in (self.unit, self.spread))
        scaled = sparse.csc_array((X.data / unit / spread, X.indices, X.indptr), X.shape, copy=True)
        scaled.eliminate_zeros()
        return scaled

    def after(self, first: "Standardiser") -> Self:
        """For the columns as they were before `first`, which is `uncentred`."""
        factor = first.unit * np.where(np.isfinite(first.spread), first.spread, 1)
        names = "limits", "extremes", "unit"
        return replace(self, **{name: getattr(self, name) * factor for name in names})

    def transform(
        self, X: np.ndarray, out: np.ndarray | None = None, each: Map = map
    ) -> np.ndarray:
        """In float64. `out` may be `X` itself."""
        result = np.empty_like(X, dtype=np.float64) if out is None else out

        def fill(rows: slice) -> None:
            below, above, scaled = self.limits[0] > X[rows], self.limits[1] < X[rows], result[rows]
            scaled[...] = X[rows]
            for wild, nearest in zip((below, above), self.extremes, strict=True):
                if wild.any():
                    np.copyto(scaled, nearest, where=wild)
            scaled /= self.unit
            scaled -= self.mean
            scaled /= self.spread

        list(each(fill, row_blocks(len(X))))
        return result

    def finds_wild(self, X: np.ndarray, each: Map = map) -> bool:
        low, high = self.limits
        return any(each(lambda at: ((X[at] < low) | (X[at] > high)).any(), row_blocks(len(X))))

    def only(self, columns: np.ndarray) -> Self:
        return type(self)(*(array[..., columns] for array in vars(self).values()))


def _extremes(block: np.ndarray, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the cells that are not wild."""
    low, high = block.min(axis=0), block.max(axis=0)
    if len(wild := np.flatnonzero((low < limits[0]) | (high > limits[1]))):
        cells = block[:, wild]
        ordinary = (limits[0, wild] <= cells) & (limits[1, wild] >= cells)
        low[wild] = cells.min(axis=0, where=ordinary, initial=np.inf)
        high[wild] = cells.max(axis=0, where=ordinary, initial=-np.inf)
    return low, high


def _limits(values: np.ndarray) -> np.ndarray:
    sample = values[:: max(1, len(values) // _SAMPLE)].astype(np.float64, copy=False)
    sample = np.sort(sample.T)  # NaN sorts last.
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
