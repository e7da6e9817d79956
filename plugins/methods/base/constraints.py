"""Constraints on parameters, in scikit-learn's form. The harness checks them before any work.

Only this file imports scikit-learn's private `_param_validation`.
"""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import _param_validation

StrOptions = _param_validation.StrOptions


class Interval(_param_validation.Interval):
    """Refuses True and False, which Python counts as integers."""

    def is_satisfied_by(self, value: Any) -> bool:
        return not isinstance(value, bool) and super().is_satisfied_by(value)


def at_least(count: int) -> Interval:
    return Interval(Integral, count, None, closed="left")


COUNT = at_least(1)
NON_NEGATIVE = Interval(Real, 0, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
SHARE = Interval(Real, 0, 1, closed="right")
N_JOBS = [COUNT, Interval(Integral, None, -1, closed="right"), None]


class ListOf(_param_validation.Options):
    """Looks inside the list. It is an `Options` because scikit-learn accepts no new kinds."""

    def __init__(self, entry: Interval, may_be_empty: bool = False) -> None:
        super().__init__(list, set())
        self.entry, self.may_be_empty = entry, may_be_empty

    def is_satisfied_by(self, value: Any) -> bool:
        entries = value.tolist() if isinstance(value, np.ndarray) else value
        if not isinstance(entries, Sequence) or not (entries or self.may_be_empty):
            return False
        return all(self.entry.is_satisfied_by(entry) for entry in entries)

    def __str__(self) -> str:
        return f"a {'' if self.may_be_empty else 'non-empty '}list with each entry {self.entry}"
