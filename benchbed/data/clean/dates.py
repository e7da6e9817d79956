"""Dates as people write them. The whole column decides what 01/02/03 means."""

import re
import warnings
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from benchbed.data.read.cells import DATE, listed
from benchbed.errors import UserError

_FIELDS = r"^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)\b"
_HAS_FIELDS = _FIELDS.replace("(", "(?:")
_CLOCK = re.compile(r"\d\d?:\d\d")
#: A spreadsheet's day numbers, from 1954 to 2064.
SERIALS, SERIAL_OF_1970 = (20_000, 60_000), 25_569
#: Each reading of `_FIELDS`, as the places of the year, the month and the day.
_READINGS = {"day first": (4, 3, 1), "month first": (4, 1, 3), "year first": (1, 3, 4)}
#: Forms that pandas would misread or refuse. A spreadsheet writes January 2024 as Jan-24.
_REWRITTEN = {
    r"^([A-Za-z]{3})[-'](\d\d)$": r"1 \1 \2",
    r"^[Qq]([1-4])[- /]?(\d{4})$": r"\2Q\1",
    r"^(\d{4}) [Qq]([1-4])$": r"\1Q\2",
}
_REMEDY = "Write the dates year first, as 2024-01-31, or give numbers."


def as_times(column: pd.Series, notes: list[str]) -> np.ndarray:
    """A column of text with no missing cell, as datetime64, for putting rows in order."""
    codes, cells = pd.factorize(column)
    readings = _readings(pd.Series(cells, dtype="str", name=column.name))
    if (unread := np.isnat(next(iter(readings.values())))).any():
        raise UserError(
            f"'{column.name}' holds {listed(cells[unread], 3)}, first in row "
            f"{column.index[unread[codes].argmax()] + 1} of the data, which cannot be read as a "
            f"date. {_REMEDY} List any mark that means missing in dataset.missing."
        )
    form = _likeliest(readings, fewest=2)
    if len({np.argsort(times, kind="stable").tobytes() for times in readings.values()}) > 1:
        if form is None:
            raise _ambiguous(column.name, cells[-1], readings, "their order depends on which")
        notes.append(f"Read the dates of '{column.name}' {form}, which puts the rows in order.")
    return readings[form or next(iter(readings))][codes]


def as_days(column: pd.Series, is_needed: bool = False) -> pd.Series:
    """Days since 1970; NaN where a cell is no date.

    If day and month cannot be told apart, all are NaN, or a column that `is_needed` is refused.
    Such a column is a feature, in UTC. Others are on the local clock, for their weekday and hour.
    """
    codes, cells = pd.factorize(column, use_na_sentinel=False)
    text = from_numbers(cells.to_numpy()) if column.dtype.kind == "f" else pd.Series(cells)
    try:
        days = read_days(text.astype("str").fillna("").rename(column.name), is_local=not is_needed)
    except UserError:
        if is_needed:
            raise
        days = np.full(len(cells), np.nan)
    return pd.Series(days[codes], index=column.index, name=column.name)


def are_dates(cells: Sequence[str]) -> bool:
    """Of a column's different cells. A time of day is no date."""
    found = [bool(DATE.fullmatch(cell)) and not _CLOCK.match(cell) for cell in cells[:200]]
    return bool(found) and sum(found) >= 0.8 * len(found)


def fit_form(cells: pd.Series) -> str:
    """The order of day and month in these different cells, or "" if they do not show one."""
    cells = cells[cells.str.contains(_HAS_FIELDS)].str.replace(r"[T ].*", "", regex=True)
    if cells.empty or not _year_first(cells):
        return ""
    return _likeliest(_readings(cells.drop_duplicates())) or ""


