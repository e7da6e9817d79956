"""What "adjusted for" means: the one basis in which a covariate enters every linear model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline

#: A curve has as many functions as the cube root of the cases, up to this.
MAX_FUNCTIONS = 16
#: The curves together have at most one function for this many cases.
CASES_PER_FUNCTION = 8


class Curve(NamedTuple):
    """The B-splines of one column, less the first, which the constant stands for."""

    column: int
    #: At quantiles. The curve is flat beyond them. With two, and degree 1, it is a line.
    knots: np.ndarray
    degree: int

    @property
    def coefficients(self) -> np.ndarray:
        """(B-splines, functions)."""
        return np.eye(len(self.knots) + self.degree - 1)[:, 1:]

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """(rows, functions)."""
        spline = BSpline(np.pad(self.knots, self.degree, "edge"), self.coefficients, self.degree)
        return np.asarray(spline(X[:, self.column].clip(self.knots[0], self.knots[-1])))


def covariate_curves(X: np.ndarray, columns: Sequence[int] | np.ndarray, cases: int) -> list[Curve]:
    """A regression spline, cubic if the `cases` can carry it, of each of `columns` that varies.

    `cases` is the family's effective size. A column of few values has a function for each.
    """
    values = {int(j): np.unique(X[:, j]) for j in columns}
    n_curved = sum(len(each) > 2 for each in values.values())
    spare = (cases / CASES_PER_FUNCTION - len(values)) / max(n_curved, 1)
    count = int(np.clip(min(cases ** (1 / 3), 1 + spare), 1, MAX_FUNCTIONS))
    degree = min(count, 3)
    shares = np.linspace(0, 1, count - degree + 2)
    return [
        Curve(j, distinct, 1)
        if len(distinct) <= count + 1
        else Curve(j, np.unique(np.quantile(X[:, j], shares)), degree)
        for j, distinct in values.items()
        if len(distinct) > 1
    ]


def covariate_basis(curves: Sequence[Curve], X: np.ndarray) -> np.ndarray:
    """(rows, functions): the constant, and then each curve's."""
    return np.hstack([np.ones((len(X), 1)), *(curve(X) for curve in curves)])
