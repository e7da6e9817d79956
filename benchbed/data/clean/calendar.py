"""Features that a date offers. A saved model derives them again from the dates of new rows."""

from collections.abc import Callable, Mapping

import pandas as pd

#: From datetime64 to text or float64. A part's feature is named `COLUMN (PART)`.
PARTS: Mapping[str, Callable[[pd.Series], pd.Series]] = {
    "weekday": lambda dates: dates.dt.day_name().astype("str"),
    "month": lambda dates: dates.dt.month_name().astype("str"),
}


def part_name(column: str, part: str) -> str:
    return f"{column} ({part})"
