"""Reading a user's file into a data frame of typed columns."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchbed.data.tables.cells import (
    MISSING,
    NOT_APPLICABLE,
    Numbers,
    as_text,
    read_numbers,
    trimmed,
)
from benchbed.data.tables.formats import open_table
from benchbed.data.tables.joining import joined
from benchbed.data.tables.labelled import with_value_labels
from benchbed.data.tables.layout import find_table
from benchbed.data.tables.missing import Codes, as_codes
from benchbed.data.tables.names import distinct_names
from benchbed.errors import UserError, unknown

_DECIMAL_MARKS = {".": ".", "point": ".", ",": ",", "comma": ","}


@dataclass(frozen=True)
class LoadedTable:
    #: Its names are as in the file, so they may repeat.
    frame: pd.DataFrame
    #: What was skipped or assumed.
    notes: Sequence[str]
    #: The decimal mark that the user named, or that cells of text needed.
    decimal: str | None = None


def read_table(
    path: str | Path, header: bool | None = None, encoding: str = "utf-8"
) -> pd.DataFrame:
    """Columns of numbers are float64. The rest are text, even if only one cell is a word."""
    table = load_table(path, header=header, encoding=encoding)
    for note in table.notes:
        logging.getLogger(__name__).info(note)
    return table.frame.set_axis(distinct_names(table.frame.columns), axis="columns")


def load_table(
    path: str | Path,
    *,
    header: bool | None = None,
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    known_name: str | None = None,
    missing: Codes = None,
    transpose: bool = False,
    join: str | Path | None = None,
) -> LoadedTable:
    """With `missing`, the usual marks stay among words. `to_dataset` then applies the codes."""
    if transpose not in (None, True, False):
        raise UserError(f"dataset.transpose must be true or false, not {transpose!r}.")
    if header not in (None, True, False):
        raise UserError(f"dataset.header must be true or false, not {header!r}.")
    if decimal is not None and str(decimal) not in _DECIMAL_MARKS:
        raise unknown("dataset.decimal", decimal, ["point", "comma"])
    mark = None if decimal is None else _DECIMAL_MARKS[decimal]
    codes, notes = as_codes(missing), list[str]()
    file, usual_marks = Path(path).expanduser(), codes is None
    try:
        content = open_table(file, encoding, separator, sheet, known_name, notes, bool(transpose))
    except (OSError, RuntimeError) as error:
        raise UserError(f"Cannot read '{path}': {error}") from error
    if isinstance(content, pd.DataFrame):
        frame = typed_frame(with_value_labels(content, codes or (), notes), mark, usual_marks)
    else:
        names, rows = find_table(content, header, known_name, notes)
        text = trimmed(chain.from_iterable(rows))
        del content, rows
        frame, shown = _typed(text, names, mark, usual_marks)
        mark = mark or shown
    if join is not None:
        try:
            second = load_table(
                str(join), encoding=encoding, decimal=decimal, known_name=known_name, missing=codes
            )
        except UserError as error:
            raise UserError(f"dataset.join: {error}") from error
        name = Path(str(join)).name
        notes += [f"In '{name}': {note}" for note in second.notes]
        frame = joined(frame, second.frame, name, notes)
    return LoadedTable(frame, notes, mark)


def typed_frame(
    frame: pd.DataFrame, decimal: str | None = None, usual_marks: bool = True
) -> pd.DataFrame:
    """A data frame of any dtypes, typed as its CSV file would be. Categories stay text.

    Without `usual_marks`, NA and its like are missing among numbers, but labels among words.
    """
    names = [str(name) for name in frame.columns]
    frame = frame.set_axis(range(len(names)), axis="columns").reset_index(drop=True)
    kinds = np.array([dtype.kind for dtype in frame.dtypes], dtype="U1")
    is_number = np.isin(kinds, ["i", "u", "f"])
    values = frame.loc[:, is_number].to_numpy(float, na_value=np.nan)
    is_code = (np.abs(values) >= 1e15).any(axis=0) & (kinds[is_number] != "f")
    is_number[is_number] = ~is_code
    numbers = pd.DataFrame(values[:, ~is_code], columns=frame.columns[is_number])

    others = frame.loc[:, ~is_number]
    cells = trimmed(map(as_text, np.where(others.isna(), None, others.astype(object)).ravel()))
    is_category = np.array([isinstance(d, pd.CategoricalDtype) for d in others.dtypes], dtype=bool)
    typed, _ = _typed(
        cells, [names[position] for position in others.columns], decimal, usual_marks, is_category
    )
    typed = typed.set_axis(others.columns, axis="columns")
    return pd.concat([numbers, typed], axis=1).sort_index(axis=1).set_axis(names, axis="columns")


def _typed(
    text: pa.Array,
    names: list[str],
    decimal: str | None,
    usual_marks: bool,
    is_category: np.ndarray | None = None,
) -> tuple[pd.DataFrame, str | None]:
    """`text` holds the cells row by row. Also returns the decimal mark, if any was needed."""
    shape = (len(text) // max(len(names), 1), len(names))
    numbers = read_numbers(text, shape)
    mostly_numbers = numbers.present.sum(axis=0) > numbers.word.sum(axis=0)
    if is_category is not None:
        mostly_numbers &= ~is_category
    values = _choose_decimal_mark(numbers, mostly_numbers, decimal, text, names)
    # A number under the other decimal mark only, when the user has named one.
    is_word = numbers.word | (numbers.present & np.isnan(values))
    is_text = is_word.any(axis=0) | ~mostly_numbers
    is_huge = (np.abs(values) >= 1e15).any(axis=0)

    columns = {}
    for position in np.flatnonzero(is_text | is_huge):
        cells = text.take(np.arange(position, len(text), len(names)))
        marks = MISSING if usual_marks or not is_text[position] else ("",)
        if usual_marks and not mostly_numbers[position] and _has_one_label(cells):
            marks = tuple(mark for mark in MISSING if mark not in NOT_APPLICABLE)
        cells = pc.if_else(pc.is_in(cells, pa.array(marks)), None, cells)
        column = pd.Series(cells, dtype="str")
        if cells.null_count == len(cells):
            continue
        if not is_text[position]:
            # Float64 would merge long codes that differ in their last digits.
            if column.dropna().str.isdecimal().all():
                columns[position] = column
            continue
        if mostly_numbers[position]:
            # Decimal marks are settled here, so that later steps need not know them.
            respelled = ~np.isnan(values[:, position])
            respelled &= values[:, position] != numbers.point[:, position]
            column[respelled] = [as_text(value) for value in values[respelled, position]]
        columns[position] = column
    numeric = np.setdiff1d(np.arange(len(names)), list(columns))
    parts = [pd.DataFrame(values[:, numeric], columns=numeric), pd.DataFrame(columns)]
    frame = pd.concat(parts, axis=1).sort_index(axis=1).set_axis(names, axis="columns")
    read, others = ~np.isnan(values) & mostly_numbers, {",": numbers.point, ".": numbers.comma}
    return frame, next((mark for mark in others if (read & (values != others[mark])).any()), None)


def _has_one_label(cells: pa.Array) -> bool:
    distinct = pc.unique(cells)
    labels = distinct.filter(pc.invert(pc.is_in(distinct, pa.array(MISSING))))
    return len(pc.unique(pc.utf8_lower(labels))) == 1


def _choose_decimal_mark(
    numbers: Numbers, is_numeric: np.ndarray, decimal: str | None, text: pa.Array, names: list[str]
) -> np.ndarray:
    """1,234 and 1.234 have two readings. The column's other cells decide, or else the table's."""
    if decimal is not None:
        return numbers.point if decimal == "." else numbers.comma
    no_point, no_comma = np.isnan(numbers.point), np.isnan(numbers.comma)
    shows_point = (no_comma & ~no_point).any(axis=0) & is_numeric
    shows_comma = (no_point & ~no_comma).any(axis=0) & is_numeric
    silent = ~shows_point & ~shows_comma
    shows_point, shows_comma = (
        np.where(silent, shows_point.any(), shows_point),
        np.where(silent, shows_comma.any(), shows_comma),
    )
    # Of two readings, the one with decimals is the smaller. 1.234 needs no proof; 1,234 does.
    doubtful = np.abs(numbers.comma) < np.abs(numbers.point)
    # But beside 917, and with no decimals anywhere, 1.247 may well be a thousand and more.
    has_whole = ((numbers.comma == numbers.point) & (numbers.point != 0)).any(axis=0)
    doubtful |= (np.abs(numbers.comma) > np.abs(numbers.point)) & has_whole & silent
    doubtful &= is_numeric & (shows_point == shows_comma)
    if doubtful.any():
        cell = int(doubtful.argmax())
        raise UserError(
            f"Column '{names[cell % len(names)]}' holds '{text[cell]}' (row "
            f"{cell // len(names) + 1} of the data), whose mark could stand for decimals or for "
            "thousands. Name the decimal mark: dataset.decimal=comma or dataset.decimal=point."
        )
    use_comma = no_point | (shows_comma & ~shows_point & ~no_comma)
    return np.where(use_comma, numbers.comma, numbers.point)
