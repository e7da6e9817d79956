"""The values that tuning may try for a method's parameters, as `method.search` gives them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchbed.errors import UserError

_FORMS = "Write a list of choices, or a range such as {low: 0.001, high: 1, log: true}."


@dataclass(frozen=True)
class Choices:
    values: list[Any]

    @property
    def examples(self) -> list[Any]:
        return self.values

    @property
    def size(self) -> float:
        return len(self.values)

    def draw(self, rng: np.random.Generator) -> Any:
        """At random, in the form of `as_suggested`."""
        return int(rng.integers(len(self.values)))

    def suggest(self, trial: Any, name: str) -> Any:
        # By position, since Optuna's choices may not be lists or mappings.
        return self.values[trial.suggest_categorical(name, range(len(self.values)))]

    def as_suggested(self, value: Any) -> Any:
        """What makes `suggest` give `value`, or None if it lies outside."""
        alike = (j for j, each in enumerate(self.values) if repr(each) == repr(value))
        return next(alike, None)


@dataclass(frozen=True)
class Range:
    """Of whole numbers if both ends are."""

    low: float
    high: float
    log: bool = False

    @property
    def examples(self) -> list[Any]:
        return [self.low, self.high] if self._whole else [float(self.low), float(self.high)]

    @property
    def _whole(self) -> bool:
        return type(self.low) is type(self.high) is int

    @property
    def size(self) -> float:
        return self.high - self.low + 1 if self._whole else math.inf

    def draw(self, rng: np.random.Generator) -> Any:
        low, high = self.low, self.high + 1 if self._whole else self.high
        value = np.exp(rng.uniform(*np.log([low, high]))) if self.log else rng.uniform(low, high)
        value = float(np.clip(value, self.low, self.high))
        return math.floor(value) if self._whole else value

    def suggest(self, trial: Any, name: str) -> Any:
        suggest = trial.suggest_int if self._whole else trial.suggest_float
        return suggest(name, self.low, self.high, log=self.log)

    def as_suggested(self, value: Any) -> Any:
        kinds = (int,) if self._whole else (int, float)
        return value if type(value) in kinds and self.low <= value <= self.high else None


def read_space(search: object) -> dict[str, Choices | Range]:
    """By scikit-learn's name of each parameter, in which `a.b` is `a__b`."""
    if not isinstance(search, Mapping):
        raise UserError(f"method.search gives values for each parameter by name. {_FORMS}")
    return {str(key).replace(".", "__"): _read(str(key), search[key]) for key in search}


def _read(name: str, given: object) -> Choices | Range:
    if isinstance(given, list) and given:
        return Choices(list({repr(value): value for value in given}.values()))
    if not (isinstance(given, Mapping) and {*given} - {"log"} == {"low", "high"}):
        raise UserError(f"method.search.{name} is {given!r}. {_FORMS}")
    low, high, log = given["low"], given["high"], given.get("log", False)
    numbers = all(type(end) in (int, float) and math.isfinite(end) for end in (low, high))
    if not (numbers and low < high and type(log) is bool):
        raise UserError(f"method.search.{name} needs two numbers, `low` below `high`. {_FORMS}")
    if log and low <= 0:
        raise UserError(f"method.search.{name} has a log scale, so `low` must be above 0.")
    return Range(low, high, log)
