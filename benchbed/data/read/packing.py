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
from benchbed.data.read.source import Source

#: Rows that are packed at a time.
_ROWS = 15_000


def packed(batches: Iterable[pa.RecordBatch], names: list[str], source: Source) -> pa.Table:
    """The first rows stay text, as the header is among them."""
    # For each column, its parts: text, or a count of numbers.
    parts: list[list[pa.Array | int]] = [[] for _ in names]
    # Room for the most rows that the limit allows. Only what is written takes memory.
    room = source.limits.cells // len(names) + 2
    numbers = defaultdict[int, np.ndarray](lambda: np.empty(room))
    decimal, n_rows, longest = source.decimal, 0, 0
    for count, part in enumerate(_parts(batches)):
        if count == 1:
            decimal = decimal or decimal_shown([each[0] for each in parts])
        for j, cells in enumerate(part.columns):
            values = plain_numbers(cells, decimal) if count else None
            if values is not None and (decimal or not (np.floor(values) < values).any()):
                numbers[j][n_rows : n_rows + len(part)] = values
                parts[j].append(len(part))
            else:
                parts[j].append(cells.combine_chunks())
        n_rows, longest = n_rows + len(part), max(longest, len(part))
    nulls = pa.nulls(longest, pa.string())

    def joined(j: int) -> pa.ChunkedArray:
        if j not in numbers:
            return pa.chunked_array(parts[j], pa.string())
        values, start, chunks = pa.array(numbers[j][:n_rows]), 0, []
        for each in parts[j]:
            text: pa.Array = each
            if isinstance(each, int):
                text = nulls[:each]
            else:
                numbers[j][start : start + len(each)] = np.nan
            fields = [text, values[start : (start := start + len(text))]]
            chunks.append(pa.StructArray.from_arrays(fields, ["text", decimal or "."]))
        return pa.chunked_array(chunks)

    return pa.table(list(map(joined, range(len(names)))), names)


def _parts(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    waiting, n_rows, wanted = [], 0, _ROWS // 15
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
