"""The basis of a long table: two bytes for each cell, and each function's value in each bin."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np

from benchbed.compiled import bare_kernel
from benchbed.plugins.methods.sieve.basis import Basis, layers_of, rank_scores, shares_of_cuts

#: Half of a column's edges are quantiles, and half are evenly spaced, for the sake of its tails.
BINS = 2048
#: The quantiles are those of at most about twice this many rows.
EDGE_ROWS = 8192
#: Rows that are worked on at once, few enough that their functions stay in the processor's cache.
BLOCK_ROWS = 2048
#: The rows of a block whose bins are found side by side.
TILE_ROWS = 256
#: Columns that are binned at once: one cache line of a row.
TILE_COLUMNS = 8

#: `map`, or a thread pool's.
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


class BinnedBasis(Basis):
    """A bin stands for the mean of its values. A text column's indicators stay correlated."""

    def __init__(self, X: np.ndarray, feature_of: np.ndarray, spread: Map = map) -> None:
        self.n_rows, n_columns = X.shape
        #: Spreads the passes over the rows among threads.
        self.spread = spread
        #: (columns, rows) each cell's bin.
        self.codes = np.empty((n_columns, self.n_rows), np.uint16)
        (counts, sums), edges = np.zeros((2, n_columns, BINS)), _edges(X)

        def fill(start: int) -> None:
            stop = min(start + TILE_COLUMNS, n_columns)
            scratch = np.empty(TILE_ROWS), np.empty(TILE_ROWS, np.uint64)
            _fill_codes(X, start, stop, edges, *scratch, self.codes, counts, sums)

        list(spread(fill, range(0, n_columns, TILE_COLUMNS)))
        #: (columns, bins) the share of the rows in each.
        self.shares = (counts / self.n_rows).astype(np.float32)
        filled = counts > 0
        quantiles = (counts.cumsum(axis=1) - counts / 2) / self.n_rows
        means, scores = sums / counts.clip(1), rank_scores(np.where(filled, quantiles, 0.5))
        #: (layers, columns, bins).
        self.tables = layers_of(means, scores, counts)
        self.tables *= filled
        cut_shares = shares_of_cuts(self.tables[-1], counts)
        self._describe(X, feature_of, np.any(self.tables, axis=2), cut_shares)
        self._count_functions()
        self._whole: BinnedBasis | None = None
        self._correlated: dict[int, np.ndarray] = {}

    @cached_property
    def values(self) -> np.ndarray:  # type: ignore[override]
        """34 times the size of `codes`, so only for a basis `at` a few rows."""
        values = np.empty((len(self.tables), *self.codes.shape), np.float32)
        layers, columns = np.indices(values.shape[:2]).reshape(2, -1)
        _look_up(self.tables, self.codes, layers, columns, values.reshape(-1, self.n_rows))
        return values

    def functions(self, layers: np.ndarray, columns: np.ndarray) -> np.ndarray:
        out = np.empty((len(columns), self.n_rows), np.float32)
        _look_up(self.tables, self.codes, *map(np.ascontiguousarray, (layers, columns)), out)
        return out

    def at(self, rows: np.ndarray | slice) -> Self:
        """The same functions on those rows, where they are only nearly orthonormal."""
        part = copy(self)
        vars(part).pop("values", None)
        part.codes = np.ascontiguousarray(self.codes[:, rows])
        part.n_rows = part.codes.shape[1]
        part._whole = self._whole or self
        return part

    def blocks(self) -> list[slice]:
        return [slice(start, start + BLOCK_ROWS) for start in range(0, self.n_rows, BLOCK_ROWS)]

    def _correlations(self, features: np.ndarray, others: np.ndarray) -> np.ndarray:
        """On all rows, even for a part, since two rare values seldom meet in a sample."""
        whole, varying = self._whole or self, np.flatnonzero(self.exists[0])
        left, right = (self.columns_of(each) for each in (features, others))
        left, right = left[self.exists[0, left]], right[self.exists[0, right]]
        new = np.setdiff1d(left, [*self._correlated])
        if len(new):
            # Up to this many columns, a pass costs little more for all than for one.
            new = varying if len(varying) <= 64 else new

            def products(rows: slice) -> np.ndarray:
                ranks = whole.at(rows).functions(np.zeros_like(varying), varying)
                return np.asarray(ranks[np.searchsorted(varying, new)] @ ranks.T, np.float64)

            found = sum(self.spread(products, whole.blocks()), np.zeros(1)) / whole.n_rows
            self._correlated.update(zip(new.tolist(), found, strict=True))
        known = np.reshape([self._correlated[j] for j in left.tolist()], (-1, len(varying)))
        return known[:, np.searchsorted(varying, right)]


def _edges(X: np.ndarray) -> np.ndarray:
    """(columns, bins) each bin's highest value. Ties leave bins empty, and values far apart."""
    sample = np.sort(X[:: max(len(X) // EDGE_ROWS, 1)].T)
    quantiles = sample[:, np.linspace(0, sample.shape[1] - 1, BINS // 2).astype(int)]
    even = np.linspace(X.min(axis=0), X.max(axis=0), BINS // 2, axis=1)
    return np.sort(np.hstack([quantiles, even]))


@bare_kernel
def _fill_codes(
    X: np.ndarray,
    start: int,
    stop: int,
    edges: np.ndarray,
    values: np.ndarray,
    found: np.ndarray,
    codes: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Bisects for many rows side by side, so that none waits for its own last comparison."""
    for first in range(0, len(X), TILE_ROWS):
        size = min(TILE_ROWS, len(X) - first)
        for j in range(start, stop):
            own, half = edges[j], np.uint64(BINS // 2)
            for i in range(size):
                values[i], found[i] = X[first + i, j], 0
            while half:
                below = half - np.uint64(1)
                for i in range(size):
                    found[i] += half * np.uint64(own[found[i] + below] < values[i])
                half >>= np.uint64(1)
            for i in range(size):
                codes[j, first + i] = found[i]
                counts[j, found[i]] += 1
                sums[j, found[i]] += values[i]


@bare_kernel
def _look_up(
    tables: np.ndarray, codes: np.ndarray, layers: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    for f in range(len(out)):
        table, own, row = tables[layers[f], columns[f]], codes[columns[f]], out[f]
        for i in range(len(row)):
            row[i] = table[own[i]]
