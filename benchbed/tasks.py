"""What a target is: classes or a number. All that depends on which is decided here."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from benchbed.errors import UserError, unknown

#: Whole numbers are classes up to the first count, and up to the second if none of them is rare.
MAX_CLASSES, MAX_BALANCED_CLASSES = 10, 20
_POSITIVE_LABELS = ("1", "1.0", "true", "yes")


class Task(str, ABC):
    """Equal to its name, which is how plugins give it and how results store it."""

    has_classes: bool
    #: The value of an estimator's `task` parameter.
    kind: str
    #: What ranks methods unless `stats.metric` says otherwise.
    default_metric: str

    @property
    @abstractmethod
    def label(self) -> str:
        """Its name in a sentence."""

    @abstractmethod
    def check(self, y: np.ndarray, name: str) -> None:
        """Raise `UserError` if the target `name` cannot be of this task."""

    @abstractmethod
    def encode_target(self, y: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """What methods are fitted on, and the label of each class code."""

    @abstractmethod
    def strata(self, y: np.ndarray) -> np.ndarray:
        """For an encoded target: the groups of rows that every split should share out evenly."""

    @abstractmethod
    def guess(self, y: np.ndarray) -> float:
        """For an encoded target: the best prediction from no feature."""


class Classification(Task):
    has_classes, kind, default_metric = True, "classification", "accuracy"

    @property
    def label(self) -> str:
        return f"{self} classification"

    def check(self, y: np.ndarray, name: str) -> None:
        if self == BINARY and (distinct := len(pd.unique(y))) > 2:
            raise UserError(
                f"The target '{name}' has {distinct} values, so the task is not binary. "
                "Use multiclass or regression."
            )

    def encode_target(self, y: np.ndarray) -> tuple[np.ndarray, list[str]]:
        # Codes follow first appearance, so the spelling of the labels cannot matter.
        codes, labels = pd.factorize(y)
        return codes, [str(label) for label in labels]

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def guess(self, y: np.ndarray) -> float:
        return float(np.bincount(y).argmax())


class Regression(Task):
    has_classes, kind, default_metric = False, "regression", "r2"

    @property
    def label(self) -> str:
        return str(self)

    def check(self, y: np.ndarray, name: str) -> None:
        if not (y.dtype.kind in "biuf" and np.isfinite(y).all()):
            raise UserError(
                f"Regression needs finite numbers in the target '{name}'. "
                "For labels, use binary or multiclass."
            )

    def encode_target(self, y: np.ndarray) -> tuple[np.ndarray, list[str]]:
        return y.astype(np.float64), []

    def strata(self, y: np.ndarray) -> np.ndarray:
        return np.zeros(len(y), dtype=int)

    def guess(self, y: np.ndarray) -> float:
        return float(y.mean())


BINARY = Classification("binary")
MULTICLASS = Classification("multiclass")
REGRESSION = Regression("regression")
TASKS: dict[str, Task] = {str(task): task for task in (BINARY, MULTICLASS, REGRESSION)}


def as_task(name: str) -> Task:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return TASKS[name]


def infer_task(y: ArrayLike, name: str | None = None) -> Task:
    """The task of a target with no missing value.

    `name` is what the user said: a task, "classification", or nothing (None or "auto").
    Text and two values are classes. So are a few whole numbers: counts and scores of more than
    ten values have rare ones, where class codes seldom do.
    """
    if name not in (None, "auto", "classification"):
        return as_task(str(name))
    y = np.asarray(y)
    counts = pd.Series(y).value_counts()
    if len(counts) <= 2:
        return BINARY
    if name == "classification" or y.dtype.kind not in "iuf":
        return MULTICLASS
    most = MAX_BALANCED_CLASSES if counts.min() >= counts.mean() / 3 else MAX_CLASSES
    return MULTICLASS if len(counts) <= most and (y % 1 == 0).all() else REGRESSION


def positive_class(classes: Sequence[str], codes: np.ndarray) -> int:
    """The code of the class that two-class scores are about: 1, true or yes, else the rarer."""
    for code, label in enumerate(classes):
        if label.lower() in _POSITIVE_LABELS:
            return code
    counts = np.bincount(codes, minlength=len(classes))
    return max(range(len(classes)), key=lambda code: (-counts[code], classes[code]))
