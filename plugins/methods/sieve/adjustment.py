"""The functions that are in every one of `sieve`'s models, with no prior on their size."""

import numpy as np

from benchbed.design.covariates import covariate_basis
from benchbed.errors import UnsuitableError
from benchbed.linalg import orthonormal
from benchbed.plugins.methods.base.curves import curves_of
from benchbed.plugins.methods.base.problem import Problem


def adjustment_functions(problem: Problem) -> np.ndarray:
    """(functions, rows): the constant, and a regression spline of each covariate."""
    columns = problem.X[:, problem.adjusted[problem.feature_of]].T
    constant = np.ones((1, len(problem.X)))
    if not len(columns):
        return constant
    if len(columns) > len(problem.X) - 3:
        raise UnsuitableError(
            f"It cannot adjust for {len(columns)} columns and levels with {len(problem.X)} rows. "
            "Adjust for fewer, or merge the rare levels of a text column."
        )
    functions = covariate_basis(curves_of(problem), problem.X).T
    functions -= functions.mean(axis=1, keepdims=True)
    return np.vstack([constant, orthonormal(functions, 1e-9) * np.sqrt(len(problem.X))])
