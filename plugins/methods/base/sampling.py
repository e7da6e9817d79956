"""A sample of a long table, for the models whose cost would grow past their gain."""

import numpy as np

from benchbed.plugins.methods.base.problem import Problem

_ROWS_KEPT_PER_CLASS = 10


def sample(problem: Problem, size: int) -> Problem:
    """About `size` random rows, with a few of every class, or a few events."""
    if len(problem.y) <= size:
        return problem
    order = np.random.default_rng(problem.seed).permutation(len(problem.y))
    strata = problem.task.strata(problem.y)[order]
    spared = [order[strata == code] for code in range(strata.max() + 1)]
    if problem.design.groups is not None:
        spared.append(order[problem.design.groups[order] != problem.design.groups[order[0]]])
    rows = np.unique(np.concatenate([order[:size], *(r[:_ROWS_KEPT_PER_CLASS] for r in spared)]))
    return problem.rows(rows)
