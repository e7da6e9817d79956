"""Columns that give the target away, alone or together."""

import numpy as np
import pandas as pd

from benchbed.data.checks.least_squares import forward_selection, standardised
from benchbed.data.checks.screening import Flag
from benchbed.data.frames import sample_rows
from benchbed.outcomes import Family
from benchbed.tasks import BINARY, REGRESSION, is_censored

#: The most columns that are tested together, and the most rows that the test looks at.
MAX_TERMS, _ROWS = 5, 2000
#: A formula is exact if its errors are this share of the target's spread: an R² of 0.999.
_EXACT = 0.03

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
FORMULA = Flag(
    "though the target is almost exactly a weighted sum or a product of them, so together they "
    "may give it away",
    "Set dataset.drop for any that is part of the outcome.",
    drops=False,
)


def find_leaks(X: pd.DataFrame, y: np.ndarray, task: Family) -> dict[str, Flag]:
    """The flagged columns of a table of float64 and text."""
    if is_censored(y):
        flags = {} if y["event"].all() else find_leaks(X, y["event"], BINARY)
        return flags | find_leaks(X, y["time"], REGRESSION)
    target = pd.factorize(y)[0] if task.has_classes else y
    rows = sample_rows(len(y))
    if task.has_classes and len(rows) < len(y):
        is_rare = np.bincount(target[rows], minlength=target.max() + 1) < 20
        rows = np.union1d(rows, np.flatnonzero(is_rare[target]))
    sample, width = X.iloc[rows], X.shape[1]
    numeric = sample.select_dtypes("number")
    suspects = [
        *X.columns.difference(numeric.columns),
        *numeric.columns[_related(numeric.to_numpy(), target[rows], task)],
    ]
    if len(rows) < len(y):  # A sample can clear a column. Only all the rows can flag it.
        suspects = [name for name in suspects if _leak(sample[name], target[rows], task, width)]
    flags = {name: flag for name in suspects if (flag := _leak(X[name], target, task, width))}
    if not task.has_classes:
        few = slice(None, None, len(rows) // _ROWS + 1)
        others = numeric.iloc[few].drop(columns=list(flags), errors="ignore")
        values, target = others.to_numpy(), y[rows[few]]
        terms = others.columns[_terms(values, target)]
        if terms.empty and (target > 0).all():
            positive = ~(values <= 0).any(axis=0)
            terms = others.columns[positive][_terms(np.log(values[:, positive]), np.log(target))]
        flags |= dict.fromkeys(terms, FORMULA)
    return flags


def _related(values: np.ndarray, target: np.ndarray, task: Family) -> np.ndarray:
    """A quick first pass: columns that mostly rise or fall with the target, or with a class."""
    if not task.has_classes:
        steps = np.diff(values[np.argsort(target)[:: len(target) // 40 + 1]], axis=0)
        rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
        return np.abs(rises - falls) >= (rises + falls) / 3
    # The first two classes barely overlap, or one of them has no values.
    first, second = (values[target == label][:200] for label in (0, 1))
    middle = np.sort(first, axis=0)[(~np.isnan(first)).sum(axis=0) // 2, np.arange(first.shape[1])]
    one_side = np.maximum((second > middle).sum(axis=0), (second < middle).sum(axis=0))
    return (one_side >= 0.9 * (~np.isnan(second)).sum(axis=0)) | np.isnan(middle)


def _leak(column: pd.Series, target: np.ndarray, task: Family, n_columns: int) -> Flag | None:
    known = column.notna().to_numpy()
    missing_in_one_class = task == BINARY and np.ptp(target - (known ^ known[0])) == 0
    if missing_in_one_class and _beyond_chance(target, n_columns):
        return SUSPECT
    values, target = column.to_numpy()[known], target[known]
    is_number = column.dtype.kind == "f"
    if not task.has_classes:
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


def _terms(values: np.ndarray, target: np.ndarray) -> list[int]:
    """A few columns whose weighted sum is the target, or none."""
    n_rows, n_columns = values.shape
    # With fewer rows, some of the many sets of columns would fit by luck.
    if (
        n_columns < 2
        or (n_rows - 2 * MAX_TERMS) * -np.log(_EXACT) < MAX_TERMS * np.log(n_columns) + 20
    ):
        return []
    known = ~np.isnan(values)
    columns, target = standardised(values), standardised(target[:, None])[:, 0]

    def is_exact(terms: list[int]) -> bool:
        rows = known[:, terms].all(axis=1)
        if rows.sum() < 0.7 * n_rows:
            return False
        design, goal = np.c_[columns[:, terms], np.ones(n_rows)][rows], target[rows]
        errors = goal - design @ np.linalg.lstsq(design, goal)[0]
        # Quantiles, since one row of totals would make any fit look exact.
        error, spread = np.quantile(np.abs([errors, goal - np.median(goal)]), 0.8, axis=1)
        return bool(error < _EXACT * spread)

    candidates = [forward_selection(columns, target, 2 * MAX_TERMS)]
    if n_columns <= min(n_rows / 2, 300):
        # One column at a time misses a small difference of two large ones.
        weights = np.abs(np.linalg.lstsq(columns, target)[0])
        candidates.append(np.argsort(-weights)[: 2 * MAX_TERMS].tolist())
    for ranked in candidates:
        terms = next((ranked[:n] for n in range(1, len(ranked) + 1) if is_exact(ranked[:n])), [])
        for term in terms[::-1]:
            if is_exact(fewer := [other for other in terms if other != term]):
                terms = fewer
        if 2 <= len(terms) <= MAX_TERMS:
            return terms
    return []
