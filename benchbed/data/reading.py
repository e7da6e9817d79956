"""Reading a user's file into a data frame of typed columns."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchbed.data.clean.missing import Codes, as_codes
from benchbed.data.clean.names import distinct_names
from benchbed.data.clean.typed import Cells, frame_of, typed_frame
from benchbed.data.read.cells import columns_of
from benchbed.data.read.delimited import Delimited
from benchbed.data.read.formats import open_table
from benchbed.data.read.joining import joined
from benchbed.data.read.labelled import with_value_labels
from benchbed.data.read.layout import Row, find_table
from benchbed.data.read.long_file import read_long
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
    # Path's own expanduser raises for `~name.csv`.
    file, usual_marks = Path(os.path.expanduser(path)), codes is None  # noqa: PTH111
    try:
        content = open_table(file, encoding, separator, sheet, known_name, notes, bool(transpose))
        if isinstance(content, pd.DataFrame):
            frame = typed_frame(with_value_labels(content, codes or (), notes), mark, usual_marks)
        else:
            frame, mark = frame_of(
                _cells(content, header, known_name, mark, notes), mark, usual_marks
            )
    except OSError as error:
        raise UserError(f"Cannot read '{path}': {error}") from error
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


def _cells(
    content: Delimited | list[Row],
    header: bool | None,
    known_name: str | None,
    decimal: str | None,
    notes: list[str],
) -> Cells:
    if isinstance(content, Delimited):
        if cells := read_long(content, header, known_name, decimal, notes):
            return cells
        content = content.rows()
    names, rows, span, _ = find_table(content, header, known_name, notes)
    return Cells(
        names, dict(enumerate(columns_of([row.cells[span] for row in rows], len(names)))), {}
    )
