"""Fields that a table gives once for each unit, as REDCap gives a patient's baseline form."""

import numpy as np
import pandas as pd

from benchbed.data.checks.dependence import unit_column
from benchbed.data.clean.uses import Uses
from benchbed.data.decisions import Decision
from benchbed.data.frames import with_columns


def with_baseline(
    table: pd.DataFrame, dropped: pd.DataFrame, uses: Uses, decisions: list[Decision]
) -> pd.DataFrame:
    """The unit is the groups' column, or one that is named as an identifier, `dropped` or not."""
    target = str(uses.target)
    unit = uses.groups or unit_column(table, target) or unit_column(dropped)
    if unit is None or "baseline" in uses.declined:
        return table
    if fields := _baseline_fields(table, (table if unit in table else dropped)[unit], target):
        key = "dataset.baseline=false"
        decisions.append(Decision("baseline", "identifier", [*fields], key, value=unit))
    return with_columns(table, fields)


def _baseline_fields(table: pd.DataFrame, unit: pd.Series, target: str) -> dict[str, pd.Series]:
    """The columns that are filled in once for each `unit`, with that value in all its rows.

    That once is its first row, or a row with no target: no later visit's value is carried back.
    """
    gaps = table.columns[table.iloc[:5000].isna().mean() >= 0.3].drop(target, errors="ignore")
    if gaps.empty:
        return {}
    codes = pd.factorize(unit)[0]
    sizes, filled = np.bincount(codes + 1)[1:], {}
    is_baseline = (~unit.duplicated() | table[target].isna()).to_numpy()
    for name in gaps:
        rows = np.flatnonzero(table[name].notna().to_numpy() & (codes >= 0))
        is_once = is_baseline[rows].all() and len(np.unique(codes[rows])) == len(rows)
        if is_once and np.sum(sizes[codes[rows]] > 1) >= max(5, len(rows) / 2):
            by_unit = table[name].iloc[rows].set_axis(codes[rows])
            filled[name] = by_unit.reindex(codes).set_axis(table.index)
    return filled
