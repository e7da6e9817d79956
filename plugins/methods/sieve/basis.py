"""The functions of each column from which `sieve` builds its terms."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

#: The layers of `Basis.values`. The first six are orthonormal polynomials of the ranks, and the
#: next eight are those of the clipped values.
RANK_CURVE, VALUE_CURVE = (0, 1, 2, 3, 4, 5), (6, 7, 8, 9, 10, 11, 12, 13)
RAW, NORMAL_SCORE, QUANTILE = 14, 15, 16
#: The quantiles at which a step can lie.
CUTS = np.arange(1, 32, dtype=np.float32) / 32
#: The degrees of `RANK_CURVE` at which pairs are scanned.
DEGREES = (1, 2, 4, 6)
#: `RANK_CURVE` is in normal scores cut at this tail share, which suits bell-shaped and flat
#: columns alike.
TRIM = 0.08
#: `VALUE_CURVE` is flat beyond this many standard deviations.
CLIP = 3.0
#: A direction whose mean square falls below this, from 1, holds nothing new.
NEGLIGIBLE = 1e-4
CELLS_PER_CHUNK = 2**16


class Basis:
    """Functions of mean 0 and mean square 1, and each row's quantile."""

    def __init__(self, X: np.ndarray, feature_of: np.ndarray) -> None:
        self.n_rows, n_columns = X.shape
        #: (layers, columns, rows). A polynomial is all zeros if its column has too few values.
        self.values = np.empty((QUANTILE + 1, n_columns, self.n_rows), np.float32)
        #: (columns, cuts) the prior share of a step at each of `CUTS`.
        self.cut_shares = np.empty((n_columns, len(CUTS)))
        step = max(1, CELLS_PER_CHUNK // self.n_rows)
        for start in range(0, n_columns, step):
            chunk = slice(start, start + step)
            _fill_layers(np.ascontiguousarray(X[:, chunk].T), self.values[:, chunk])
            self.cut_shares[chunk] = _cut_shares(self.values[QUANTILE, chunk])
        self.feature_of = feature_of
        #: Feature j owns the columns from `starts[j]` to `starts[j + 1]`.
        self.starts = np.searchsorted(feature_of, np.arange(feature_of[-1] + 2))
        #: (features,) whether no column has over two values, which leaves no shape to learn.
        self.is_categorical = np.bincount(feature_of, self.values[1].any(axis=1)) == 0
        for feature in np.flatnonzero(self.is_categorical & (np.diff(self.starts) > 1)).tolist():
            self._decorrelate(self.columns(feature))
        #: (features,) each one's column with the most steps: a number, not its mark of missing.
        self.main = np.lexsort((-(self.cut_shares > 0).sum(axis=1), feature_of))[self.starts[:-1]]
        self.exists = np.asarray(self.values.any(axis=2))
        self.exists[QUANTILE] = np.isin(np.arange(n_columns), self.main)
        #: (degrees, features): the number of functions of `RANK_CURVE` up to each degree.
        self.widths = self.by_feature(self.exists[: DEGREES[-1]].astype(int))
        #: (features,) the first of each feature's exact copies, which stands for them all.
        self.original = _originals(X, feature_of)
        #: The features that are neither constant nor copies.
        self.candidates = np.intersect1d(np.flatnonzero(self.widths[0]), self.original)

    def columns(self, feature: int) -> slice:
        return slice(self.starts[feature], self.starts[feature + 1])

    def by_feature(self, per_function: np.ndarray) -> np.ndarray:
        """Sum (layers, columns) over each feature's columns, and up to each layer."""
        return np.add.reduceat(per_function, self.starts[:-1], axis=1).cumsum(axis=0)

    def stack(self, features: np.ndarray, degree: int) -> np.ndarray:
        """The polynomials of the ranks of `features`, feature by feature, float32."""
        counts = np.diff(self.starts)[features]
        columns = np.repeat(self.starts[features], counts) + places(counts)
        positions, degrees = np.nonzero(self.exists[:degree, columns].T)
        return self.values[degrees, columns[positions]]

    def similarity(self, features: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(`features`, `others`) squared correlation of ranks, or its mean over a text column."""
        left, right = self.widths[0, features], self.widths[0, others]
        squares = np.square(self.stack(features, 1) @ self.stack(others, 1).T / self.n_rows)
        return np.asarray(block_sums(squares, left, right) / np.minimum.outer(left, right))

    def _decorrelate(self, columns: slice) -> None:
        directions = orthonormal(self.values[0, columns].astype(np.float64))
        for layer in (RANK_CURVE[0], VALUE_CURVE[0], RAW, NORMAL_SCORE):
            functions = self.values[layer, columns]
            functions[:] = 0
            functions[: len(directions)] = directions * np.sqrt(self.n_rows)


def places(widths: np.ndarray) -> np.ndarray:
    """0 to width - 1 for each of `widths`, end to end."""
    return np.arange(widths.sum()) - np.repeat(widths.cumsum() - widths, widths)


def block_sums(matrix: np.ndarray, heights: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The sum of each block of a partitioned matrix. No block may be empty."""
    for axis, sizes in enumerate((heights, widths)):
        if len(sizes) < matrix.shape[axis]:
            matrix = np.add.reduceat(matrix, sizes.cumsum() - sizes, axis=axis)
    return matrix


def orthonormal(functions: np.ndarray, floor: float = NEGLIGIBLE) -> np.ndarray:
    """Unit vectors along the principal directions with a mean square above `floor`, rising."""
    variances, directions = np.linalg.eigh(functions @ functions.T)
    kept = variances > floor * functions.shape[1]
    return np.asarray((directions[:, kept] / np.sqrt(variances[kept])).T @ functions)


def _cut_shares(quantiles: np.ndarray) -> np.ndarray:
    """Of the cuts that ties make alike, the first has the share of all."""
    n_columns, n_bins = len(quantiles), len(CUTS) + 1
    bins = np.ceil(quantiles * n_bins).astype(int) - 1 + n_bins * np.arange(n_columns)[:, None]
    counts = np.bincount(bins.ravel(), minlength=n_columns * n_bins).reshape(-1, n_bins)
    below = counts.cumsum(axis=1)[:, :-1]
    alike = (below[:, :, None] == below[:, None]).sum(axis=2)
    shares = alike * (counts[:, :-1] > 0) * (below < quantiles.shape[1])
    return np.asarray(shares / np.maximum(shares.sum(axis=1, keepdims=True), 1))


def _originals(X: np.ndarray, feature_of: np.ndarray) -> np.ndarray:
    """Standardised copies differ by a sign at most, so their random projections agree."""
    projections = np.abs(np.random.default_rng(0).normal(size=(3, len(X))) @ X)
    keys = np.column_stack([np.bincount(feature_of, row) for row in projections]).round(5)
    _, first, inverse = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return np.asarray(first[inverse.ravel()])


def _fill_layers(columns: np.ndarray, out: np.ndarray) -> None:
    n_rows = columns.shape[1]
    halves = (2 * rankdata(columns, axis=1) - 1).astype(int)
    quantiles = np.arange(2 * n_rows + 1) / (2 * n_rows)
    _fill_polynomials(ndtri(TRIM + (1 - 2 * TRIM) * quantiles)[halves], out[: len(RANK_CURVE)])
    _fill_polynomials(np.clip(columns, -CLIP, CLIP), out[VALUE_CURVE[0] : VALUE_CURVE[-1] + 1])
    _fill_polynomials(ndtri(quantiles)[halves], out[NORMAL_SCORE : NORMAL_SCORE + 1])
    out[RAW], out[QUANTILE] = columns, quantiles[halves]


def _fill_polynomials(scores: np.ndarray, out: np.ndarray) -> None:
    """Stieltjes' recurrence, which stays orthonormal when values tie."""
    n_rows = scores.shape[1]
    previous, current = np.zeros_like(scores), np.ones_like(scores)
    for layer in out:
        following = scores * current
        for earlier in (current, previous):
            following -= np.vecdot(following, earlier)[:, None] / n_rows * earlier
        square = np.vecdot(following, following)[:, None] / n_rows
        following *= (square > 1e-10) / np.sqrt(np.maximum(square, 1e-10))
        layer[:] = following
        previous, current = current, following
