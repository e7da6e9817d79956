"""Reading new rows as the columns that a model was fitted on."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from benchbed.data.tables.cells import DATE, as_text, listed, read_numbers, trimmed
from benchbed.data.tables.columns import WITH_UNIT, as_days, plain_label
from benchbed.data.tables.names import Header
from benchbed.data.tables.reading import typed_frame


def to_known_columns(
    frame: pd.DataFrame, levels: Mapping[str, Sequence[str] | None]
) -> tuple[pd.DataFrame, list[str]]:
    """New rows for a fitted model: these columns, each of numbers (None) or of the given labels.

    A few rows cannot show what a column is, so nothing is inferred or screened. A label takes its
    known spelling, and an unseen one stays as it is. Also returns the notes.
    """
    header = Header(frame.columns)
    names = [header.one(name, "the new rows") for name in levels]
    typed = typed_frame(frame.set_axis(header.names, axis="columns")[names])
    columns, notes = {}, list[str]()
    for position, (name, known) in enumerate(levels.items()):
        column = typed.iloc[:, position].rename(name)
        columns[name] = _as_numbers(column, notes) if known is None else _as_labels(column, known)
    return pd.DataFrame(columns, index=typed.index), notes


def _as_numbers(column: pd.Series, notes: list[str]) -> pd.Series:
    values = column
    if column.dtype.kind != "f":
        if all(map(DATE.fullmatch, column.dropna())):
            values = as_days(column)
        else:
            bare = column.str.replace(f"^{WITH_UNIT.pattern}$", r"\1", regex=True)
            # The unit's pattern also fits the exponent of 1e5.
            bare = column.where(pd.to_numeric(column, errors="coerce").notna(), bare)
            is_word = read_numbers(trimmed(bare.to_numpy(object, na_value=None)), bare.shape).word
            cells = typed_frame(bare.mask(is_word).to_frame()).iloc[:, 0]
            values = pd.to_numeric(cells, errors="coerce").astype(float)
            if len(units := column[column.ne(bare) & values.notna()]):
                notes.append(f"Read {listed(units, 1)} in '{column.name}' without its unit.")
    values = values.where(np.isfinite(values))
    if len(lost := column[column.notna() & values.isna()].unique()):
        notes.append(f"Read {listed(lost, 3)} in '{column.name}' as missing: it takes numbers.")
    return values


def _as_labels(column: pd.Series, known: Sequence[str]) -> pd.Series:
    # Where the new rows hold only 1 and 2 of the labels 01, 02 and 3+, they were read as numbers.
    values = read_numbers(trimmed(known), (len(known),)).point
    spelling: dict[object, str] = dict(zip(values.tolist(), known, strict=True))
    spelling |= {plain_label(label): label for label in known}
    exact = set(known)

    def respelled(cell: str | float) -> str:
        key = plain_label(cell) if isinstance(cell, str) else cell
        return str(cell) if cell in exact else spelling.get(key, as_text(cell))

    return column.map(respelled, na_action="ignore").astype("str")
