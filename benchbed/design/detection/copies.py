"""Rows that are copies of one another, as against rows that agree by coincidence."""

import numpy as np
import pandas as pd

from benchbed.scaling import row_blocks
from benchbed.sparsity import Matrix

#: A column is continuous if it has this many distinct values, and one for every two distinct rows.
_FEWEST_DISTINCT = 20
#: Coincidence is judged on at most this many columns, and this many rows.
_COLUMNS, _ROWS = 200, 50_000
#: Sparse rows with fewer cells that are not 0 may agree by coincidence.
_FEWEST_CELLS = 4


def copies(X: np.ndarray, outcome: np.ndarray) -> np.ndarray | None:
    """A code for each distinct row, if some repeat with their `outcome` beyond chance."""
    ordered = np.sort(keys := _row_keys(X))
    if (ordered[1:] > ordered[:-1]).all():
        return None
    codes = pd.factorize(keys + _row_keys(outcome, X.shape[1]))[0]
    sizes = np.bincount(codes)
    if not _FEWEST_DISTINCT <= len(sizes) < len(X):
        return None
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    some = firsts[:: len(firsts) // 5000 + 1]
    ordered = np.sort(np.column_stack([X[some, :_COLUMNS], outcome[some]]), axis=0)
    distinct = 1 + (ordered[1:] > ordered[:-1]).sum(axis=0)
    if np.sum(distinct >= max(_FEWEST_DISTINCT, len(some) / 2)) >= 3 or np.gcd.reduce(sizes) > 1:
        return codes
    # Where rows agree by coincidence, others differ from them in the outcome or in one column.
    repeated = firsts[sizes > 1]
    if np.mean(pd.Series(keys[firsts]).duplicated(keep=False).to_numpy()[sizes > 1]) > 0.1:
        return None
    rows = firsts[:: len(firsts) // _ROWS + 1]
    has_neighbour = np.zeros(len(repeated), bool)
    for j in range(min(X.shape[1], _COLUMNS)):
        own, others = (keys[each] - _row_keys(X[each, j, None], j) for each in (repeated, rows))
        counts = pd.Series(others).value_counts().reindex(own, fill_value=0).to_numpy()
        has_neighbour |= counts > np.isin(repeated, rows)
    share = (has_neighbour.sum() * len(firsts) / len(rows) + 1) / (len(repeated) + 2)
    return codes if share < 0.25 else None


def sparse_copies(X: Matrix, outcome: np.ndarray) -> np.ndarray | None:
    """As `copies`, for a sparse table, whose rows are told apart by a random projection."""
    rng = np.random.default_rng(0)
    is_short = np.bincount(X.indices, minlength=len(outcome)) < _FEWEST_CELLS
    keys = np.where(is_short, rng.random(len(outcome)), X @ rng.normal(size=X.shape[1]))
    codes = pd.factorize(_row_keys(np.column_stack([keys, outcome])))[0]
    return np.asarray(codes) if _FEWEST_DISTINCT <= codes.max() + 1 < len(codes) else None


def _row_keys(values: np.ndarray, first_column: int = 0) -> np.ndarray:
    """A hash of each row that is a sum over its cells, so that a column can be taken out of it."""
    salts = pd.util.hash_array(np.arange(values.shape[1]) + first_column + 1) | np.uint64(1)
    keys = np.empty(len(values), np.uint64)
    for rows in row_blocks(len(values)):
        bits = np.add(values[rows], 0.0, dtype=np.float64).view(np.uint64)
        bits ^= bits >> np.uint64(32)
        bits *= salts
        bits ^= bits >> np.uint64(29)
        keys[rows] = bits.sum(axis=1)
    return keys
