"""Splitters, with scikit-learn's `split`. A group of rows stays on one side of every split.

They stratify by `y`, unless it is None or holds floating-point numbers; censored times by event.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from benchbed.design import Design, as_ranks
from benchbed.errors import UnsuitableError, UserError
from benchbed.tasks import is_censored


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray

    @classmethod
    def of(cls, is_test: np.ndarray) -> "Split":
        return cls(np.flatnonzero(~is_test), np.flatnonzero(is_test))


@dataclass(frozen=True)
class Splitter(ABC):
    """A subclass marks the test rows of one repeat. The harness seeds each repeat by itself."""

    repeats: int = 1
    random_state: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        _check_count("repeats", self.repeats, 1)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.repeats

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        rng, units = np.random.default_rng(self.random_state), Units.of(_n_rows(X), y, groups)
        for _ in range(self.repeats):
            for is_test in self._test_units(units, rng):
                yield Split.of(is_test[units.of_row])

    @abstractmethod
    def _test_units(self, units: "Units", rng: np.random.Generator) -> Iterator[np.ndarray]: ...


class Units(NamedTuple):
    """What a split keeps whole: rows, or groups of rows."""

    of_row: np.ndarray
    #: The class of each unit's first row.
    strata: np.ndarray
    kind: str

    @classmethod
    def of(cls, n_rows: int, y: Any, groups: Any) -> "Units":
        first_row = of_row = np.arange(n_rows)
        if groups is not None:
            _, first_row, of_row = np.unique(groups, return_index=True, return_inverse=True)
        strata = np.zeros(len(first_row), dtype=int)
        if is_censored(y):
            y = y[y.dtype.names[0]]
        if y is not None and np.asarray(y).dtype.kind != "f":
            strata = np.unique(np.asarray(y)[first_row], return_inverse=True)[1]
        return cls(of_row, strata, "rows" if groups is None else "groups")

    def shuffled(self, rng: np.random.Generator, at_least: int) -> np.ndarray:
        """The units in a random order within each class."""
        if len(self.strata) < at_least:
            raise UserError(
                f"This protocol needs at least {at_least} {self.kind}, and there are "
                f"{len(self.strata)}. Add data, or use fewer folds or protocol=full."
            )
        return np.lexsort((rng.random(len(self.strata)), self.strata))


@dataclass(frozen=True)
class Holdout(Splitter):
    repeats: int = 10
    test_size: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_share(self.test_size)

    def _test_units(self, units: Units, rng: np.random.Generator) -> Iterator[np.ndarray]:
        order = units.shuffled(rng, at_least=3)
        count, strata = len(order), units.strata[order]
        wanted = min(math.ceil(round(self.test_size * count, 9)), count - 2)
        # Evenly spaced places give each class its share, to within one.
        is_test = np.zeros(count, dtype=bool)
        is_test[((np.arange(wanted) + rng.random()) * count / wanted).astype(int)] = True
        for stratum in np.setdiff1d(strata, strata[~is_test]):
            is_test[np.argmax(strata == stratum)] = False  # Every class is trained on.
        by_unit = np.empty_like(is_test)
        by_unit[order] = is_test
        yield by_unit


@dataclass(frozen=True)
class KFold(Splitter):
    folds: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_count("folds", self.folds, 2)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.repeats * self.folds

    def _test_units(self, units: Units, rng: np.random.Generator) -> Iterator[np.ndarray]:
        return _deal(units.shuffled(rng, at_least=self.folds), self.folds)


@dataclass(frozen=True)
class InnerFolds(KFold):
    """For tuning: fewer folds where there are few units, so that a small table still runs."""

    def _test_units(self, units: Units, rng: np.random.Generator) -> Iterator[np.ndarray]:
        if len(units.strata) < 2:
            raise UnsuitableError("Tuning needs at least 2 rows or groups, and there is 1 sample.")
        order = rng.permutation(len(units.strata))
        order = order[np.argsort(units.strata[order], kind="stable")]
        return _deal(order, min(self.folds, len(order)))


@dataclass(frozen=True)
class Full(Splitter):
    def _test_units(self, units: Units, rng: np.random.Generator) -> Iterator[np.ndarray]:
        yield np.zeros(len(units.strata), dtype=bool)


@dataclass(frozen=True)
class Official:
    repeats: int = 1

    def __post_init__(self) -> None:
        _check_count("repeats", self.repeats, 1)

    def split(
        self, X: Any, y: Any = None, groups: Any = None, test_rows: np.ndarray | None = None
    ) -> Iterator[Split]:
        if test_rows is None:
            raise UserError("It has no published split. Use protocol=holdout or protocol=kfold.")
        return iter([Split.of(test_rows)] * self.repeats)


@dataclass(frozen=True)
class Forward:
    """Cuts the latest rows into consecutive blocks, and tests each after training on its past.

    Rows with one value of the order stay together. `gap` counts the values that are left out
    before a block. A group with rows both in a block and in its past keeps one of the two parts.
    """

    folds: int = 5
    test_size: float = 0.5
    gap: int = 0
    repeats: int = 1
    random_state: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        for name, least in ("folds", 1), ("gap", 0), ("repeats", 1):
            _check_count(name, getattr(self, name), least)
        _check_share(self.test_size)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.repeats * self.folds

    def split(
        self, X: Any, y: Any = None, groups: Any = None, order: Any = None
    ) -> Iterator[Split]:
        """Without `order`, the rows are taken to be in order."""
        ranks = np.arange(_n_rows(X)) if order is None else as_ranks(order)
        splits = self.possible(ranks, groups)
        if len(splits) < self.folds:
            raise UserError(
                f"Only {len(splits)} of the {self.folds} forward splits have rows to train and "
                f"test on: the order has {ranks.max() + 1} different values"
                f"{'' if groups is None else ', and a group stays on one side'}. "
                "Lower protocol.folds or protocol.gap, or change protocol.test_size. For a file "
                "whose rows are independent, set dataset.order=false."
            )
        return iter(splits * self.repeats)

    def possible(self, ranks: np.ndarray, groups: Any) -> list[Split]:
        """Those of the splits that have rows on both sides. `ranks` may have gaps."""
        rng, values = np.random.default_rng(self.random_state), np.unique(ranks)
        shares = 1 - self.test_size * np.arange(self.folds, 0, -1) / self.folds
        places = np.minimum((shares * len(ranks)).round().astype(int), len(ranks) - 1)
        starts = np.searchsorted(values, np.sort(ranks)[places])
        # Where many rows tie, blocks move apart so that each has a value, and so has the past.
        steps = np.arange(self.folds)
        starts = np.clip(np.maximum.accumulate(starts - steps), 1, len(values) - self.folds) + steps
        edges, splits = [*values[starts[starts > 0]], values[-1] + 1], []
        for start, end in itertools.pairwise(edges):
            train, test = ranks < start - self.gap, (ranks >= start) & (ranks < end)
            if groups is not None:
                train, test = _part_groups(train, test, np.asarray(groups), rng)
            if train.sum() > 1 and test.any():
                splits.append(Split(np.flatnonzero(train), np.flatnonzero(test)))
        return splits


def _part_groups(
    train: np.ndarray, test: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Of the groups on both sides, a third keep their test rows and the rest their past."""
    shared = rng.permutation(np.intersect1d(groups[train], groups[test]))
    count = len(shared) // 3 or int(np.isin(groups[test], shared).all())
    tested, trained = np.split(shared, [count])
    return train & ~np.isin(groups, tested), test & ~np.isin(groups, trained)


