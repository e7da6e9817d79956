"""A label of many levels as a number: each level's random effect on the target.

It is the best linear unbiased prediction, beyond what the other columns explain. A training row
gets the estimate from other rows alone, so that the number does not hold the row's own target.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchbed.design.design import Design, as_ranks
from benchbed.design.detection.regression import Exchangeable, winsorised
from benchbed.design.detection.table import Source, Table, dense

#: The chance that a label with no effect is taken to have one. Otherwise its number is 0.
LEVEL = 0.002
_FOLDS, _MOST_OUTPUTS = 10, 12


class LevelEffects(NamedTuple):
    """Of several labels, each with a row for each output that its levels bear on."""

    #: (effects,) the column that each is of.
    features: np.ndarray
    #: (effects, codes + 1), by code. The last entry is for a missing cell.
    tables: np.ndarray
    #: (rows, effects): what each training row is given.
    cross_fitted: np.ndarray


def level_effects(
    values: np.ndarray,
    is_label: np.ndarray,
    features: np.ndarray,
    scores: np.ndarray,
    design: Design,
    seed: int,
) -> LevelEffects:
    """For the `features` of `values`, which hold codes. `scores` are as in `find_dependence`."""
    n_rows, width = len(values), int(np.nanmax(values[:, features])) + 2
    scores = scores[np.argsort(-np.abs(scores).mean(axis=1), kind="stable")[:_MOST_OUTPUTS]]
    tables = [Table(values, is_label, each[:, None], each[:, None], None, ()) for each in scores]
    # Only outliers are clipped. What a level's number lacked, its other columns would seem to add.
    targets = winsorised(scores.T, limit=8)
    folds, weights = _folds(design, n_rows, seed), design.row_weights(n_rows)
    found: list[tuple[int, np.ndarray, np.ndarray]] = []
    is_past_only = design.groups is None and design.order is not None
    for j in features.tolist():
        codes, own = np.nan_to_num(values[:, j], nan=width - 1).astype(int), []
        for table, target in zip(tables, targets.T, strict=True):
            errors = _errors(table, Source("column", dense(codes), j), target[:, None])
            sums, sizes = (
                np.bincount(codes * _FOLDS + folds, each, width * _FOLDS).reshape(width, _FOLDS)
                for each in (weights * errors, weights)
            )
            if (variance := _variance(sums, sizes, LEVEL / len(tables))) > 0:
                penalty = max(np.average(errors**2, weights=weights) / variance - 1, 0.01)
                others = [
                    (each.cumsum(axis=1) if is_past_only else each.sum(axis=1, keepdims=True))
                    - each
                    for each in (sums, sizes)
                ]
                cross_fitted = (others[0] / (others[1] + penalty))[codes, folds]
                own.append((j, sums.sum(axis=1) / (sizes.sum(axis=1) + penalty), cross_fitted))
        found += own or [(j, np.zeros(width), np.zeros(n_rows))]
    columns, effects, rows = zip(*found, strict=True)
    return LevelEffects(np.array(columns), np.array(effects), np.column_stack(rows))


def _folds(design: Design, n_rows: int, seed: int) -> np.ndarray:
    """Groups stay whole. Ordered rows are cut into stretches of time."""
    if design.groups is None and design.order is not None:
        ranks = as_ranks(design.order)
        return np.asarray(ranks * _FOLDS // (ranks.max() + 1))
    units = np.arange(n_rows) if design.groups is None else pd.factorize(design.groups)[0]
    return np.asarray(np.random.default_rng(seed).permutation(units.max() + 1)[units] % _FOLDS)


def _errors(table: Table, label: Source, target: np.ndarray) -> np.ndarray:
    """The target less the lines of the columns that matter, fitted with the label's effects."""
    rows = table.whole_groups(label.values)
    if len(rows) < 10:
        return target[:, 0]
    used = table.regression(rows, label).fit(Exchangeable(dense(label.values[rows]))).columns
    lines = np.ones((len(target), 1))
    if used:
        lines = np.column_stack([lines, table.columns(table.rows, np.array(used))])
    whiten = Exchangeable(label.values).fit(target[:, 0]).whiten
    return np.asarray(target - lines @ np.linalg.lstsq(whiten(lines), whiten(target))[0])[:, 0]


def _variance(sums: np.ndarray, sizes: np.ndarray, level: float) -> float:
    """Of the levels' effects: the mean product of two errors of one level in different folds.

    It is 0 unless that is significant, by the variance that random signs of the sums would give.
    """

    def pairs(each: np.ndarray) -> float:
        return float(np.sum(each.sum(axis=1) ** 2) - np.sum(each**2))

    is_shown = pairs(sums) > -ndtri(level) * np.sqrt(2 * max(pairs(sums**2), 0)) + 1e-9
    return pairs(sums) / pairs(sizes) if is_shown else 0.0
