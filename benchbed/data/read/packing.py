"""Holding a long file's plain numbers as floats. As text they would take three times the memory.

A packed column is a struct. Each cell is either in its first field, as text, or in its second, as
a number. That field is named by the decimal mark.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchbed.data.read.plain import decimal_shown, plain_numbers

#: Rows that are packed at a time.
_ROWS = 20_000


def packed(batches: Iterable[pa.RecordBatch], names: list[str], decimal: str | None) -> pa.Table:
    """The first rows stay text, as the header is among them."""
    # For each column, its parts as text or as a count of numbers. The numbers grow in place.
    chunks: list[list[pa.Array | int]] = [[] for _ in names]
    numbers, n_rows = defaultdict[int, bytearray](bytearray), 0
    for part in _parts(batches):
        if not n_rows:
            first = part
        elif n_rows == len(first):
            decimal = decimal or decimal_shown(first.columns)
        for j, cells in enumerate(part.columns):
            values = plain_numbers(cells, decimal) if n_rows else None
            if values is not None and (decimal or not (np.floor(values) < values).any()):
                numbers[j] += _gap(numbers[j], n_rows)
                numbers[j] += values.data
                chunks[j].append(len(values))
            else:
                chunks[j].append(cells.combine_chunks())
        n_rows += len(part)
    nulls = pa.nulls(max([0, *(k for j in numbers for k in chunks[j] if type(k) is int)]), "string")

    def joined(j: int) -> pa.ChunkedArray:
        text = [nulls[:each] if isinstance(each, int) else each for each in chunks[j]]
        if j not in numbers:
            return pa.chunked_array(text, pa.string())
        numbers[j] += _gap(numbers[j], n_rows)
        values, ends = pa.array(np.frombuffer(numbers[j])), np.cumsum(list(map(len, text)))
        fields = (
            [each, values[end - len(each) : end]] for each, end in zip(text, ends, strict=True)
        )
        keys = ["text", decimal or "."]
        return pa.chunked_array([pa.StructArray.from_arrays(each, keys) for each in fields])

    return pa.table(list(map(joined, range(len(names)))), names)


def _gap(numbers: bytearray, n_rows: int) -> bytes:
    """NaN for the rows that stayed text."""
    return np.full(n_rows - len(numbers) // 8, np.nan).tobytes()


def _parts(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    waiting, n_rows, wanted = [], 0, _ROWS // 10
    for batch in batches:
        waiting.append(batch)
        if (n_rows := n_rows + len(batch)) >= wanted:
            yield pa.Table.from_batches(waiting)
            waiting, n_rows, wanted = [], 0, _ROWS
    if waiting:
        yield pa.Table.from_batches(waiting)


def packed_like(table: pa.Table, text: pa.Table) -> pa.Table:
    """`text` with the types of `table`, so that the two can be joined."""
    columns = [
        pa.StructArray.from_arrays([each.combine_chunks(), pa.nulls(len(each), "f8")], fields=kind)
        if pa.types.is_struct(kind)
        else each
        for each, kind in zip(text.columns, table.schema.types, strict=True)
    ]
    return pa.table(columns, table.column_names)


def unpacked_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_struct(column.type):
        return column
    text, numbers = column.flatten()
    numbers = pc.if_else(pc.is_nan(numbers), None, numbers)
    whole = pc.cast(numbers, pa.int64(), safe=False)
    digits = pc.cast(whole, pa.string())
    written = pc.if_else(
        pc.equal(pc.cast(whole, pa.float64(), safe=False), numbers),
        digits,
        pc.cast(numbers, "string"),
    )
    return pc.coalesce(text, pc.replace_substring(written, ".", column.type[1].name))


def unpacked_numbers(column: pa.ChunkedArray, decimal: str | None) -> np.ndarray | None:
    """As `plain_numbers`."""
    if not pa.types.is_struct(column.type):
        return plain_numbers(column, decimal)
    text, numbers = column.flatten()
    values, start = _in_one_piece(numbers), 0
    for chunk in text.chunks:
        if chunk.null_count < len(chunk):
            if (rest := plain_numbers(chunk, decimal)) is None:
                return None
            np.copyto(values[start : start + len(chunk)], rest, where=~np.isnan(rest))
        start += len(chunk)
    return values


def _in_one_piece(numbers: pa.ChunkedArray) -> np.ndarray:
    """With no copy, unless rows have been taken out or moved since packing."""
    if len({chunk.buffers()[1].address for chunk in numbers.chunks}) == 1 < numbers.num_chunks:
        first, last = numbers.chunks[0], numbers.chunks[-1]
        if last.offset + len(last) - first.offset == len(numbers):
            return np.frombuffer(first.buffers()[1], float, len(numbers), 8 * first.offset)
    return np.array(numbers.to_numpy())


def equals(column: pa.ChunkedArray, cell: str) -> np.ndarray:
    """Where it holds that word, or with "", nothing. Padding is ignored."""
    found = [np.zeros(0, dtype=bool)]
    for chunk in column.chunks:
        text, *numbers = chunk.flatten() if pa.types.is_struct(chunk.type) else [chunk]
        if text.null_count == len(text):
            same = np.full(len(text), not cell)
        else:
            same = pc.fill_null(pc.equal(pc.utf8_trim_whitespace(text), cell), not cell).to_numpy(
                False
            )
        found.append(same & np.isnan(numbers[0].to_numpy(False)) if numbers else same)
    return np.concatenate(found)
