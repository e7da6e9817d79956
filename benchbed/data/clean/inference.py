"""Deciding from its training cells what a column is, and so how it is read."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from benchbed.data.clean import dates, durations
from benchbed.data.clean.columns import distinct_cells, expanded, read_column
from benchbed.data.clean.distinct import Distinct
from benchbed.data.clean.labels import MOST_LEVELS, TICKS, fit_levels
from benchbed.data.clean.missing import (
    NO_ANSWER,
    USUAL_CODES,
    coded,
    infer_codes,
    is_code,
    values_of,
)
from benchbed.data.clean.names import words_of
from benchbed.data.clean.notation import Notation
from benchbed.data.clean.numbers import FEW, Parsed, fit_number
from benchbed.data.notes import quoting
from benchbed.data.read.cells import MISSING, PLACEHOLDERS, as_text, first_cases, listed
from benchbed.data.read.plain import HUGE
from benchbed.data.schema import Column

#: The names of columns whose numbers are labels.
CODE_NAME = re.compile(
    r"(.* )?((?<!of )code|(zip|post|postal|area)code|zip ?5?|fips|icd ?\d*|naics|isco ?\d*|drg)"
)
#: The names of a spreadsheet's day numbers. The second will do for a column that the user keeps.
_DATE_NAME = re.compile(r"\b(date|datetime|dob|datum|fecha)\b")
_MAY_BE_DATE_NAME = re.compile(
    r"\b(day|time\w*|start|end|sign ?up|birth\w*|born|visit|seen|at|on|\w+ed)$"
)
#: What each note says, with its columns for the braces.
_NOTES = {
    "named": "Read {} as missing, by dataset.missing.",
    "codes": "Read codes as missing: {}. To read them as numbers, set dataset.missing=[].",
    "infinite": "Read infinite values as missing: {}.",
    "words": "Read words among numbers as missing: {}. dataset.keep reads a column as labels.",
    "unit": "Read numbers without their unit: {}. dataset.keep reads a column as labels.",
    "limits": "Read limits such as <0.6 as their number: {}. dataset.keep reads them as labels.",
    "marks": "Read 1.4k as 1400, or left out flags: {}. dataset.keep reads a column as labels.",
    "mixed": "Read columns of numbers and words as labels: {}.",
    "labels": "Read codes as labels: {}. dataset.keep reads a column as numbers.",
    "ticks": "Read ticks as 1, and empty cells as 0: {}. dataset.keep leaves the cells missing.",
    "durations": "Read durations as numbers: {}.",
    "merged": "Merged other spellings of a label: {}. dataset.keep keeps them apart.",
    "NA": "Read as a label, not as missing: {}. List it in dataset.missing if it is.",
    "labelled": "Read value labels in place of codes: {}. dataset.value_labels=false reads codes.",
    "no answer": "Read as missing, by their labels: {}. dataset.value_labels=false keeps them.",
}


@dataclass(frozen=True)
class Use:
    """What the user's keys say of a column."""

    #: It is named in `dataset.categorical`, or is a target of classes.
    is_label: bool = False
    #: It must be a number, as a time or a weight must.
    is_quantity: bool = False
    #: No units, stray words, ticks or codes for labels are looked for.
    is_literal: bool = False
    keeps_spellings: bool = False
    infers_codes: bool = True
    is_target: bool = False


