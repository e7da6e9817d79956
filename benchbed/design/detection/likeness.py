"""Groups that no column names, from the features alone: runs of rows, and tight clusters."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import squareform

from benchbed.design.detection.regression import Exchangeable

#: A column's correlation within groups counts as no more than this.
_HIGHEST = 0.98
#: Rows are clustered in parts of about this many, since the cost is their square.
PART_ROWS = 2000
_LONGEST_EVEN_RUN = 200
#: Clusters need this silhouette, and this much more than a table with no clusters gives.
_SILHOUETTE, _EXCESS = 0.15, 0.05


def lag_correlations(columns: np.ndarray) -> np.ndarray:
    """Of each centred column with its value in the next row."""
    return np.asarray((columns[1:] * columns[:-1]).sum(axis=0) / ((columns**2).sum(axis=0) + 1e-9))


def intraclass_correlations(columns: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Of each standardised column, or 0 where chance could give as much.

    The variance between groups is taken from the differences of successive ones (von Neumann), so
    a column that only follows the codes smoothly has none.
    """
    if not (repeated := np.bincount(codes)[codes] > 1).all():
        columns, codes = columns[repeated], codes[repeated]
    codes = pd.factorize(codes, sort=True)[0]
    if len(codes) < 8 or codes.max() < 2:
        return np.zeros(columns.shape[1])
    groups = Exchangeable(codes)
    means, sizes = groups.means(columns), groups.sizes
    within = ((columns - means[codes]) ** 2).sum(axis=0) / max(len(codes) - len(sizes), 1)
    weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    between = (weights @ np.diff(means, axis=0) ** 2 - len(weights) * within) / (2 * weights.sum())
    correlations = (between / np.maximum(columns.var(axis=0), within + 1e-9)).clip(0, 1)
    return np.asarray(correlations * (correlations > 3.5 / np.sqrt(sizes @ (sizes - 1) / 2)))


