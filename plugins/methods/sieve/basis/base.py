"""What every form of the basis knows of the columns, and what the search may ask of it."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Protocol

import numpy as np

from benchbed.linalg import places
from benchbed.plugins.methods.sieve.basis.layers import DEGREES, QUANTILE, RANK_CURVE
from benchbed.scaling import Map

Rows = np.ndarray | slice
ALL_ROWS = slice(None)


class Functions(Protocol):
    """The functions of some terms, end to end. Those of a term have a total mean square of 1."""

    @property
    def terms(self) -> np.ndarray: ...

    @property
    def widths(self) -> np.ndarray:
        """(terms,) the number of functions of each."""

    def at(self, rows: Rows) -> np.ndarray:
        """(functions, `rows`), float64."""

    def only(self, held: np.ndarray) -> "Functions":
        """Of the terms in a mask."""

    def combine(self, coefficients: np.ndarray) -> np.ndarray:
        """(outputs, rows), from (functions, outputs)."""


class Basis(ABC):
    """For each column, layers of mean 0 and mean square 1, and each row's quantile."""

    #: The rows that are summed over at once, and what spreads such blocks among threads.
    block_rows: int
    spread: Map

    def __init__(
        self,
        n_rows: int,
        feature_of: np.ndarray,
        exists: np.ndarray,
        cut_shares: np.ndarray,
        original: np.ndarray,
    ) -> None:
        self.n_rows, self.feature_of = n_rows, feature_of
        #: (columns, cuts) the prior share of a step at each of `CUTS`.
        self.cut_shares = cut_shares
        #: Feature j owns the columns from `starts[j]` to `starts[j + 1]`.
        self.starts = np.searchsorted(feature_of, np.arange(feature_of[-1] + 2))
        #: (features,) whether no column has over two values, which leaves no shape to learn.
        self.is_categorical = np.bincount(feature_of, exists[RANK_CURVE[1]]) == 0
        #: (features,) each one's column with the most steps: a number, not its mark of missing.
        self.main = np.lexsort((-(cut_shares > 0).sum(axis=1), feature_of))[self.starts[:-1]]
        #: (layers, columns) whether each function varies.
        self.exists = exists
        self.exists[QUANTILE] = np.isin(np.arange(len(feature_of)), self.main)
        #: (features,) the first of each feature's exact copies, which stands for them all.
        self.original = original

    @abstractmethod
    def evaluate(self, terms: np.ndarray) -> Functions:
        """Of `distinct` terms. Those that have no function are left out."""

    @abstractmethod
    def layers(self, layers: np.ndarray, columns: np.ndarray, rows: Rows = ALL_ROWS) -> np.ndarray:
        """A new float32 array, with the values on `rows` for each pair of a layer and a column."""

    @abstractmethod
    def correlations(self, features: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Of the ranks, between the varying columns of `features` and those of `others`."""

    @abstractmethod
    def tail_rows(self, rng: np.random.Generator) -> np.ndarray:
        """A mask of the rows on which the prior's heavy-tail correction is estimated."""

    @property
    def n_features(self) -> int:
        return len(self.original)

    @cached_property
    def widths(self) -> np.ndarray:
        """(degrees, features): the number of functions of `RANK_CURVE` up to each degree."""
        return self.by_feature(self.exists[: DEGREES[-1]].astype(int))

    @cached_property
    def candidates(self) -> np.ndarray:
        """The features that are neither constant nor copies."""
        return np.intersect1d(np.flatnonzero(self.widths[0]), self.original)

    def by_feature(self, per_function: np.ndarray) -> np.ndarray:
        """Sum (layers, columns) over each feature's columns, and up to each layer."""
        return np.add.reduceat(per_function, self.starts[:-1], axis=1).cumsum(axis=0)

    def columns_of(self, features: np.ndarray) -> np.ndarray:
        counts = np.diff(self.starts)[features]
        return np.asarray(np.repeat(self.starts[features], counts) + places(counts))

    def stack(self, features: np.ndarray, degree: int, rows: Rows = ALL_ROWS) -> np.ndarray:
        """The polynomials of the ranks of `features`, feature by feature."""
        columns = self.columns_of(features)
        positions, degrees = np.nonzero(self.exists[:degree, columns].T)
        return self.layers(degrees, columns[positions], rows)

    def similarity(self, features: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(`features`, `others`) squared correlation of ranks, or its mean over a text column."""
        left, right = self.widths[0, features], self.widths[0, others]
        squares = np.square(self.correlations(features, others))
        return np.asarray(_block_sums(squares, left, right) / np.minimum.outer(left, right))


def originals(X: np.ndarray, feature_of: np.ndarray) -> np.ndarray:
    """Standardised copies differ by a sign at most, so their random projections agree."""
    projections = np.abs(np.random.default_rng(0).normal(size=(3, len(X))) @ X)
    keys = np.column_stack([np.bincount(feature_of, row) for row in projections]).round(5)
    _, first, inverse = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return np.asarray(first[inverse.ravel()])


def _block_sums(matrix: np.ndarray, heights: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The sum of each block of a partitioned matrix. No block may be empty."""
    for axis, sizes in enumerate((heights, widths)):
        if len(sizes) < matrix.shape[axis]:
            matrix = np.add.reduceat(matrix, sizes.cumsum() - sizes, axis=axis)
    return matrix
