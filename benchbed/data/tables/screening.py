"""Columns that would mislead: identifiers, dates and constants."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchbed.data.tables.cells import DATE

#: A text column becomes one indicator column a level.
MAX_LEVELS = 500

_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid|identifier)|id .*|index|row ?(names?)?|no|nr|key|unnamed \d+"
    r"|(.* )?(account|case|client|customer|invoice|order|participant|patient|record|row|sample"
    r"|serial|subject|user) ?(id|no|nr|num|number|code|code number)"
)


@dataclass(frozen=True)
class Flag:
    #: Completes "Dropped ..." or "Kept ...".
    what: str
    advice: str = ""
    drops: bool = True


CONSTANT = Flag("as constant or empty")
MARKER = Flag("as constant but for empty cells", "If an empty cell means no, fill it in.")
DATES = Flag("as dates or times")
IDENTIFIER = Flag("as identifiers or free text")
GROUP_IDENTIFIER = Flag(
    "as identifiers that repeat", "If rows with one value belong together, set dataset.groups."
)
MANY_LEVELS = Flag(f"as text with over {MAX_LEVELS} different values")


def screen(X: pd.DataFrame) -> dict[str, Flag]:
    """The flagged columns of a table of float64 and text."""
    numeric = X.select_dtypes("number")
    flags = dict(_screen_numbers(numeric.columns, numeric.to_numpy()))
    for name, column in X.select_dtypes(exclude="number").items():
        if flag := _screen_text(column):
            flags[str(name)] = flag
    return flags


def _screen_numbers(names: pd.Index, values: np.ndarray) -> Iterator[tuple[str, Flag]]:
    ordered = np.sort(values, axis=0)
    counts = (~np.isnan(values)).sum(axis=0)
    distinct = (ordered[1:] > ordered[:-1]).sum(axis=0) + (counts > 0)
    whole = ~(np.abs(values - np.round(values)) > 0).any(axis=0)
    for position, name in enumerate(names):
        count, levels = counts[position], distinct[position]
        if levels < 2:
            yield name, MARKER if 0 < count < len(values) else CONSTANT
        elif whole[position] and (
            flag := _screen_integers(name, ordered[:count, position], levels)
        ):
            yield name, flag


def _screen_integers(name: str, ordered: np.ndarray, levels: int) -> Flag | None:
    low, high, count = ordered[0], ordered[-1], len(ordered)
    words = _words(name)
    if _ID_NAME.fullmatch(words) or name == "#":
        if levels > count / 2:
            return IDENTIFIER
        if levels > 20 and words.endswith("id"):
            return GROUP_IDENTIFIER
    # Serial numbers start at 0, 1 or a large number. Ages, doses and years do not.
    starts_like_serial = low in (0, 1) or (low >= 1000 and not 1500 <= low <= 2200)
    if levels == count >= 10 and high < low + 1.05 * count and starts_like_serial:
        return IDENTIFIER
    if low >= 19000101 and high <= 21001231:
        month, day = ordered // 100 % 100, ordered % 100
        if ((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all():
            return DATES
    # A spreadsheet's day numbers, from 1954 to 2064.
    if "date" in words.split() and low >= 20_000 and high <= 60_000:
        return DATES
    return None


def _screen_text(column: pd.Series) -> Flag | None:
    cells = [cell for cell in column.to_numpy(object, na_value=None) if cell is not None]
    count, levels = len(cells), list(dict.fromkeys(cells))
    if len(levels) < 2:
        return MARKER if 0 < count < len(column) else CONSTANT
    if np.mean([bool(DATE.fullmatch(level)) for level in levels[:200]]) >= 0.8:
        return DATES
    if len(levels) > max(count / 2, 10) or len(levels) == count >= 5:
        return IDENTIFIER
    if len(levels) > 20 and _ID_NAME.fullmatch(_words(str(column.name))):
        return GROUP_IDENTIFIER
    return MANY_LEVELS if len(levels) > MAX_LEVELS else None


def _words(name: str) -> str:
    """`MouseID` and `mouse_id` both give `mouse id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()
