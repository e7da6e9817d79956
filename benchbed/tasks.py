"""The families of outcomes by name, and which one a target is by its values alone."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from benchbed.errors import UserError, unknown
from benchbed.outcomes import Family
from benchbed.outcomes.censored import SURVIVAL, censored, is_censored
from benchbed.outcomes.classes import BINARY, MULTICLASS, positive_class
from benchbed.outcomes.counts import COUNT
from benchbed.outcomes.numeric import REGRESSION
from benchbed.outcomes.ordinal import ORDINAL
from benchbed.outcomes.positive import POSITIVE

__all__ = ["censored", "is_censored", "positive_class"]

TASKS: dict[str, Family] = {
    str(family): family
    for family in (BINARY, MULTICLASS, REGRESSION, SURVIVAL, COUNT, ORDINAL, POSITIVE)
}

#: Up to this many different whole numbers are classes.
MAX_CLASSES = 10
#: So are up to this many, unless one is rare, as the extremes of a count or a score are.
MAX_EVEN_CLASSES = 20
_RARE = 1 / 3


def as_task(name: str) -> Family:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return TASKS[name]


def infer_task(y: ArrayLike, name: str | None = None) -> Family:
    """The task of a target with no missing value.

    `name` is what the user said: a task, "classification", or nothing (None or "auto").
    Text and two values are classes. So are a few whole numbers, in at least twice as many rows.
    """
    if is_censored(y):
        if name not in (None, "auto", SURVIVAL):
            raise UserError(f"The target is a censored time, so the task is survival, not {name}.")
        return SURVIVAL
    if name not in (None, "auto", "classification"):
        return as_task(str(name))
    y = np.asarray(y)
    is_number = y.dtype.kind in "iuf" and name != "classification"
    if is_number and len(pd.unique(y[:1000])) > MAX_EVEN_CLASSES:
        return REGRESSION
    if len(counts := pd.Series(y).value_counts()) <= 2:
        return BINARY
    most = MAX_EVEN_CLASSES if counts.min() >= _RARE * counts.mean() else MAX_CLASSES
    are_codes = not is_number or (len(counts) <= min(most, len(y) / 2) and (y % 1 == 0).all())
    return MULTICLASS if are_codes else REGRESSION
