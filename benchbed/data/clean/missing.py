"""The user's own codes for a missing cell: `dataset.missing`."""

import csv
from collections.abc import Collection, Iterable
from typing import TypeAlias

import numpy as np
import pandas as pd

from benchbed.data.frames import number_blocks, with_columns
from benchbed.data.read.cells import as_text, listed, read_numbers, trimmed

#: One code, or several: a list, or the text `a,b` or `[a,b]`. None stands for the usual marks.
Codes: TypeAlias = str | float | Iterable[str | float] | None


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
        return np.isin(column.to_numpy(float, na_value=np.nan), _values(codes))
    places, distinct = pd.factorize(column, use_na_sentinel=False)
    cells = [as_text(cell).strip() for cell in distinct]
    is_word = np.array([cell in codes for cell in cells], dtype=bool)
    return (is_word | np.isin(_values(cells), _values(codes)))[places]


def without_codes(frame: pd.DataFrame, codes: Collection[str], notes: list[str]) -> pd.DataFrame:
    """`frame` has distinct names."""
    counts: dict[str, int] = {}
    numbers = _values(codes)
    for block, values in number_blocks(frame):
        counts |= dict(zip(block, np.isin(values, numbers).sum(axis=0), strict=True))
    for name, column in frame.select_dtypes(exclude="number").items():
        counts[name] = is_code(column, codes).sum()
    names, count = [name for name in frame.columns if counts[name]], sum(counts.values())
    if not names:
        notes.append(f"No cell holds {listed(codes)}, of dataset.missing.")
        return frame
    notes.append(f"Read {count:,} cell(s) as missing, by dataset.missing, in {listed(names)}.")
    return with_columns(frame, {name: masked(frame[name], codes) for name in names})


def masked(column: pd.Series, codes: Collection[str]) -> pd.Series:
    if not codes or not (mask := is_code(column, codes)).any():
        return column
    # As floats, long whole numbers would lose their last digits.
    return (column.convert_dtypes() if column.dtype.kind in "iu" else column).mask(mask)


def _values(texts: Collection[str]) -> np.ndarray:
    numbers = read_numbers(trimmed(list(texts)), (len(texts),))
    return np.where(np.isnan(numbers.point), numbers.comma, numbers.point)
