"""Dates as people write them. The whole column decides what 01/02/03 means."""

import warnings

import numpy as np
import pandas as pd

from benchbed.data.read.cells import listed
from benchbed.errors import UserError

_FIELDS = r"^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)\b"
#: Each reading of those fields, as the places of the year, the month and the day.
_READINGS = {"day first": (4, 3, 1), "month first": (4, 1, 3), "year first": (1, 3, 4)}
#: Forms that pandas would misread or refuse. A spreadsheet writes January 2024 as Jan-24.
_REWRITTEN = {
    r"^([A-Za-z]{3})[-'](\d\d)$": r"1 \1 \2",
    r"^[Qq]([1-4])[- /]?(\d{4})$": r"\2Q\1",
    r"^(\d{4}) [Qq]([1-4])$": r"\1Q\2",
}
_REMEDY = "Write the dates year first, as 2024-01-31, or give numbers."


def as_times(column: pd.Series, notes: list[str]) -> np.ndarray:
    """A column of text with no missing cell, as datetime64."""
    codes, cells = pd.factorize(column)
    text = pd.Series(cells, dtype="str")
    for form, plain in _REWRITTEN.items():
        text = text.str.replace(form, plain, regex=True)
    readings = {name: _parsed(each) for name, each in _year_first(text).items()}
    if not readings:
        raise UserError(
            f"The dates of '{column.name}' are neither all day first nor all month first. {_REMEDY}"
        )
    name, times = min(readings.items(), key=lambda reading: np.isnat(reading[1]).sum())
    if (unread := np.isnat(times)).any():
        raise UserError(
            f"'{column.name}' holds {listed(cells[unread], 3)}, first in row "
            f"{column.index[unread[codes].argmax()] + 1} of the data, which cannot be read as a "
            f"date. {_REMEDY} List any mark that means missing in dataset.missing."
        )
    readings = {name: times for name, times in readings.items() if not np.isnat(times).any()}
    if len({np.argsort(times, kind="stable").tobytes() for times in readings.values()}) > 1:
        in_order = [name for name, times in readings.items() if _is_sorted(times)]
        if len(in_order) != 1:
            raise UserError(
                f"The dates of '{column.name}', such as '{cells[-1]}', could be "
                f"{' or '.join(readings)}, and their order depends on which. {_REMEDY}"
            )
        name = in_order[0]
        notes.append(f"Read the dates of '{column.name}' {name}, which puts the rows in order.")
    return readings[name][codes]


def _year_first(text: pd.Series) -> dict[str, pd.Series]:
    """The cells under each reading that fits them all."""
    has_fields = text.str.contains(_FIELDS.replace("(", "(?:"))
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


def _is_sorted(times: np.ndarray) -> bool:
    return bool((times[1:] >= times[:-1]).all() or (times[1:] <= times[:-1]).all())
