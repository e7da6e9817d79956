"""The basis of a long table: two bytes for each cell, and each function's value in each bin."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchbed.compiled import bare_kernel
from benchbed.plugins.methods.sieve.basis.base import ALL_ROWS, Basis, Rows, originals
from benchbed.plugins.methods.sieve.basis.exact import ExactBasis
from benchbed.plugins.methods.sieve.basis.layers import RAW, layers_of, rank_scores, shares_of_cuts
from benchbed.plugins.methods.sieve.basis.lookups import Lookups
from benchbed.plugins.methods.sieve.terms import factors_of
from benchbed.scaling import Map, row_blocks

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
#: Functions that share one set of tables.
BATCH_SIZE = 128
#: The heavy-tail correction is estimated on this many random rows, and on each column's outliers:
#: at most this many, beyond this many standard deviations, and twice `RANDOM_ROWS` in all.
RANDOM_ROWS, OUTLIER_ROWS, OUTLIER = 3000, 100, 6.0


class BinnedFunctions(NamedTuple):
    """`Functions`, looked up on demand."""

    terms: np.ndarray
    widths: np.ndarray
    basis: "BinnedBasis"
    batches: list[Lookups]

    def at(self, rows: Rows) -> np.ndarray:
        codes = self.basis.codes_at(rows)
        out, start = np.empty((self.widths.sum(), codes.shape[1])), 0
        for batch in self.batches:
            start += len(batch.fill(codes, out[start : start + len(batch.scales)]))
        return out

    def only(self, held: np.ndarray) -> "BinnedFunctions":
        return self.basis.evaluate(self.terms[held])

    def combine(self, coefficients: np.ndarray) -> np.ndarray:
        parts = self.basis.spread(lambda rows: coefficients.T @ self.at(rows), self.basis.blocks())
        return np.hstack([*parts])


class BinnedBasis(Basis):
    """A bin stands for the mean of its values. A text column's indicators stay correlated."""

    def __init__(self, X: np.ndarray, feature_of: np.ndarray, spread: Map = map) -> None:
        self.n_rows, n_columns = X.shape
        self.block_rows, self.spread = BLOCK_ROWS, spread
        #: (columns, rows) each cell's bin.
        self.codes = np.empty((n_columns, self.n_rows), np.uint16)
        (counts, sums), edges = np.zeros((2, n_columns, BINS)), _edges(X, spread)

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
        exists = np.any(self.tables, axis=2)
        super().__init__(len(X), feature_of, exists, cut_shares, originals(X, feature_of))
        self._correlated: dict[int, np.ndarray] = {}

    def evaluate(self, terms: np.ndarray) -> BinnedFunctions:
        batches = [*self.batches(terms)]
        terms = np.vstack([terms[:0], *(batch.factors.terms for batch in batches)])
        widths = np.concatenate([np.empty(0, int), *(batch.factors.widths for batch in batches)])
        return BinnedFunctions(terms, widths, self, batches)

    def batches(self, terms: np.ndarray) -> Iterator[Lookups]:
        """`evaluate`, a part at a time."""
        for factors in factors_of(self, terms, BATCH_SIZE):
            yield Lookups.of(factors, self.tables, self.shares)

    def layers(self, layers: np.ndarray, columns: np.ndarray, rows: Rows = ALL_ROWS) -> np.ndarray:
        codes = self.codes_at(rows)
        out = np.empty((len(columns), codes.shape[1]), np.float32)
        _look_up(self.tables, codes, *map(np.ascontiguousarray, (layers, columns)), out)
        return out

    def codes_at(self, rows: Rows) -> np.ndarray:
        if isinstance(rows, slice):
            return np.ascontiguousarray(self.codes[:, rows])
        return np.take(self.codes, rows, axis=1)

    def sample(self, rows: np.ndarray) -> ExactBasis:
        """The same layers on a few rows, where they are only nearly orthonormal."""
        layers, columns = np.indices(self.exists.shape).reshape(2, -1)
        values = self.layers(layers, columns, rows).reshape(*self.exists.shape, len(rows))
        return ExactBasis(
            values, self.feature_of, self.exists, self.cut_shares, self.original, whole=self
        )

    def blocks(self) -> list[slice]:
        return [slice(start, start + BLOCK_ROWS) for start in range(0, self.n_rows, BLOCK_ROWS)]

    def tail_rows(self, rng: np.random.Generator) -> np.ndarray:
        """A term that rests on a few rows keeps them, and any other is corrected a little more."""
        chosen = rng.random(self.n_rows) < RANDOM_ROWS / self.n_rows
        distances = np.abs(self.tables[RAW])
        spiky = np.flatnonzero((distances > OUTLIER).any(axis=1))
        for column in spiky:
            rows = np.flatnonzero(np.take(distances[column] > OUTLIER, self.codes[column]))
            furthest = np.argsort(-distances[column, self.codes[column, rows]], kind="stable")
            chosen[rows[furthest[: min(OUTLIER_ROWS, 1 + 2 * RANDOM_ROWS // len(spiky))]]] = True
        return chosen

    def correlations(self, features: np.ndarray, others: np.ndarray) -> np.ndarray:
        varying = np.flatnonzero(self.exists[0])
        left, right = (self.columns_of(each) for each in (features, others))
        left, right = left[self.exists[0, left]], right[self.exists[0, right]]
        new = np.setdiff1d(left, [*self._correlated])
        if len(new):
            # Up to this many columns, a pass costs little more for all than for one.
            new = varying if len(varying) <= 64 else new

            def products(rows: slice) -> np.ndarray:
                ranks = self.layers(np.zeros_like(varying), varying, rows)
                return np.asarray(ranks[np.searchsorted(varying, new)] @ ranks.T, np.float64)

            found = sum(self.spread(products, self.blocks()), np.zeros(1)) / self.n_rows
            self._correlated.update(zip(new.tolist(), found, strict=True))
        known = np.reshape([self._correlated[j] for j in left.tolist()], (-1, len(varying)))
        return known[:, np.searchsorted(varying, right)]


def _edges(X: np.ndarray, spread: Map) -> np.ndarray:
    """(columns, bins) each bin's highest value. Ties leave bins empty, and values far apart."""
    sample = np.sort(X[:: max(len(X) // EDGE_ROWS, 1)].T)
    quantiles = sample[:, np.linspace(0, sample.shape[1] - 1, BINS // 2).astype(int)]
    ends = np.array([*spread(lambda at: (X[at].min(0), X[at].max(0)), row_blocks(len(X)))])
    even = np.linspace(ends[:, 0].min(axis=0), ends[:, 1].max(axis=0), BINS // 2, axis=1)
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
