"""Deciding which columns are numbers, and under which decimal mark. The rest are text."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchbed.data.frames import number_blocks, with_columns
from benchbed.data.read.cells import (
    MISSING,
    NOT_APPLICABLE,
    Numbers,
    as_text,
    is_mostly_words,
    read_numbers,
    text_of,
)
from benchbed.errors import UserError

#: From here on, float64 would merge long codes that differ in their last digits.
HUGE = 1e15


class Cells(NamedTuple):
    """A file's columns, by position."""

    names: list[str]
    #: Trimmed.
    text: dict[int, pa.Array]
    #: Those that are already read as numbers, and the decimal mark that they show.
    numbers: dict[int, np.ndarray]
    shown: str | None = None


def frame_of(
    cells: Cells, decimal: str | None, usual_marks: bool
) -> tuple[pd.DataFrame, str | None]:
    """Also the decimal mark, if the user named one or a cell needed one."""
    columns, needed = _typed(cells.text, cells.names, decimal, usual_marks, shown=cells.shown)
    columns |= cells.numbers
    # pandas handles many columns well only once it has copied them into one block.
    frame = pd.DataFrame(dict(sorted(columns.items())), copy=len(columns) > 200)
    mark = decimal or ("," if needed == "," else cells.shown or needed)
    return frame.set_axis(cells.names, axis="columns"), mark


def typed_frame(
    frame: pd.DataFrame, decimal: str | None = None, usual_marks: bool = True
) -> pd.DataFrame:
    """A data frame of any dtypes, typed as its CSV file would be. Categories stay text.

    Without `usual_marks`, NA and its like are missing among numbers, but labels among words.
    """
    names = [str(name) for name in frame.columns]
    frame = frame.set_axis(range(len(names)), axis="columns").reset_index(drop=True)
    dtypes = frame.dtypes.tolist()
    changed: dict[int, np.ndarray | pd.Series] = {}
    other_numbers = [j for j, each in enumerate(dtypes) if each.kind in "iuf" and each != "float64"]
    for positions, values in number_blocks(frame[other_numbers]):
        for j, column, is_huge in zip(
            positions, values.T, np.any(abs(values) >= HUGE, axis=0), strict=True
        ):
            if dtypes[j].kind == "f" or not is_huge:
                changed[j] = column
    rest = [j for j, each in enumerate(dtypes) if each != "float64" and j not in changed]
    categories = {j for j in rest if isinstance(dtypes[j], pd.CategoricalDtype)}
    cells = {j: text_of(frame[j]) for j in rest}
    changed |= _typed(cells, names, decimal, usual_marks, categories)[0]
    return with_columns(frame, changed).set_axis(names, axis="columns")


