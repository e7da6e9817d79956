"""The functions of each feature that `sieve` tests: orthonormal polynomials of its ranks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

#: The resolutions at which features and their pairs are tested.
DEGREES = (1, 2, 4, 6)
#: Normal scores are cut at this tail share, which suits bell-shaped and flat columns alike.
TRIM = 0.08
#: A direction whose mean square falls below this, from 1, holds nothing new.
NEGLIGIBLE = 1e-4
CELLS_PER_CHUNK = 2**16


class Term(NamedTuple):
    """All products of one function from each of `features`, each up to `degree`."""

    features: tuple[int, ...]
    degree: int


class Basis:
    """Functions of mean 0 and mean square 1. A column with k distinct values has k - 1 at most."""

    def __init__(self, X: np.ndarray, feature_of: np.ndarray) -> None:
        self.n_rows, n_columns = X.shape
        #: (degrees, columns, rows). A function that does not exist is all zeros.
        self.values = np.empty((DEGREES[-1], n_columns, self.n_rows), np.float32)
        step = max(1, CELLS_PER_CHUNK // self.n_rows)
        for start in range(0, n_columns, step):
            chunk = slice(start, start + step)
            _fill_polynomials(np.ascontiguousarray(X[:, chunk].T), self.values[:, chunk])
        self.feature_of = feature_of
        #: Feature j owns the columns from `starts[j]` to `starts[j + 1]`.
        self.starts = np.searchsorted(feature_of, np.arange(feature_of[-1] + 2))
        for feature in np.flatnonzero(np.diff(self.starts) > 1).tolist():
            self._decorrelate(self.values[0, self.columns(feature)])
        self._exists = np.asarray(self.values.any(axis=2))
        #: (degrees, features): the number of functions up to each degree.
        self.widths = self.by_feature(self._exists.astype(int))
        #: The features that are not constant.
        self.candidates = np.flatnonzero(self.widths[0])

    def columns(self, feature: int) -> slice:
        return slice(self.starts[feature], self.starts[feature + 1])

    def by_feature(self, per_function: np.ndarray) -> np.ndarray:
        """Sum (degrees, columns) over each feature's columns, and up to each degree."""
        return np.add.reduceat(per_function, self.starts[:-1], axis=1).cumsum(axis=0)

    def block(self, feature: int, degree: int) -> np.ndarray:
        """One feature's functions, shape (functions, rows), float64."""
        part = np.s_[:degree, self.columns(feature)]
        return self.values[part][self._exists[part]].astype(np.float64)

    def stack(self, features: np.ndarray, degree: int) -> np.ndarray:
        """The functions of `features`, feature by feature, float32."""
        counts = np.diff(self.starts)[features]
        offsets = self.starts[features] - (counts.cumsum() - counts)
        columns = np.arange(counts.sum()) + np.repeat(offsets, counts)
        places, degrees = np.nonzero(self._exists[:degree, columns].T)
        return self.values[degrees, columns[places]]

    def expand(self, term: Term) -> np.ndarray:
        return products([self.block(feature, term.degree) for feature in term.features])

    def width(self, term: Term) -> int:
        return int(self.widths[term.degree - 1, list(term.features)].prod())

    def neighbours(self, feature: int, count: int) -> list[int]:
        """Up to `count` other features whose ranks correlate with this one's by over 0.5."""
        closeness = np.abs(self.values[0] @ self.values[0, self.starts[feature]]) / self.n_rows
        closeness[self.feature_of == feature] = 0
        nearest = np.argsort(-closeness)[:count]
        return sorted(set(self.feature_of[nearest[closeness[nearest] > 0.5]].tolist()))

    def _decorrelate(self, functions: np.ndarray) -> None:
        directions = orthonormal(functions.astype(np.float64))
        functions[:] = 0
        functions[: len(directions)] = directions * np.sqrt(self.n_rows)


def products(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Every product of one row from each block."""
    result = blocks[0]
    for block in blocks[1:]:
        result = (result[:, None] * block).reshape(-1, result.shape[1])
    return result


def orthonormal(functions: np.ndarray, floor: float = NEGLIGIBLE) -> np.ndarray:
    """Unit vectors along the principal directions with a mean square above `floor`, rising."""
    variances, directions = np.linalg.eigh(functions @ functions.T)
    kept = variances > floor * functions.shape[1]
    return np.asarray((directions[:, kept] / np.sqrt(variances[kept])).T @ functions)


def _fill_polynomials(columns: np.ndarray, out: np.ndarray) -> None:
    """Stieltjes' recurrence, which stays orthonormal when values tie."""
    n_rows = columns.shape[1]
    score_of_rank = ndtri(TRIM + (1 - 2 * TRIM) * np.arange(2 * n_rows + 1) / (2 * n_rows))
    scores = score_of_rank[(2 * rankdata(columns, axis=1) - 1).astype(int)]
    previous, current = np.zeros_like(scores), np.ones_like(scores)
    for layer in out:
        following = scores * current
        for earlier in (current, previous):
            following -= np.vecdot(following, earlier)[:, None] / n_rows * earlier
        square = np.vecdot(following, following)[:, None] / n_rows
        following *= (square > 1e-10) / np.sqrt(np.maximum(square, 1e-10))
        layer[:] = following
        previous, current = current, following
