"""A table as the tests of dependence see it: standardised samples of its rows."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchbed.design.detection.regression import (
    Evidence,
    Exchangeable,
    Regression,
    standardised,
    winsorised,
)
from benchbed.scaling import binary_unit

Basis = Literal["identifier", "column", "runs", "likeness", "copies", "clock", "position"]

#: The evidence that each basis needs. The less that is known beforehand, the more.
GAINS: Mapping[Basis, float] = {
    "identifier": 3,
    "clock": 6,
    "column": 6,
    "runs": 8,
    "likeness": 8,
    "position": 14,
}
#: Errors that correlate less are left alone.
LOWEST_CORRELATION = 0.1
#: There must be this many groups, or times.
FEWEST = 8
#: A regression is fitted on about this many rows. Cheaper statistics take ten times as many.
ROWS = 2000
#: The most columns that are looked at, levels of a label that are marked, and outputs.
_COLUMNS, _INDICATORS, _OUTPUTS = 300, 12, 6
_STEPS = 3


class Source(NamedTuple):
    """What showed a dependence."""

    basis: Basis
    #: For each row, the code of its group or the rank of its time.
    values: np.ndarray
    #: The name of the identifier or the clock, or the position of the column.
    name: str | int | None = None
    evidence: Evidence = Evidence()
    #: Whether the features show these groups, or this order, by themselves.
    is_marked: bool = False

    @property
    def is_shown(self) -> bool:
        gain, correlation, direct_gain = self.evidence
        if self.is_marked:
            return direct_gain > GAINS[self.basis] and correlation >= LOWEST_CORRELATION / 2
        return gain > GAINS[self.basis] and correlation >= LOWEST_CORRELATION


def strongest(sources: Sequence[Source | None]) -> Source | None:
    """Of those that are shown."""
    shown = [each for each in sources if each and each.is_shown]
    return max(shown, key=lambda each: each.evidence.gain - GAINS[each.basis], default=None)


def dense(codes: np.ndarray) -> np.ndarray:
    """From 0, in the same order, with no gaps."""
    return np.asarray(np.unique(codes, return_inverse=True)[1])


class Table:
    def __init__(
        self,
        X: np.ndarray,
        is_label: np.ndarray,
        outcome: np.ndarray,
        scores: np.ndarray,
        copies: np.ndarray | None,
        keys: Sequence[np.ndarray],
    ) -> None:
        """`outcome` is (rows, fields) and `scores` (rows, outputs). `copies` are codes in the order
        of their first rows. The rows may have been sorted by one of `keys`."""
        self.X, self.is_label, self.outcome, self._keys = X, is_label, outcome, keys
        #: For each row, the place of its original among `rows`, which are no copies.
        self.originals = np.arange(len(X)) if copies is None else copies
        self.rows = np.flatnonzero(np.diff(np.maximum.accumulate(self.originals), prepend=-1))
        #: Codes whose levels have effects in the model, which are then no errors.
        self.absorbed: list[np.ndarray] = []
        sample = self.sample(ROWS)
        spreads = np.abs(scores[sample] / len(sample)).sum(axis=0)
        self._scores = scores[:, np.argsort(-spreads, kind="stable")[:_OUTPUTS]]
        #: The positions of the columns that are looked at.
        self.used = self._used(sample[:: len(sample) // 500 + 1])
        marks = [
            pd.Series(X[sample, j]).value_counts().index[:_INDICATORS] if is_label[j] else [np.nan]
            for j in self.used
        ]
        #: For each of `columns`, the column of `X` that it comes from.
        self.owners = np.repeat(self.used, [len(each) for each in marks])
        self._marks = np.concatenate(marks)

    def _used(self, rows: np.ndarray) -> np.ndarray:
        """In a wide table: the most related, those at either end, labels, and some throughout."""
        every = np.arange(self.X.shape[1])
        if len(every) <= _COLUMNS:
            return every
        related = np.abs(standardised(self.X[rows]).T @ standardised(self._scores[rows])).max(1)
        parts = np.argsort(-related)[: _COLUMNS // 4], every[:20], every[-20:]
        spaced = every[:: 2 * len(every) // _COLUMNS]
        return np.unique(np.concatenate([*parts, spaced, every[self.is_label][:20]]))

    @cached_property
    def is_discrete(self) -> bool:
        """Whether the outcome has few values, as classes do."""
        values = np.unique(self.outcome[self.sample(ROWS)], axis=0)
        return len(values) <= min(50, len(self.rows) / 5)

    def sample(self, most: int) -> np.ndarray:
        if len(self.rows) <= most:
            return self.rows
        return np.sort(np.random.default_rng(0).choice(self.rows, most, replace=False))

    def whole_groups(self, codes: np.ndarray) -> np.ndarray:
        """The rows of a sample of the groups. Large groups give only some of theirs."""
        if len(self.rows) <= ROWS:
            return self.rows
        rng, own = np.random.default_rng(0), codes[self.rows]
        sizes = np.bincount(own)
        counts = np.minimum(sizes, max(20, ROWS // len(sizes)))
        drawn = rng.permutation(np.flatnonzero(sizes > 1))
        drawn, shares = drawn[counts[drawn].cumsum() <= ROWS], np.zeros(len(sizes))
        shares[drawn] = counts[drawn] / sizes[drawn]
        return np.asarray(self.rows[rng.random(len(own)) < shares[own]])

    def columns(self, rows: np.ndarray, only: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Standardised numbers, and indicators of labels."""
        values, marks = self.X[np.ix_(rows, self.owners[only])], self._marks[only]
        return winsorised(np.where(np.isnan(marks), values, values == marks).astype(np.float64))

    def targets(self, rows: np.ndarray) -> np.ndarray:
        """A skewed target would be a few outliers, so the normal scores of its ranks stand in."""
        targets = standardised(self._scores[rows].astype(np.float64)) * np.sqrt(len(rows))
        for k in np.flatnonzero(np.abs(np.mean(targets**3, axis=0)) > 1):
            targets[:, k] = ndtri(pd.Series(targets[:, k]).rank().to_numpy() / (len(rows) + 1))
        return winsorised(targets)

    def beyond_target(self, rows: np.ndarray, only: np.ndarray | slice = slice(None)) -> np.ndarray:
        """`columns`, less what follows the target, by which the rows may be sorted."""
        columns, targets = self.columns(rows, only), self.targets(rows)
        return np.asarray(columns - targets @ np.linalg.lstsq(targets, columns, rcond=1e-6)[0])

    def regression(self, rows: np.ndarray, tested: Source | None = None) -> Regression:
        """A column of labels that is `tested` as the groups gives no terms."""
        columns = self.columns(rows)
        if tested and isinstance(tested.name, int) and self.is_label[tested.name]:
            columns *= self.owners != tested.name
        filters = [Exchangeable(dense(codes[rows])).demeaned for codes in self.absorbed]
        return Regression(columns, self.targets(rows), filters)

    def beyond_blocks(self, rows: np.ndarray) -> Regression:
        """The regression within a few stretches of `rows`, which best fit the target's steps.

        A file that is sorted by something near its target has such steps, and nothing more.
        """
        regression, codes = self.regression(rows), np.zeros(len(rows), int)
        for _ in range(_STEPS):
            blocks = Exchangeable(codes)
            sums = np.sum(blocks.demeaned(regression.targets).cumsum(axis=0) ** 2, axis=1)
            before = np.arange(1, len(rows) + 1) - (blocks.sizes.cumsum() - blocks.sizes)[codes]
            gains = sums / np.maximum(before * (1 - before / blocks.sizes[codes]), 1)
            codes[np.argmax(gains) + 1 :] += 1
            codes = dense(codes)
        return regression.given(Exchangeable(codes).demeaned)

    def is_sorted(self, rows: np.ndarray) -> bool:
        """Whether `rows` are sorted by the outcome, or by a column and then by the outcome."""
        rows = rows[:: len(rows) // (10 * ROWS) + 1]
        for values in (self.outcome[rows] / binary_unit(self.outcome[rows])).T:
            for key in values, -values, pd.factorize(values)[0] if self.is_discrete else values:
                steps = np.diff(key)
                if (falls := np.sum(steps < 0)) <= 3:
                    return True
                # A number that creeps up and drops back, time and again, is sorted in blocks.
                is_sawtooth = not self.is_discrete and steps.sum() < np.abs(steps).sum() / 3
                is_sawtooth &= falls < np.sum(steps > 0) / 4
                if is_sawtooth or (falls < len(rows) / 5 and self._start_blocks(rows, key)):
                    return True
        return False

    def _start_blocks(self, rows: np.ndarray, key: np.ndarray) -> bool:
        """Whether `key` falls only where some column, which seldom changes, does."""
        others = self.X[np.ix_(rows, self.used)], self.outcome[rows]
        table = np.column_stack([*others, *(each[rows] for each in self._keys)])
        table = np.nan_to_num(table)
        changes, steps = table[1:] != table[:-1], np.diff(key)
        # A column that changes whenever the outcome does marks no blocks.
        is_block = (changes.mean(axis=0) < 0.2) & (changes[steps != 0].mean(axis=0) < 0.9)
        return bool((changes[steps < 0][:, is_block].mean(axis=0) > 0.95).any())
