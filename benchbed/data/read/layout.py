"""Finding the table among rows of text: its header, and what stands above and below it."""

import re
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from benchbed.data.read.cells import DATE, folded, listed, read_numbers, trimmed
from benchbed.data.read.limits import check_size
from benchbed.errors import UserError

#: Rows that are compared with a possible header.
SAMPLE = 100
_MOST_EXTRA_HEADERS = 3
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
_TOTAL = re.compile(
    r"((grand )?total(s|e|es)?|totaal|sum(me|a|ma)?|somme|gesamt|mean|average|mittelwert|moyenne)"
    r" ?([:(].*)?"
)


class Row(NamedTuple):
    #: Its line in the file, from 1.
    number: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in map(str.strip, self.cells) if cell]


class Layout(NamedTuple):
    names: list[str]
    #: The cases. Their cells in `span` stand under `names`.
    rows: list[Row]
    span: slice
    #: The header's cells as written, if there is one.
    header: list[str] | None


def find_table(
    rows: list[Row], header: bool | None, known_name: str | None, notes: list[str]
) -> Layout:
    """`known_name` is expected in the header."""
    rows, width, filled = _measured(rows)
    check_size(columns=width)
    rows = _without_remarks(rows, width, filled, notes)

    if header is None:
        header = _has_header(rows, width, known_name)
    if header:
        names, body = rows[0].cells, [row for row in rows[1:] if row.cells != rows[0].cells]
        if len(body) < len(rows) - 1:
            notes.append(f"Skipped {len(rows) - 1 - len(body)} repeat(s) of the header.")
        if len(names) == width - 1 and _has_row_names(body):
            notes.append("The header is one name short, so the first column holds row names.")
            names = ["", *names]
        # A row that is named as the target shows that the cases are in columns.
        is_named = known_name and body and folded(body[0].cells[0]) == folded(known_name)
        count = max(import_rows(body), 0 if is_named else _word_rows(body, width))
        body = without_extra_headers(body, count, notes)
    else:
        names, body = [""] * width, rows
    if not body:
        raise UserError("The file has a header but no rows. Give a table with a row for each case.")

    used = [position for position in range(len(names)) if _used(position, names, body)]
    start, stop = (used[0], used[-1] + 1) if used else (0, width)
    _check_widths(body, stop)
    if header:
        names = names[start:stop]
    else:
        names = [str(position) for position in range(stop - start)]
        notes.append(
            "The file has no header, so columns are named by position, from 0. "
            "If its first row holds names, set dataset.header=true."
        )
    return Layout(names, body, slice(start, stop), rows[0].cells if header else None)


def transposed(rows: list[Row], notes: list[str]) -> list[Row]:
    """A row for each column of the table among `rows`, numbered as that column."""
    rows, width, filled = _measured(rows)
    # The cases' names may have nothing before them, and must not pass for a title.
    rows = _without_remarks(rows, width, max(filled - 1, 1), notes)
    if len(rows[0].cells) == width - 1:
        rows[0] = Row(rows[0].number, ["", *rows[0].cells])
    _check_widths(rows, width)
    columns = zip(*(row.cells[:width] for row in rows), strict=True)
    return [Row(number, list(cells)) for number, cells in enumerate(columns, 1)]


def import_rows(body: list[Row]) -> int:
    """How many rows Qualtrics has added below the header. The last of them gives itself away."""
    tagged = (n for n, row in enumerate(body[:2], 1) if _IMPORT_ID.match("".join(row.filled[:1])))
    return max(tagged, default=0)


def without_extra_headers(body: list[Row], count: int, notes: list[str]) -> list[Row]:
    if count:
        lines = listed((", ".join(row.filled) for row in body[:count]), 3)
        notes.append(f"Skipped {count} more row(s) of the header: {lines}.")
    return body[count:]


def _word_rows(body: list[Row], width: int) -> int:
    """How many first rows hold questions or units: words above numbers, and no value."""
    below = body[_MOST_EXTRA_HEADERS:SAMPLE]
    for count, row in enumerate(body[:_MOST_EXTRA_HEADERS] if len(below) >= 5 else ()):
        evidence = _Evidence.of([row, *below], width)
        if evidence.names < 2 or evidence.values or _recurs(row, below):
            return count
    return _MOST_EXTRA_HEADERS if len(below) >= 5 else 0


def _recurs(row: Row, below: list[Row]) -> bool:
    """A word that its column uses again, such as "refused", is an answer."""
    pairs = (pair for other in below for pair in zip(row.cells, other.cells, strict=False))
    return any(cell == other and cell.strip() for cell, other in pairs)


