"""Adding a second table's columns to the first, matched on both first columns."""

import numpy as np
import pandas as pd
import pyarrow as pa

from benchbed.data.notes import quoting
from benchbed.data.read.cells import as_text, listed, read_numbers, squeezed, trimmed
from benchbed.data.read.packing import unpacked_text
from benchbed.errors import UserError


def matching_rows(
    first: pa.Table | pd.DataFrame, second: pa.Table | pd.DataFrame, name: str, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `first` that have a row in `second`, whose file is `name`, and those rows."""
    if second.shape[1] < 2:
        raise UserError(
            f"dataset.join: '{name}' has one column. It needs the cases' names, then their values."
        )
    ours, theirs = _keys(_first_column(first)), _keys(_first_column(second))
    places, theirs = np.flatnonzero(theirs != ""), theirs[theirs != ""]
    if theirs.has_duplicates:
        raise UserError(
            f"dataset.join: the first column of '{name}' repeats "
            f"{listed(theirs[theirs.duplicated()].unique(), 5)}. Give each case one row there, "
            "with its name in the first column."
        )
    rows = theirs.get_indexer(ours)
    if not (matched := rows >= 0).any():
        names = first.column_names if isinstance(first, pa.Table) else first.columns
        is_transposed = theirs.isin(_keys(pd.Series(names))).any()
        raise UserError(
            f"dataset.join matched no case: the table's first column holds {listed(ours, 3)}, and "
            f"that of '{name}' holds {listed(theirs, 3)}. "
            + (
                "The table's header names those cases, so set dataset.transpose=true."
                if is_transposed
                else "Put the cases' names first in both, spelled alike."
            )
        )
    notes.append(f"Joined '{name}': {matched.sum():,} of {len(ours):,} case(s) matched.")
    if not matched.all():
        note = f"Dropped {(~matched).sum():,} case(s) with no row in '{name}'."
        notes.append(quoting(note, listed(ours[~matched], 20)))
    if len(unused := theirs[~theirs.isin(ours)]):
        notes.append(
            quoting(f"{len(unused):,} row(s) of '{name}' match no case.", listed(unused, 20))
        )
    return np.flatnonzero(matched), places[rows[matched]]


def _first_column(cells: pa.Table | pd.DataFrame) -> pd.Series:
    return (
        unpacked_text(cells.column(0)).to_pandas()
        if isinstance(cells, pa.Table)
        else cells.iloc[:, 0]
    )


def _keys(column: pd.Series) -> pd.Index:
    """A spreadsheet may have turned 007 into 7 in one of the files."""
    cells = [squeezed(as_text(cell)) for cell in column.to_numpy(object, na_value=None)]
    values = read_numbers(trimmed(cells), (len(cells),)).point
    is_number = np.abs(values) < 1e15
    keys = zip(cells, values, is_number, strict=True)
    return pd.Index(
        [as_text(value) if number else cell for cell, value, number in keys], dtype="str"
    )
