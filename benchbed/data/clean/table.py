"""From a table as written to typed columns."""

import re
from collections.abc import Sequence

import pandas as pd

from benchbed.data.clean.columns import WITH_UNIT, as_labels, cleaned
from benchbed.data.clean.missing import is_code, without_codes
from benchbed.data.clean.names import Header
from benchbed.data.clean.typed import typed_frame
from benchbed.data.clean.uses import Uses
from benchbed.data.dataset import Notation
from benchbed.data.frames import sample_rows
from benchbed.data.read.cells import DATE, MISSING, listed
from benchbed.data.read.limits import check_size

_EXPONENT = re.compile(r"[eE][-+]?\d+")


def typed_table(
    frame: pd.DataFrame,
    header: Header,
    uses: Uses,
    codes: Sequence[str] | None,
    notes: list[str],
    target_is_label: bool = False,
) -> pd.DataFrame:
    """Every row, by position, of the columns that are not dropped: float64 or text."""
    check_size(cells=frame.size, columns=frame.shape[1])
    pairs = zip(header.written, header.names, strict=True)
    if renamed := [name for written, name in pairs if written and written != name]:
        notes.append(f"Some column names repeat, so the later ones are now {listed(renamed)}.")
    design = set(uses.design.values())
    frame = frame.drop(columns=list(set(uses.drop) - design))
    is_category = {name for name, dtype in frame.dtypes.items() if dtype == "category"}
    as_written = {*uses.keep, *uses.categorical, *is_category, *design}
    if target_is_label:
        as_written.add(uses.target)
    if codes:
        frame = without_codes(frame, codes, notes)
    frame = as_labels(typed_frame(frame, usual_marks=codes is None), uses.categorical)
    return cleaned(frame, as_written, {*uses.keep, uses.order}, notes)


def notation_of(written: pd.DataFrame, codes: Sequence[str]) -> Notation:
    """Of columns that were not numbers as `written`, and have become numbers."""
    units, dates = {}, []
    for name, column in written.iloc[sample_rows(len(written))].items():
        cells = [str(cell).strip() for cell in column[~is_code(column, codes)].dropna().unique()]
        cells = [cell for cell in cells if cell not in MISSING]
        if cells and all(map(DATE.fullmatch, cells)):
            dates.append(name)
        elif len(ends := {(m := WITH_UNIT.fullmatch(cell)) and m[2] for cell in cells}) == 1:
            units[name] = ends.pop()
    # The pattern of a unit also fits an exponent.
    named = {name: unit for name, unit in units.items() if unit and not _EXPONENT.fullmatch(unit)}
    return Notation(units=named, dates=dates, missing=codes)
