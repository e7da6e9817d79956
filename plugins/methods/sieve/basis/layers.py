"""The functions of one column: polynomials of its ranks and of its values, and its steps."""

import numpy as np
from scipy.special import ndtri

from benchbed.compiled import bare_kernel

#: A column's layers. The first six are orthonormal polynomials of the ranks, and the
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
