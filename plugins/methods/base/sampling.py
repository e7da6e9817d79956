"""Samples and folds of a long table, for the models whose cost would grow past their gain."""

import numpy as np

from benchbed.model_selection import Split, inner_folds
from benchbed.plugins.methods.base.problem import Problem

_ROWS_KEPT_PER_CLASS = 10
_FOLDS = 5
#: A table with more rows is long. Its predictors train on at most `_MAX_ROWS`.
LONG, _MAX_ROWS = 8000, 200_000
#: A long table has two of ten folds, or one where more rows make averaging needless.
_LONG_FOLDS, _ONE_FIT_ROWS = 10, 50_000


def sample(problem: Problem, size: int) -> Problem:
    """About `size` random rows, with a few of every class, or a few events."""
    return problem if len(problem.y) <= size else problem.rows(sample_rows(problem, size))


def sample_rows(problem: Problem, size: int) -> np.ndarray:
    order = np.random.default_rng(problem.seed).permutation(len(problem.y))
    strata = problem.task.strata(problem.y)[order]
    spared = [order[strata == code] for code in range(strata.max() + 1)]
    if problem.design.groups is not None:
        spared.append(order[problem.design.groups[order] != problem.design.groups[order[0]]])
    return np.unique(np.concatenate([order[:size], *(r[:_ROWS_KEPT_PER_CLASS] for r in spared)]))


def validation_folds(problem: Problem, rng: np.random.Generator) -> tuple[np.ndarray, list[Split]]:
    """The rows that a predictor uses, and folds of those. `rng` is new from the problem's seed.

    Predictors share them, so that their `cross_validated_` can be compared row by row.
    """
    if len(problem.y) <= LONG:
        return np.arange(len(problem.y)), problem.folds(_FOLDS)
    rows = np.sort(rng.permutation(len(problem.y))[:_MAX_ROWS])
    folds = inner_folds(problem.y[rows], problem.design.rows(rows), _LONG_FOLDS, [problem.seed, 0])
    return rows, folds[: 1 if len(rows) > _ONE_FIT_ROWS else 2]
