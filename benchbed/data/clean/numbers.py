"""Numbers as people write them: with a decimal mark, a unit, a limit, a multiplier or a flag."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchbed.data.clean.distinct import Distinct
from benchbed.data.clean.missing import coded
from benchbed.data.clean.notation import Notation
from benchbed.data.read.cells import SYMBOL, UNIT, Numbers, folded, listed, read_numbers
from benchbed.data.schema import Column
from benchbed.errors import UserError

#: Up to so many different numbers may be codes, as in 0, 1, 2 and `3+`.
FEW = 10

_MARKED = (
    r"^(?P<limit>[<>≤≥]=?|[~≈])?\s*(?P<number>[^\pL<>≤≥~≈]*\d(?:[eE][-+]?\d+)?(?:\s?[%€])?)"
    r"\s?(?P<suffix>[\pL°*†‡+(\[]\S{0,11})?$"
)
_CURRENCIES = (("$", "USD"), ("€", "EUR"), ("£", "GBP"))
_MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "mn": 1e6, "B": 1e9, "bn": 1e9}
#: A footnote's sign, or "and more". Neither can be a unit.
_SIGN = re.compile(r"[*†‡]+|\+")
#: Eurostat's letters, a laboratory's high and low, a letter in brackets, or an ordinal's ending.
_FLAG = re.compile(r"[bcdefnprsuz]{1,3}|[HL]|HH|LL|[(\[]\w[)\]]|st|th")
_BELOW_DETECTION = re.compile(r"< ?(l?lo[dq]|dl|mdl)|bdl|blq|bql", re.IGNORECASE)
#: Such as the diagnosis V45, the ticket PC 17599 or the seat 12A.
_CODE = re.compile(r"[A-Z][A-Za-z./ -]{0,11}\d.*|\d+[A-Z]")


class Parsed(NamedTuple):
    """Cells taken apart: `<1.4k` has a limit, the number 1.4 and the suffix k."""

    numbers: Numbers
    has_limit: np.ndarray
    #: A currency or %, and what follows the number. "" where there is none.
    symbols: np.ndarray
    suffixes: np.ndarray

    @classmethod
    def of(cls, text: pa.Array) -> Self:
        # A colon is Eurostat's empty cell, and may have a flag too.
        text = pc.replace_substring_regex(text, r"^: ?[a-z]{1,3}$", ":")
        numbers = read_numbers(text)
        has_limit, suffixes = np.zeros(len(text), bool), np.full(len(text), "", object)
        if (word := numbers.word).any():
            limit, number, suffix = pc.extract_regex(text.filter(word), _MARKED).flatten()
            inner = read_numbers(number)
            numbers.point[word], numbers.comma[word] = inner.point, inner.comma
            has_limit[word] = (_strings(limit) != "") & inner.present
            suffixes[word] = np.where(inner.present, _strings(suffix), "")
        [symbols] = pc.extract_regex(text, f"(?P<symbol>{SYMBOL})").flatten()
        return cls(numbers, has_limit, np.where(numbers.present, _strings(symbols), ""), suffixes)

    @property
    def is_bare(self) -> np.ndarray:
        """True at numbers with no limit and no suffix."""
        return self.numbers.present & ~self.numbers.word


def _strings(text: pa.Array) -> np.ndarray:
    encoded = pc.fill_null(text, "").dictionary_encode()
    return np.array(encoded.dictionary.to_pylist(), dtype=object)[encoded.indices.to_numpy()]


class Reading(NamedTuple):
    #: NaN where a cell is missing, or cannot be read.
    values: np.ndarray
    unread: np.ndarray


def read_number(column: Column, cells: Distinct, parsed: Parsed, notation: Notation) -> Reading:
    """The value of each different cell."""
    is_code = coded(cells.text, column.missing)
    factors = _factors(column, parsed, cells.counts)
    values = _by_decimal_mark(column, cells, parsed.numbers, ~is_code, notation) * factors
    unread = (parsed.numbers.word | parsed.numbers.present) & np.isnan(values)
    values = _on_one_scale(column, cells, values, parsed.symbols == "%")
    for cell, meaning in column.aliases:
        found = pc.equal(pc.utf8_lower(cells.text), cell.lower()).to_numpy(False)
        values[found], unread[found] = float(meaning), False
    return Reading(np.where(is_code, np.nan, values), unread & ~is_code)


def _factors(column: Column, parsed: Parsed, counts: np.ndarray) -> np.ndarray:
    """What each number is multiplied by. NaN where what stands beside it is not understood."""
    factors = np.ones(len(counts))
    bare, every = counts[parsed.suffixes == ""].sum(), counts.sum()
    for suffix in set(parsed.suffixes) - {""}:
        cells, factor = parsed.suffixes == suffix, np.nan
        if _is_unit_of(column, suffix):
            factor = 1
        elif column.reads_marks:
            # Letters that most cells have are a unit.
            is_flag = suffix in column.flags or (_FLAG.fullmatch(suffix) and 2 * bare >= every)
            if is_flag or _SIGN.fullmatch(suffix):
                factor = 1
            elif not column.unit or re.fullmatch(SYMBOL, column.unit):
                is_million = suffix == "m" and (parsed.symbols[cells] != "").all()
                factor = 1e6 if is_million else _MULTIPLIERS.get(suffix, np.nan)
        factors[cells] = factor
    if re.fullmatch(SYMBOL, column.unit):
        same = next((pair for pair in _CURRENCIES if column.unit in pair), (column.unit,))
        factors[~np.isin(parsed.symbols, ["", *same])] = np.nan
    return factors if column.reads_marks else np.where(parsed.has_limit, np.nan, factors)


def _is_unit_of(column: Column, suffix: str) -> bool:
    """The column's unit, or with none, one that its name gives, as in `weight_kg`."""
    if column.unit:
        return _singular(suffix) == _singular(column.unit)
    return bool(re.search(rf"(?<![^\W_]){re.escape(folded(suffix))}[)\]]?$", folded(column.name)))


