"""Features that a date offers. A saved model derives them again from the dates of new rows."""

from collections.abc import Callable, Mapping

import pandas as pd

from benchbed.data.clean.dates import as_days

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def _named(numbers: pd.Series, names: tuple[str, ...]) -> pd.Series:
    labels = pd.array(names, dtype="str").take(numbers.fillna(-1).to_numpy(int), allow_fill=True)
    return pd.Series(labels, index=numbers.index)


#: From datetime64 to text or float64. A part's feature is named `COLUMN (PART)`.
PARTS: Mapping[str, Callable[[pd.Series], pd.Series]] = {
    "weekday": lambda dates: _named(dates.dt.day_of_week, _WEEKDAYS),
    "month": lambda dates: _named(dates.dt.month - 1, _MONTHS),
    "day of year": lambda dates: dates.dt.day_of_year.astype(float),
    "hour": lambda dates: dates.dt.hour.astype(float),
}


def part_name(column: str, part: str) -> str:
    return f"{column} ({part})"


def as_dates(column: pd.Series) -> pd.Series:
    """datetime64, to the second."""
    return pd.to_datetime((as_days(column) * 86_400).round(), unit="s")


def offered_parts(name: str, dates: pd.Series) -> dict[str, pd.Series]:
    """The cycles that these dates go round: a season needs a year, and a weekday three weeks."""
    distinct = pd.Series(dates.iloc[:: len(dates) // 20_000 + 1].dropna().unique())
    if len(distinct) < 12:
        return {}
    days, parts = (distinct.max() - distinct.min()).days, []
    is_monthly = distinct.dt.day.nunique() <= 2 or distinct.dt.is_month_end.all()
    if days >= 20 and not is_monthly and distinct.dt.day_of_week.nunique() > 2:
        parts.append("weekday")
    if days >= 360 and distinct.dt.month.nunique() > 1:
        parts.append("month" if is_monthly else "day of year")
    if days >= 2 and distinct.dt.hour.nunique() > 2:
        parts.append("hour")
    return {part_name(name, part): PARTS[part](dates) for part in parts}
