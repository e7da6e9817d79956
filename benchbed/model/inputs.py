"""The columns that a model needs, and what it makes of their new cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchbed.data.read.cells import NOT_APPLICABLE, listed
from benchbed.model.fitted import FittedModel
from benchbed.model.new_cells import match_levels, read_as_numbers
from benchbed.preprocessing import MAX_LEVELS


class Marks(NamedTuple):
    """The decimal mark of new rows, as the user gave it and as their table shows it."""

    given: str | None
    shown: str | None


@dataclass(frozen=True)
class Number:
    name: str
    #: The least and greatest training value.
    low: float
    high: float
    #: How the training table wrote it. See `Notation`.
    unit: str
    is_date: bool
    decimal: str | None
    missing_codes: Sequence[str] = ()

    def read(self, cells: pd.Series, marks: Marks, notes: list[str]) -> np.ndarray:
        usual = marks.shown or self.decimal
        values, unread = read_as_numbers(cells, self.unit, self.is_date, marks.given, usual)
        if unread.any():
            wanted = "dates like 2024-01-31" if self.is_date else "numbers"
            notes.append(
                f"{unread.sum():,} cell(s) of '{self.name}' are not {wanted}"
                f"{self.unit and f' in {self.unit}'}, so count as missing: "
                f"{listed(cells[unread].astype(str).unique(), 3)}."
            )
        if np.isnan(values).all() and not unread.any():
            notes.append(f"Every cell of '{self.name}' is missing.")
        if len(outside := values[(values < self.low) | (values > self.high)]):
            furthest = outside[np.maximum(self.low - outside, outside - self.high).argmax()]
            notes.append(
                f"In {len(outside):,} row(s), '{self.name}' lies outside the training range of "
                f"{self._shown(self.low)} to {self._shown(self.high)}, as far as "
                f"{self._shown(furthest)}. Their predictions are extrapolations."
            )
        return values

    def _shown(self, value: float) -> str:
        return str(np.datetime64(math.floor(value), "D")) if self.is_date else f"{value:g}"


@dataclass(frozen=True)
class Text:
    name: str
    #: By code.
    levels: Sequence[str]
    #: The codes that stand in for an unseen level and for a missing cell. NaN is missing itself.
    unseen: float
    missing: float
    #: See `Notation`.
    missing_codes: Sequence[str] = ()

    def read(self, cells: pd.Series, marks: Marks, notes: list[str]) -> np.ndarray:
        codes = match_levels(cells, self.levels)
        if (is_new := codes < 0).any():
            is_level = self.unseen < len(self.levels)
            stand_in = f"its commonest, '{self.levels[int(self.unseen)]}'" if is_level else "rare"
            notes.append(
                f"In {is_new.sum():,} row(s), '{self.name}' has a level not seen in training "
                f"({listed(cells[is_new].astype(str).unique(), 3)}), which counts as {stand_in}."
            )
        if np.isnan(codes).all():
            notes.append(f"Every cell of '{self.name}' is missing.")
        return np.where(is_new, self.unseen, np.where(np.isnan(codes), self.missing, codes))


Input = Number | Text


def inputs_of(model: FittedModel) -> list[Input]:
    """One for each of `model.needed`."""
    return [_input(model, feature) for feature in model.needed]


def _input(model: FittedModel, feature: int) -> Input:
    name, notation = model.schema.features[feature], model.schema.notation
    if (levels := model.schema.levels.get(name)) is None:
        low, high = model.ranges[feature] if model.ranges else (-math.inf, math.inf)
        unit, is_date = notation.units.get(name, ""), name in notation.dates
        return Number(name, low, high, unit, is_date, notation.decimal, notation.missing)
    marked = model.preprocessor.level_of[model.preprocessor.feature_of == feature]
    # Left unmarked, a new level would pass for the rarer of two, or for a mix that never occurred.
    commonest = float(next(iter(marked[np.isfinite(marked)]), 0))
    unseen = len(levels) if len(levels) > MAX_LEVELS else commonest
    had_missing = np.isinf(marked).any() or len(levels) == 1
    # pandas reads the label NA as a missing cell.
    blank = next((code for code, level in enumerate(levels) if level in NOT_APPLICABLE), unseen)
    return Text(name, levels, unseen, math.nan if had_missing else blank, notation.missing)
