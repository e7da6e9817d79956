"""Filling, coding and scaling a table, all learnt from the training rows alone."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from benchbed import sparsity
from benchbed.design import at_rows
from benchbed.design.levels import LevelEffects
from benchbed.scaling import Standardiser, row_blocks
from benchbed.sparsity import Matrix

#: A text column of more levels becomes their effects. Where there is no target, its rarer levels
#: share the all-zero code, as do levels not seen in training.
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
    #: For each column, its row of `effects`, or -1. Its `level_of` is then NaN.
    effect_of: np.ndarray
    #: As `LevelEffects.tables`.
    effects: np.ndarray
    #: Whether sparse values give sparse columns, which are then scaled and not centred.
    keeps_zeros: bool = False

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        is_text: np.ndarray,
        scale: bool = True,
        weights: np.ndarray | None = None,
        levels: LevelEffects | None = None,
    ) -> Self:
        """`weights` decide the median that fills a missing cell."""
        gaps = np.isnan(values).sum(axis=0)
        marked = scale & (np.minimum(gaps, len(values) - gaps) >= MIN_MISSING)
        blocks = [
            _commonest(values[:, j]) if text else [np.nan, _MISSING_LEVEL][: 1 + marked[j]]
            for j, text in enumerate(is_text)
        ]
        encoded = np.zeros(0, int) if levels is None else levels.features
        for j, count in zip(*np.unique(encoded, return_counts=True), strict=True):
            blocks[j] = [np.nan] * count
        feature_of = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        effect_of = np.full(len(feature_of), -1)
        effect_of[np.isin(feature_of, encoded)] = np.arange(len(encoded))
        some = slice(None, None, max(1, len(values) // _MEDIAN_ROWS))
        fillers = _median(values[some], None if weights is None else weights[some])
        for j in np.flatnonzero(gaps):
            known = ~np.isnan(values[:, j])
            fillers[j] = _median(values[known, j], at_rows(weights, known)) if known.any() else 0.0
        effects = np.zeros((0, 1)) if levels is None else levels.tables
        raw = cls(feature_of, np.concatenate(blocks), fillers[feature_of], None, effect_of, effects)
        if not scale:
            return raw
        table = raw.transform(values, levels=levels) if gaps.any() or is_text.any() else values
        return replace(raw, standardiser=Standardiser.fit(table))

    @classmethod
    def fit_sparse(cls, values: Matrix, kept: np.ndarray, scale: bool, takes_sparse: bool) -> Self:
        """As `fit(...).only(kept)`, for an estimator that may take a sparse table."""
        features = np.flatnonzero(kept)
        own = values[:, features]
        if not (takes_sparse and sparsity.is_worth_sparse(own.shape, own.nnz)):
            # With no feature to give, the first one shapes the empty arrays.
            own = sparsity.dense(own if len(features) else values[:, :1])
            fitted = cls.fit(own, np.zeros(own.shape[1], bool), scale)
            fitted = fitted.only(np.arange(own.shape[1]) < len(features))
            return replace(fitted, feature_of=features)
        scaler, zeros = Standardiser.uncentred(own) if scale else None, np.zeros(len(features))
        no_effects = np.full(len(features), -1), np.zeros((0, 1))
        # Only a column that is half full can have another median than 0.
        medians, full = zeros.copy(), np.flatnonzero(2 * np.diff(own.indptr) >= own.shape[0])
        medians[full] = [np.median(sparsity.column(own, j)) for j in full.tolist()]
        return cls(features, zeros + np.nan, medians, scaler, *no_effects, keeps_zeros=True)

    def transform(
        self, values: Matrix, rows: np.ndarray | None = None, levels: LevelEffects | None = None
    ) -> Matrix:
        """Of all rows, or of those at `rows`, which saves a copy.

        The training rows come with the `levels` that `fit` had, so that none sees its own target.
        """
        if sparse.issparse(values):
            return self._from_sparse(values if rows is None else values[rows])
        table = np.empty((len(values if rows is None else rows), len(self.feature_of)))
        text = ~np.isnan(self.level_of)
        for part in row_blocks(len(table)):
            block = table[part]
            block[...] = np.take(values[part if rows is None else rows[part]], self.feature_of, 1)
            codes = np.where(np.isnan(block[:, text]), _MISSING_LEVEL, block[:, text])
            block[:, text] = codes == self.level_of[text]
            for column in np.flatnonzero(self.effect_of >= 0):
                k = self.effect_of[column]
                own = levels.cross_fitted[part, k] if levels else None
                block[:, column] = (
                    _looked_up(self.effects[k], block[:, column]) if own is None else own
                )
            if (missing := np.isnan(block)).any():
                np.copyto(block, self.fillers, where=missing)
            if self.standardiser is not None:
                self.standardiser.transform(block, out=block)
        return table

    def _from_sparse(self, values: Matrix) -> Matrix:
        own = values[:, self.feature_of]
        if not self.keeps_zeros:
            return replace(self, feature_of=np.arange(own.shape[1])).transform(sparsity.dense(own))
        if (missing := np.isnan(own.data)).any():
            own.data[missing] = np.repeat(self.fillers, np.diff(own.indptr))[missing]
        return own if self.standardiser is None else self.standardiser.transform_sparse(own)

    def only(self, kept: np.ndarray) -> Self:
        """Gives the columns of the features where `kept` is True, and reads no others."""
        columns = np.flatnonzero(kept[self.feature_of])
        scaler = self.standardiser and self.standardiser.only(columns)
        names = "feature_of", "level_of", "fillers", "effect_of"
        return replace(self, standardiser=scaler, **{k: getattr(self, k)[columns] for k in names})


def many_levelled(values: np.ndarray, is_text: np.ndarray) -> np.ndarray:
    """The positions of the text columns that have too many levels for an indicator each."""
    counts = np.array([len(pd.unique(values[:, j])) for j in np.flatnonzero(is_text)])
    return np.flatnonzero(is_text)[counts > MAX_LEVELS]


def _looked_up(effects: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A level that was not seen in training has no effect."""
    is_seen = codes < len(effects) - 1
    found = effects[np.where(is_seen, codes, -1).astype(int)]
    return np.where(is_seen | np.isnan(codes), found, 0)


def _median(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None or not np.ptp(weights):
        return np.asarray(np.median(values, axis=0))
    return np.asarray(np.quantile(values, 0.5, axis=0, weights=weights, method="inverted_cdf"))


def _commonest(codes: np.ndarray) -> np.ndarray:
    """Missing is a level. Two levels need one column."""
    codes = np.where(np.isnan(codes), _MISSING_LEVEL, codes)
    levels, first, counts = np.unique(codes, return_index=True, return_counts=True)
    return levels[np.lexsort((first, -counts))][: 1 if len(levels) == 2 else MAX_LEVELS]
