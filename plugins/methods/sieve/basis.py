"""The functions of each column from which `sieve` builds its terms."""

import numpy as np
from scipy.special import ndtri

from benchbed.compiled import bare_kernel
from benchbed.linalg import orthonormal, places

#: The layers of `Basis.values`. The first six are orthonormal polynomials of the ranks, and the
#: next eight are those of the clipped values.
RANK_CURVE, VALUE_CURVE = (0, 1, 2, 3, 4, 5), (6, 7, 8, 9, 10, 11, 12, 13)
RAW, NORMAL_SCORE, QUANTILE = 14, 15, 16
#: A step lies at a multiple of one over this quantile. Only long tables use them all.
FINE_CUTS = 1024
#: The multiples that are tried for every column.
CUTS = np.arange(32, FINE_CUTS, 32)
#: The degrees of `RANK_CURVE` at which pairs are scanned.
DEGREES = (1, 2, 4, 6)
#: `RANK_CURVE` is in normal scores cut at this tail share, which suits bell-shaped and flat
#: columns alike.
TRIM = 0.08
#: `VALUE_CURVE` is flat beyond this many standard deviations.
CLIP = 3.0
CELLS_PER_CHUNK = 2**16


class Basis:
    """Functions of mean 0 and mean square 1, and each row's quantile."""

    def __init__(self, X: np.ndarray, feature_of: np.ndarray) -> None:
        self.n_rows, n_columns = X.shape
        #: (layers, columns, rows). A polynomial is all zeros if its column has too few values.
        self.values = np.empty((QUANTILE + 1, n_columns, self.n_rows), np.float32)
        cut_shares = np.empty((n_columns, len(CUTS)))
        # Twice a row's mid-rank is a whole number, so its scores are looked up.
        scores = rank_scores(np.arange(2 * self.n_rows + 1) / (2 * self.n_rows))
        step = max(1, CELLS_PER_CHUNK // self.n_rows)
        for start in range(0, n_columns, step):
            chunk = slice(start, start + step)
            columns = np.ascontiguousarray(X[:, chunk].T)
            halves, counts = np.empty(columns.shape, int), np.ones(columns.shape)
            _fill_halves(columns, np.argsort(columns, axis=1), halves)
            self.values[:, chunk] = layers_of(columns, scores[:, halves], counts)
            cut_shares[chunk] = shares_of_cuts(self.values[QUANTILE, chunk], counts)
        self._describe(X, feature_of, np.any(self.values, axis=2), cut_shares)
        for feature in np.flatnonzero(self.is_categorical & (np.diff(self.starts) > 1)).tolist():
            self._decorrelate(self.columns(feature))
        self._count_functions()

    def _describe(
        self, X: np.ndarray, feature_of: np.ndarray, exists: np.ndarray, cut_shares: np.ndarray
    ) -> None:
        self.feature_of = feature_of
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
        self.original = _originals(X, feature_of)

    def _count_functions(self) -> None:
        #: (degrees, features): the number of functions of `RANK_CURVE` up to each degree.
        self.widths = self.by_feature(self.exists[: DEGREES[-1]].astype(int))
        #: The features that are neither constant nor copies.
        self.candidates = np.intersect1d(np.flatnonzero(self.widths[0]), self.original)

    def functions(self, layers: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A new array, with a row of values for each pair of a layer and a column."""
        return np.asarray(self.values[layers, columns])

    def columns(self, feature: int) -> slice:
        return slice(self.starts[feature], self.starts[feature + 1])

    def by_feature(self, per_function: np.ndarray) -> np.ndarray:
        """Sum (layers, columns) over each feature's columns, and up to each layer."""
        return np.add.reduceat(per_function, self.starts[:-1], axis=1).cumsum(axis=0)

    def columns_of(self, features: np.ndarray) -> np.ndarray:
        counts = np.diff(self.starts)[features]
        return np.asarray(np.repeat(self.starts[features], counts) + places(counts))

    def stack(self, features: np.ndarray, degree: int) -> np.ndarray:
        """The polynomials of the ranks of `features`, feature by feature, float32."""
        columns = self.columns_of(features)
        positions, degrees = np.nonzero(self.exists[:degree, columns].T)
        return self.functions(degrees, columns[positions])

    def similarity(self, features: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(`features`, `others`) squared correlation of ranks, or its mean over a text column."""
        left, right = self.widths[0, features], self.widths[0, others]
        squares = np.square(self._correlations(features, others))
        return np.asarray(block_sums(squares, left, right) / np.minimum.outer(left, right))

    def _correlations(self, features: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.asarray(self.stack(features, 1) @ self.stack(others, 1).T / self.n_rows)

    def _decorrelate(self, columns: slice) -> None:
        directions = orthonormal(self.values[0, columns].astype(np.float64))
        for layer in (RANK_CURVE[0], VALUE_CURVE[0], RAW, NORMAL_SCORE):
            functions = self.values[layer, columns]
            functions[:] = 0
            functions[: len(directions)] = directions * np.sqrt(self.n_rows)
            self.exists[layer, columns] = functions.any(axis=1)


def block_sums(matrix: np.ndarray, heights: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The sum of each block of a partitioned matrix. No block may be empty."""
    for axis, sizes in enumerate((heights, widths)):
        if len(sizes) < matrix.shape[axis]:
            matrix = np.add.reduceat(matrix, sizes.cumsum() - sizes, axis=axis)
    return matrix


def shares_of_cuts(quantiles: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """Of the cuts that ties make alike, the first has the share of all."""
    n_columns, n_bins = len(quantiles), len(CUTS) + 1
    bins = (np.ceil(quantiles * n_bins).astype(int) - 1).clip(0)
    bins += n_bins * np.arange(n_columns)[:, None]
    counts = np.bincount(bins.ravel(), repeats.ravel(), n_columns * n_bins).reshape(-1, n_bins)
    below = counts.cumsum(axis=1)[:, :-1]
    alike = (below[:, :, None] == below[:, None]).sum(axis=2)
    shares = alike * (counts[:, :-1] > 0) * (below < repeats[0].sum())
    return np.asarray(shares / np.maximum(shares.sum(axis=1, keepdims=True), 1))


def _originals(X: np.ndarray, feature_of: np.ndarray) -> np.ndarray:
    """Standardised copies differ by a sign at most, so their random projections agree."""
    projections = np.abs(np.random.default_rng(0).normal(size=(3, len(X))) @ X)
    keys = np.column_stack([np.bincount(feature_of, row) for row in projections]).round(5)
    _, first, inverse = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return np.asarray(first[inverse.ravel()])


def rank_scores(quantiles: np.ndarray) -> np.ndarray:
    """Along a new first axis: the quantiles, their trimmed normal scores, and their whole ones."""
    return np.stack([quantiles, ndtri(TRIM + (1 - 2 * TRIM) * quantiles), ndtri(quantiles)])


def layers_of(values: np.ndarray, scores: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """(layers, columns, any), for `values` that have those `rank_scores` and occur so often."""
    out, scratch = np.empty((QUANTILE + 1, *values.shape), np.float32), np.empty((3, len(values.T)))
    for source, layers in (
        (scores[1], RANK_CURVE),
        (np.clip(values, -CLIP, CLIP), VALUE_CURVE),
        (scores[2], (NORMAL_SCORE,)),
    ):
        _fill_polynomials(
            np.ascontiguousarray(source), repeats, scratch, out[layers[0] : layers[-1] + 1]
        )
    out[RAW], out[QUANTILE] = values, scores[0]
    return out


@bare_kernel
def _fill_halves(columns: np.ndarray, order: np.ndarray, out: np.ndarray) -> None:
    """Twice each value's mid-rank, less 1."""
    for j in range(len(columns)):
        start, n_rows = 0, columns.shape[1]
        for end in range(1, n_rows + 1):
            if end == n_rows or columns[j, order[j, end]] != columns[j, order[j, start]]:
                for place in range(start, end):
                    out[j, order[j, place]] = start + end
                start = end


@bare_kernel
def _fill_polynomials(
    scores: np.ndarray, repeats: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    """Stieltjes' recurrence, which stays orthonormal when values tie."""
    size = scores.shape[1]
    for j in range(len(scores)):
        previous, current, following = scratch[0], scratch[1], scratch[2]
        score, weight, total = scores[j], repeats[j], 0.0
        for i in range(size):
            previous[i], current[i] = 0.0, 1.0
            total += weight[i]
        for degree in range(len(out)):
            along_current, along_previous, square = 0.0, 0.0, 0.0
            for i in range(size):
                following[i] = score[i] * current[i]
                along_current += weight[i] * following[i] * current[i]
                along_previous += weight[i] * following[i] * previous[i]
            along_current, along_previous = along_current / total, along_previous / total
            for i in range(size):
                following[i] -= along_current * current[i] + along_previous * previous[i]
                square += weight[i] * following[i] ** 2
            scale = np.sqrt(total / square) if square > 1e-10 * total else 0.0
            for i in range(size):
                following[i] *= scale
                out[degree, j, i] = following[i]
            previous, current, following = current, following, previous
