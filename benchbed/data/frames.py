"""Working on a data frame that may be very long or very wide, without copying it."""

from collections.abc import Iterator, Mapping
from typing import Any

import narwhals.stable.v2 as narwhals
import numpy as np
import pandas as pd
from scipy import sparse

from benchbed.data.sparse_frame import SparseFrame

#: The most rows that a check looks at, where a sample will do.
SAMPLE_ROWS = 20_000
_BLOCK_CELLS = 1_000_000


def as_pandas(table: Any) -> Any:
    """A polars, Arrow or sparse table as a pandas frame. Anything else is returned as it is."""
    if isinstance(table, SparseFrame):
        return table.dense()
    if isinstance(table, pd.DataFrame | np.ndarray):
        return table
    frame = narwhals.from_native(table, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    return frame.to_pandas() if isinstance(frame, narwhals.DataFrame) else table


def as_table(table: Any) -> Any:
    """As `as_pandas`, but a table that is worth holding sparse becomes a `SparseFrame`."""
    table = SparseFrame(table) if sparse.issparse(table) else table
    return table if isinstance(table, SparseFrame) and table.is_worth_sparse else as_pandas(table)


def sample_rows(n_rows: int, most: int = SAMPLE_ROWS) -> np.ndarray:
    """All of them, or always the same random ones, in order. A stride could meet a cycle."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False, shuffle=False))


def number_blocks(frame: pd.DataFrame) -> Iterator[tuple[pd.Index, np.ndarray]]:
    """The numeric columns' names and values (rows, columns): many short ones, or one long one."""
    numbers = frame.select_dtypes("number")
    step = 1 if len(frame) > SAMPLE_ROWS else _BLOCK_CELLS // max(len(frame), 1)
    for start in range(0, numbers.shape[1], step):
        block = numbers.iloc[:, start : start + step]
        is_float = (block.dtypes == np.float64).all()
        yield (
            block.columns,
            block.to_numpy() if is_float else block.to_numpy(float, na_value=np.nan),
        )


def with_columns(frame: pd.DataFrame, changed: Mapping[Any, Any]) -> pd.DataFrame:
    """`frame`, whose names are distinct, with those columns replaced."""
    if len(changed) > 50:  # One at a time, they would fragment it.
        parts = [frame.drop(columns=list(changed)), pd.DataFrame(changed, index=frame.index)]
        return pd.concat(parts, axis=1)[frame.columns]
    frame = frame.copy(deep=False)
    for name, column in changed.items():
        frame[name] = column
    return frame


def as_matrix(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """(rows, columns) with codes for text and NaN for a missing cell, and which are text."""
    is_text = np.array([dtype.kind != "f" for dtype in frame.dtypes], dtype=bool)
    if not is_text.any():
        return frame.to_numpy(), is_text
    values = np.empty(frame.shape, order="F")
    for names, block in number_blocks(frame.loc[:, ~is_text]):
        values[:, frame.columns.get_indexer(names)] = block
    for position in np.flatnonzero(is_text):
        codes = pd.factorize(frame.iloc[:, position])[0]
        values[:, position] = np.where(codes < 0, np.nan, codes)
    return values, is_text