def _singular(unit: str) -> str:
    return re.sub(r"(?<=\w\w)s?\.?$", "", folded(unit))


def _by_decimal_mark(
    column: Column, cells: Distinct, numbers: Numbers, among: np.ndarray, notation: Notation
) -> np.ndarray:
    """1,234 and 1.234 have two readings.

    The user decides, or else the column's other cells, the table's, or the training rows.
    """
    point = np.where(np.isnan(numbers.point), numbers.comma, numbers.point)
    comma = np.where(np.isnan(numbers.comma), numbers.point, numbers.comma)
    if not (differ := among & (point != comma) & numbers.present).any():
        return point
    shown = numbers.marks(among)
    mark = notation.given or (min(shown) if len(shown) == 1 else None if shown else notation.shown)
    if mark is None:
        fits = [_n_in_range(column, each[differ]) for each in (point, comma)]
        mark = column.decimal if fits[0] == fits[1] else ".,"[int(np.argmax(fits))]
    # Of two readings, the one with decimals is the smaller. 1.234 needs no proof; 1,234 does.
    # But beside 917, and with no decimals anywhere, 1.247 may well be a thousand and more.
    has_whole = not shown and (among & (point == comma) & (point != 0)).any()
    if mark is None and (doubtful := differ & (has_whole | (abs(comma) < abs(point)))).any():
        raise UserError(
            f"Column '{column.name}' holds '{cells.where(doubtful)[0]}' (row "
            f"{doubtful[cells.places].argmax() + 1} of the data), whose mark could stand for "
            "decimals or for thousands. Name the decimal mark: dataset.decimal=comma or "
            "dataset.decimal=point."
        )
    return comma if mark == "," else point


def _n_in_range(column: Column, values: np.ndarray) -> int:
    """How many lie within the training range, widened by half of it at each end."""
    margin = (column.high - column.low) / 2
    low = max(column.low - margin, column.low / 2) if column.low > 0 else column.low - margin
    return int(np.sum((values >= low) & (values <= column.high + margin)))


def _on_one_scale(
    column: Column, cells: Distinct, values: np.ndarray, in_percent: np.ndarray
) -> np.ndarray:
    """New rows may write 16% as 0.16, or the reverse."""
    if not np.isfinite(column.high):
        return values
    if column.unit != "%":
        # The training rows held fractions if 16% lies outside their range, and 0.16 within it.
        as_is, divided = (_n_in_range(column, values[in_percent] / each) for each in (1, 100))
        are_fractions = divided > as_is or (divided == as_is and column.high <= 1)
        return np.where(in_percent & are_fractions, values / 100, values)
    bare = ~in_percent & (np.abs(values) > 0)
    if bare.any() and _n_in_range(column, 100 * values[bare]) == bare.sum():
        raise UserError(
            f"'{column.name}' was in percent in training, and now holds "
            f"{listed(cells.where(bare), 3)}, which could be percentages or fractions. "
            "Write them with a % sign."
        )
    return values


