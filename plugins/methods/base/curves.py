"""The columns of a penalised linear model in which the adjusted ones are free, and may curve."""

import numpy as np

from benchbed.model import steps as s
from benchbed.plugins.methods.base.problem import Problem

#: A ridge penalty falls with the square of a column's scale.
_FREE, _CURVED = 300.0, 30.0
_DEGREE, _MAX_PIECES, _ROWS_PER_TERM = 2, 4, 15


def linear_columns(problem: Problem) -> list[s.Step]:
    """Every column, and a quadratic spline of each adjusted number if the rows can carry it."""
    adjusted = problem.adjusted[problem.feature_of]
    if not adjusted.any():
        return []
    branches: list[list[s.Step]] = [[s.Scale(np.where(adjusted, _FREE, 1.0))]]
    counts = np.bincount(problem.task.strata(problem.y))
    # The events, the rows outside the largest class, or all rows.
    evidence = counts.sum() - counts.max() if problem.n_classes else counts[-1]
    pieces = min(_MAX_PIECES, evidence // (_ROWS_PER_TERM * adjusted.sum()) - 1)
    for column in np.flatnonzero(adjusted) if pieces > 0 else ():
        values = problem.X[:, column]
        if len(np.unique(values[:1000])) > 2:
            knots = np.unique(np.quantile(values, np.linspace(0, 1, pieces + 1)))
            identity = np.eye(len(knots) + _DEGREE - 1)
            branches.append([s.Spline(int(column), knots, _DEGREE, _CURVED * identity)])
    return [s.Join(branches)]
