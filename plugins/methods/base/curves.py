"""The covariates' curves as steps of a saved model."""

import numpy as np

from benchbed.design.covariates import Curve, covariate_curves
from benchbed.model import steps as s
from benchbed.plugins.methods.base.problem import Problem
from benchbed.sparsity import dense

#: A ridge penalty falls with the square of a column's scale, so this leaves a curve all but free.
_FREE = 300.0


def curves_of(problem: Problem) -> list[Curve]:
    columns = np.flatnonzero(problem.adjusted[problem.feature_of])
    own = dense(problem.X[:, columns])
    curves = covariate_curves(own, np.arange(len(columns)), problem.task.effective_size(problem.y))
    return [each._replace(column=int(columns[each.column])) for each in curves]


def curve_steps(problem: Problem, scale: float = 1.0) -> list[list[s.Step]]:
    """A branch for each covariate's curve."""
    return [
        [s.Spline(each.column, each.knots, each.degree, scale * each.coefficients)]
        for each in curves_of(problem)
    ]


def ridge_columns(problem: Problem) -> list[s.Step]:
    """Every column, and the covariates' curves, for a linear model with one ridge penalty."""
    curves = curve_steps(problem, _FREE)
    return [s.Join([[], *curves])] if curves else []
