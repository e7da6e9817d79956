"""The functions that are in every one of `sieve`'s models, with no prior on their size."""

from typing import NamedTuple

import numpy as np

from benchbed.design.covariates import covariate_basis
from benchbed.design.grouped import opposed_means
from benchbed.design.seasons import seasonal_functions
from benchbed.design.time_series import TimeSeries
from benchbed.errors import UnsuitableError
from benchbed.linalg import orthonormal
from benchbed.plugins.methods.base.curves import curves_of
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.outcomes import Outcome


class Adjustment(NamedTuple):
    """Both are (functions, rows)."""

    #: The constant, a regression spline of each covariate, some group means, and any season.
    fixed: np.ndarray
    #: Those beside which the errors are first modelled. The chains then judge them.
    starting: np.ndarray


def adjustment(problem: Problem, outcome: Outcome) -> Adjustment:
    n_rows, n_columns = len(problem.X), int(problem.adjusted[problem.feature_of].sum())
    if n_columns and n_columns > n_rows - 3:
        raise UnsuitableError(
            f"It cannot adjust for {n_columns} columns and levels with {n_rows} rows. "
            "Adjust for fewer, or merge the rare levels of a text column."
        )
    fixed = _with_constant(covariate_basis(curves_of(problem), problem.X).T)
    if (groups := problem.design.groups) is not None:
        means = opposed_means(groups, problem.X, _scores(outcome, fixed))
        fixed = _with_constant(np.vstack([fixed, means])) if len(means) else fixed
    if (order := problem.design.order) is None:
        return Adjustment(fixed, fixed[:0])
    free, held = seasonal_functions(_series(order, outcome, fixed), problem.X, problem.feature_of)
    fixed = _with_constant(np.vstack([fixed, free])) if len(free) else fixed
    # A season hides a step, also where a feature such as the month is left to explain it.
    drifting = _series(order, outcome, fixed[:1]).drift_columns(problem.X, np.vstack([fixed, held]))
    return Adjustment(fixed, np.vstack([held, problem.X[:, drifting].T]))


def _series(order: np.ndarray, outcome: Outcome, fixed: np.ndarray) -> TimeSeries:
    return TimeSeries(order, _scores(outcome, fixed))


def _scores(outcome: Outcome, fixed: np.ndarray) -> np.ndarray:
    """Of the model with no term, less their projection on `fixed`."""
    centre = np.average(outcome.values, axis=1, weights=outcome.precisions)
    scores = (outcome.values - centre[:, None]) * outcome.precisions
    return np.asarray(scores - scores @ fixed.T @ fixed / fixed.shape[1])


def _with_constant(functions: np.ndarray) -> np.ndarray:
    """The constant, and then orthogonal functions of mean square 1 with the same span."""
    n_rows = functions.shape[1]
    centred = functions - functions.mean(axis=1, keepdims=True)
    return np.vstack([np.ones(n_rows), orthonormal(centred, 1e-9) * np.sqrt(n_rows)])
