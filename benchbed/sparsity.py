"""Tables that are mostly zeros: when one is held sparse, and what can be asked of either form.

The form follows from the cells alone, so a result never depends on the form that was given.
"""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from benchbed.errors import UnsuitableError

#: (rows, columns): a NumPy array or, for a table that `is_worth_sparse`, a `csc_array`.
Matrix: TypeAlias = Any

#: A table with more cells is sparse if a third of them at most are not 0.
DENSE_CELLS = 50_000_000
#: So is a smaller one of over this many cells and columns, with at most this share not 0.
_FEWEST_CELLS, _FEWEST_COLUMNS, _FULLEST = 5_000_000, 1000, 0.05
#: The dense table, the standardised one, and a method's working copy.
_DENSE_COPIES = 3


def is_worth_sparse(shape: tuple[int, ...], n_nonzero: int) -> bool:
    cells = int(shape[0]) * int(shape[1])
    if cells > DENSE_CELLS:
        return n_nonzero <= cells / 3
    return cells > _FEWEST_CELLS and shape[1] > _FEWEST_COLUMNS and n_nonzero <= _FULLEST * cells


def in_best_form(table: Any) -> Matrix:
    """An array or any SciPy matrix, sparse or dense as its cells decide."""
    if sparse.issparse(table):
        table = canonical(table)
        return table if is_worth_sparse(table.shape, table.nnz) else dense(table)
    if is_worth_sparse(table.shape, 0) and is_worth_sparse(
        table.shape, int(np.count_nonzero(table))
    ):
        return table if np.isnan(table).any() else canonical(table)
    return table


def canonical(table: Any) -> Matrix:
    """A sparse copy with sorted 32-bit indices, which scikit-learn needs, and no stored zero."""
    table = sparse.csc_array(table, dtype=np.float64, copy=True)
    table.sum_duplicates()
    table.eliminate_zeros()
    table.indices, table.indptr = sparse.safely_cast_index_arrays(table)
    return table


def dense(table: Matrix) -> np.ndarray:
    if not sparse.issparse(table):
        return np.asarray(table)
    n_rows, n_columns = map(int, table.shape)
    if n_rows * n_columns > DENSE_CELLS:
        import psutil

        needed, free = _DENSE_COPIES * 8 * n_rows * n_columns, psutil.virtual_memory().available
        if needed > free:
            raise UnsuitableError(
                f"It needs a dense table. With their zeros, {n_rows:,} rows and {n_columns:,} "
                f"columns would take about {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are "
                "free. Use sieve, lasso, gl or agl, or drop the rarest columns."
            )
    return np.asarray(table.toarray(order="C"))


def column(table: Matrix, j: int) -> np.ndarray:
    if not sparse.issparse(table):
        return np.asarray(table[:, j])
    return np.asarray(table[:, j : j + 1].toarray()[:, 0])


def take(table: Matrix, columns: np.ndarray) -> Matrix:
    """A copy of the columns at those positions, in the same form."""
    return table[:, columns] if sparse.issparse(table) else np.take(table, columns, axis=1)


def with_cells(table: Matrix, values: np.ndarray) -> Matrix:
    """A sparse table with other values in its stored cells."""
    return sparse.csc_array((values, table.indices, table.indptr), table.shape)


def fullest(table: Matrix, count: int) -> np.ndarray:
    """The positions of the `count` columns of a sparse table that have the fewest zeros."""
    return np.sort(np.argsort(-np.diff(table.indptr), kind="stable")[:count])


def relatedness(table: Matrix, scores: np.ndarray) -> np.ndarray:
    """For each sparse column, a chi-square against `scores` (outputs, rows), summed over those.

    It is that of the column's values or, if larger, of whether they are 0.
    """
    scores = scores - scores.mean(axis=1, keepdims=True)
    scores = scores / (np.abs(scores).max(axis=1, keepdims=True) + 1e-300)
    scores /= scores.std(axis=1, keepdims=True) + 1e-300
    largest = np.repeat(abs(table).max(axis=0).toarray(), np.diff(table.indptr))
    found = np.zeros(table.shape[1])
    for cells in table.data / largest, np.ones(table.nnz):
        own = with_cells(table, cells)
        squares = with_cells(table, cells**2).sum(axis=0) - own.sum(axis=0) ** 2 / table.shape[0]
        found = np.maximum(found, np.square(scores @ own).sum(axis=0) / squares.clip(1e-6))
    return found


def ranks(table: Matrix) -> Matrix:
    """Each sparse column's mid-ranks, less that of 0, so that they stay sparse."""
    counts = np.diff(table.indptr)
    owners = np.repeat(np.arange(len(counts)), counts)
    order = np.lexsort((table.data, owners))
    ordered = table.data[order]
    is_new = np.append(True, (np.diff(ordered) != 0) | (np.diff(owners) != 0))
    ties = np.diff(np.append(np.flatnonzero(is_new), len(ordered)))
    middles = np.repeat(ties.cumsum() - (ties - 1) / 2, ties) - table.indptr[owners]
    zeros = (table.shape[0] - counts)[owners]
    of_zero = np.bincount(owners, ordered < 0, len(counts))[owners] + (zeros + 1) / 2
    values = np.empty(len(ordered))
    values[order] = middles + zeros * (ordered > 0) - of_zero
    return with_cells(table, values)