def fit_number(
    column: Column, cells: Distinct, parsed: Parsed, notation: Notation
) -> tuple[Column, Reading] | None:
    """None if the cells are labels."""
    counts, is_code = cells.counts, coded(cells.text, column.missing)
    is_number, is_marked = parsed.numbers.present & ~is_code, parsed.numbers.word & ~is_code
    is_word = is_marked & ~is_number
    n_different = len(np.unique(np.fmin(parsed.numbers.point, parsed.numbers.comma)[is_number]))
    if n_different <= FEW:
        n_bare, n_marked = counts[is_number & ~is_marked].sum(), counts[is_marked].sum()
        if n_marked >= n_bare or n_marked > max(2, n_bare / 50):
            return None
    elif counts[is_word].sum() >= counts[is_number].sum() and n_different < 10 * is_word.sum():
        return None
    shown = parsed.numbers.marks(is_number)
    column = replace(
        _with_unit(column, parsed, counts * is_number),
        decimal=notation.given or (min(shown) if len(shown) == 1 else notation.shown),
    )
    if (below := [each for each in cells.where(is_word) if _BELOW_DETECTION.fullmatch(each)]) and (
        least := np.nanmin(read_number(column, cells, parsed, notation).values)
    ) >= 0:
        column = replace(column, aliases=[(each, repr(float(least))) for each in below])
    reading = read_number(column, cells, parsed, notation)
    _check_units(column, cells, parsed, reading.unread & is_number)
    codes = np.array([bool(_CODE.fullmatch(each)) for each in cells.where(reading.unread)], bool)
    n_codes, n_read = counts[reading.unread][codes].sum(), counts[np.isfinite(reading.values)].sum()
    if (codes.sum() > FEW and n_codes > n_read / 20) or counts[
        reading.unread & is_number
    ].sum() > n_read:
        return None
    return replace(column, has_words=bool((reading.unread & is_word).any())), reading


def _with_unit(column: Column, parsed: Parsed, counts: np.ndarray) -> Column:
    """`counts` are those of the cells that hold a number."""
    symbols, suffixes = (_tally(each, counts) for each in (parsed.symbols, parsed.suffixes))
    n_bare = counts.sum() - suffixes.total()
    flags = [each for each in suffixes if _FLAG.fullmatch(each)]
    if 4 * n_bare < counts.sum() and len(flags) < 3:
        flags = []
    # Only where every cell has it is K or M a unit, as for kelvin.
    is_uniform = len(suffixes) == 1 and not n_bare and not symbols and "k" not in suffixes
    units = Counter[str]()
    for suffix, count in suffixes.items():
        is_multiplier = suffix in _MULTIPLIERS or (suffix == "m" and bool(symbols))
        if (
            suffix not in flags
            and not _SIGN.fullmatch(suffix)
            and (is_uniform or not is_multiplier)
        ):
            units[
                next((each for each in units if _singular(each) == _singular(suffix)), suffix)
            ] += count
    unit = max(symbols, key=symbols.__getitem__) if 2 * symbols.total() > counts.sum() else ""
    for name, count in units.most_common(1):
        if count >= 0.8 * suffixes.total() and (count > n_bare or _is_on_scale(parsed, name)):
            unit = name
    return replace(column, unit=unit, flags=flags)


def _tally(texts: np.ndarray, counts: np.ndarray) -> Counter[str]:
    tally, found = Counter[str](), (texts != "") & (counts > 0)
    for text, count in zip(texts[found], counts[found].tolist(), strict=True):
        tally[text] += count
    return tally


def _is_on_scale(parsed: Parsed, unit: str) -> bool:
    """Whether a unit that some cells add is that of the bare numbers too."""
    values = np.fmin(parsed.numbers.point, parsed.numbers.comma)
    low, high = np.percentile(values[parsed.is_bare], [5, 95]) if parsed.is_bare.any() else (0, 0)
    is_unit = UNIT.fullmatch(_singular(unit)) and unit != "m"
    return bool(is_unit and low <= np.median(values[parsed.suffixes == unit]) <= high)


def _check_units(column: Column, cells: Distinct, parsed: Parsed, unread: np.ndarray) -> None:
    """Were the numbers of one unit read as missing, the rest would be a biased sample."""
    units = np.where(parsed.suffixes != "", parsed.suffixes, parsed.symbols)
    others = _tally(units, cells.counts * unread)
    known = [
        unit for unit in others if UNIT.fullmatch(_singular(unit)) and len(unit) > unit.isupper()
    ]
    if sum(others[unit] for unit in known) > max(2, cells.counts.sum() / 50):
        examples = [
            cells.where(units == unit)[0] for unit in dict.fromkeys(units[parsed.numbers.present])
        ]
        raise UserError(
            f"'{column.name}' holds numbers in several units, such as {listed(examples, 3)}. "
            "Convert them to one, or leave the column out with dataset.drop."
        )
