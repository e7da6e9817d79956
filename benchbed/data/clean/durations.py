"""Lengths of time, such as `36:10:00` or `3 days 04:00:00`."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

_SECONDS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
_DAYS, _CLOCK = r"-?\d+ days?,? ?\+?", r"\d+:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
_DURATION = re.compile(rf"(?:{_DAYS})?{_CLOCK}|{_DAYS}|P(?=.*\d)(?:\d+D)?(?:T[\d.HMS]+)?")
_NAME = re.compile(r"duration|elapsed|length|stay|wait|delay|lap|pace|spent|taken", re.IGNORECASE)


def are_durations(name: str, cells: Sequence[str], is_wanted: bool) -> bool:
    """Of different cells. `10:30` may be a time of day, unless the column `is_wanted` anyway."""
    found = [cell for cell in cells[:2000] if _DURATION.fullmatch(cell)]
    if len(found) < 0.8 * len(cells[:2000]) or not any(
        ":" in cell or "T" in cell for cell in found
    ):
        return False
    is_long = any(not re.match(r"([01]?\d|2[0-3]):", cell) for cell in found)
    return is_long or is_wanted or bool(_NAME.search(name))


def as_seconds(cells: pd.Series) -> np.ndarray:
    """NaN where a cell is no duration. Two fields are hours and minutes."""
    if cells.dtype.kind != "m":
        text = cells.where(cells.str.fullmatch(_DURATION))
        text = text.str.replace(r"(^|\s)(\d+:\d\d)$", r"\1\2:00", regex=True)
        # pandas counts the hours after a negative number of days as negative too, without the +.
        cells = pd.to_timedelta(
            text.str.replace(r"(days?),? (?=\d)", r"\1 +", regex=True), errors="coerce"
        )
    return np.asarray(cells.dt.total_seconds().to_numpy(float, na_value=np.nan))


def unit_for(seconds: np.ndarray) -> str:
    """The largest of which a typical duration has two or more."""
    known = np.abs(seconds[np.abs(seconds) > 0])
    typical = np.median(known) if len(known) else 0
    return next((unit for unit, size in _SECONDS.items() if typical >= 2 * size), "seconds")


def in_unit(seconds: np.ndarray, unit: str) -> np.ndarray:
    return seconds / _SECONDS[unit]
