"""Reading a long delimited file in pieces, to the result that its rows would give one by one.

Its first and last lines show the layout, as in any file. Arrow reads each piece between them
straight into columns. A piece that holds anything unusual is split into rows after all.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from benchbed.data.clean.typed import HUGE, Cells, marks_shown
from benchbed.data.read import limits
from benchbed.data.read.cells import MISSING, PLACEHOLDERS, columns_of, read_numbers, trimmed
from benchbed.data.read.delimited import Delimited, single_spaced, split_rows
from benchbed.data.read.layout import SAMPLE, Layout, Row, find_table

#: The lines at each end that show the layout.
EDGE_LINES = 250
#: More comments and repeated headers than this would outweigh those lines.
_MOST_ODD_ROWS = 200
_BLANKS = [pad + mark for mark in MISSING + PLACEHOLDERS for pad in ("", " ")]
#: Lets only whole numbers pass. As integers, Arrow would also take 0x1F.
_NO_MARK = "\x7f"

#: By position: numbers, or text.
_Part: TypeAlias = dict[int, np.ndarray | pa.Array]


class _Piece(NamedTuple):
    first_line: int
    n_lines: int
    #: In UTF-8.
    content: bytes
    is_last: bool = False

    def rows(self, separator: str) -> list[Row]:
        return split_rows(self.content.decode(), separator, self.first_line)


def read_long(
    file: Delimited,
    header: bool | None,
    known_name: str | None,
    decimal: str | None,
    notes: list[str],
) -> Cells | None:
    """None if the file is short, or its ends do not show its layout."""
    if (first := next(_pieces(file))).is_last:
        return None
    head = first.rows(file.separator)
    if sum(bool(row.filled) for row in head) <= SAMPLE:
        return None
    layout = find_table(head, header, known_name, [])
    reader, numeric = _Reader.of(layout, file.separator, decimal), None
    # A word far down makes a column text, and its cells above are then needed as written.
    while numeric != reader.numeric:
        numeric, odd, said = set(reader.numeric), list[Row](), list[str]()
        columns = _Columns(len(layout.names), first.n_lines)
        for piece in _pieces(file):
            if piece.first_line > 1 and not piece.is_last:
                columns.append(reader.read(piece, odd))
            if len(odd) > _MOST_ODD_ROWS:
                find_table(head + odd[:20] + layout.rows, header, known_name, [])  # Names a fault.
                return None
            if piece.first_line * len(layout.names) > limits.MAX_CELLS:
                lines = sum(block.count("\n") for block in file.blocks())
                limits.check_size(cells=lines * len(layout.names))
        tail = piece.rows(file.separator)
        whole = find_table(head + odd + tail, header, known_name, said)
        top = [row for row in whole.rows if row.number <= first.n_lines]
        end = [row for row in whole.rows if row.number >= piece.first_line]
        is_same = (whole.names, whole.span) == (layout.names, layout.span)
        if not is_same or len(top) + len(end) < len(whole.rows) or len(end) < SAMPLE:
            return None
        above = reader.from_rows(top)
        columns.append(reader.from_rows(end))
    notes += said
    return Cells(layout.names, *columns.below(above), reader.mark)


class _Columns:
    """Numbers grow in place: joining their pieces at the end would double the memory."""

    def __init__(self, width: int, room: int) -> None:
        #: For the first rows, which are known last.
        self._room = room
        self._numbers = defaultdict[int, bytearray](lambda: bytearray(8 * room))
        self._text: list[list[pa.Array]] = [[] for _ in range(width)]

    def append(self, part: _Part) -> None:
        for j, cells in part.items():
            if isinstance(cells, np.ndarray):
                self._numbers[j] += np.ascontiguousarray(cells).data
            else:
                self._text[j].append(cells)

    def below(self, top: _Part) -> tuple[dict[int, pa.Array], dict[int, np.ndarray]]:
        """The columns of text and of numbers, each after its cells in `top`."""
        text, numbers = {}, {}
        for j, cells in top.items():
            if isinstance(cells, np.ndarray):
                numbers[j] = np.frombuffer(self._numbers[j])[self._room - len(cells) :]
                numbers[j][: len(cells)] = cells
            else:
                text[j] = pa.concat_arrays([cells, *self._text[j]])
                self._text[j].clear()
        return text, numbers


def _pieces(file: Delimited) -> Iterator[_Piece]:
    """The first lines, the middle in blocks, and the last lines. A short file is one piece."""
    line, rest = 1, b""
    for block in file.blocks():
        rest += block.encode()
        if line == 1 and _count(rest, b"\n", len(rest)) < 3 * EDGE_LINES:
            continue
        for is_head in (True, False) if line == 1 else (False,):
            end = 0 if is_head else len(rest)
            for _ in range(EDGE_LINES):
                end = rest.find(b"\n", end) + 1 if is_head else _line_before(rest, end)
            if end := _outside_quotes(rest, end):
                piece, rest = _Piece(line, _count(rest, b"\n", end), rest[:end]), rest[end:]
                yield piece
                line += piece.n_lines
    yield _Piece(line, rest.count(b"\n"), rest, is_last=True)


def _count(content: bytes, character: bytes, end: int) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(content, np.uint8, end) == ord(character)))


def _line_before(content: bytes, start: int) -> int:
    return content.rfind(b"\n", 0, max(start - 1, 0)) + 1


def _outside_quotes(content: bytes, end: int) -> int:
    """A line's start, near `end`, that is not in a cell of several lines."""
    start, count = end, _count(content, b'"', end) if b'"' in content else 0
    for _ in range(EDGE_LINES // 2):
        if count % 2 == 0:
            return start
        count -= content.count(b'"', before := _line_before(content, start), start)
        start = before
    return end  # The odd quote is part of a word, as in 5".


def _has_padded_quote(content: bytes, separator: str) -> bool:
    """Whether a cell starts with spaces and then a quote."""
    codes = np.frombuffer(content, np.uint8)
    before = codes[np.flatnonzero(codes == ord('"')) - 1]
    return bool((before == ord(" ")).any()) and bool(
        re.search(rf'(?m)(?:^|{re.escape(separator)}) +"'.encode(), content)
    )


@dataclass
class _Reader:
    layout: Layout
    separator: str
    #: The decimal mark, once the user or a cell has shown it. Until then numbers are whole.
    mark: str | None
    #: The columns that have held only plain numbers and missing cells so far.
    numeric: set[int]
    #: Each name of the header as a number, or NaN.
    header_values: np.ndarray = field(init=False)

    @classmethod
    def of(cls, layout: Layout, separator: str, mark: str | None) -> "_Reader":
        width = len(layout.names)
        reader = cls(layout, separator, mark, set(range(width)))
        reader.header_values = read_numbers(trimmed(layout.names), (width,)).point
        part = reader.from_rows(layout.rows)
        reader.numeric = {j for j in reader.numeric if not np.isnan(part[j]).all()}
        return reader

    def read(self, piece: _Piece, odd: list[Row]) -> _Part:
        """Rows that may be no part of the table, or faulty, are added to `odd` instead."""
        if (part := self._in_bulk(piece)) is not None:
            return part
        rows: list[Row] = []
        span = self.layout.span
        for row in piece.rows(self.separator):
            cells = row.cells
            if any(map(str.strip, cells)):
                is_short = len(cells) < span.stop or (len(cells) < self._width and "#" in cells[0])
                is_outside = any(map(str.strip, cells[: span.start] + cells[span.stop :]))
                (odd if is_short or is_outside or cells == self.layout.header else rows).append(row)
        return self.from_rows(rows)

    def from_rows(self, rows: list[Row]) -> _Part:
        """Also learns the decimal mark, and which columns are not plain numbers."""
        cells = [row.cells[self.layout.span] for row in rows]
        part: _Part = dict(enumerate(columns_of(cells, len(self.layout.names))))
        if not (positions := sorted(self.numeric)):
            return part
        text, shape = pa.concat_arrays([part[j] for j in positions]), (len(positions), len(rows))
        numbers = read_numbers(text, shape)
        is_plain = ~numbers.word.any(axis=1)
        shown = [mark for mark, by in marks_shown(numbers.transposed).items() if by[is_plain].any()]
        if self.mark is None and len(shown) == 1:
            self.mark = shown[0]
        values = numbers.comma if self.mark == "," else numbers.point
        is_bare = pc.match_substring_regex(text, rf"^[-+\deE{self.mark or ''}]*$").to_numpy(False)
        is_plain &= ~(numbers.present & ~(is_bare.reshape(shape) & (abs(values) < HUGE))).any(
            axis=1
        )
        self.numeric = {j for j, plain in zip(positions, is_plain, strict=True) if plain}
        return part | {
            j: row for j, row in zip(positions, values, strict=True) if j in self.numeric
        }

    @property
    def _width(self) -> int:
        return len(self.layout.rows[0].cells)

    def _in_bulk(self, piece: _Piece) -> _Part | None:
        """None if Arrow cannot read the piece, or might read it in another way."""
        content, start = piece.content, self.layout.span.start
        if self.separator == " ":
            content = single_spaced(content.decode(), " ").encode()
        has_quotes = b'"' in content
        types = {str(j): pa.null() for j in range(self._width)}
        for j in range(len(self.layout.names)):
            types[str(start + j)] = pa.float64() if j in self.numeric else pa.large_string()
        if has_quotes and self.separator != " " and _has_padded_quote(content, self.separator):
            return None  # To Arrow, such a quote opens no cell.
        try:
            table = csv.read_csv(
                pa.BufferReader(content),
                csv.ReadOptions(use_threads=False, block_size=len(content), column_names=[*types]),
                csv.ParseOptions(delimiter=self.separator, newlines_in_values=has_quotes),
                csv.ConvertOptions(
                    check_utf8=False,
                    column_types=types,
                    null_values=_BLANKS,
                    decimal_point=self.mark or _NO_MARK,
                ),
            )
        except ValueError:  # A ragged row, a cell that is not plain, or a separator beyond ASCII.
            return None
        if has_quotes and len(table) != piece.n_lines:
            return None  # A quote may never have been closed.
        part: _Part = {}
        for j, column in enumerate(table.columns[self.layout.span]):
            if j not in self.numeric:
                part[j] = pc.utf8_trim_whitespace(column).combine_chunks()
                continue
            part[j] = values = column.to_numpy()
            if np.count_nonzero(abs(values) < HUGE) + column.null_count < len(values):
                return None
        return None if self._may_have_empty_row_or_header(part, len(table)) else part

    def _may_have_empty_row_or_header(self, part: _Part, n_rows: int) -> bool:
        rows = np.arange(n_rows)
        for j in sorted(part, key=lambda j: j not in self.numeric):
            if j in self.numeric:
                values = part[j][rows]
                rows = rows[np.isnan(values) | (values == self.header_values[j])]
            else:
                either = pa.array(["", self.layout.names[j].strip()])
                rows = rows[pc.is_in(part[j].take(rows), either).to_numpy(False)]
            if not len(rows):
                return False
        return True
