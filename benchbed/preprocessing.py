"""Filling, coding and scaling a table, all learnt from the training rows alone."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from benchbed.scaling import Standardiser

#: Rarer levels of a text column share the all-zero code, as do levels not seen in training.
MAX_LEVELS = 64
#: With this many missing cells, being missing gets a column of its own beside the filled one.
MIN_MISSING = 5
_MISSING_LEVEL = -np.inf


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """From encoded values (rows, features) to the columns that an estimator is given."""

    #: The feature that each column comes from.
    feature_of: np.ndarray
    #: For each column, the level that it marks, with -inf for missing; NaN for a number.
    level_of: np.ndarray
    #: For each column, what a missing number becomes.
    fillers: np.ndarray
    #: None leaves the units as they are.
    standardiser: Standardiser | None

    @classmethod
    def fit(cls, values: np.ndarray, is_text: np.ndarray, scale: bool = True) -> Self:
        gaps = np.isnan(values).sum(axis=0)
        marked = scale & (np.minimum(gaps, len(values) - gaps) >= MIN_MISSING)
        blocks = [
            _commonest(values[:, j]) if text else [np.nan, _MISSING_LEVEL][: 1 + marked[j]]
            for j, text in enumerate(is_text)
        ]
        feature_of = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        fillers = np.median(values, axis=0)
        for j in np.flatnonzero(np.isnan(fillers)):
            known = values[~np.isnan(values[:, j]), j]
            fillers[j] = np.median(known) if len(known) else 0.0
        raw = cls(feature_of, np.concatenate(blocks), fillers[feature_of], None)
        return replace(raw, standardiser=Standardiser.fit(raw.transform(values))) if scale else raw

    def transform(self, values: np.ndarray) -> np.ndarray:
        table = np.take(values, self.feature_of, axis=1)
        text = ~np.isnan(self.level_of)
        codes = np.where(np.isnan(table[:, text]), _MISSING_LEVEL, table[:, text])
        table[:, text] = codes == self.level_of[text]
        np.copyto(table, self.fillers, where=np.isnan(table))
        return table if self.standardiser is None else self.standardiser.transform(table)

    def only(self, kept: np.ndarray) -> Self:
        """Gives the columns of the features where `kept` is True, and reads no others."""
        columns = np.flatnonzero(kept[self.feature_of])
        scaler = self.standardiser and self.standardiser.only(columns)
        return type(self)(
            self.feature_of[columns], self.level_of[columns], self.fillers[columns], scaler
        )


def _commonest(codes: np.ndarray) -> np.ndarray:
    """Missing is a level. Two levels need one column."""
    codes = np.where(np.isnan(codes), _MISSING_LEVEL, codes)
    levels, first, counts = np.unique(codes, return_index=True, return_counts=True)
    return levels[np.lexsort((first, -counts))][: 1 if len(levels) == 2 else MAX_LEVELS]
