"""Adding a second table's columns to the first, matched on both first columns."""

import numpy as np
import pandas as pd

from benchbed.data.read.cells import as_text, listed, read_numbers, squeezed, trimmed
from benchbed.errors import UserError


def joined(first: pd.DataFrame, second: pd.DataFrame, name: str, notes: list[str]) -> pd.DataFrame:
    """The rows of `first` that have a row in `second`, whose file is `name`."""
    if second.shape[1] < 2:
        raise UserError(
            f"dataset.join: '{name}' has one column. It needs the cases' names, then their values."
        )
    ours, theirs = _keys(first.iloc[:, 0]), _keys(second.iloc[:, 0])
    second, theirs = second[theirs != ""], theirs[theirs != ""]
    if theirs.has_duplicates:
        raise UserError(
            f"dataset.join: the first column of '{name}' repeats "
            f"{listed(theirs[theirs.duplicated()].unique(), 5)}. Give each case one row there, "
            "with its name in the first column."
        )
    rows = theirs.get_indexer(ours)
    if not (matched := rows >= 0).any():
        is_transposed = theirs.isin(_keys(pd.Series(first.columns))).any()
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
        notes.append(
            f"Dropped {(~matched).sum():,} case(s) with no row in '{name}': "
            f"{listed(ours[~matched], 20)}."
        )
    if len(unused := theirs[~theirs.isin(ours)]):
        notes.append(f"{len(unused):,} row(s) of '{name}' match no case: {listed(unused, 20)}.")
    parts = first[matched], second.iloc[rows[matched], 1:]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def _keys(column: pd.Series) -> pd.Index:
    """A spreadsheet may have turned 007 into 7 in one of the files."""
    cells = [squeezed(as_text(cell)) for cell in column.to_numpy(object, na_value=None)]
    values = read_numbers(trimmed(cells), (len(cells),)).point
    is_number = np.abs(values) < 1e15
    keys = zip(cells, values, is_number, strict=True)
    return pd.Index(
        [as_text(value) if number else cell for cell, value, number in keys], dtype="str"
    )
