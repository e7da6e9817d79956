"""The columns that a model needs, and what it makes of their new cells."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from benchbed.data.clean.calendar import PARTS, part_name
from benchbed.data.clean.columns import Cells, read_column
from benchbed.data.clean.labels import TRUTH
from benchbed.data.clean.missing import USUAL_CODES
from benchbed.data.clean.notation import Notation
from benchbed.data.read.cells import NOT_APPLICABLE, listed, plain_label
from benchbed.data.schema import Column, TableSchema
from benchbed.errors import UserError
from benchbed.model.fitted import FittedModel
from benchbed.preprocessing import MAX_LEVELS


@dataclass(frozen=True)
class Input:
    """A feature, with its part of the training table's schema."""

    #: With the training range of a number, or the levels of a label by their code.
    column: Column
    #: The codes that stand in for an unseen level and for a missing label. NaN is missing itself.
    unseen: float = math.nan
    missing: float = math.nan
    #: For a feature such as a weekday: the table's column of dates, and a key of `PARTS`.
    date: Column | None = None
    part: str = ""

    @property
    def source(self) -> Column:
        """The column of a new table that it is read from."""
        return self.date or self.column

    def read(self, cells: pd.Series, notation: Notation, notes: list[str]) -> np.ndarray:
        """Encoded as in training. A column that is mostly unreadable is refused."""
        source = _with_file_labels(self.source, notation)
        if source.kind == "number" and (source.low, source.high) == (0, 1):
            truth = [(word, str(int(value))) for word, value in TRUTH.items()]
            source = replace(source, aliases=[*truth, *source.aliases])
        read = read_column(source, cells, notation)
        self._check(cells, read, notes)
        if self.date is not None:
            dates = pd.to_datetime((read.values * 86_400).round(), unit="s")
            read = read_column(self.column, PARTS[self.part](dates), Notation())
        if self.column.kind != "label":
            return self._in_range(read.values.to_numpy(), notes)
        codes = read.values.map({level: code for code, level in enumerate(self.column.levels)})
        return np.where(read.values.isna(), self.missing, codes.astype(float).fillna(self.unseen))

    def _check(self, cells: pd.Series, read: Cells, notes: list[str]) -> None:
        column, n_unread = self.source, int(read.unread.sum())
        if not n_unread:
            if read.values.isna().all():
                notes.append(f"Every cell of '{column.name}' is missing.")
            return
        unread = cells[read.unread].astype(str).unique()
        is_most = n_unread > (read.values.notna() & ~read.unread).sum()
        if column.kind == "label":
            fault = f"{n_unread:,} cell(s) of '{column.name}' hold a level not seen in training"
            # Among many levels, such as shops, new ones are to be expected.
            is_wrong = n_unread > 1 and len(column.levels) <= MAX_LEVELS
            remedy = f"Write them as in training ({listed(column.levels)})"
            is_level = self.unseen < len(column.levels)
            stand_in = f"its commonest, '{column.levels[int(self.unseen)]}'" if is_level else "rare"
        else:
            wanted = f"{column.kind}s" + (f" in {column.unit}" if column.unit else "")
            fault = f"{n_unread:,} cell(s) of '{column.name}' are not {wanted}"
            has_digits = any(re.search(r"\d", cell) for cell in unread)
            is_wrong = has_digits or (n_unread > 1 and not column.has_words)
            forms = {"date": "2024-01-31", "duration": "36:10:00"}
            remedy = f"Write them like {forms.get(column.kind) or _example(column)}"
            stand_in = "missing"
        if is_most and is_wrong:
            raise UserError(
                f"{fault} ({listed(unread, 3)}), which is most of the column. {remedy}, or empty "
                "the cells whose value is unknown."
            )
        notes.append(f"{fault}, so count as {stand_in}: {listed(unread, 3)}.")

    def _in_range(self, values: np.ndarray, notes: list[str]) -> np.ndarray:
        """Without codes such as -999 that the training rows happened to lack."""
        column, low, high = self.column, self.column.low, self.column.high
        beyond = np.maximum(low - values, values - high)
        is_far = (beyond > 2 * (high - low)) & (np.abs(values) > 90)
        is_code = np.isin(values, USUAL_CODES) & (is_far | ((low >= 0) & (values == -9)))
        if column.infers_codes and is_code.any():
            codes = listed(f"{code:g}" for code in np.unique(values[is_code]))
            notes.append(
                f"In {is_code.sum():,} row(s), '{column.name}' holds {codes}: read as missing."
            )
            values = np.where(is_code, np.nan, values)
        if (outside := (beyond > 0) & ~np.isnan(values)).any():
            furthest = values[outside][beyond[outside].argmax()]
            notes.append(
                f"In {outside.sum():,} row(s), '{column.name}' lies outside the training range of "
                f"{self._shown(low)} to {self._shown(high)}, as far as {self._shown(furthest)}. "
                "Their predictions are extrapolations."
            )
        return values

    def _shown(self, value: float) -> str:
        is_date = self.column.kind == "date"
        return str(np.datetime64(math.floor(value), "D")) if is_date else f"{value:g}"


def _example(column: Column) -> str:
    return f"{column.high:g} {column.unit}".strip() if math.isfinite(column.high) else "12.5"


def _with_file_labels(column: Column, notation: Notation) -> Column:
    """A new Stata, SPSS or SAS file may give the same labels other codes."""
    labels = next(
        (
            each
            for name, each in notation.value_labels.items()
            if plain_label(name) == plain_label(column.name)
        ),
        None,
    )
    if column.kind != "label" or not labels:
        return column
    if not column.aliases:  # The levels may be codes, as with `dataset.categorical`.
        levels = set(map(plain_label, column.levels))
        labels = {code: label for code, label in labels.items() if plain_label(label) in levels}
    return replace(column, aliases=list(labels.items()))


def inputs_of(model: FittedModel) -> list[Input]:
    """One for each of `model.needed`."""
    return [_input(model, feature) for feature in model.needed]


def _input(model: FittedModel, feature: int) -> Input:
    name, table = model.schema.features[feature], model.schema.table
    column, (date, part) = table[name], _calendar_part(name, table)
    if (levels := model.schema.levels.get(name)) is None:
        low, high = model.ranges[feature] if model.ranges else (-math.inf, math.inf)
        return Input(replace(column, low=low, high=high), date=date, part=part)
    marked = model.preprocessor.level_of[model.preprocessor.feature_of == feature]
    # Left unmarked, a new level would pass for the rarer of two, or for a mix that never occurred.
    commonest = float(next(iter(marked[np.isfinite(marked)]), 0))
    unseen = len(levels) if len(levels) > MAX_LEVELS else commonest
    had_missing = not np.isfinite(marked).all() or len(levels) == 1
    # pandas reads the label NA as a missing cell.
    blank = next((code for code, level in enumerate(levels) if level in NOT_APPLICABLE), unseen)
    column = replace(column, kind="label", levels=levels)
    return Input(column, unseen, math.nan if had_missing else blank, date, part)


def _calendar_part(name: str, table: TableSchema) -> tuple[Column | None, str]:
    source = name.rpartition(" (")[0]
    if name not in table.columns and source in table.columns and table[source].kind == "date":
        for part in PARTS:
            if name == part_name(source, part):
                return replace(table[source], is_local=True), part
    return None, ""