@dataclass
class Inference:
    """Fits a table's columns one by one, and gathers what the user should be told."""

    notation: Notation
    #: `dataset.missing`. None stands for the usual marks and codes.
    codes: Sequence[str] | None
    is_wide: bool
    _cases: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _quoted: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    @property
    def plain(self) -> Column:
        """A column of plain numbers."""
        mark, codes = self.notation.decimal, self.codes
        return Column("", decimal=mark, missing=codes or (), infers_codes=codes is None)

    def notes(self) -> list[str]:
        notes = []
        if self.codes and "named" not in self._cases:
            notes.append(f"No cell holds {listed(self.codes)}, of dataset.missing.")
        for key, text in _NOTES.items():
            if key in self._cases:
                note, cells = text.format(first_cases(self._cases[key])), self._quoted[key]
                notes.append(quoting(note, listed(dict.fromkeys(cells), 6)) if cells else note)
        return notes

    def _say(self, key: str, column: Column, what: str = "", cells: Sequence[str] = ()) -> None:
        self._cases[key].append(f"{what} in '{column.name}'" if what else f"'{column.name}'")
        self._quoted[key] += cells[:3]

    def _count(self, key: str, column: Column, cells: Distinct, found: np.ndarray) -> None:
        if found.any():
            self._say(key, column, f"{cells.counts[found].sum():,} cell(s)", cells.where(found))

    def fit(
        self, cells: pd.Series, use: Use, labels: Mapping[str, str]
    ) -> tuple[Column, pd.Series]:
        """The column's schema, and its cells as float64 or text. A date stays text."""
        name = str(cells.name)
        column = replace(self.plain, name=name, is_ordered=name in self.notation.ordered)
        if self.codes and (count := is_code(cells, self.codes).sum()):
            self._say("named", column, f"{count:,} cell(s)")
        if cells.dtype.kind == "m":
            return self._duration(column, cells)
        if isinstance(cells.dtype, pd.CategoricalDtype):
            if use.is_quantity or dates.are_dates(list(map(as_text, cells.cat.categories[:200]))):
                return self.fit(cells.astype(object), use, labels)
            # A format's own labels are not parsed again.
            distinct = distinct_cells(cells)
            levels = fit_levels(distinct, column, usual_marks=False, merges=False)
            if is_ordered := bool(cells.cat.ordered):
                ranks = {as_text(each).strip(): k for k, each in enumerate(cells.cat.categories)}
                levels.sort(key=ranks.__getitem__)
            column = replace(column, kind="label", levels=levels, is_ordered=is_ordered)
            return self._read(column, cells, distinct)
        if cells.dtype.kind == "f":
            if count := np.isinf(cells).sum():
                self._say("infinite", column, f"{count:,} cell(s)")
            return self._number(*self._read(column, cells), use, labels)
        distinct = distinct_cells(cells)
        if labels and (labelled := self._labelled(column, cells, distinct, labels)):
            return labelled
        return self._text(column, cells, distinct, use)

    def _read(
        self, column: Column, cells: pd.Series, distinct: Distinct | None = None
    ) -> tuple[Column, pd.Series]:
        return column, read_column(column, cells, self.notation, distinct).values

    def _text(
        self, column: Column, cells: pd.Series, distinct: Distinct, use: Use
    ) -> tuple[Column, pd.Series]:
        filled = ~distinct.isin(MISSING + PLACEHOLDERS) & ~coded(distinct.text, column.missing)
        sample = distinct.text.filter(filled)[:2000]
        some, is_wanted = (
            sample.to_pylist(),
            use.keeps_spellings or use.is_quantity or use.is_target,
        )
        if any(map(re.compile(r"\d|^[-+]?inf", re.IGNORECASE).search, some)):
            if not use.is_label and durations.are_durations(column.name, some, is_wanted):
                return self._duration(column, cells, distinct)
            if dates.are_dates(some):
                form = dates.fit_form(pd.Series(distinct.text, dtype="str"))
                _, text = self._read(replace(column, kind="label"), cells, distinct)
                return replace(column, kind="date", date_form=form), text
            # Free text and identifiers are not parsed cell by cell.
            has_numbers = len(some) < 2000 or Parsed.of(sample).numbers.present.mean() > 0.25
            if has_numbers and (found := self._written_number(column, distinct, filled, use)):
                return self._number(*found, use, {})
        return self._label(column, cells, distinct, use)

    def _written_number(
        self, column: Column, cells: Distinct, filled: np.ndarray, use: Use
    ) -> tuple[Column, pd.Series] | None:
        parsed = Parsed.of(cells.text)
        is_marked = filled & ~parsed.is_bare
        if is_marked.any() and (use.is_literal or use.is_label):
            return None
        values = parsed.numbers.point[filled]
        if not is_marked.any() and (np.floor(values) == values).all():
            digits = pd.Series(cells.where(filled), dtype="str")
            if digits.str.isdecimal().all():
                if (values >= HUGE).any():
                    return None
                if _are_padded_codes(column.name, digits, cells.counts[filled].sum(), use):
                    if not use.is_label:
                        self._say("labels", column)
                    return None
        if (fitted := fit_number(column, cells, parsed, self.notation)) is None:
            n_bare, n_marked = (cells.counts[each].sum() for each in (parsed.is_bare, is_marked))
            if n_bare > n_marked:
                self._count("mixed", column, cells, is_marked)
            return None
        column, reading = fitted
        is_read = is_marked & np.isfinite(reading.values)
        is_limit = is_read & (parsed.has_limit | ~parsed.numbers.present)
        if column.unit and (is_read & (parsed.suffixes == column.unit)).any():
            self._say("unit", column, f"'{column.unit}'")
            is_read &= np.isin(parsed.suffixes, column.flags)
        self._count("limits", column, cells, is_limit)
        self._count("marks", column, cells, is_read & ~is_limit)
        self._count("words", column, cells, reading.unread)
        self._count("infinite", column, cells, np.isinf(reading.values))
        return column, expanded(reading, cells).values

    def _number(
        self, column: Column, cells: pd.Series, use: Use, labels: Mapping[str, str]
    ) -> tuple[Column, pd.Series]:
        """Numbers may be codes for a missing cell, a label, a date or a tick."""
        no_answer = []
        if use.infers_codes and self.codes is None:
            far = [
                code for code in infer_codes(cells.to_numpy(), self.is_wide) if code not in labels
            ]
            column, cells = self._without(far, "codes", column, cells)
            no_answer = [code for code, label in labels.items() if NO_ANSWER.search(label)]
        if labels:
            # Among labels, "Refused" is one more. A target loses it if its code is such as 9 or -1.
            if use.is_target:
                far = [code for code in no_answer if np.isin(values_of([code]), USUAL_CODES).any()]
                column, cells = self._without(far, "no answer", column, cells)
            if labelled := self._labelled(column, cells, distinct_cells(cells), labels, no_answer):
                return labelled
            column, cells = self._without(no_answer, "no answer", column, cells)
            # New rows may hold the labels in place of the numbers.
            words = [
                (label, code)
                for code, label in labels.items()
                if not label[0].isdigit() and code[-1].isdigit() and code not in no_answer
            ]
            column = replace(column, aliases=words, is_ordered=bool(words))
        values = cells.dropna().to_numpy()
        name, are_whole = words_of(column.name), len(values) > 0 and (values % 1 == 0).all()
        is_free = not (use.is_literal or use.is_quantity or use.is_label or column.unit)
        is_named = is_free and are_whole and CODE_NAME.fullmatch(name) and len(set(values)) > 2
        if is_named:
            self._say("labels", column)
        if is_named or (use.is_label and not use.is_target):
            distinct = distinct_cells(cells)
            levels = [f"{value + 0.0:.15g}" for value in pd.unique(values)]
            return self._read(
                replace(column, kind="label", levels=levels, aliases=()), cells, distinct
            )
        if not use.is_target and _are_date_numbers(name, values, use):
            return replace(column, kind="date"), dates.from_numbers(cells.to_numpy())
        if (
            is_free
            and not use.is_target
            and (values == 1).all()
            and _is_tick_box(len(values), len(cells))
        ):
            return self._tick(column, cells, "1")
        return column, cells

    def _without(
        self, codes: Sequence[str], key: str, column: Column, cells: pd.Series
    ) -> tuple[Column, pd.Series]:
        if codes and (count := is_code(cells, codes).sum()):
            used = [code for code in codes if is_code(cells, [code]).any()]
            self._say(key, column, f"{', '.join(used)} ({count:,} cell(s))")
        column = replace(column, missing=list(dict.fromkeys([*column.missing, *codes])))
        return column, cells.mask(is_code(cells, codes)) if codes else cells

    def _labelled(
        self,
        column: Column,
        cells: pd.Series,
        distinct: Distinct,
        labels: Mapping[str, str],
        no_answer: Sequence[str] = (),
    ) -> tuple[Column, pd.Series] | None:
        """None unless every code has a label. A scale such as None, 1, 2, 3 stays a number."""
        used = distinct.where(~distinct.isin(("",)) & ~coded(distinct.text, column.missing))
        answers = [code for code in used if code not in no_answer]
        n_numerals = sum(labels.get(code) == code for code in answers)
        if (
            not used
            or not set(used) <= set(labels)
            or (n_numerals and 2 * n_numerals >= len(answers) - 1)
        ):
            return None
        self._say("labelled", column)
        codes = sorted(used, key=float if cells.dtype.kind == "f" else str)
        levels = list(dict.fromkeys(labels[code] for code in codes))
        column = replace(
            column, kind="label", levels=levels, aliases=[(c, labels[c]) for c in codes]
        )
        return self._read(column, cells, distinct)

    def _label(
        self, column: Column, cells: pd.Series, distinct: Distinct, use: Use
    ) -> tuple[Column, pd.Series]:
        column = replace(column, kind="label")
        if len(distinct.text) > MOST_LEVELS:
            return self._read(column, cells, distinct)
        levels = fit_levels(distinct, column, self.codes is None, merges=not use.keeps_spellings)
        if not levels:
            return replace(column, kind="number"), pd.Series(np.full(len(cells), np.nan))
        column, values = self._read(replace(column, levels=levels), cells, distinct)
        is_empty = distinct.isin(("",))
        if len(levels) == 1 and not (use.is_literal or use.is_label):
            is_box = levels[0].lower() in TICKS or not use.is_target
            n_ticks, n_empty = values.count(), distinct.counts[is_empty].sum()
            if is_box and _is_tick_box(n_ticks, n_ticks + n_empty):
                return self._tick(column, cells, levels[0], distinct)
        is_label = ~distinct.isin(MISSING) & ~coded(distinct.text, column.missing)
        if is_label.sum() > len(set(levels) - set(MISSING)):
            self._count("merged", column, distinct, is_label & ~distinct.isin(tuple(levels)))
        if marks := [level for level in levels if level in MISSING]:
            self._say("NA", column, listed(marks))
        return column, values

    def _tick(
        self, column: Column, cells: pd.Series, tick: str, distinct: Distinct | None = None
    ) -> tuple[Column, pd.Series]:
        self._say("ticks", column)
        aliases = [("", "0"), *((each, "1") for each in dict.fromkeys([tick, *TICKS]))]
        return self._read(
            replace(column, kind="number", levels=(), aliases=aliases), cells, distinct
        )

    def _duration(
        self, column: Column, cells: pd.Series, distinct: Distinct | None = None
    ) -> tuple[Column, pd.Series]:
        _, seconds = self._read(replace(column, kind="duration", unit="seconds"), cells, distinct)
        column = replace(column, kind="duration", unit=durations.unit_for(seconds.to_numpy()))
        self._say("durations", column, column.unit)
        return column, pd.Series(durations.in_unit(seconds.to_numpy(), column.unit))


