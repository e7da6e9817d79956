"""Reading a user's file into a data frame. Training rows and new rows both come this way."""

import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from benchbed.data.clean.names import distinct_names
from benchbed.data.clean.notation import Notation
from benchbed.data.clean.table import typed_frame
from benchbed.data.frames import as_pandas
from benchbed.data.read.formats import Content, open_table
from benchbed.data.read.joining import matching_rows
from benchbed.data.read.packing import unpacked_numbers, unpacked_text
from benchbed.data.read.plain import decimal_shown
from benchbed.data.read.source import Source
from benchbed.data.sparse_frame import SparseFrame
from benchbed.errors import UserError


@dataclass(frozen=True)
class LoadedTable:
    #: Its names are as in the file, so they may repeat. Cells that need a schema are still text.
    #: A large libsvm file gives a `SparseFrame`.
    frame: pd.DataFrame
    #: What was skipped or assumed.
    notes: list[str]
    notation: Notation


def read_table(
    path: str | Path, header: bool | None = None, encoding: str = "utf-8"
) -> pd.DataFrame:
    """Columns of numbers are float64. The rest are text, even if only one cell is a word."""
    table = load_table(path, header=header, encoding=encoding)
    for note in table.notes:
        logging.getLogger(__name__).info(note)
    frame = as_pandas(table.frame).set_axis(distinct_names(table.frame.columns), axis="columns")
    return typed_frame(frame, table.notation)


def load_table(path: str | Path, *, join: str | Path | None = None, **keys: Any) -> LoadedTable:
    """`keys` are the fields of `Source`."""
    source, notes = Source(_expanded(path), **keys), list[str]()
    content = _opened(source, notes)
    if join is None:
        frame, notation = _as_frame(content, source)
    else:
        frame, notation = _joined(content, source, _expanded(join), notes)
    del content
    pa.default_memory_pool().release_unused()
    return LoadedTable(frame, notes, notation)


def _expanded(path: str | Path) -> Path:
    # Path's own expanduser raises for `~name.csv`.
    return Path(os.path.expanduser(str(path)))  # noqa: PTH111


def _opened(source: Source, notes: list[str]) -> Content:
    try:
        return open_table(source, notes)
    except OSError as error:
        raise UserError(f"Cannot read '{source.path}': {error}") from error


def _as_frame(content: Content, source: Source) -> tuple[pd.DataFrame, Notation]:
    if isinstance(cells := content.cells, SparseFrame):
        return cells, Notation()
    if isinstance(cells, pd.DataFrame):
        return cells.reset_index(drop=True), Notation(source.decimal, None, *content[1:])
    notation, columns = Notation(source.decimal, decimal_shown(cells.columns, unpacked_text)), {}
    for position, column in enumerate(cells.columns):
        # Only the schema knows which of a few new cells are numbers, and which are labels.
        values = None if source.is_new else unpacked_numbers(column, notation.decimal)
        columns[position] = (
            pd.array(unpacked_text(column), dtype="str") if values is None else values
        )
    # pandas handles many columns well only once it has copied them into one block.
    frame = pd.DataFrame(columns, copy=len(columns) > 200)
    return frame.set_axis(cells.column_names, axis="columns"), notation


def _joinable(cells: Any) -> Any:
    return cells.dense() if isinstance(cells, SparseFrame) else cells


def _joined(
    first: Content, source: Source, path: Path, notes: list[str]
) -> tuple[pd.DataFrame, Notation]:
    said: list[str] = []
    other = Source(path, encoding=source.encoding, decimal=source.decimal, names=source.names)
    try:
        second = _opened(other, said)
    except UserError as error:
        raise UserError(f"dataset.join: {error}") from error
    notes += [f"In '{path.name}': {note}" for note in said]
    tables = [_joinable(each.cells) for each in (first, second)]
    rows = matching_rows(tables[0], tables[1], path.name, notes)
    (left, ours), (right, theirs) = (
        _as_frame(each._replace(cells=cells.take(places)), source)
        for each, cells, places in zip((first, second), tables, rows, strict=True)
    )
    labels = (
        {**theirs.value_labels, **ours.value_labels} if source.value_labels is not False else {}
    )
    notation = replace(ours, shown=ours.shown or theirs.shown, value_labels=labels)
    return pd.concat([left, right.iloc[:, 1:]], axis=1), notation
