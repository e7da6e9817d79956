"""What a target is: classes, a number or a censored time. All that depends on which is here."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from benchbed.errors import UserError, unknown

#: Up to this many different whole numbers are classes.
MAX_CLASSES = 10
#: So are up to this many, unless one is rare, as the extremes of a count or a score are.
MAX_EVEN_CLASSES = 20
_RARE = 1 / 3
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
    def guess(self, y: np.ndarray, weights: np.ndarray | None = None) -> float:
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

    def guess(self, y: np.ndarray, weights: np.ndarray | None = None) -> float:
        return float(np.bincount(y, weights).argmax())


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

    def guess(self, y: np.ndarray, weights: np.ndarray | None = None) -> float:
        return float(np.average(y, weights=weights))


class Survival(Task):
    """A time to an event, censored where follow-up ended first. A prediction is a risk."""

    has_classes, kind, default_metric = False, "survival", "c_index"

    @property
    def label(self) -> str:
        return "censored times"

    def check(self, y: np.ndarray, name: str) -> None:
        fields = [y[field] for field in y.dtype.names or ()]
        if len(fields) != 2 or fields[0].dtype.kind != "b" or fields[1].dtype.kind not in "iuf":
            raise UserError(
                f"The target '{name}' is not a censored time. For a file, set dataset.event. In "
                "Python, give a structured array of the event (True or False) and then the time, "
                "as benchbed.tasks.censored(time, event) makes."
            )
        event, time = fields
        if not (np.isfinite(time) & (time >= 0)).all():
            raise UserError(
                f"The times in '{name}' must be finite and at least 0. Correct or drop the others."
            )
        if not event.any():
            raise UserError(
                f"Every time in '{name}' is censored, so there is no event to predict. "
                "Check which value marks an event."
            )

    def encode_target(self, y: np.ndarray) -> tuple[np.ndarray, list[str]]:
        event, time = (y[field] for field in y.dtype.names or ())
        return censored(time, event), []

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y["event"].astype(int)

    def guess(self, y: np.ndarray, weights: np.ndarray | None = None) -> float:
        return 0.0


def censored(time: ArrayLike, event: ArrayLike) -> np.ndarray:
    """A survival target in scikit-survival's form, with the fields "event" and "time".

    `event` is True or 1 where the event was seen at `time`, and False or 0 where follow-up ended.
    """
    times, events = np.asarray(time, dtype=np.float64), np.asarray(event)
    if times.ndim != 1 or events.shape != times.shape or not np.isin(events, (0, 1)).all():
        raise UserError("Give one time per row, and one event: True or 1 if seen, else False or 0.")
    y = np.empty(len(times), dtype=[("event", bool), ("time", np.float64)])
    y["event"], y["time"] = events, times
    return y


def is_censored(y: ArrayLike | None) -> bool:
    """Whether a target has the form of censored times: a structured array."""
    return isinstance(y, np.ndarray) and y.dtype.names is not None


BINARY = Classification("binary")
MULTICLASS = Classification("multiclass")
REGRESSION = Regression("regression")
SURVIVAL = Survival("survival")
TASKS: dict[str, Task] = {str(task): task for task in (BINARY, MULTICLASS, REGRESSION, SURVIVAL)}


def as_task(name: str) -> Task:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return TASKS[name]


def infer_task(y: ArrayLike, name: str | None = None) -> Task:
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


def positive_class(classes: Sequence[str], codes: np.ndarray) -> int:
    """The code of the class that two-class scores are about: 1, true or yes, else the rarer."""
    for code, label in enumerate(classes):
        if label.lower() in _POSITIVE_LABELS:
            return code
    counts = np.bincount(codes, minlength=len(classes))
    return max(range(len(classes)), key=lambda code: (-counts[code], classes[code]))
