"""Notes on what is odd in a table, and is kept: extreme targets, missing cells and outliers."""

import numpy as np
import pandas as pd

from benchbed.data.frames import number_blocks
from benchbed.data.notes import quoting
from benchbed.data.read.cells import first_cases
from benchbed.scaling import wild_cells

#: A target this many interquartile ranges from the median gets a note.
_EXTREME = 15


def note_extremes(y: np.ndarray, target: str, notes: list[str]) -> None:
    low, middle, high = np.percentile(y, [25, 50, 75])
    far = y[np.abs(y - middle) / _EXTREME > high - low]
    if high > low and len(far):
        note = (
            f"'{target}' has {len(far):,} extreme value(s), which will dominate R². Look for a "
            "typing slip or a row of totals; if they are real, consider predicting the logarithm."
        )
        notes.append(quoting(note, f"such as {max(far, key=abs):g}, beside a median of {middle:g}"))


def note_cells(X: pd.DataFrame, notes: list[str]) -> None:
    _note_missing_cells(X, notes)
    _note_outliers(X, notes)


def _note_missing_cells(X: pd.DataFrame, notes: list[str]) -> None:
    counts = X.select_dtypes(exclude="number").isna().sum().to_dict()
    for names, values in number_blocks(X):
        counts |= dict(zip(names, np.isnan(values).sum(axis=0), strict=True))
    if names_with_gaps := sorted(filter(counts.get, X.columns), key=lambda name: -counts[name]):
        cases = [f"{counts[name]:,} in '{name}'" for name in names_with_gaps]
        total = sum(counts.values())
        notes.append(f"{total:,} missing cell(s) in {len(X):,} rows: {first_cases(cases)}.")


def _note_outliers(X: pd.DataFrame, notes: list[str]) -> None:
    counts, cases = [], []
    for names, values in number_blocks(X):
        wild = wild_cells(values)
        for position in np.flatnonzero(wild.any(axis=0)):
            far = values[wild[:, position], position]
            more = f" and {len(far) - 1:,} more" if len(far) > 1 else ""
            counts.append(f"{len(far):,} in '{names[position]}'")
            cases.append(f"{far[np.abs(far).argmax()]:.10g}{more} in '{names[position]}'")
    if cases:
        note = (
            f"Outliers, far from the rest of their column: {first_cases(counts)}. Scaling gives "
            "each its column's nearest ordinary value. Empty any that is a slip, and list codes "
            "for missing in dataset.missing."
        )
        notes.append(quoting(note, first_cases(cases)))
