"""Reading new cells as the training table was read. A few rows cannot show what a column is."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from benchbed.data.clean.columns import as_days, plain_label
from benchbed.data.read.cells import (
    MISSING,
    PLACEHOLDERS,
    Numbers,
    as_text,
    read_numbers,
    trimmed,
)
from benchbed.errors import UserError, unknown


def decimal_shown(frame: pd.DataFrame) -> str | None:
    """The mark that some cells of text need, if none needs the other."""
    cells = frame.select_dtypes(exclude="number").to_numpy(object).ravel()
    return _mark_of(_numbers(_text(cells)))


def _mark_of(numbers: Numbers) -> str | None:
    point, comma = (np.isnan(numbers.comma), np.isnan(numbers.point))
    shown = [mark for mark, only in ((".", point), (",", comma)) if (only & numbers.present).any()]
    return shown[0] if len(shown) == 1 else None


def read_as_numbers(
    cells: pd.Series, unit: str, is_date: bool, decimal: str | None, usual_decimal: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Finite numbers or NaN, and where a cell was neither a number nor missing.

    A cell with two readings, such as 1,234, takes the user's `decimal`, or else the mark that the
    column's other cells show, or else `usual_decimal`.
    """
    if cells.dtype.kind in "biuf":
        values = cells.to_numpy(np.float64, na_value=np.nan)
        return np.where(np.isinf(values), np.nan, values), np.isinf(values)
    text = _text(cells)
    is_blank = text.isin(MISSING + PLACEHOLDERS).to_numpy()
    if is_date:
        values = as_days(text).to_numpy(np.float64)
    else:
        text = text.mask(text.str.lower() == "true", "1").mask(text.str.lower() == "false", "0")
        numbers = _numbers(text.str.removesuffix(unit) if unit else text)
        mark = decimal or _mark_of(numbers) or usual_decimal
        if mark is None and (doubtful := np.abs(numbers.comma) < np.abs(numbers.point)).any():
            raise UserError(
                f"Column '{cells.name}' holds '{text[doubtful].iloc[0]}', whose comma could stand "
                "for decimals or for thousands. Name the mark: decimal=comma or decimal=point."
            )
        first, second = (numbers.point, numbers.comma)[:: -1 if mark == "," else 1]
        values = np.where(np.isnan(first), second, first)
    return np.where(np.isinf(values), np.nan, values), ~np.isfinite(values) & ~is_blank


def match_levels(cells: pd.Series, levels: Sequence[str]) -> np.ndarray:
    """The code of each cell's level: NaN if it is missing, and -1 if it is new.

    Another spelling will do, such as `YES` for `Yes` or 7 for `007`, if it fits one level only.
    """
    codes, spellings = pd.factorize(_text(cells))
    owners = defaultdict(set)
    for code, keys in enumerate(_keys(levels)):
        for key in keys:
            owners[key].add(code)
    found = []
    for spelling, keys in zip(spellings, _keys(list(spellings)), strict=True):
        is_missing = spelling in MISSING
        fitting = [
            owners[key] for key in keys[: 1 if is_missing else None] if len(owners[key]) == 1
        ]
        found.append(min(fitting[0]) if fitting else np.nan if is_missing else -1)
    return np.array(found, dtype=np.float64)[codes]


def as_decimal(given: object) -> str | None:
    marks = {None: None, ".": ".", "point": ".", ",": ",", "comma": ","}
    if not isinstance(given, str | None) or given not in marks:
        raise unknown("decimal", given, ["point", "comma"])
    return marks[given]


def _keys(labels: Sequence[str]) -> list[list[object]]:
    """For each label, what it shares with its other spellings, the closest first."""
    numbers = _numbers(labels)
    values = np.where(np.isnan(numbers.point), numbers.comma, numbers.point)
    return [
        # Long codes that differ in their last digits are equal as numbers.
        [label.strip(), (plain_label(label),), *([value] if abs(value) < 1e15 else [])]
        for label, value in zip(labels, values.tolist(), strict=True)
    ]


def _text(cells: pd.Series | np.ndarray) -> pd.Series:
    return pd.Series(trimmed(map(as_text, np.asarray(cells, dtype=object))), dtype="str")


def _numbers(text: pd.Series | Sequence[str]) -> Numbers:
    return read_numbers(trimmed(list(text)), (len(text),))