def _are_padded_codes(name: str, digits: pd.Series, n_cells: int, use: Use) -> bool:
    """Such as the postcode 02233. An export may pad a quantity, a month or a time of day too."""
    widths = digits.str.len()
    if use.is_literal or use.is_quantity or not (digits.str.startswith("0") & (widths > 1)).any():
        return False
    if CODE_NAME.fullmatch(words_of(name)) or (use.is_label and not use.is_target):
        return True
    is_code_like = widths.min() >= (3 if len(digits) <= FEW else 5)
    return bool(widths.nunique() == 1 and is_code_like and 2 < len(digits) <= n_cells / 4)


def _are_date_numbers(name: str, values: np.ndarray, use: Use) -> bool:
    """Such as 20240131; or under a name that says so, a spreadsheet's day numbers."""
    is_order = use.is_quantity and use.keeps_spellings
    if not len(values) or (use.is_quantity and not is_order):
        return False
    if dates.SERIALS[0] <= values.min() <= values.max() <= dates.SERIALS[1]:
        is_kept = use.keeps_spellings and not use.is_quantity
        return bool(_DATE_NAME.search(name) or (is_kept and _MAY_BE_DATE_NAME.search(name)))
    in_range = 19000101 <= values.min() <= values.max() <= 21001231 and (values % 1 == 0).all()
    return bool(in_range and not dates.from_numbers(np.unique(values)).hasnans)


def _is_tick_box(n_ticks: int, n_cells: int) -> bool:
    """One remark in an empty column is no tick, and nor is a constant with a gap."""
    return min(n_ticks, n_cells - n_ticks) >= 3