def inner_folds(y: np.ndarray, design: Design, count: int, seed: Any) -> list[Split]:
    """Up to `count` folds. A class with one row is absent from the training rows of one.

    With an order, they are forward folds over the later half of the rows. The
    latest comes first, so whoever has time for only some takes those with most training rows.
    """
    if design.order is None:
        return list(InnerFolds(folds=count, random_state=seed).split(y, y, design.groups))
    if folds := Forward(count, gap=design.gap, random_state=seed).possible(
        design.order, design.groups
    ):
        return folds[::-1]
    raise UnsuitableError(
        "Tuning needs earlier and later training rows, and there are too few values of the order. "
        "Lower protocol.gap or protocol.test_size."
    )


def _deal(order: np.ndarray, folds: int) -> Iterator[np.ndarray]:
    fold_of_unit = np.argsort(order) % folds
    return (fold_of_unit == fold for fold in range(folds))


def _check_share(value: object) -> None:
    if not isinstance(value, float) or not 0 < value < 1:
        raise UserError(
            f"protocol.test_size is a share between 0 and 1, such as 0.3, not {value!r}."
        )


def _check_count(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise UserError(f"protocol.{name} is a whole number of at least {least}, not {value!r}.")


def _n_rows(X: Any) -> int:
    """A sparse matrix has no length."""
    return int(X.shape[0] if hasattr(X, "shape") else len(X))
