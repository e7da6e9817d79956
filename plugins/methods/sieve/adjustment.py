"""The functions that are in every one of `sieve`'s models, with no prior on their size."""

import numpy as np
from scipy.interpolate import BSpline

from benchbed.errors import UnsuitableError
from benchbed.linalg import orthonormal
from benchbed.plugins.methods.base.problem import Problem
from benchbed.tasks import SURVIVAL

#: A curve has as many functions as the cube root of the cases, up to this.
MAX_FUNCTIONS = 16
#: The curves together have at most one function for this many cases.
CASES_PER_FUNCTION = 8


def adjustment_functions(problem: Problem) -> np.ndarray:
    """(functions, rows): the constant, and a regression spline of each adjusted column."""
    columns = problem.X[:, problem.adjusted[problem.feature_of]].T
    constant = np.ones((1, len(problem.X)))
    if not len(columns):
        return constant
    if len(columns) > len(problem.X) - 3:
        raise UnsuitableError(
            f"It cannot adjust for {len(columns)} columns and levels with {len(problem.X)} rows. "
            "Adjust for fewer, or merge the rare levels of a text column."
        )
    cases = _cases(problem)
    curved = [column for column in columns if len(np.unique(column)) > 2]
    spare = (cases / CASES_PER_FUNCTION - len(columns)) / max(len(curved), 1)
    count = int(np.clip(min(cases ** (1 / 3), 1 + spare), 1, MAX_FUNCTIONS))
    functions = np.vstack([columns, *(_spline(column, count) for column in curved)])
    functions -= functions.mean(axis=1, keepdims=True)
    return np.vstack([constant, orthonormal(functions, 1e-9) * np.sqrt(len(problem.X))])


def _cases(problem: Problem) -> int:
    """What limits the size of a model: events, rows outside the largest class, or rows."""
    if problem.task == SURVIVAL:
        return int(problem.y["event"].sum())
    return len(problem.y) - int(np.bincount(problem.y).max() if problem.n_classes else 0)


def _spline(column: np.ndarray, count: int) -> np.ndarray:
    """B-splines that span up to `count` functions beside the constant, with knots at quantiles."""
    degree = min(count, 3)
    knots = np.unique(np.quantile(column, np.linspace(0, 1, count - degree + 2)))
    return np.asarray(
        BSpline.design_matrix(column, np.pad(knots, degree, "edge"), degree).T.toarray()
    )