def even_run_length(columns: np.ndarray) -> int:
    """The one length at whose multiples the columns jump most clearly."""
    jumps = np.diff(columns, axis=0) ** 2 @ _weights(lag_correlations(columns))
    lengths = range(2, max(min(_LONGEST_EVEN_RUN, len(columns) // 8), 2) + 1)
    ends = [jumps[length - 1 :: length] - jumps.mean() for length in lengths]
    return lengths[int(np.argmax([each.sum() / np.sqrt(len(each)) for each in ends]))]


def runs(columns: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """Joins neighbouring runs while that raises the likelihood of a random effect in each column.

    The columns are standardised, and have these `correlations` within a run.
    """
    shared = correlations.clip(0, _HIGHEST)
    ratios = shared / (1 - shared)

    def log_likelihood(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        inflation = 1 + sizes[:, None] * ratios
        return np.asarray(
            (sums**2 * (ratios / (1 - shared)) / inflation - np.log(inflation)).sum(1)
        )

    sums, sizes = columns, np.ones(len(columns), int)
    while len(sizes) > 1:
        apart = log_likelihood(sums, sizes)
        gains = (
            log_likelihood(sums[1:] + sums[:-1], sizes[1:] + sizes[:-1]) - apart[1:] - apart[:-1]
        )
        # Of equal gains, every other one is taken, so that a pass halves a run of equal rows.
        gains = np.pad(gains + 1e-6 * (np.arange(len(gains)) % 2), 1)
        joins = (gains[1:-1] > np.maximum(gains[:-2], 0)) & (gains[1:-1] >= gains[2:])
        if not joins.any():
            break
        starts = np.flatnonzero(np.append(True, ~joins))
        sums, sizes = np.add.reduceat(sums, starts), np.add.reduceat(sizes, starts)
    return np.repeat(np.arange(len(sizes)), sizes)


def clusters(columns: np.ndarray) -> np.ndarray | None:
    """A code for each row, if the standardised columns fall into many tight clusters."""
    rng = np.random.default_rng(0)
    if columns.shape[1] < 2:
        return None
    points = columns * np.sqrt(_weights(_neighbour_correlations(columns, rng)))
    points = points[:, points.any(axis=0)]
    if points.shape[1] < 2:
        return None
    near = np.argsort(np.sum((points - points[0]) ** 2, axis=1))[:PART_ROWS]
    if (cut := _best_cut(points[near], rng)) is None:
        return None
    codes, height = cut
    if len(points) == len(near):
        return np.asarray(codes[np.argsort(near)])
    parts = kmeans2(points, len(points) // PART_ROWS + 1, minit="++", seed=rng)[1]
    codes = np.arange(len(points))
    for part in np.flatnonzero(np.bincount(parts) > 1):
        rows = np.flatnonzero(parts == part)
        for piece in np.array_split(rows, len(rows) // (3 * PART_ROWS) + 1):
            codes[piece] = (piece[0] + 1) * len(points) + fcluster(
                _tree(points[piece]), height, "distance"
            )
    return np.asarray(pd.factorize(codes)[0])


def _weights(correlations: np.ndarray) -> np.ndarray:
    """Of each squared difference, in the log likelihood ratio that two rows belong together."""
    shared = correlations.clip(0, _HIGHEST)
    return np.asarray(shared**2 / (1 - shared**2))


def _neighbour_correlations(columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Of each column between rows that are nearest in the other columns."""
    n_rows, width = columns.shape
    asked = rng.permutation(n_rows)[: min(300, 1_500_000 // n_rows)]
    correlations, values = np.full(width, 0.5), columns.astype(np.float32)
    for _ in range(3):
        weights = _weights(correlations.clip(0.1, 0.9)).astype(np.float32)
        for left_out in np.array_split(rng.permutation(width), min(width, 6)):
            others = weights * ~np.isin(np.arange(width), left_out)
            distances = values**2 @ others - (2 * values[asked] * others) @ values.T
            distances[np.arange(len(asked)), asked] = np.inf
            steps = (
                columns[np.ix_(distances.argmin(axis=1), left_out)]
                - columns[np.ix_(asked, left_out)]
            )
            correlations[left_out] = 1 - np.mean(steps**2, axis=0) / 2
    return np.asarray(correlations * (correlations > 0.3) * columns.any(axis=0))


def _squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    squares = np.sum(left**2, axis=1)[:, None] + np.sum(right**2, axis=1) - 2 * left @ right.T
    return np.asarray(np.maximum(squares, 0))


def _tree(points: np.ndarray) -> np.ndarray:
    distances = np.sqrt(squareform(_squared_distances(points, points), checks=False))
    return np.asarray(linkage(distances.round(5), "average"))


def _best_cut(points: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float] | None:
    """The clusters by average linkage, and their height, whose silhouette most exceeds that of as
    many in a table that has none. That is the idea of the gap statistic."""
    tree, n_rows = _tree(points), len(points)
    counts = np.geomspace(8, 0.7 * n_rows, 9)
    own = np.array([_cut(points, tree, count)[2] for count in counts])
    if own.max() < _SILHOUETTE:
        return None
    others = _unclustered(points, rng)
    reference = _tree(others)
    by_chance = np.array([_cut(others, reference, count)[2] for count in counts])
    finer = counts[np.argmax(own - by_chance)] * np.geomspace(0.7, 1.4, 9)
    # Groups are apart where the tree's heights leap.
    heights = tree[:-6, 2]
    leap = n_rows - 1 - np.argmax(heights[1:] / (heights[:-1] + 0.1 * heights[-1] + 1e-12))
    finer = np.unique(np.append(finer, leap).clip(8, 0.7 * n_rows).astype(int))
    cuts = [_cut(points, tree, count) for count in finer]
    excess = [each[2] for each in cuts] - np.interp(finer, counts, by_chance)
    codes, height, silhouette = cuts[int(np.argmax(excess))]
    return (codes, height) if silhouette >= _SILHOUETTE and excess.max() >= _EXCESS else None


def _cut(points: np.ndarray, tree: np.ndarray, count: float) -> tuple[np.ndarray, float, float]:
    """Into about `count` clusters: their codes, the height, and the silhouette."""
    merges = len(points) - int(count)
    height = tree[merges - 1 : merges + 1, 2].mean()
    codes = fcluster(tree, height, "distance") - 1
    return codes, height, _silhouette(points, codes)


def _silhouette(points: np.ndarray, codes: np.ndarray) -> float:
    """With root mean square distances to a cluster's rows, which need only its mean and spread."""
    groups = Exchangeable(codes)
    means, sizes = groups.means(points), groups.sizes
    spreads = groups.means(np.sum((points - means[codes]) ** 2, axis=1, keepdims=True))[:, 0]
    rows = np.arange(0, len(points), len(points) // 400 + 1)
    squares, own = _squared_distances(points[rows], means) + spreads, codes[rows]
    inside = np.sqrt(
        squares[np.arange(len(rows)), own] * sizes[own] / np.maximum(sizes[own] - 1, 1)
    )
    squares[np.arange(len(rows)), own] = 1e300
    outside = np.sqrt(squares.min(axis=1))
    widths = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-12)
    return float(np.mean(widths * (sizes[own] > 1))) if len(sizes) > 1 else 0.0


def _unclustered(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows with the same values in each column, and much the same correlations, by a copula."""
    normal = rng.normal(size=(len(points), len(points))) @ (points - points.mean(axis=0))
    return np.take_along_axis(np.sort(points, axis=0), normal.argsort(axis=0).argsort(axis=0), 0)


def nearest(points: np.ndarray) -> np.ndarray:
    """The position of each point's nearest other."""
    distances = _squared_distances(points, points)
    np.fill_diagonal(distances, np.inf)
    return np.asarray(distances.argmin(axis=1))