def _typed(
    cells: Mapping[int, pa.Array],
    names: Sequence[str],
    decimal: str | None,
    usual_marks: bool,
    categories: Collection[int] = (),
    shown: str | None = None,
) -> tuple[dict[int, np.ndarray | pd.Series], str | None]:
    """From columns of trimmed text, by position. Also the decimal mark, if any was needed.

    `shown` is the mark that the table's other columns show.
    """
    columns: dict[int, np.ndarray | pd.Series] = {
        position: _as_labels(column, usual_marks, is_words=True)
        for position, column in cells.items()
        if is_mostly_words(column)
    }
    if not (rest := [position for position in cells if position not in columns]):
        return columns, None
    text = pa.concat_arrays([cells[position] for position in rest])
    numbers = read_numbers(text, (len(rest), len(text) // len(rest))).transposed
    mostly_numbers = numbers.present.sum(axis=0) > numbers.word.sum(axis=0)
    mostly_numbers &= ~np.isin(rest, list(categories))
    if decimal is not None:
        values = numbers.point if decimal == "." else numbers.comma
    else:
        values, doubtful = _by_marks_shown(numbers, mostly_numbers, shown)
        if doubtful.any():
            row, j = np.argwhere(doubtful)[0]
            raise UserError(
                f"Column '{names[rest[j]]}' holds '{cells[rest[j]][row]}' (row {row + 1} of the "
                "data), whose mark could stand for decimals or for thousands. Name the decimal "
                "mark: dataset.decimal=comma or dataset.decimal=point."
            )
    # A number under the other decimal mark only, when the user has named one.
    is_word = numbers.word | (numbers.present & np.isnan(values))
    is_text = is_word.any(axis=0) | ~mostly_numbers
    is_huge = (np.abs(values) >= HUGE).any(axis=0)

    for j, position in enumerate(rest):
        columns[position] = values[:, j]
        if not is_text[j] and not is_huge[j]:
            continue
        column = _as_labels(cells[position], usual_marks or not is_text[j], not mostly_numbers[j])
        if not column.count() or not (is_text[j] or column.dropna().str.isdecimal().all()):
            continue
        if is_text[j] and mostly_numbers[j]:
            # Decimal marks are settled here, so that later steps need not know them.
            respelled = ~np.isnan(values[:, j]) & (values[:, j] != numbers.point[:, j])
            column[respelled] = [as_text(value) for value in values[respelled, j]]
        columns[position] = column
    read, others = ~np.isnan(values) & mostly_numbers, {",": numbers.point, ".": numbers.comma}
    return columns, next((mark for mark in others if (read & (values != others[mark])).any()), None)


def marks_shown(numbers: Numbers) -> dict[str, np.ndarray]:
    """For each decimal mark, the columns with a cell that is a number only under it."""
    no_point, no_comma = np.isnan(numbers.point), np.isnan(numbers.comma)
    return {".": (no_comma & ~no_point).any(axis=0), ",": (no_point & ~no_comma).any(axis=0)}


def _as_labels(cells: pa.Array, usual_marks: bool, is_words: bool) -> pd.Series:
    marks = MISSING if usual_marks else ("",)
    if not pc.any(is_missing := pc.is_in(cells, pa.array(marks))).as_py():
        return pd.Series(cells, dtype="str")
    if usual_marks and is_words and _has_one_label(cells.filter(pc.invert(is_missing))):
        marks = tuple(mark for mark in MISSING if mark not in NOT_APPLICABLE)
        is_missing = pc.is_in(cells, pa.array(marks))
    return pd.Series(pc.if_else(is_missing, None, cells), dtype="str")


def _has_one_label(cells: pa.Array) -> bool:
    cells = cells.drop_null()
    return all(len(pc.unique(pc.utf8_lower(part))) == 1 for part in (cells[:100], cells))


def _by_marks_shown(
    numbers: Numbers, is_numeric: np.ndarray, shown: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """1,234 and 1.234 have two readings. The column's other cells decide, or else the table's.

    Returns the values, and the cells that nothing decides.
    """
    shows_point, shows_comma = (each & is_numeric for each in marks_shown(numbers).values())
    silent = ~shows_point & ~shows_comma
    shows_point, shows_comma = (
        np.where(silent, shows_point.any() or shown == ".", shows_point),
        np.where(silent, shows_comma.any() or shown == ",", shows_comma),
    )
    # Of two readings, the one with decimals is the smaller. 1.234 needs no proof; 1,234 does.
    doubtful = np.abs(numbers.comma) < np.abs(numbers.point)
    # But beside 917, and with no decimals anywhere, 1.247 may well be a thousand and more.
    has_whole = ((numbers.comma == numbers.point) & (numbers.point != 0)).any(axis=0)
    doubtful |= (np.abs(numbers.comma) > np.abs(numbers.point)) & has_whole & silent
    doubtful &= is_numeric & (shows_point == shows_comma)
    use_comma = np.isnan(numbers.point) | (shows_comma & ~shows_point & ~np.isnan(numbers.comma))
    return np.where(use_comma, numbers.comma, numbers.point), doubtful
