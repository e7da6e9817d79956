"""Columns that would mislead: identifiers, dates, constants, and leaks of the target."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchbed.data.dataset import Task
from benchbed.data.tables.cells import DATE

#: A text column becomes one indicator column a level.
MAX_LEVELS = 500

_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid|identifier)|id .*|index|row ?(names?)?|no|nr|key|unnamed \d+"
    r"|(.* )?(account|case|client|customer|invoice|order|participant|patient|record|row|sample"
    r"|serial|subject|user) ?(id|no|nr|num|number|code|code number)"
)


@dataclass(frozen=True)
class Flag:
    #: Completes "Dropped ..." or "Kept ...".
    what: str
    advice: str = ""
    drops: bool = True


CONSTANT = Flag("as constant or empty")
MARKER = Flag("as constant but for empty cells", "If an empty cell means no, fill it in.")
DATES = Flag("as dates or times")
IDENTIFIER = Flag("as identifiers or free text")
GROUP_IDENTIFIER = Flag(
    "as identifiers that repeat", "If rows with one value belong together, set dataset.groups."
)
MANY_LEVELS = Flag(f"as text with over {MAX_LEVELS} different values")
COPY = Flag("as the target in another form, which gives it away")
SUSPECT = Flag(
    "though each predicts the target almost perfectly, and may give it away",
    "Set dataset.drop for any that is not known before the outcome.",
    drops=False,
)
CLASS_PART = Flag(
    "though the class decides their value, so they may give it away",
    "Set dataset.drop for any that is part of the outcome.",
    drops=False,
)


def screen(X: pd.DataFrame, y: np.ndarray, task: Task) -> dict[str, Flag]:
    """The flagged columns of a table of float64 and text."""
    numeric = X.select_dtypes("number")
    values = numeric.to_numpy()
    flags = dict(_screen_numbers(numeric.columns, values))
    for name, column in X.select_dtypes(exclude="number").items():
        if flag := _screen_text(column):
            flags[str(name)] = flag

    target = y if task == "regression" else pd.factorize(y)[0]
    suspects = [
        *X.columns.difference(numeric.columns),
        *numeric.columns[_related(values, target, task)],
    ]
    for name in suspects:
        if name not in flags and (flag := _leak(X[name], target, task, X.shape[1])):
            flags[name] = flag
    return {name: flags[name] for name in X.columns if name in flags}


def _screen_numbers(names: pd.Index, values: np.ndarray) -> Iterator[tuple[str, Flag]]:
    ordered = np.sort(values, axis=0)
    counts = (~np.isnan(values)).sum(axis=0)
    distinct = (np.diff(ordered, axis=0) > 0).sum(axis=0) + (counts > 0)
    whole = ~(np.abs(values - np.round(values)) > 0).any(axis=0)
    for position, name in enumerate(names):
        count, levels = counts[position], distinct[position]
        if levels < 2:
            yield name, MARKER if 0 < count < len(values) else CONSTANT
        elif whole[position] and (
            flag := _screen_integers(name, ordered[:count, position], levels)
        ):
            yield name, flag


def _screen_integers(name: str, ordered: np.ndarray, levels: int) -> Flag | None:
    low, high, count = ordered[0], ordered[-1], len(ordered)
    words = _words(name)
    if _ID_NAME.fullmatch(words) or name == "#":
        if levels > count / 2:
            return IDENTIFIER
        if levels > 20 and words.endswith("id"):
            return GROUP_IDENTIFIER
    # Serial numbers start at 0, 1 or a large number. Ages, doses and years do not.
    starts_like_serial = low in (0, 1) or (low >= 1000 and not 1500 <= low <= 2200)
    if levels == count >= 10 and high - low < 1.05 * count and starts_like_serial:
        return IDENTIFIER
    if low >= 19000101 and high <= 21001231:
        month, day = ordered // 100 % 100, ordered % 100
        if ((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all():
            return DATES
    # A spreadsheet's day numbers, from 1954 to 2064.
    if "date" in words.split() and low >= 20_000 and high <= 60_000:
        return DATES
    return None


def _screen_text(column: pd.Series) -> Flag | None:
    cells = [cell for cell in column.to_numpy(object, na_value=None) if cell is not None]
    count, levels = len(cells), list(dict.fromkeys(cells))
    if len(levels) < 2:
        return MARKER if 0 < count < len(column) else CONSTANT
    if np.mean([bool(DATE.fullmatch(level)) for level in levels[:200]]) >= 0.8:
        return DATES
    if len(levels) > max(count / 2, 10) or len(levels) == count >= 5:
        return IDENTIFIER
    if len(levels) > 20 and _ID_NAME.fullmatch(_words(str(column.name))):
        return GROUP_IDENTIFIER
    return MANY_LEVELS if len(levels) > MAX_LEVELS else None


def _words(name: str) -> str:
    """`MouseID` and `mouse_id` both give `mouse id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def _related(values: np.ndarray, target: np.ndarray, task: Task) -> np.ndarray:
    """A quick sieve: columns that mostly keep their direction as the target rises, or a class."""
    if task == "regression":
        steps = np.diff(values[np.argsort(target)[:: len(target) // 40 + 1]], axis=0)
        rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
        return np.abs(rises - falls) >= (rises + falls) / 3
    # The first two classes barely overlap, or one of them has no values.
    first, second = (values[target == label][:200] for label in (0, 1))
    middle = np.sort(first, axis=0)[(~np.isnan(first)).sum(axis=0) // 2, np.arange(first.shape[1])]
    one_side = np.maximum((second > middle).sum(axis=0), (second < middle).sum(axis=0))
    return (one_side >= 0.9 * (~np.isnan(second)).sum(axis=0)) | np.isnan(middle)


def _leak(column: pd.Series, target: np.ndarray, task: Task, n_columns: int) -> Flag | None:
    known = column.notna().to_numpy()
    missing_in_one_class = task == "binary" and np.ptp(target - (known ^ known[0])) == 0
    if missing_in_one_class and _beyond_chance(target, n_columns):
        return SUSPECT
    values, target = column.to_numpy()[known], target[known]
    is_number = column.dtype.kind == "f"
    if task == "regression":
        return _regression_leak(values, target) if is_number else None
    if not _beyond_chance(target, n_columns):
        return None

    codes, levels = pd.factorize(values)
    classes = len(np.unique(target))
    pairs, sizes = np.unique(codes * (target.max() + 1) + target, return_counts=True)
    if len(pairs) == len(levels) == classes:
        return COPY
    if len(pairs) == classes:
        return CLASS_PART
    if len(levels) <= len(values) / 5:
        commonest = np.zeros(len(levels), int)
        np.maximum.at(commonest, pairs // (target.max() + 1), sizes)
        if len(values) - commonest.sum() <= 0.02 * (len(values) - np.bincount(target).max()):
            return SUSPECT
    if is_number:
        ranges = pd.Series(values).groupby(target).agg(["min", "max"]).sort_values("min").to_numpy()
        if (ranges[1:, 0] > ranges[:-1, 1]).all():
            return SUSPECT
    return None


def _beyond_chance(classes: np.ndarray, n_columns: int) -> bool:
    """In a short, wide table some column matches the classes by luck."""
    counts = np.unique(classes, return_counts=True)[1]
    information = -(counts * np.log(counts / len(classes))).sum()
    return bool(information > np.log(1000 * n_columns))


def _regression_leak(values: np.ndarray, target: np.ndarray) -> Flag | None:
    if len(values) < 15 or np.ptp(target) == 0:
        return None
    ranks = pd.DataFrame({"values": values, "target": target}).rank()
    agreement = abs(ranks["values"].corr(ranks["target"]))
    if agreement > 1 - 1e-12:
        return COPY
    return SUSPECT if agreement > 0.999 else None
