"""How rows are split. Splits are stratified, and a group of rows stays on one side."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.errors import UserError


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Protocol(ABC):
    repeats: int = 1

    def __post_init__(self) -> None:
        _check_count("repeats", self.repeats, 1)

    @property
    def splits_per_repeat(self) -> int:
        return 1

    @property
    def n_splits(self) -> int:
        return self.repeats * self.splits_per_repeat

    def split(self, data: Encoded, seed: int, part: int) -> Split:
        """Split number `part` of the repeat that has this seed."""
        is_test = self._is_test(data, np.random.default_rng(seed), part)
        return Split(np.flatnonzero(~is_test), np.flatnonzero(is_test))

    @abstractmethod
    def _is_test(self, data: Encoded, rng: np.random.Generator, part: int) -> np.ndarray: ...


@dataclass(frozen=True)
class Holdout(Protocol):
    repeats: int = 10
    test_size: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.test_size, float) or not 0 < self.test_size < 1:
            raise UserError(
                f"protocol.test_size is a share between 0 and 1, such as 0.3, "
                f"not {self.test_size!r}."
            )

    def _is_test(self, data: Encoded, rng: np.random.Generator, part: int) -> np.ndarray:
        place_of_row, strata = _line_up(data, rng, at_least=3)
        units = len(strata)
        wanted = min(math.ceil(round(self.test_size * units, 9)), units - 2)
        # Evenly spaced places give each class its share, to within one.
        is_test = np.zeros(units, dtype=bool)
        is_test[((np.arange(wanted) + rng.random()) * units / wanted).astype(int)] = True
        for stratum in np.setdiff1d(strata, strata[~is_test]):
            is_test[np.argmax(strata == stratum)] = False  # Every class is trained on.
        return is_test[place_of_row]


@dataclass(frozen=True)
class KFold(Protocol):
    folds: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_count("folds", self.folds, 2)

    @property
    def splits_per_repeat(self) -> int:
        return self.folds

    def _is_test(self, data: Encoded, rng: np.random.Generator, part: int) -> np.ndarray:
        return _line_up(data, rng, at_least=self.folds)[0] % self.folds == part


@dataclass(frozen=True)
class Full(Protocol):
    def _is_test(self, data: Encoded, rng: np.random.Generator, part: int) -> np.ndarray:
        return np.zeros(len(data.y), dtype=bool)


@dataclass(frozen=True)
class Official(Protocol):
    def _is_test(self, data: Encoded, rng: np.random.Generator, part: int) -> np.ndarray:
        if data.test_rows is None:
            raise UserError("It has no published split. Use protocol=holdout or protocol=kfold.")
        return data.test_rows


def _line_up(data: Encoded, rng: np.random.Generator, at_least: int) -> tuple[np.ndarray, ...]:
    """Shuffle the units (rows, or groups of rows), then sort them by class.

    Returns the place of each row's unit, and the class at each place.
    """
    labels = np.arange(len(data.y)) if data.groups is None else data.groups
    _, first_row, unit_of_row = np.unique(labels, return_index=True, return_inverse=True)
    if len(first_row) < at_least:
        kind = "rows" if data.groups is None else "groups"
        raise UserError(
            f"This protocol needs at least {at_least} {kind}, and there are {len(first_row)}. "
            "Add data, or use fewer folds or protocol=full."
        )
    strata = np.zeros(len(first_row)) if data.task == "regression" else data.y[first_row]
    order = np.lexsort((rng.random(len(strata)), strata))
    return np.argsort(order)[unit_of_row], strata[order]


def _check_count(name: str, value: object, least: int) -> None:
    if type(value) is not int or value < least:
        raise UserError(f"protocol.{name} is a whole number of at least {least}, not {value!r}.")
