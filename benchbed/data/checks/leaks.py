"""Columns that give the target away, as against predictors that are merely strong.

A strong predictor errs near its threshold, or is one of several. A leak is exact, or errs
anywhere, and nothing else in the table comes near it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from benchbed.data.checks.formulas import find_formula
from benchbed.data.checks.outcome import Outcome
from benchbed.data.decisions import Decision
from benchbed.data.frames import sample_rows
from benchbed.design.detection.regression import Independent, Regression, standardised, winsorised
from benchbed.design.detection.table import FEWEST
from benchbed.scaling import binary_unit

#: A leak may be wrong in this share of the rows, if that is this share of a guess's errors at most.
_EXCEPTIONS, _OF_GUESSING = 0.035, 0.12
#: Of the rows, how far a near copy's rank may lie from the target's, in nine rows of ten.
_RANK_ERROR = 0.012
#: A suspect is merely strong if the other columns explain this much: of classes, and of a number.
_RIVALLED = {True: 0.75, False: 0.95}
_MOST_SUSPECTS, _MOST_LEVELS = 30, 20


class Leak(NamedTuple):
    #: As in `Decision`. A "formula" is no leak, and is only pointed out.
    basis: str
    columns: list[int]
    #: The share of the rows in which it tells the outcome.
    share: float = 1.0
    #: Whether it is a leak however well the other columns predict.
    is_certain: bool = False
    #: Whether it has so many values that they may name units, each of which has one outcome.
    may_be_groups: bool = False

    def decision(self, names: list[str]) -> Decision:
        if self.basis == "formula":
            return Decision("formula", "column", names)
        kept = names[0] if len(names) == 1 else f"[{','.join(names)}]"
        return Decision("leak", self.basis, names, f"dataset.keep={kept}", strength=self.share)


def find_leaks(X: np.ndarray, is_label: np.ndarray, outcome: Outcome) -> list[Leak]:
    """`X` holds numbers, codes where `is_label`, and NaN."""
    y, family = outcome.y, outcome.family
    if family.has_classes:
        return _leaks_of(X, is_label, pd.factorize(y)[0], has_classes=True)
    leaks = _leaks_of(X, is_label, y["time"] if family.is_censored else y, has_classes=False)
    # Whether there was an event, or any amount at all, can be given away too.
    happened = y["event"] if family.is_censored else y != 0
    if not family.is_censored and not 0.02 < happened.mean() < 0.9:
        return leaks
    found = [each.columns for each in leaks]
    return leaks + [
        each
        for each in _leaks_of(X, is_label, happened.astype(int), has_classes=True)
        if each.columns not in found and (family.is_censored or each.basis == "presence")
    ]


def _leaks_of(X: np.ndarray, is_label: np.ndarray, y: np.ndarray, has_classes: bool) -> list[Leak]:
    """`y` is class codes from 0, or numbers."""
    rows = sample_rows(len(y))
    if has_classes and len(rows) < len(y):
        is_rare = np.bincount(y[rows], minlength=y.max() + 1) < 20
        rows = np.union1d(rows, np.flatnonzero(is_rare[y]))
    if len(rows) < len(y):
        X, y = X[rows], y[rows]
    if y.min() == y.max():
        return []
    suspects = _suspects(X, is_label, y, has_classes)
    test = _class_leak if has_classes else _number_leak
    found = (test(X[:, j], is_label[j], y, X.shape[1]) for j in suspects)
    leaks = [
        leak._replace(columns=[int(j)]) for j, leak in zip(suspects, found, strict=True) if leak
    ]
    if has_classes:
        leaks += _class_parts(X, y, np.setdiff1d(suspects, [leak.columns[0] for leak in leaks]))

    def others(leaks: list[Leak]) -> np.ndarray:
        return np.setdiff1d(np.arange(X.shape[1]), [j for leak in leaks for j in leak.columns])

    if not all(leak.is_certain for leak in leaks):
        rest = others(leaks)
        if (
            not len(rest)
            or _explained(X[:, rest], is_label[rest], y, has_classes) > _RIVALLED[has_classes]
        ):
            leaks = [leak for leak in leaks if leak.is_certain]
    if not has_classes:
        numbers = np.setdiff1d(others(leaks), np.flatnonzero(is_label))
        few = slice(None, None, len(y) // 2000 + 1)
        terms, is_identity = find_formula(X[few][:, numbers], y[few])
        # Any series that keep rising are nearly a sum of one another.
        if terms and (is_identity or not _trends(y)):
            formula = Leak("identity", numbers[terms].tolist())
            rest = others([*leaks, formula])
            # With nothing else to say of the target, the formula is the answer.
            is_leak = (
                is_identity and len(rest) and _explained(X[:, rest], is_label[rest], y, False) > 0.1
            )
            leaks.append(formula if is_leak else formula._replace(basis="formula"))
    return leaks


def _suspects(X: np.ndarray, is_label: np.ndarray, y: np.ndarray, has_classes: bool) -> np.ndarray:
    """A quick first pass: labels, and the columns whose ranks or gaps follow the target most."""
    if has_classes:
        shuffled = np.random.default_rng(0).permutation(len(y))
        place = pd.Series(y[shuffled]).groupby(y[shuffled]).cumcount().to_numpy()
        rows = shuffled[place < max(200 // (y.max() + 1), 10)]
        goals = np.eye(y.max() + 1)[y[rows]]
        goals /= np.sqrt(np.maximum(goals.sum(axis=0), 1))
    else:
        rows = sample_rows(len(y), 200)
        goals = standardised(rankdata(y[rows])[:, None])
    values = X[rows]
    missing = np.isnan(values)
    ranks = np.where(missing, np.nan, rankdata(np.where(missing, np.inf, values), axis=0))
    shares = np.sum((goals.T @ standardised(ranks)) ** 2, axis=0)
    if has_classes and missing.any():
        shares = np.maximum(shares, np.sum((goals.T @ standardised(missing * 1.0)) ** 2, axis=0))
    likeliest = np.argsort(-shares)[:_MOST_SUSPECTS]
    return np.union1d(likeliest[shares[likeliest] > 0.2], np.flatnonzero(is_label)[:500]).astype(
        int
    )


def _class_leak(column: np.ndarray, is_label: bool, y: np.ndarray, width: int) -> Leak | None:
    if not _beyond_chance(y, width):
        return None
    known = ~np.isnan(column)
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    n_levels = codes.max() + 1
    if known.mean() >= 0.5 and _beyond_chance(y[known], width):
        own = pd.factorize(codes[known])[0]
        if own.max() == y.max() and not _errors(own, y[known]) and not _errors(y[known], own):
            return Leak("copy", [], is_certain=True)
    if y.max() == 1:
        if leak := _presence_leak(known, y, is_gap=True):
            return leak
        is_amount = not is_label and n_levels > max(10, np.sum(column > 0) / 4)
        if is_amount and np.nanmin(column) == 0 and (leak := _presence_leak(column > 0, y, False)):
            return leak
    if n_levels <= len(y) / 5 and (is_label or n_levels <= _MOST_LEVELS):
        errors = _errors(codes, y)
        if not errors and (is_label or n_levels <= 2 * (y.max() + 1)):
            return Leak("lookup", [], is_certain=is_label, may_be_groups=n_levels >= FEWEST)
        if (is_label or n_levels <= y.max() + 2) and _are_exceptions(errors, y):
            return Leak("lookup", [], 1 - errors / len(y), may_be_groups=n_levels >= FEWEST)
    if is_label or known.mean() < 0.8:
        return None
    cuts = _cut(column[known] / binary_unit(column[known]), y[known])
    # A strong predictor's errors lie next to its thresholds.
    if not cuts.errors or (
        _are_exceptions(cuts.errors, y[known]) and cuts.depth > 0.1 + 2 / len(y)
    ):
        return Leak("lookup", [], 1 - cuts.errors / known.sum())
    return None


def _presence_leak(present: np.ndarray, y: np.ndarray, is_gap: bool) -> Leak | None:
    """Of two classes. A field that is filled in after the outcome may be so for only some rows."""
    if present.all() or not present.any():
        return None
    counts = np.bincount(y[present], minlength=2)
    marked = int(np.argmax(counts / np.bincount(y)))
    purity, coverage = counts[marked] / counts.sum(), counts[marked] / np.sum(y == marked)
    stray = counts[1 - marked] / np.sum(y != marked)
    is_clear = purity >= 0.9 and coverage >= 0.9 and stray <= 0.05
    is_partial = (
        is_gap and purity >= 0.98 and coverage >= 0.5 and stray <= 0.01 and counts.sum() >= 20
    )
    if is_clear or is_partial:
        return Leak("presence", [], float(np.mean(present == (y == marked))), is_gap)
    return None


def _class_parts(X: np.ndarray, y: np.ndarray, suspects: np.ndarray) -> Iterator[Leak]:
    """A few columns that the class decides, and that together decide the class."""
    codes = {int(j): pd.factorize(X[:, j], use_na_sentinel=False)[0] for j in suspects}
    parts = [j for j, own in codes.items() if 0 < own.max() < y.max() and not _errors(y, own)]
    if 2 <= len(parts) <= np.log2(y.max() + 1) + 1 and _beyond_chance(y, X.shape[1]):
        jointly = np.unique(
            np.column_stack([codes[j] for j in parts]), axis=0, return_inverse=True
        )[1]
        if not _errors(jointly.ravel(), y):
            yield Leak("parts", parts, is_certain=True)


def _number_leak(column: np.ndarray, is_label: bool, y: np.ndarray, width: int) -> Leak | None:
    known = ~np.isnan(column)
    values, y = column[known], y[known]
    if len(y) < max(15, len(known) / 5) or np.ptp(y) == 0 or np.ptp(values) == 0:
        return None
    values, y = values / binary_unit(values), y / binary_unit(y)
    ranks, target = rankdata(values), rankdata(y)
    # Any two series that keep rising have the same ranks. Their steps must agree too.
    if _trends(y):
        steps = standardised(np.diff(np.column_stack([values, y]), axis=0))
        if abs(steps[:, 0] @ steps[:, 1]) < 0.98 and not _is_smooth(values, y):
            return None
    if not is_label:
        gaps = min((np.abs(each - target) for each in (ranks, len(y) + 1 - ranks)), key=np.sum)
        if not gaps.any():
            return Leak("copy", [], is_certain=True)
        # Tied values would agree in rank by themselves, so they get no more than their share.
        if len(y) >= 40 and np.quantile(gaps, 0.9) <= _RANK_ERROR * len(y) and _ties(y) < 0.5:
            return Leak("near_copy", [])
    codes = pd.factorize(values)[0]
    if codes.max() < min(_MOST_LEVELS, len(y) / 8) and _beyond_chance(codes, width):
        cuts = _cut(y, codes)
        # A large effect parts the rows too, but leaves a valley between them.
        near = np.sum(np.abs(y[:, None] - cuts.places).min(axis=1) < 0.25 * y.std())
        is_sharp = cuts.errors <= 0.02 * near or (
            _are_exceptions(cuts.errors, codes) and cuts.depth > 0.1
        )
        if is_sharp and near >= max(8, 0.08 * len(y)):
            return Leak("band", [], 1 - cuts.errors / len(y), is_certain=not cuts.errors)
    return None


def _trends(y: np.ndarray) -> bool:
    return bool(abs(np.corrcoef(rankdata(y), np.arange(len(y)))[0, 1]) > 0.95)


def _ties(y: np.ndarray) -> float:
    return float(np.unique(y, return_counts=True)[1].max() / len(y))


def _is_smooth(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether, by the target, each value lies between its neighbours just as the target does."""
    rows = np.unique(y, return_index=True)[1]
    steps = np.abs(np.diff(np.column_stack([values[rows], y[rows]]), axis=0))
    places = steps[1:] / np.maximum(steps[1:] + steps[:-1], 1e-300)
    return len(places) > 5 and bool(np.median(np.abs(places[:, 0] - places[:, 1])) < 0.01)


