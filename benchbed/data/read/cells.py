"""What a cell's text stands for: nothing, a number, a date or a word."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

#: Missing in any column. "Na" is left out for sodium's sake.
MISSING: tuple[str, ...] = (
    *("", "?", "NA", "na", "N/A", "n/a", "N/a", "n.a.", "<NA>", "NaN", "nan", "NAN", "NaT"),
    *("NULL", "null", "Null", r"\N", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"),
)
#: "Not applicable": a label where its column has just one other.
NOT_APPLICABLE = ("NA", "na", "N/A", "n/a", "N/a", "n.a.")
#: Missing among numbers, but a label among words.
PLACEHOLDERS = (
    "-",
    "--",
    "\N{EN DASH}",
    "\N{EM DASH}",
    ".",
    "..",
    "...",
    ":",
    "None",
    "none",
    "missing",
)
#: Stands in a workbook's cell whose formula has no stored result.
UNCOMPUTED = "=(no stored result)"

_PLAIN = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity))$"
_MAYBE_THOUSANDS = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
SYMBOL = r"[$€£¥₹%]|USD|EUR|GBP|CHF"
#: Common units, in lower case and the singular.
UNIT = re.compile(
    r"[$€£¥₹%]|usd|eur|gbp|chf|[kmcµμnd]?[gml]|lb|oz|ft|inch|[kmgt]b|°[cf]|[mµμn]?(g|mol)/[dm]?l"
    r"|sec|min|hour|hr|day|week|wk|month|year|yr"
)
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

    def marks(self, among: np.ndarray | bool = True) -> set[str]:
        """The decimal marks that some cell shows, by being a number under it alone."""
        no_point, no_comma = np.isnan(self.point), np.isnan(self.comma)
        only = {".": no_comma & ~no_point, ",": no_point & ~no_comma}
        return {mark for mark, cells in only.items() if (cells & among).any()}


def read_numbers(text: pa.Array, shape: tuple[int, ...] = (-1,)) -> Numbers:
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
    text = pc.replace_substring_regex(text, rf"\s?(?:{SYMBOL})\s?", "")
    text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
    group = rf"[{grouping} '\x{{2019}}]"
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d\d)*({group}\d{{3}})+"
    number = rf"^[-+]?(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"
    text = pc.if_else(pc.match_substring_regex(text, number), text, None)
    text = pc.replace_substring(pc.replace_substring_regex(text, group, ""), mark, ".")
    return pc.cast(text, pa.float64()).to_numpy(False)


def trimmed(cells: Iterable[str | None]) -> pa.Array:
    return pc.utf8_trim_whitespace(pa.array(cells, pa.large_string()))


def text_of(column: pd.Series) -> pa.Array:
    """A column of any dtype as trimmed text, with null for a missing cell."""
    if isinstance(column.dtype, pd.StringDtype):
        cells = pc.utf8_trim_whitespace(pa.array(column, pa.large_string()))
        return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if column.dtype == object:  # Its cells may not be hashable, and 1 would equal True.
        return trimmed(map(as_text, column.to_numpy(na_value=None)))
    codes, distinct = pd.factorize(column)
    return trimmed(map(as_text, distinct.astype(object))).take(pa.array(codes, mask=codes < 0))


def as_text(value: object) -> str:
    """A cell of any type, as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA or value is pd.NaT:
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
