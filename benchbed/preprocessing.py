"""Filling, coding and scaling a table, all learnt from the training rows alone."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from benchbed.design import at_rows
from benchbed.scaling import Standardiser, row_blocks

#: Rarer levels of a text column share the all-zero code, as do levels not seen in training.
MAX_LEVELS = 64
#: With this many missing cells, being missing gets a column of its own beside the filled one.
MIN_MISSING = 5
_MISSING_LEVEL = -np.inf
#: A median is taken from evenly spaced rows, at least this many.
_MEDIAN_ROWS = 50_000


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
    def fit(
        cls,
        values: np.ndarray,
        is_text: np.ndarray,
        scale: bool = True,
        weights: np.ndarray | None = None,
    ) -> Self:
        """`weights` decide the median that fills a missing cell."""
        gaps = np.isnan(values).sum(axis=0)
        marked = scale & (np.minimum(gaps, len(values) - gaps) >= MIN_MISSING)
        blocks = [
            _commonest(values[:, j]) if text else [np.nan, _MISSING_LEVEL][: 1 + marked[j]]
            for j, text in enumerate(is_text)
        ]
        feature_of = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        some = slice(None, None, max(1, len(values) // _MEDIAN_ROWS))
        fillers = _median(values[some], None if weights is None else weights[some])
        for j in np.flatnonzero(gaps):
            known = ~np.isnan(values[:, j])
            fillers[j] = _median(values[known, j], at_rows(weights, known)) if known.any() else 0.0
        raw = cls(feature_of, np.concatenate(blocks), fillers[feature_of], None)
        if not scale:
            return raw
        table = raw.transform(values) if gaps.any() or is_text.any() else values
        return replace(raw, standardiser=Standardiser.fit(table))

    def transform(self, values: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Of all rows, or of those at `rows`, which saves a copy."""
        table = np.empty((len(values if rows is None else rows), len(self.feature_of)))
        text = ~np.isnan(self.level_of)
        for part in row_blocks(len(table)):
            block = table[part]
            block[...] = np.take(values[part if rows is None else rows[part]], self.feature_of, 1)
            codes = np.where(np.isnan(block[:, text]), _MISSING_LEVEL, block[:, text])
            block[:, text] = codes == self.level_of[text]
            if (missing := np.isnan(block)).any():
                np.copyto(block, self.fillers, where=missing)
            if self.standardiser is not None:
                self.standardiser.transform(block, out=block)
        return table

    def only(self, kept: np.ndarray) -> Self:
        """Gives the columns of the features where `kept` is True, and reads no others."""
        columns = np.flatnonzero(kept[self.feature_of])
        scaler = self.standardiser and self.standardiser.only(columns)
        return type(self)(
            self.feature_of[columns], self.level_of[columns], self.fillers[columns], scaler
        )


def _median(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None or not np.ptp(weights):
        return np.asarray(np.median(values, axis=0))
    return np.asarray(np.quantile(values, 0.5, axis=0, weights=weights, method="inverted_cdf"))


def _commonest(codes: np.ndarray) -> np.ndarray:
    """Missing is a level. Two levels need one column."""
    codes = np.where(np.isnan(codes), _MISSING_LEVEL, codes)
    levels, first, counts = np.unique(codes, return_index=True, return_counts=True)
    return levels[np.lexsort((first, -counts))][: 1 if len(levels) == 2 else MAX_LEVELS]