class _Cuts(NamedTuple):
    places: np.ndarray
    errors: int
    #: The share of the rows that lie between the median error and the nearest cut.
    depth: float


def _cut(values: np.ndarray, classes: np.ndarray) -> _Cuts:
    """The thresholds of `values` that best part each class from the next."""
    in_turn = pd.Series(values).groupby(classes).median().sort_values().index.to_numpy()
    order = np.argsort(values, kind="stable")
    ordered, rank = values[order], pd.Index(in_turn).get_indexer(classes[order])
    allowed = np.flatnonzero(np.diff(ordered) > 0) + 1
    if not len(allowed) or len(in_turn) < 2:
        return _Cuts(ordered[:1], len(values), 0.0)
    wrong = (np.cumsum(np.where(rank >= k, 1, -1))[allowed - 1] for k in range(1, len(in_turn)))
    ends = np.sort([allowed[np.argmin(each)] for each in wrong])
    errors = np.flatnonzero(np.searchsorted(ends, np.arange(len(rank)), "right") != rank)
    # Ties share a place: the end of their run that is nearer to the cut.
    sides = [np.searchsorted(ordered, ordered[errors], side) for side in ("left", "right")]
    depths = np.abs(np.array(sides)[..., None] - ends).min(axis=(0, 2))
    depth = float(np.median(depths)) / len(rank) if len(errors) else 0.0
    return _Cuts((ordered[ends - 1] + ordered[ends]) / 2, len(errors), depth)


