"""Splitters, with scikit-learn's `split`. A group of rows stays on one side of every split.

They stratify by `y`, unless it is None or holds floating-point numbers.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from benchbed.errors import UnsuitableError, UserError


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
        rng, units = np.random.default_rng(self.random_state), Units.of(len(X), y, groups)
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
        labels = np.arange(n_rows) if groups is None else groups
        _, first_row, of_row = np.unique(labels, return_index=True, return_inverse=True)
        strata = np.zeros(len(first_row), dtype=int)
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
        if not isinstance(self.test_size, float) or not 0 < self.test_size < 1:
            raise UserError(
                f"protocol.test_size is a share between 0 and 1, such as 0.3, "
                f"not {self.test_size!r}."
            )

    def _test_units(self, units: Units, rng: np.random.Generator) -> Iterator[np.ndarray]:
        order = units.shuffled(rng, at_least=3)
        count, strata = len(order), units.strata[order]
        wanted = min(math.ceil(round(self.test_size * count, 9)), count - 2)
        # Evenly spaced places give each class its share, to within one.
        is_test = np.zeros(count, dtype=bool)
        is_test[((np.arange(wanted) + rng.random()) * count / wanted).astype(int)] = True
        for stratum in np.setdiff1d(strata, strata[~is_test]):
            is_test[np.argmax(strata == stratum)] = False  # Every class is trained on.
        yield is_test[np.argsort(order)]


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


def inner_folds(y: np.ndarray, groups: np.ndarray | None, count: int, seed: Any) -> list[Split]:
    """Up to `count` folds. A class with one row is absent from the training rows of one."""
    return list(InnerFolds(folds=count, random_state=seed).split(y, y, groups))


def _deal(order: np.ndarray, folds: int) -> Iterator[np.ndarray]:
    fold_of_unit = np.argsort(order) % folds
    return (fold_of_unit == fold for fold in range(folds))


def _check_count(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise UserError(f"protocol.{name} is a whole number of at least {least}, not {value!r}.")
