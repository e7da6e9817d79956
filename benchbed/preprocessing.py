"""Filling, encoding and scaling, all learnt from the training rows alone."""

from dataclasses import dataclass

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.model_selection import Split

#: Rarer levels of a text column share the all-zero code, as do levels seen only in test rows.
MAX_LEVELS = 64


@dataclass(frozen=True, eq=False)
class Prepared:
    train: np.ndarray
    test: np.ndarray
    #: The position in the data set of the feature that each column comes from.
    feature_of: np.ndarray

    def only(self, kept: np.ndarray) -> "Prepared":
        """The columns of the features where `kept` is True."""
        columns = kept[self.feature_of]
        return Prepared(self.train[:, columns], self.test[:, columns], self.feature_of[columns])


def prepare(data: Encoded, split: Split) -> Prepared:
    table, feature_of = _expand_text(data, split.train)
    train, test = table[split.train], table[split.test]
    for column in np.flatnonzero(np.isnan(table).any(axis=0)):
        known = train[~np.isnan(train[:, column]), column]
        filler = np.median(known) if len(known) else 0.0
        for part in (train[:, column], test[:, column]):
            part[np.isnan(part)] = filler
    mean, spread = train.mean(axis=0), train.std(axis=0)
    # A column that is constant in training taught the model nothing: it becomes 0 everywhere.
    spread[(np.ptp(train, axis=0) == 0) | (spread == 0)] = np.inf
    for part in (train, test):
        part -= mean
        part /= spread
    return Prepared(train, test, feature_of)


def _expand_text(data: Encoded, train_rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    features = np.arange(len(data.features))
    if not data.is_text.any():
        return data.values, features
    blocks = [
        _indicators(data.values[:, j], train_rows) if data.is_text[j] else data.values[:, j, None]
        for j in features
    ]
    return np.hstack(blocks), np.repeat(features, [block.shape[1] for block in blocks])


def _indicators(codes: np.ndarray, train_rows: np.ndarray) -> np.ndarray:
    """A column per level, commonest first. Missing is a level; two levels need one column."""
    codes = np.nan_to_num(codes, nan=-1)
    levels, first, counts = np.unique(codes[train_rows], return_index=True, return_counts=True)
    levels = levels[np.lexsort((first, -counts))]
    return (codes[:, None] == levels[: 1 if len(levels) == 2 else MAX_LEVELS]).astype(np.float64)