def _errors(codes: np.ndarray, classes: np.ndarray) -> int:
    """Of predicting each code's commonest class."""
    pairs, sizes = np.unique(codes * (classes.max() + 1) + classes, return_counts=True)
    commonest = np.zeros(codes.max() + 1, int)
    np.maximum.at(commonest, pairs // (classes.max() + 1), sizes)
    return int(len(codes) - commonest.sum())


def _are_exceptions(errors: int, classes: np.ndarray) -> bool:
    guessing = len(classes) - np.bincount(classes).max()
    return bool(errors <= min(_EXCEPTIONS * len(classes), _OF_GUESSING * guessing))


def _beyond_chance(classes: np.ndarray, n_columns: int) -> bool:
    """In a short, wide table some column matches the classes by luck."""
    counts = np.unique(classes, return_counts=True)[1]
    information = -(counts * np.log(counts / len(classes))).sum()
    return bool(information > np.log(1000 * n_columns))


def _explained(X: np.ndarray, is_label: np.ndarray, y: np.ndarray, has_classes: bool) -> float:
    """The share of the target's variance that a sparse regression on `X` explains."""
    rows = sample_rows(len(y), 1000)
    X, y = X[rows], y[rows]
    levels = [
        c == each for c in X[:, is_label].T for each in pd.Series(c).value_counts().index[:12]
    ]
    columns = winsorised(np.column_stack([X[:, ~is_label], *levels]))
    targets = (
        y[:, None] == np.argsort(-np.bincount(y))[: min(y.max(), 4)] if has_classes else y[:, None]
    )
    regression = Regression(columns, standardised(targets * 1.0) * np.sqrt(len(y)))
    fits = (regression.fit(Independent(), output) for output in range(targets.shape[1]))
    return float(1 - np.mean([fit.residuals.var() for fit in fits]))
