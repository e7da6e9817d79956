"""Columns of text with nothing but plain numbers. They are cast in bulk, and need no schema."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchbed.data.read.cells import MISSING, PLACEHOLDERS, read_numbers, trimmed

#: From here on, float64 would merge long codes that differ in their last digits.
HUGE = 1e15
_BLANKS = pa.array(MISSING + PLACEHOLDERS)
_NULL, _SAMPLE_CELLS = pa.scalar(None, pa.string()), 20_000


def decimal_shown(
    columns: Sequence[pa.Array | pa.ChunkedArray],
    as_text: Callable[[Any], Any] = lambda cells: cells,
) -> str | None:
    """The decimal mark that the first and last rows' numbers show, if they show just one."""
    if not columns or not len(columns[0]):
        return None
    columns = columns[:: len(columns) // 1000 + 1]
    n_rows, end = len(columns[0]), _SAMPLE_CELLS // len(columns) // 2
    starts = (0, n_rows - end) if n_rows > 2 * end else (0, end)
    parts = (as_text(each.slice(at, end)).to_pylist() for each in columns for at in starts)
    numbers = read_numbers(trimmed(chain.from_iterable(parts)), (len(columns), -1))
    is_numeric = numbers.present.sum(axis=1) > numbers.word.sum(axis=1)
    marks = numbers.marks(among=is_numeric[:, None])
    return marks.pop() if len(marks) == 1 else None


def plain_numbers(cells: pa.ChunkedArray, decimal: str | None) -> np.ndarray | None:
    """None unless every cell is missing or a bare number with one reading under that mark."""
    # A cast that fails is slow, so the first cells are tried first.
    is_likely = decimal != "," and (len(cells) < 1000 or _cast(cells[:200]) is not None)
    values = _cast(cells) if is_likely else None
    if values is None:
        if _cast(_bare(cells[:200], decimal)) is None or (decimal == "," and _count(cells, ".")):
            return None
        values = _cast(cells := _bare(cells, decimal))
    if values is None or cells.null_count == len(cells):
        return None
    # Beside 917, and with no decimal mark known, 1.247 may be a thousand and more.
    if decimal is None and 0 < _count(cells, ".") < len(cells) - cells.null_count:
        return None
    start = values[:1000]
    if not (np.floor(start) < start).any():
        # Leading zeros and very many digits suggest codes.
        is_padded = pc.and_(pc.starts_with(cells, "0"), pa.array(values >= 1))
        if pc.any(is_padded).as_py() or (np.isfinite(values) & (np.abs(values) >= HUGE)).any():
            return None
    return values


def _bare(cells: pa.ChunkedArray, decimal: str | None) -> pa.ChunkedArray:
    """With no padding, null for a missing cell, and a decimal point."""
    cells = pc.utf8_trim_whitespace(cells)
    cells = pc.if_else(pc.is_in(cells, _BLANKS), _NULL, cells)
    return pc.replace_substring(cells, ",", ".") if decimal == "," else cells


def _cast(cells: pa.ChunkedArray) -> np.ndarray | None:
    try:
        return np.asarray(pc.cast(cells, pa.float64()).to_numpy(False))
    except pa.ArrowInvalid:
        return None


def _count(cells: pa.ChunkedArray, mark: str) -> int:
    return int(pc.sum(pc.match_substring(cells, mark)).as_py() or 0)
