"""The functions that are in every one of `sieve`'s models, with no prior on their size."""

import numpy as np

from benchbed.design.covariates import covariate_basis
from benchbed.design.seasons import seasonal_functions
from benchbed.design.time_series import TimeSeries
from benchbed.errors import UnsuitableError
from benchbed.linalg import orthonormal
from benchbed.plugins.methods.base.curves import curves_of
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.outcomes import Outcome


def adjustment_functions(problem: Problem, outcome: Outcome) -> np.ndarray:
    """(functions, rows): the constant, a regression spline of each covariate, and any season."""
    n_rows, n_columns = len(problem.X), int(problem.adjusted[problem.feature_of].sum())
    if n_columns and n_columns > n_rows - 3:
        raise UnsuitableError(
            f"It cannot adjust for {n_columns} columns and levels with {n_rows} rows. "
            "Adjust for fewer, or merge the rare levels of a text column."
        )
    fixed = _with_constant(covariate_basis(curves_of(problem), problem.X).T)
    if problem.design.order is None:
        return fixed
    series = _series(problem.design.order, outcome, fixed)
    seasons = seasonal_functions(series, problem.X, problem.feature_of)
    return _with_constant(np.vstack([fixed, seasons])) if len(seasons) else fixed


def starting_functions(problem: Problem, outcome: Outcome, fixed: np.ndarray) -> np.ndarray:
    """(functions, rows) beside which the errors are first modelled. The chains then judge them."""
    if problem.design.order is None:
        return fixed[:0]
    series = _series(problem.design.order, outcome, fixed[:1])
    return problem.X[:, series.drift_columns(problem.X, fixed)].T


def _series(order: np.ndarray, outcome: Outcome, fixed: np.ndarray) -> TimeSeries:
    """Of the scores of the model with no term, less their projection on `fixed`."""
    centre = np.average(outcome.values, axis=1, weights=outcome.precisions)
    scores = (outcome.values - centre[:, None]) * outcome.precisions
    return TimeSeries(order, scores - scores @ fixed.T @ fixed / len(order))


def _with_constant(functions: np.ndarray) -> np.ndarray:
    """The constant, and then orthogonal functions of mean square 1 with the same span."""
    n_rows = functions.shape[1]
    centred = functions - functions.mean(axis=1, keepdims=True)
    return np.vstack([np.ones(n_rows), orthonormal(centred, 1e-9) * np.sqrt(n_rows)])