def _measured(rows: list[Row]) -> tuple[list[Row], int, int]:
    """The rows that are not empty, and how many cells and filled cells they usually have."""
    rows = [row for row in rows if any(map(str.strip, row.cells))]
    if not rows:
        raise UserError("The file is empty. Give a table with a row for each case.")
    sample = rows[:: len(rows) // SAMPLE + 1]
    width = int(np.percentile([len(row.cells) for row in sample], 50, method="higher"))
    filled = int(np.percentile([len(row.filled) for row in sample], 75, method="higher"))
    return rows, width, filled


def _has_row_names(body: list[Row]) -> bool:
    """R writes no name above them."""
    distinct = len({row.cells[0] for row in body}) == len(body)
    return distinct and any(row.cells[-1].strip() for row in body)


def _used(position: int, names: list[str], body: list[Row]) -> bool:
    column = chain([names], (row.cells for row in body))
    return any(cells[position].strip() for cells in column if position < len(cells))


def _check_widths(body: list[Row], width: int) -> None:
    for row in body:
        if len(row.cells) < width or any(map(str.strip, row.cells[width:])):
            raise UserError(
                f"Line {row.number} has {len(row.cells)} cell(s), but the table has {width} "
                f"column(s): {listed(row.cells, 5)}. Correct that line, and quote any text that "
                "holds the separator. If the cells are split wrongly, set dataset.separator."
            )


def _without_remarks(rows: list[Row], width: int, filled: int, notes: list[str]) -> list[Row]:
    """Without titles above the table, comments in it, and totals and footnotes below it."""

    def is_remark(row: Row, most_cells: int) -> bool:
        return len(row.filled) <= most_cells and bool(_Sample.of([row.filled], 1).word[0, 0])

    def is_above_header(top: int) -> bool:
        if len(rows[top].filled) >= filled and len(rows[top].cells) <= width:
            return False
        below = len(rows[top + 1].filled)
        if below <= len(rows[top].filled) and len(rows[top].cells) == width:
            return False
        evidence = _Evidence.of(rows[top + 1 : top + SAMPLE], width)
        return evidence.names > 0 == evidence.values and below >= min(filled, width - 1)

    top, end = 0, len(rows)
    while top < min(end - 2, SAMPLE) and (
        is_remark(rows[top], filled // 2) or is_above_header(top)
    ):
        top += 1
    while end > top + 2 and filled > 1 and _is_footer(rows, end - 1, is_remark(rows[end - 1], 1)):
        end -= 1
    kept = [
        row
        for row in rows[top:end]
        if len(row.cells) >= width - 1 or not row.cells[0].startswith("#")
    ]
    numbers = {row.number for row in kept}
    if skipped := [row for row in rows if row.number not in numbers]:
        lines = listed((" ".join(row.filled) for row in skipped), 3)
        notes.append(f"Skipped {len(skipped)} line(s) that are not part of the table: {lines}.")
    return kept


def _is_footer(rows: list[Row], index: int, is_lone_text: bool) -> bool:
    start = [folded(cell) for cell in rows[index].filled[:3]]
    mark = start[0] if is_lone_text else next(filter(_TOTAL.fullmatch, start), None)
    if mark is None:
        return False
    # A word that the rows above use too is a label.
    above = rows[max(0, index - SAMPLE) : index]
    return not any(mark in map(folded, row.filled[:6]) for row in above)


def _has_header(rows: list[Row], width: int, known_name: str | None) -> bool:
    first = [folded(cell) for cell in rows[0].cells]
    if len(rows) == 1 or (width > 2 and first == [str(position) for position in range(width)]):
        return True
    evidence = _Evidence.of(rows[:SAMPLE], width)
    if 2 * evidence.values <= evidence.names + evidence.new_labels:
        return True
    if known_name and folded(known_name) in first:
        return True
    if evidence.names or (evidence.new_labels and not evidence.old_labels):
        raise UserError(
            f"Line {rows[0].number} mixes numbers and words, so it could be a header or data: "
            f"{listed(rows[0].cells)}. Set dataset.header=true or dataset.header=false."
        )
    return False


class _Sample(NamedTuple):
    number: np.ndarray
    word: np.ndarray

    @classmethod
    def of(cls, rows: list[list[str]], width: int) -> "_Sample":
        # A short row is aligned to the right, as R's header is above row names.
        cells = [cell for row in rows for cell in ([""] * (width - len(row)) + row)[:width]]
        numbers = read_numbers(trimmed(cells), (len(rows), width))
        return cls(numbers.present, numbers.word)


@dataclass(frozen=True)
class _Evidence:
    """Counts of the first row's cells, by how they compare with the cells below them."""

    #: Words above numbers or dates.
    names: int
    #: Cells like those below.
    values: int
    #: Words above repeated labels, that are not among them, and that are.
    new_labels: int
    old_labels: int

    @classmethod
    def of(cls, rows: list[Row], width: int) -> "_Evidence":
        rows = rows[: max(10, 200_000 // width)]
        number, word = _Sample.of([row.cells for row in rows], width)
        numeric = number[1:].sum(axis=0) > word[1:].sum(axis=0)
        names, values = int((numeric & word[0]).sum()), int((numeric & number[0]).sum())
        new_labels = old_labels = 0
        for position in np.flatnonzero(~numeric & word[0]):
            first, *below = (folded("".join(row.cells[position : position + 1])) for row in rows)
            if DATE.fullmatch(first):
                values += 1
            elif first in below:
                old_labels += 1
            elif len(set(below)) <= len(below) / 2:
                new_labels += 1
        return cls(names, values + old_labels, new_labels, old_labels)
