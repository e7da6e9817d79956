"""Notes on what is odd in a table, and is kept: copied rows, extreme targets and wild cells."""

from itertools import islice

import numpy as np
import pandas as pd

from benchbed.data.frames import SAMPLE_ROWS, number_blocks, sample_rows
from benchbed.data.read.cells import first_cases
from benchbed.scaling import wild_cells

#: A target this many interquartile ranges from the median gets a note.
_EXTREME = 15


def copied_rows(X: pd.DataFrame, y: np.ndarray | None, notes: list[str]) -> np.ndarray | None:
    """Groups of rows identical with their target, beyond coincidence. A copy would leak."""
    rows = _possible_copies(X)
    suspects = X.iloc[rows].reset_index(drop=True)
    if y is not None:
        suspects = pd.concat([suspects, pd.DataFrame(y[rows])], axis=1, ignore_index=True)
    codes = pd.factorize(pd.util.hash_pandas_object(suspects, index=False))[0]
    firsts = np.unique(codes, return_index=True)[1]
    if not (count := len(rows) - len(firsts)):
        return None
    least = max(20, (len(X) - count) / 2)
    if len(list(islice((name for name in X if X[name].nunique() >= least), 2))) < 2:
        return None
    notes.append(
        f"{count:,} row(s) repeat an earlier one. Copies stay on one side of every split, so that "
        "no row is tested after training on it."
    )
    originals = np.arange(len(X))
    originals[rows] = rows[firsts[codes]]
    return pd.factorize(originals)[0]


def _possible_copies(X: pd.DataFrame) -> np.ndarray:
    """In a long table, only rows that agree in its two most varied columns."""
    if len(X) <= SAMPLE_ROWS:
        return np.arange(len(X))
    sample = X.iloc[sample_rows(len(X), 5000)]
    counts = sample.nunique().nlargest(2)
    if len(counts) < 2 or counts.min() < len(sample.drop_duplicates()) / 2:
        return np.arange(0)
    keys = pd.util.hash_pandas_object(X[counts.index], index=False)
    ordered = np.sort(keys.to_numpy())
    return np.flatnonzero(keys.isin(ordered[1:][ordered[1:] == ordered[:-1]]))


def note_extremes(y: np.ndarray, target: str, notes: list[str]) -> None:
    low, middle, high = np.percentile(y, [25, 50, 75])
    far = y[np.abs(y - middle) / _EXTREME > high - low]
    if high > low and len(far):
        notes.append(
            f"'{target}' has {len(far):,} extreme value(s), such as {max(far, key=abs):g} beside a "
            f"median of {middle:g}, which will dominate R². Look for a typing slip or a row of "
            "totals; if they are real, consider predicting the logarithm."
        )


def note_missing_cells(X: pd.DataFrame, notes: list[str]) -> None:
    counts = X.select_dtypes(exclude="number").isna().sum().to_dict()
    for names, values in number_blocks(X):
        counts |= dict(zip(names, np.isnan(values).sum(axis=0), strict=True))
    if names_with_gaps := sorted(filter(counts.get, X.columns), key=lambda name: -counts[name]):
        cases = [f"{counts[name]:,} in '{name}'" for name in names_with_gaps]
        total = sum(counts.values())
        notes.append(f"{total:,} missing cell(s) in {len(X):,} rows: {first_cases(cases)}.")


def note_wild_cells(X: pd.DataFrame, notes: list[str]) -> None:
    cases = []
    for names, values in number_blocks(X):
        wild = wild_cells(values)
        for position in np.flatnonzero(wild.any(axis=0)):
            far = values[wild[:, position], position]
            more = f" and {len(far) - 1:,} more" if len(far) > 1 else ""
            cases.append(f"{far[np.abs(far).argmax()]:.10g}{more} in '{names[position]}'")
    if cases:
        notes.append(
            f"Wild cells, far from the rest of their column: {first_cases(cases)}. "
            "Scaling gives each its column's nearest ordinary value. Empty any that is a slip, and "
            "list codes for missing in dataset.missing."
        )
