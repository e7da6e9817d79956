"""Finding the table among rows of text: its header, and what stands above and below it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from benchbed.data.notes import quoting
from benchbed.data.read.cells import DATE, UNIT, folded, listed, read_numbers, trimmed
from benchbed.data.read.grid import Grid, Row
from benchbed.data.read.packing import equals
from benchbed.data.read.source import Source
from benchbed.errors import UserError

#: Rows that are compared with a possible header.
SAMPLE = 100
_MOST_EXTRA_HEADERS = 3
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
_TOTAL = re.compile(
    r"((grand )?total(s|e|es)?|totaal|sum(me|a|ma)?|somme|gesamt|mean|average|mittelwert|moyenne)"
    r" ?([:(].*)?"
)
_UNIT_CELL = re.compile(rf"[-=]+|[(\[]\D+[)\]]|(?:{UNIT.pattern})s?")
#: How a title or footnote starts, and a label or an identifier does not.
_PROSE = re.compile(r"[*#†(]|\S+:(\s|$)|\S+ \S+ \S")


def find_table(grid: Grid, source: Source, notes: list[str]) -> pa.Table:
    """The cases, under their names. The grid's first, last and ragged rows show where they are."""
    rows = grid.rows(each_end=int(np.clip(400_000 // grid.width, 20, 2 * SAMPLE)))
    rows, skipped, is_named = _without_remarks(rows, grid.width, source)
    _note_skipped(skipped, notes)
    header = source.header
    if header is None:
        header = is_named or _has_header(rows, grid.width, source)
    names, body, above = [""] * grid.width, rows, rows[0].number - 1
    if header:
        names, body = rows[0].cells, [row for row in rows[1:] if row.cells != rows[0].cells]
        if len(names) == grid.width - 1 and _has_row_names(body):
            notes.append("The header is one name short, so the first column holds row names.")
            names = ["", *names]
        if extra := body[: _extra_headers(body, grid.width, source)]:
            lines = listed((", ".join(row.filled) for row in extra), 3)
            notes.append(quoting(f"Skipped {len(extra)} more row(s) of the header.", lines))
        body, above = body[len(extra) :], max(row.number for row in (rows[0], *extra))
    if not body and not source.is_new:
        raise UserError("The file has a header but no rows. Give a table with a row for each case.")

    below = min((row.number for row in skipped if row.number > rows[-1].number), default=np.inf)
    kept = (grid.lines > above) & (grid.lines < below)
    if header and (repeats := kept & grid.matching(names)).any():
        notes.append(f"Skipped {repeats.sum()} repeat(s) of the header.")
        kept &= ~repeats
    kept &= ~_empty_rows(grid, kept, names, (above, rows[-1].number), source, notes)
    cells = grid.select(kept, [row for row in body if len(row.cells) != grid.width])
    used = [j for j, name in enumerate(names) if name.strip() or _has_content(cells, j)]
    start, stop = (used[0], used[-1] + 1) if used else (0, len(names))
    _check_widths(body, stop)
    if not header:
        names = [str(j - start) for j in range(stop)]
    if not header and not source.is_new:
        notes.append(
            "The file has no header, so columns are named by position, from 0. "
            "If its first row holds names, set dataset.header=true."
        )
    cells = cells if len(cells) else Grid.of([], stop).cells
    return cells.select(range(start, stop)).rename_columns(names[start:stop])


def transposed(grid: Grid, source: Source, notes: list[str]) -> Grid:
    """A row for each column of the table in `grid`, numbered as that column."""
    # The cases' names may have nothing before them, and must not pass for a title.
    rows, skipped, _ = _without_remarks(grid.rows(), grid.width, Source(source.path), spare=1)
    _note_skipped(skipped, notes)
    if len(rows[0].cells) == grid.width - 1:
        rows[0] = Row(rows[0].number, ["", *rows[0].cells])
    _check_widths(rows, grid.width)
    source.limits.check(columns=len(rows))
    columns = zip(*(row.cells[: grid.width] for row in rows), strict=True)
    return Grid.of([Row(number, list(cells)) for number, cells in enumerate(columns, 1)], len(rows))


def _note_skipped(rows: Sequence[Row], notes: list[str]) -> None:
    if rows:
        note = f"Skipped {len(rows)} line(s) that are not part of the table."
        notes.append(quoting(note, listed((" ".join(row.filled) for row in rows), 3)))


def _empty_rows(
    grid: Grid,
    kept: np.ndarray,
    names: list[str],
    span: tuple[int, int],
    source: Source,
    notes: list[str],
) -> np.ndarray:
    """True at those that are no cases. The lines in `span` are the header's and the last row's."""
    empty = kept & grid.is_empty
    if not source.is_new:
        return empty
    if len(names) == len(source.names):
        # With no other column in the file, this is how a case with no known value is written.
        empty &= (grid.lines > span[1]) & (grid.width == 1)
    blank = [*grid.lines[empty].tolist(), *(row.number for row in grid.ragged if not row.filled)]
    if between := sorted(line for line in blank if span[0] < line < span[1]):
        notes.append(
            f"Skipped {len(between):,} empty line(s), first line {between[0]}. To match "
            "predictions to rows, copy a column along with id=COLUMN."
        )
    return empty


def _extra_headers(body: list[Row], width: int, source: Source) -> int:
    """How many rows of questions, import codes or units stand below the header."""
    # Qualtrics adds up to two, and the last of them gives itself away.
    tagged = (n for n, row in enumerate(body[:2], 1) if _IMPORT_ID.match("".join(row.filled[:1])))
    # A row that is named as the target shows that the cases are in columns.
    is_named = body and source.count_names(body[0].cells[:1])
    # Units, or dashes in their place, need no rows below to show what they are.
    cells = [folded(cell) for cell in body[0].filled] if len(body) > 1 else []
    has_units = (
        len(cells) > 1
        and all(map(_UNIT_CELL.fullmatch, cells))
        and not _recurs(body[0], body[1:SAMPLE])
    )
    return max([0 if is_named else _word_rows(body, width), has_units, *tagged])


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


def _has_row_names(body: list[Row]) -> bool:
    """R writes no name above them."""
    distinct = len({row.cells[0] for row in body}) == len(body)
    return distinct and any(row.cells[-1].strip() for row in body)


def _has_content(cells: pa.Table, position: int) -> bool:
    return position < cells.num_columns and not equals(cells.column(position), "").all()


def _check_widths(body: list[Row], width: int) -> None:
    for row in body:
        if len(row.cells) < width or any(map(str.strip, row.cells[width:])):
            raise UserError(
                f"Line {row.number} has {len(row.cells)} cell(s), but the table has {width} "
                f"column(s): {listed(row.cells, 5)}. Correct that line, and quote any text that "
                "holds the separator. If the cells are split wrongly, set dataset.separator."
            )


def _without_remarks(
    rows: list[Row], width: int, source: Source, spare: int = 0
) -> tuple[list[Row], list[Row], bool]:
    """The table's rows; the titles, comments, totals and footnotes; and whether names told which.

    A header may have `spare` fewer filled cells than a usual row.
    """
    if not rows:
        raise UserError("The file is empty. Give a table with a row for each case.")
    counts = [len(row.filled) for row in rows if len(row.cells) == width] or [width]
    filled = max(int(np.percentile(counts, 75, method="higher")) - spare, 1)
    named = _named_row(rows[:SAMPLE], source) if source.is_new else None
    top, end = _titles(rows, width, filled) if named is None else named, len(rows)
    if named is not None:
        width, filled = max(width, len(rows[top].cells)), len(rows[top].filled)
    while (
        end > top + 2
        and filled > 1
        and _is_footer(rows[max(top, end - SAMPLE) : end], width, source)
    ):
        end -= 1
    kept = [row for row in rows[top:end] if not _is_comment(row, width)] or rows[top:end]
    numbers = {row.number for row in kept}
    return kept, [row for row in rows if row.number not in numbers], named is not None


def _is_comment(row: Row, width: int) -> bool:
    """A spreadsheet pads it to the table's width. `#12` and `#N/A` are cells."""
    if len(row.cells) == width:
        return row.cells[0].startswith("# ") and len(row.filled) == 1 < width - 1
    return row.cells[0].startswith("#") and (len(row.cells) < width or row.cells[0][1:2] == " ")


def _named_row(rows: list[Row], source: Source) -> int | None:
    """The header of new rows is where the model's columns are named."""
    if source.header is False:
        return None
    scores = [(source.count_names(row.cells), len(row.filled) > 1) for row in rows]
    if max(scores)[0]:
        return scores.index(max(scores))
    if source.header is None and source.names and all(map(str.isdecimal, source.names)):
        raise UserError(
            f"The model's columns are numbered ({listed(source.names)}), so a header cannot be "
            "told from data. Set header=true, or header=false if the numbers are positions from 0."
        )
    return None


def _starts_with_word(row: Row) -> bool:
    return bool(_Sample.of([row.filled[:1]], 1).word[0, 0])


def _titles(rows: list[Row], width: int, filled: int) -> int:
    """How many rows stand above the header. A usual row has `filled` cells with content."""

    def is_title(top: int) -> bool:
        row, below = rows[top], len(rows[top + 1].filled)
        if _is_comment(row, width) or (len(row.filled) <= filled // 2 and _starts_with_word(row)):
            return True
        if len(row.filled) >= filled and len(row.cells) <= width:
            return False
        if below <= len(row.filled) and len(row.cells) == width:
            return False
        evidence = _Evidence.of(rows[top + 1 : top + SAMPLE], width)
        return evidence.names > 0 == evidence.values and below >= min(filled, width - 1)

    most = max(len(rows) - 2, 0)
    return next((top for top in range(most) if not is_title(top)), most)


def _is_footer(rows: list[Row], width: int, source: Source) -> bool:
    """Whether the last of `rows` is a footnote or holds totals."""
    *above, last = rows
    start, is_prose = [folded(cell) for cell in last.filled[:3]], _PROSE.match(last.filled[0])
    if len(last.cells) < width and (is_prose or len(start) == 1) and _starts_with_word(last):
        return True
    # A new row may have one known value, and "average" may be the label of another column.
    is_lone_text = len(start) == 1 and _starts_with_word(last) and (is_prose or not source.is_new)
    totals = filter(_TOTAL.fullmatch, start[: 1 if source.is_new else 3])
    mark = start[0] if is_lone_text else next(totals, None)
    if mark is None or mark in map(folded, source.levels):
        return False
    # A word that the rows above use too is a label.
    return not any(mark in map(folded, row.filled[:6]) for row in above[1:])


def _has_header(rows: list[Row], width: int, source: Source) -> bool:
    first = [folded(cell) for cell in rows[0].cells]
    if len(rows) == 1 or (width > 2 and first == [str(position) for position in range(width)]):
        return True
    if (
        source.is_new
        or source.count_names(first)
        or (_has_years(rows[0]) and not _has_years(rows[1]))
    ):
        return True
    evidence = _Evidence.of(rows[:SAMPLE], width)
    if 2 * evidence.values <= evidence.names + evidence.new_labels:
        return True
    if evidence.names or (evidence.new_labels and not evidence.old_labels):
        raise UserError(
            f"Line {rows[0].number} mixes numbers and words, so it could be a header or data: "
            f"{listed(rows[0].cells)}. Set dataset.header=true or dataset.header=false."
        )
    return False


def _has_years(row: Row) -> bool:
    """Whether it ends in years at even steps, as a statistical office's header does."""
    if len(last := row.filled[-4:]) < 4 or not all(
        re.fullmatch(r"(19|20)\d\d", each) for each in last
    ):
        return False
    steps = set(np.diff(list(map(int, last))))
    return len(steps) == 1 and steps != {0}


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