def read_days(cells: pd.Series, usual_form: str = "", is_local: bool = False) -> np.ndarray:
    """Of different cells. Where they fit several forms, `usual_form` decides."""
    if is_local:
        cells = cells.str.replace(r"(:\d\d(?:[.,]\d+)?) ?[-+]\d\d:?\d\d$", r"\1", regex=True)
    readings = _readings(cells.mask(cells.str.match(_CLOCK.pattern), ""))
    if (form := usual_form if usual_form in readings else _likeliest(readings)) is None:
        example = cells[cells.str.contains(_HAS_FIELDS)].iloc[0]
        raise _ambiguous(cells.name, example, readings, "no cell shows which")
    return np.asarray((readings[form] - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"))


def from_numbers(values: np.ndarray) -> pd.Series:
    """Dates as text, from 20240131 or a spreadsheet's day number; missing for other numbers."""
    is_serial = (values >= SERIALS[0]) & (values <= SERIALS[1])
    seconds = np.round(np.where(is_serial, values, np.nan) * 86_400).astype("m8[s]")
    serial = pd.Series(np.datetime64("1899-12-30") + seconds)
    digits = pd.Series(np.where((values > 1e7) & (values < 3e7), values, 0).astype(int).astype(str))
    dates = serial.fillna(pd.to_datetime(digits, format="%Y%m%d", errors="coerce"))
    return dates.astype("str").mask(dates.isna())


def _readings(text: pd.Series) -> dict[str, np.ndarray]:
    """The cells as datetime64, under each of the forms that read the most of them."""
    for form, plain in _REWRITTEN.items():
        text = text.str.replace(form, plain, regex=True)
    if not (readings := {name: _parsed(each) for name, each in _year_first(text).items()}):
        raise UserError(
            f"The dates of '{text.name}' are neither all day first nor all month first. {_REMEDY}"
        )
    fewest = min(np.isnat(times).sum() for times in readings.values())
    return {name: times for name, times in readings.items() if np.isnat(times).sum() == fewest}


def _likeliest(readings: dict[str, np.ndarray], fewest: int = 8) -> str | None:
    """The only form; or else the only one that gives monthly dates, or puts the rows in order.

    Under `fewest` different dates may be in order by chance.
    """
    if len({times.tobytes() for times in readings.values()}) == 1:
        return next(iter(readings))
    known = {name: times[~np.isnat(times)] for name, times in readings.items()}
    for test in (_is_monthly, _is_sorted):
        if (
            len(
                forms := [
                    name for name, times in known.items() if len(times) >= fewest and test(times)
                ]
            )
            == 1
        ):
            return forms[0]
    return None


def _ambiguous(name: object, cell: str, forms: Iterable[str], why: str) -> UserError:
    return UserError(
        f"The dates of '{name}', such as '{cell}', could be {' or '.join(forms)}, and {why}. "
        f"{_REMEDY}"
    )


def _year_first(text: pd.Series) -> dict[str, pd.Series]:
    """The cells under each reading that fits them all."""
    has_fields = text.str.contains(_HAS_FIELDS)
    if not has_fields.any():
        return {"as written": text}
    days = text[has_fields].str.replace(f"{_FIELDS}.*", r"\1\2\3\2\4", regex=True)
    fields = days.drop_duplicates().str.extract(_FIELDS).set_axis(range(1, 5), axis="columns")
    readings = {}
    for name, (year, month, day) in _READINGS.items():
        fits = fields[month].astype(int).max() <= 12 and fields[day].astype(int).max() <= 31
        # A short year stands first only before hyphens, as in 24-01-31.
        if fits and (year != 1 or (fields[2] == "-").all()):
            dates = text[has_fields].str.replace(_FIELDS, rf"\{year}-\{month}-\{day}", regex=True)
            dates = dates.str.replace(r"^([7-9]\d-)", r"19\1", regex=True)
            dates = dates.str.replace(r"^(\d\d-)", r"20\1", regex=True)
            readings[name] = text.mask(has_fields, dates)
    return readings


def _parsed(text: pd.Series) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # Of time zones that it does not know.
        times = pd.to_datetime(text, format="mixed", errors="coerce", utc=True)
    # With no year in it, a cell such as "May 3" lands in year 1.
    return times.dt.tz_localize(None).where(times.dt.year >= 1000).to_numpy()


def _is_monthly(times: np.ndarray) -> bool:
    """Under the other form they would be the first days of January, year after year."""
    dates = pd.DatetimeIndex(times)
    return bool((dates.day == 1).all() and dates.month.nunique() > 1 and dates.year.nunique() > 1)


def _is_sorted(times: np.ndarray) -> bool:
    return bool((times[1:] >= times[:-1]).all() or (times[1:] <= times[:-1]).all())
