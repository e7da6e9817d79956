"""Columns that would mislead: identifiers, dates and constants."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchbed.data.clean.dates import as_days
from benchbed.data.clean.names import words_of
from benchbed.data.clean.uses import Uses
from benchbed.data.frames import number_blocks
from benchbed.data.read.cells import DATE, listed, squeezed
from benchbed.errors import UserError

_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid|identifier)|id .*|index|row ?(names?)?|no|nr|key|unnamed \d+"
    r"|(.* )?(account|case|client|customer|invoice|order|participant|patient|record|row|sample"
    r"|serial|subject|user) ?(id|no|nr|num|number|code|code number)"
)


@dataclass(frozen=True)
class Flag:
    #: Completes "Dropped ...".
    what: str
    advice: str = ""


CONSTANT = Flag("as constant or empty")
MARKER = Flag("as constant but for empty cells", "If an empty cell means no, fill it in.")
DATES = Flag("as dates or times")
IDENTIFIER = Flag("as identifiers or free text")
GROUP_IDENTIFIER = Flag("as identifiers that repeat")
IDENTIFIERS = (IDENTIFIER, GROUP_IDENTIFIER)


def screen(X: pd.DataFrame) -> dict[str, Flag]:
    """The flagged columns of a table of float64 and text."""
    flags = {name: flag for block in number_blocks(X) for name, flag in _screen_numbers(*block)}
    for name, column in X.select_dtypes(exclude="number").items():
        if flag := _screen_text(column):
            flags[str(name)] = flag
    return flags


def _screen_numbers(names: pd.Index, values: np.ndarray) -> Iterator[tuple[str, Flag]]:
    lows, highs = (pick.reduce(values, axis=0, initial=np.nan) for pick in (np.fmin, np.fmax))
    may_be_whole = _are_whole(values[:1000])
    for name, column, low, high, whole in zip(
        names, values.T, lows, highs, may_be_whole, strict=True
    ):
        if not low < high:
            yield name, MARKER if low == high and np.isnan(column).any() else CONSTANT
        elif whole and _are_whole(column) and (flag := _screen_integers(name, column, low, high)):
            yield name, flag


def _are_whole(values: np.ndarray) -> np.ndarray:
    return np.asarray(~(np.abs(values - np.round(values)) > 0).any(axis=0))


def _screen_integers(name: str, column: np.ndarray, low: float, high: float) -> Flag | None:
    values, words = column[~np.isnan(column)], words_of(name)
    count = len(values)
    if is_id_name(name):
        if (levels := len(pd.unique(values))) > count / 2:
            return IDENTIFIER
        if levels > 20 and words.endswith("id"):
            return GROUP_IDENTIFIER
    # Serial numbers start at 0, 1 or a large number. Ages, doses and years do not.
    starts_like_serial = low in (0, 1) or (low >= 1000 and not 1500 <= low <= 2200)
    fills_range = count >= 10 and count - 1 <= high - low < 1.05 * count
    if starts_like_serial and fills_range and np.diff(np.sort(values)).all():
        return IDENTIFIER
    if low >= 19000101 and high <= 21001231:
        month, day = values // 100 % 100, values % 100
        if ((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all():
            return DATES
    # A spreadsheet's day numbers, from 1954 to 2064.
    if "date" in words.split() and low >= 20_000 and high <= 60_000:
        return DATES
    return None


def _screen_text(column: pd.Series) -> Flag | None:
    # The first 200 different values decide on dates, and need no count of a million.
    if len(first := column.iloc[:2000].dropna().unique()) >= 200 and _are_dates(first):
        return DATES
    count, levels = column.count(), column.dropna().unique()
    if len(levels) < 2:
        return MARKER if 0 < count < len(column) else CONSTANT
    if _are_dates(levels):
        return DATES
    if len(levels) > max(count / 2, 10) or len(levels) == count >= 5:
        return IDENTIFIER
    if len(levels) > 20 and is_id_name(str(column.name)):
        return GROUP_IDENTIFIER
    return None


def _are_dates(levels: Sequence[str]) -> bool:
    return bool(np.mean([bool(DATE.fullmatch(level)) for level in levels[:200]]) >= 0.8)


def is_id_name(name: str) -> bool:
    return name == "#" or bool(_ID_NAME.fullmatch(words_of(name)))


def without_flagged(
    X: pd.DataFrame, flags: Mapping[str, Flag], uses: Uses, notes: list[str]
) -> pd.DataFrame:
    """Columns that the user asked for stay, and dates among them become days."""
    X, flagged = X.copy(deep=False), defaultdict[Flag, list[str]](list)
    for name in X.columns.intersection(list(flags), sort=False):
        if name in uses.adjust and name not in uses.keep:
            _check_adjustable(X[name], flags[name])
        if name not in uses.keep and name not in uses.adjust:
            flagged[flags[name]].append(name)
        elif flags[name] is DATES and X[name].dtype.kind != "f":
            if (days := as_days(X[name], is_needed=True)).count() < X[name].count() / 2:
                notes.append(f"Kept '{name}' as labels. Dates like 2024-01-31 would be numbers.")
            else:
                notes.append(f"Kept '{name}' as days since 1970-01-01.")
                X[name] = days
    for flag, names in flagged.items():
        note_dropped(names, flag, notes)
    return X.drop(columns=[name for names in flagged.values() for name in names])


def note_dropped(names: Sequence[str], flag: Flag, notes: list[str]) -> None:
    said = f"Dropped {listed(names, 20)} {flag.what}. {flag.advice}"
    notes.append(squeezed(f"{said} dataset.keep keeps a column."))


def _check_adjustable(column: pd.Series, flag: Flag) -> None:
    if flag in (CONSTANT, MARKER) or (column.dtype.kind != "f" and flag is IDENTIFIER):
        raise UserError(
            squeezed(
                f"dataset.adjust names '{column.name}', which would be dropped {flag.what}. "
                f"{flag.advice} Take it out of dataset.adjust, or name it in dataset.keep too."
            )
        )
