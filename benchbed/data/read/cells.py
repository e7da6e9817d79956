"""What a cell's text stands for: nothing, a number, a date or a word."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchbed.data.frames import SAMPLE_ROWS, sample_rows

#: Missing in any column. "Na" is left out for sodium's sake.
MISSING: tuple[str, ...] = (
    *("", "?", "NA", "na", "N/A", "n/a", "N/a", "n.a.", "<NA>", "NaN", "nan", "NAN", "NaT"),
    *("NULL", "null", "Null", r"\N", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"),
)
#: "Not applicable": a label where its column has just one other.
NOT_APPLICABLE = ("NA", "na", "N/A", "n/a", "N/a", "n.a.")
#: Missing among numbers, but a label among words.
PLACEHOLDERS = ("-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "None", "none", "missing")

_PLAIN = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity))$"
_MAYBE_THOUSANDS = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
_SYMBOL = r"\s?[$€£¥₹%]\s?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s?(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?"
DATE = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}|(?:19|20)\d\d-[01]\d"
    rf"|\d\d?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH}[- ](?:\d\d?,? )?\d{{2,4}})"
    rf"(?:[T ,]+{_TIME})?|{_TIME}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Numbers:
    """Cells read as numbers under each decimal mark; NaN where a cell is not one."""

    point: np.ndarray
    comma: np.ndarray
    #: True where a cell is neither a number nor missing.
    word: np.ndarray

    @property
    def present(self) -> np.ndarray:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def transposed(self) -> "Numbers":
        return Numbers(self.point.T, self.comma.T, self.word.T)


def read_numbers(text: pa.Array, shape: tuple[int, ...]) -> Numbers:
    """`text` holds trimmed cells. Plain numbers are read in bulk, and other texts once each."""
    plain = pc.fill_null(pc.match_substring_regex(text, _PLAIN), False)
    point = pc.cast(pc.if_else(plain, text, None), pa.float64()).to_numpy(False, writable=True)
    has_point = pc.match_substring(text, ".")
    comma = np.where(_flags(has_point), np.nan, point)
    either = _flags(pc.match_substring_regex(text, _MAYBE_THOUSANDS))
    comma[either] = np.round(point[either] * 1000)

    blank = pc.or_(pc.is_null(text), pc.is_in(text, pa.array(MISSING + PLACEHOLDERS)))
    rest = ~_flags(plain) & ~_flags(blank)
    spelled = text.filter(rest).dictionary_encode()
    codes = spelled.indices.to_numpy()
    point[rest] = _read_spelled(spelled.dictionary, ".", ",")[codes]
    comma[rest] = _read_spelled(spelled.dictionary, ",", r"\.")[codes]
    word = rest & np.isnan(point) & np.isnan(comma)
    return Numbers(point.reshape(shape), comma.reshape(shape), word.reshape(shape))


def _flags(array: pa.Array) -> np.ndarray:
    return pc.fill_null(array, False).to_numpy(False)


def _read_spelled(text: pa.Array, mark: str, grouping: str) -> np.ndarray:
    """Numbers with a decimal `mark`, grouped digits, a currency or an accountant's minus."""
    text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\N{MINUS SIGN}", "-")
    text = pc.replace_substring_regex(text, _SYMBOL, "")
    text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
    group = rf"[{grouping} '\x{{2019}}]"
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d\d)*({group}\d{{3}})+"
    number = rf"^[-+]?(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"
    text = pc.if_else(pc.match_substring_regex(text, number), text, None)
    text = pc.replace_substring(pc.replace_substring_regex(text, group, ""), mark, ".")
    return pc.cast(text, pa.float64()).to_numpy(False)


def trimmed(cells: Iterable[str | None]) -> pa.Array:
    return pc.utf8_trim_whitespace(pa.array(cells, pa.large_string()))


def columns_of(rows: Sequence[Sequence[str]], width: int) -> list[pa.Array]:
    """Trimmed, from rows of that many cells."""
    places = np.arange(len(rows) * width).reshape(len(rows), width).T.ravel()
    text = trimmed(chain.from_iterable(rows)).take(places)
    return [text.slice(position * len(rows), len(rows)) for position in range(width)]


def text_of(column: pd.Series) -> pa.Array:
    """A column of any dtype as trimmed text, with null for a missing cell."""
    if isinstance(column.dtype, pd.StringDtype):
        cells = pc.utf8_trim_whitespace(pa.array(column, pa.large_string()))
        return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if column.dtype == object:  # Its cells may not be hashable, and 1 would equal True.
        return trimmed(map(as_text, column.to_numpy(na_value=None)))
    codes, distinct = pd.factorize(column)
    return trimmed(map(as_text, distinct.astype(object))).take(pa.array(codes, mask=codes < 0))


def is_mostly_words(cells: pa.Array) -> bool:
    """True only of a long column whose sample leaves no doubt, to save reading it as numbers."""
    if len(cells) <= SAMPLE_ROWS:
        return False
    sample = cells.take(sample_rows(len(cells), 2000))
    numbers = read_numbers(sample, (len(sample),))
    return bool(numbers.word.sum() > 3 * numbers.present.sum() + 20)


def as_text(value: object) -> str:
    """A cell of any type, as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA:
        return ""
    if isinstance(value, float | np.floating | Decimal):
        text = repr(float(value)).removesuffix(".0")
        # A fourth decimal keeps 1.234 from being taken for a thousand and more.
        return text + "0" if text[-4:-3] == "." and text[-3:].isdigit() else text
    return str(value)


def squeezed(text: str) -> str:
    """With single spaces, and one code for each accented letter."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def folded(text: str) -> str:
    """Equal for two spellings of one name or label."""
    return unicodedata.normalize("NFKC", squeezed(text)).casefold()


def plain_label(label: str) -> str:
    return folded(label).removesuffix(".")


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items, quoted, for a message."""
    remaining = iter(items)
    shown = ", ".join(f"'{str(item)[:60]}'" for item in islice(remaining, most))
    more = sum(1 for _ in remaining)
    return f"{shown} and {more:,} more" if more else shown


def first_cases(cases: list[str]) -> str:
    more = f"; and {len(cases) - 8:,} more columns" if len(cases) > 8 else ""
    return "; ".join(cases[:8]) + more
