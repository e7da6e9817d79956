"""Splitting CSV and its relatives into cells."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from benchbed.data.read.grid import Grid, Row
from benchbed.data.read.packing import packed
from benchbed.data.read.source import Source
from benchbed.errors import UserError

#: Gives a file's text from the start, in blocks of whole lines and about so many characters.
Blocks = Callable[[int], Iterator[str]]

_SEPARATORS = ("\t", ";", "|", ",", " ")
#: ASCII's unit separator, which no table holds. It leaves the lines of a one-column file whole.
_UNIT_SEPARATOR = "\x1f"
#: Such as `1,5 2,5`, which is also the three cells `1`, `5 2` and `5`.
_COMMA_NUMBERS = re.compile(r"(?=.*,)(?=.*[\t;| ])(?:[-+]?[\d.]++(?:,\d++)?(?:[\t;| ]++|$))++")


def read_delimited(blocks: Blocks, start: str, source: Source) -> Grid:
    """`start` is the first block, which shows the separator and the usual number of cells."""
    given = source.separator or _sniff_separator(start, source)
    separator = given if given.isascii() else _UNIT_SEPARATOR

    def tidied(block: str) -> str:
        return _tidied(block.replace(given, separator) if given != separator else block, separator)

    head = [row.cells for row in islice(_rows([tidied(start)], separator), 1000) if row.filled]
    if not head:
        raise UserError("The file is empty. Give a table with a row for each case.")
    widths = [len(cells) for cells in head if not cells[0].startswith("#")] or [len(head[-1])]
    width = int(np.percentile(widths, 50, method="higher"))
    source.limits.check(columns=width)
    # Small blocks stay in the processor's cache, but each costs some work for every column.
    size = max(2**18, 2000 * width)
    text: Iterator[str] = map(tidied, blocks(size))
    if source.is_new and width > 1:
        # Arrow would read an empty line as a row of empty cells, which may be a case.
        text = (re.sub(r"(?m)^\n", " \n", block) for block in text)
    stream, ragged = _Utf8Stream(text, width, source), dict[int, str]()

    def set_aside(row: Any) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    names = [str(j) for j in range(width)]
    try:
        batches = arrow_csv.open_csv(
            stream,
            arrow_csv.ReadOptions(use_threads=False, block_size=16 * size, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        cells = batches.read_all() if source.is_new else packed(batches, names, source)
    except pa.ArrowInvalid as error:
        _first_lines(map(tidied, blocks(size)), separator)  # Names a quote that is never closed.
        raise UserError(f"'{source.path}' cannot be split into cells ({error}).") from error
    lines = np.arange(1, len(cells) + len(ragged) + 1)
    if len(lines) < stream.n_lines:  # Some cell has several lines.
        lines = _first_lines(map(tidied, blocks(size)), separator)
    others = [next(_rows([each], separator, lines[j]), Row(0, [])) for j, each in ragged.items()]
    return Grid(cells, np.delete(lines, list(ragged)) if ragged else lines, others)


class _Utf8Stream(io.RawIOBase):
    """Blocks of text as a file for Arrow, so that the whole text is never held."""

    def __init__(self, blocks: Iterator[str], width: int, source: Source) -> None:
        self._blocks, self._width, self._limits, self._rest = blocks, width, source.limits, b""
        self.n_lines = 0

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if not self._rest:
            self._rest = next(self._blocks, "").encode()
            self.n_lines += int(np.count_nonzero(np.frombuffer(self._rest, np.uint8) == ord("\n")))
            self._limits.check(cells=(self.n_lines - 1) * self._width)
        part, self._rest = self._rest[:size], self._rest[size:]
        return part


def _sniff_separator(start: str, source: Source) -> str:
    """CleverCSV's verdict on the first lines, among the separators that fit the header."""
    filled = (line.strip("\n") for line in _lines(start) if line.strip())
    lines = list(islice((line for line in filled if not line.startswith("# ")), 60))
    candidates = list(_SEPARATORS)
    if source.is_new and len(source.names) == 1 and _is_one_column(lines, source):
        return _UNIT_SEPARATOR
    table = [re.sub(r"([,;|]) +", r"\1", line) for line in lines if not line.startswith("#")]
    if even := [each for each in candidates if _splits_evenly(table, each)]:
        candidates = even
    else:
        named = {each: _most_names(lines, each, source) for each in _SEPARATORS if each != " "}
        if most := max(named.values()):
            candidates = [each for each in named if named[each] == most]
    if len(candidates) > 1:
        from clevercsv import Detector

        dialect = Detector().detect("\n".join(line[:2000] for line in lines), candidates)
        candidates = [dialect.delimiter] if dialect and dialect.delimiter else []
    separator = next(iter(candidates), ",")
    last = [_COMMA_NUMBERS.fullmatch(line[:2000].strip()) for line in lines[len(lines) // 2 :]]
    if separator == "," and last and all(last):
        raise UserError(
            f"The commas in '{lines[-1][:40]}' could separate cells or mark decimals. Name the "
            "separator: dataset.separator=comma, space, semicolon or tab."
        )
    return separator


def _split(lines: list[str], separator: str) -> Iterator[list[str]]:
    """Roughly, for comparing separators."""
    for line in lines:
        unquoted = re.sub(r'"([^"]*)"', lambda cell: cell[1].replace(separator, "_"), line)
        yield _tidied(unquoted, separator).split(separator)


def _splits_evenly(lines: list[str], separator: str) -> bool:
    widths = {len(cells) for cells in _split(lines, separator)}
    return len(widths) == 1 and widths != {1}


def _most_names(lines: list[str], separator: str, source: Source) -> int:
    rows = (cells for cells in _split(lines[:20], separator) if len(cells) > 1)
    return max(map(source.count_names, rows), default=0)


def _is_one_column(lines: list[str], source: Source) -> bool:
    """Whether the one expected name has a line to itself, and stands in no wider header."""
    is_alone = any(source.count_names([line.strip('" ')]) for line in lines)
    return is_alone and not any(_most_names(lines, each, source) for each in _SEPARATORS)


def _tidied(text: str, separator: str) -> str:
    """Without the padding that would pass for a separator, or hide a cell's opening quote."""
    if separator == " ":
        if "  " in text or "\t" in text:
            text = re.sub("[ \t]{2,}|\t", " ", text)
        return text.replace(" \n", "\n").replace("\n ", "\n").strip(" ")
    if '"' in text and ' "' in text:
        quoted = rf'(?m)(?:^|(?<={re.escape(separator)})) *+("(?:[^"]|"")*+")'
        return re.sub(quoted, r"\1", text)
    return text


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _first_lines(blocks: Iterable[str], separator: str) -> np.ndarray:
    """The line on which each row starts. A stray quote would swallow rows, so it is refused."""
    return np.array([row.number for row in _rows(blocks, separator, strict=True)])


def _rows(
    blocks: Iterable[str], separator: str, first_line: int = 1, strict: bool = False
) -> Iterator[Row]:
    lines = chain.from_iterable(map(_lines, blocks))
    reader, line = csv.reader(lines, delimiter=separator, strict=strict), int(first_line)
    try:
        for cells in reader:
            yield Row(line, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise UserError(
            f'The row that starts on line {line} cannot be read ({error}). Look for a stray ".'
        ) from error
