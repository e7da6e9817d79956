"""Codes for a missing cell: the user's, or such as -999 far from a column's other values."""

import csv
import re
from collections.abc import Collection, Iterable
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchbed.data.read.cells import as_text, read_numbers, text_of, trimmed

#: One code, or several: a list, or the text `a,b` or `[a,b]`. None stands for the usual marks.
Codes: TypeAlias = str | float | Iterable[str | float] | None

#: Value labels that give the reason why an answer is missing.
NO_ANSWER = re.compile(
    r"\b(refus|missing|unknown|don.?t know|do not know|no (answer|response)|inapplicable|declined"
    r"|not (applicable|answered|asked|ascertained|available|known|stated)|prefer not"
    r"|(dk|na|n/a|iap)$)",
    re.IGNORECASE,
)
_NINES = [*(10.0**digits - 1 for digits in range(1, 10)), 99.9, 999.9, 9999.9, 99.99, 999.99]
#: Surveys give further reasons the neighbouring codes: 97 and 98, or 77 and 88.
_FURTHER = {
    each for nines in _NINES[:9] for each in (nines - 1, nines - 2, nines / 9 * 8, nines / 9 * 7)
} | {96.0, 996.0, 66.0, 666.0}
#: Every value that may be taken for a code, and its neighbour in single precision.
USUAL_CODES = np.array([-1.0, *(sign * each for each in (*_NINES, *_FURTHER) for sign in (1, -1))])
USUAL_CODES = np.union1d(USUAL_CODES, np.float32(USUAL_CODES[USUAL_CODES % 1 != 0]))


def as_codes(given: Codes) -> tuple[str, ...] | None:
    if given is None:
        return None
    if isinstance(given, str):
        text = " ".join(given.splitlines()).strip()
        text = text[1:-1] if text[:1] + text[-1:] == "[]" else text
        quote = "'" if text[:1] == "'" or ",'" in text.replace(" ", "") else '"'
        given = next(csv.reader([text], quotechar=quote, skipinitialspace=True))
    items = given if isinstance(given, Iterable) else [given]
    return tuple(dict.fromkeys(code for item in items if (code := as_text(item).strip())))


def is_code(column: pd.Series, codes: Collection[str]) -> np.ndarray:
    """A number matches by value, so -999 is also -999.0. A word matches as written."""
    if column.dtype.kind in "iuf":
        return np.isin(column.to_numpy(float, na_value=np.nan), values_of(codes))
    return coded(text_of(column), codes)


def coded(text: pa.Array, codes: Collection[str]) -> np.ndarray:
    """As `is_code`, for trimmed text."""
    if not codes:
        return np.zeros(len(text), dtype=bool)
    is_word = pc.is_in(text, pa.array(list(codes), text.type)).to_numpy(False)
    return np.asarray(is_word | np.isin(_as_numbers(text), values_of(codes)))


def values_of(codes: Collection[str]) -> np.ndarray:
    """Stata stores 99.9 in single precision, where it is another number."""
    values = _as_numbers(trimmed(list(codes))) if codes else np.empty(0)
    return np.union1d(values, np.float32(values[np.abs(values % 1) > 0]))


def _as_numbers(text: pa.Array) -> np.ndarray:
    numbers = read_numbers(text)
    return np.where(np.isnan(numbers.point), numbers.comma, numbers.point)


def infer_codes(values: np.ndarray, is_wide: bool) -> list[str]:
    """The codes at either end of a column, where the gap to its other values leaves no doubt.

    In a table that `is_wide`, some column's lone outlier is 999 by chance.
    """
    if not np.isin([np.fmin.reduce(values), np.fmax.reduce(values)], USUAL_CODES).any():
        return []
    different, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    # A long code at one end is left out of the range that a gap at the other is measured by.
    is_long = np.isin(different, USUAL_CODES) & (np.abs(different) > 90)
    found: list[float] = []
    for sign in (-1, 1):
        kept = ~(is_long & (sign * different < 0))
        rising, times = sign * different[kept][::sign], counts[kept][::sign]
        is_candidate = np.isin(sign * rising, USUAL_CODES) & (rising > 0)
        first = int(np.flatnonzero(~is_candidate).max(initial=-1)) + 1
        end = len(rising)
        for start in range(end - 1, max(first, 2) - 1, -1):
            # Codes of one length go together, as 97, 98 and 99 do.
            if len(str(int(rising[start]))) == len(str(int(rising[end - 1]))) and _stand_apart(
                rising[:end], times[:end], start, sign, is_wide
            ):
                end = start
        found += list(sign * rising[end:])
    return [f"{code:.9g}" if code % 1 == 0 else f"{code:.6g}" for code in sorted(found)]


def _stand_apart(
    values: np.ndarray, counts: np.ndarray, start: int, sign: int, is_wide: bool
) -> bool:
    """Whether the values from `start` on are codes. They rise, as the column's times `sign`."""
    codes, rest, count = values[start:], values[:start], counts[start:].sum()
    gap, span, share = codes[0] - rest[-1], rest[-1] - rest[0], count / counts.sum()
    has_nines = np.isin(np.round(codes, 2), _NINES).any()
    if counts[:start].sum() < 10 or (sign > 0 and np.mean(np.floor(rest) % 10 == 9) > 0.5):
        return False  # Prices end in 9.
    if sign < 0 and rest[-1] <= 0:  # The column's only negative values.
        if gap > 1 and (has_nines or codes[-1] > 90):
            return bool(count > 1 or (codes[0] > 90 and not is_wide))
        return bool(count > 2 and len(rest) > 10 and gap >= 3)
    if codes[0] < 10:
        # 9 beside a scale such as 1 to 5, whose last step is common. A count's is rare.
        is_scale = rest[0] in (0, 1, -rest[-1]) and (np.diff(rest) == 1).all()
        is_common = counts[start - 1] >= max(counts[:start].sum() / 20, 5)
        return bool(
            has_nines and is_scale and is_common and gap >= 3 and count > 2 and share < 1 / 3
        )
    if count == 1:
        return bool(has_nines and not is_wide and gap >= 10 * span)
    tail = 4 * (rest[-1] - np.quantile(rest, 0.9)) if len(rest) > 10 else 2 * span
    return bool(gap >= (max(tail, span / 2) if has_nines else 5 * span))
