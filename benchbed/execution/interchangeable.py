"""Which columns carry nearly the same values as a chosen one. Describes the table; fits nothing."""

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import adjusted_mutual_info_score

from benchbed import sparsity
from benchbed.data.encoded import Encoded
from benchbed.preprocessing import MAX_LEVELS

#: The least rank correlation, or for text the least adjusted mutual information.
MIN_CORRELATION = 0.95
MIN_SHARED_INFORMATION = 0.85
_BLOCK = 256
#: Evenly spaced rows, at least this many, stand for a longer table.
_ROWS = 20_000


def find_interchangeable(data: Encoded, chosen: np.ndarray) -> dict[str, list[str]]:
    """For each of the `chosen` positions that has any, its near-duplicates by name."""
    data = data.rows(np.arange(0, len(data.y), max(1, len(data.y) // _ROWS)))
    twins = (_sparse_twins if data.is_sparse else _numeric_twins)(data, chosen)
    if data.schema.is_text.any():
        levels = np.nan_to_num(data.values, nan=np.inf)
        counts = np.array([len(np.unique(column)) for column in levels.T])
        discrete = np.flatnonzero((counts > 1) & (data.schema.is_text | (counts <= MAX_LEVELS)))
        codes = {j: np.unique(levels[:, j], return_inverse=True)[1] for j in discrete}
        for j in np.intersect1d(chosen, discrete):
            others = discrete if data.schema.is_text[j] else discrete[data.schema.is_text[discrete]]
            twins[j] = twins.get(j, []) + [
                int(k)
                for k in others
                if k != j
                and max(counts[j], counts[k]) <= 2 * min(counts[j], counts[k])
                and adjusted_mutual_info_score(codes[j], codes[k]) >= MIN_SHARED_INFORMATION
            ]
    names = data.schema.features
    return {names[j]: [names[k] for k in sorted(found)] for j, found in twins.items() if found}


def _sparse_twins(data: Encoded, chosen: np.ndarray) -> dict[int, list[int]]:
    """Columns that never meet are left out. They could be close only if each were half full."""
    ranks, n_rows = sparsity.ranks(data.values), len(data.y)
    means = ranks.mean(axis=0)
    spreads = np.sqrt((ranks.power(2).mean(axis=0) - means**2).clip(0))
    twins: dict[int, list[int]] = {}
    for start in range(0, len(chosen), _BLOCK):
        block = chosen[start : start + _BLOCK]
        products = (ranks[:, block].T @ ranks).tocoo()
        left, right = block[products.row], products.col
        covariances = np.abs(products.data / n_rows - means[left] * means[right])
        spread = spreads[left] * spreads[right]
        close = (covariances >= MIN_CORRELATION * spread) & (spread > 1e-9) & (left != right)
        for j, k in zip(left[close].tolist(), right[close].tolist(), strict=True):
            twins.setdefault(j, []).append(k)
    return twins


def _numeric_twins(data: Encoded, chosen: np.ndarray) -> dict[int, list[int]]:
    ranks = rankdata(data.values, axis=0, nan_policy="omit")
    known = ~np.isnan(ranks) & ~data.schema.is_text
    ranks = np.where(known, ranks / (known.sum(axis=0) + 1) - 0.5, 0)
    squares, present = ranks**2, known.astype(float)
    twins = {}
    for start in range(0, len(chosen), _BLOCK):
        block = chosen[start : start + _BLOCK]
        # Each pair is compared on the rows where both are known, if those are most rows.
        spread = np.sqrt((squares[:, block].T @ present) * (present[:, block].T @ squares))
        enough = present[:, block].T @ present > len(ranks) / 2
        close = enough & (spread > 1e-9)
        close &= np.abs(ranks[:, block].T @ ranks) >= MIN_CORRELATION * spread
        for j, row in zip(block, close, strict=True):
            twins[j] = [k for k in np.flatnonzero(row).tolist() if k != j]
    return twins
