"""Constraints on parameters, in scikit-learn's form. The harness checks them before any work."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils._param_validation import Interval, Options

COUNT = Interval(Integral, 1, None, closed="left")
NON_NEGATIVE = Interval(Real, 0, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")


class ListOf(Options):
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
