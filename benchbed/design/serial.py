"""Errors that are correlated in time: noise, an autoregression, and a slow drift.

A Kalman filter turns them into independent innovations. Rows that tie share the last two parts.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from benchbed.compiled import bare_kernel
from benchbed.linalg import orthonormal

#: The logs of the autoregression's variance, its time scale in steps, and the drift's variance.
#: Variances are in units of the noise's. The drift's time scale is the whole period.
STARTS = ((-3.0, 0.0, -3.0), (0.0, 2.0, -1.0), (4.0, 1.0, 3.0), (5.0, 3.0, 4.0))
BOUNDS = ((-9.0, 10.0), (-2.0, 7.0), (-12.0, 14.0))
#: On a longer table the parameters are estimated from this many runs of this many rows.
RUNS, RUN_ROWS = 10, 1000


class Series(NamedTuple):
    """Rows in the order of time."""

    rows: np.ndarray
    #: The steps of time before each: 0 for a tie, and infinite where a new series begins.
    gaps: np.ndarray
    #: The number of steps in the whole period.
    span: float

    @classmethod
    def of(cls, order: np.ndarray, groups: np.ndarray | None = None) -> "Series":
        """One series of all the rows, or one for each group, end to end."""
        labels = np.zeros(len(order), int) if groups is None else groups
        rows = np.lexsort((order, labels))
        gaps = np.diff(order[rows], prepend=0).astype(float)
        gaps[np.diff(labels[rows], prepend=-1) != 0] = np.inf
        return cls(rows, gaps, float(np.ptp(order) + 1))

    @property
    def moves(self) -> bool:
        return bool(((self.gaps > 0) & np.isfinite(self.gaps)).any())

    def sample(self) -> "Series":
        """Evenly spaced runs, which show both the short and the long correlations."""
        if len(self.rows) <= RUNS * RUN_ROWS:
            return self
        starts = np.linspace(0, len(self.rows) - RUN_ROWS, RUNS).astype(int)
        kept = (starts[:, None] + np.arange(RUN_ROWS)).ravel()
        gaps = np.add.reduceat(self.gaps, np.append(0, kept[:-1] + 1))
        return Series(self.rows[kept], gaps, self.span)


class SerialFilter:
    """Fitted by restricted maximum likelihood. It keeps the residuals' sum of squares.

    `residuals` are (outputs, rows), and `fixed` the (functions, rows) that are in every model.
    `loadings` (rows,) are how much of an error in time shows in each row.
    """

    def __init__(
        self,
        series: Series,
        residuals: np.ndarray,
        fixed: np.ndarray,
        loadings: np.ndarray,
        earlier: "SerialFilter | None",
    ) -> None:
        self._series = series
        loadings = loadings / np.sqrt(np.mean(loadings**2))
        some = series.sample()
        table = np.vstack([fixed[:, some.rows], most_persistent(residuals[:, some.rows])])
        local = some._replace(rows=np.arange(len(some.rows)))
        likelihood = _Likelihood(local, loadings[some.rows], table)
        start = min([*STARTS, *([earlier.parameters] if earlier else [])], key=likelihood.deviance)
        self.parameters: tuple[float, ...] = minimize(
            likelihood.deviance, start, method="L-BFGS-B", bounds=BOUNDS, options={"ftol": 1e-5}
        ).x
        self._gains = _gains(series, loadings[series.rows], self.parameters)
        filtered = likelihood.filtered(self.parameters)[0]
        self._gains[:, -1] *= _regress(table)[0] / _regress(filtered)[0]

    @property
    def log_determinant(self) -> float:
        """Of the covariance that it whitens."""
        return -2 * float(np.log(self._gains[:, -1]).sum())

    def __call__(self, functions: np.ndarray) -> np.ndarray:
        """Filters (any, rows) in place."""
        _filter(self._gains, self._series.rows, functions, np.zeros((len(functions), 2)))
        return functions

    def advance(self, functions: np.ndarray, part: slice, state: np.ndarray) -> None:
        """`__call__` on a `part` of the series, in its order. `state` is (functions, 2)."""
        _filter(self._gains[part], np.arange(functions.shape[1]), functions, state)

    def adjoint(self, residuals: np.ndarray) -> np.ndarray:
        """In place."""
        _filter_adjoint(self._gains, self._series.rows, residuals)
        return residuals


class _Likelihood(NamedTuple):
    series: Series
    loadings: np.ndarray
    #: The fixed functions, then one row of residuals.
    table: np.ndarray

    def deviance(self, parameters: tuple[float, ...]) -> float:
        """Less a constant."""
        filtered, log_determinant = self.filtered(parameters)
        norm, log_information = _regress(filtered)
        dof = filtered.shape[1] - len(filtered) + 1
        # Left to itself the drift is often estimated as none, which favours any column that
        # drifts. The last term is a gamma prior, which moves it up by about a standard error.
        return 2 * dof * math.log(norm) + log_determinant + log_information - parameters[2]

    def filtered(self, parameters: tuple[float, ...]) -> tuple[np.ndarray, float]:
        """With the log determinant of the errors' covariance."""
        gains, table = _gains(self.series, self.loadings, parameters), self.table.copy()
        _filter(gains, self.series.rows, table, np.zeros((len(table), 2)))
        return table, -2 * float(np.log(gains[:, -1]).sum())


def _regress(table: np.ndarray) -> tuple[float, float]:
    """The norm of the last row beyond the others, and the log determinant of their products."""
    gram = table @ table.T
    pivots = np.linalg.cholesky(gram + np.diag(1e-10 * gram.diagonal() + 1e-100)).diagonal()
    return float(pivots[-1]), 2 * float(np.log(pivots[:-1]).sum())


def most_persistent(residuals: np.ndarray) -> np.ndarray:
    """(rows,) the sum of outputs most like its last value. One filter must serve them all."""
    if len(residuals) == 1:
        return np.asarray(residuals[0])
    units = orthonormal(residuals - residuals.mean(axis=1, keepdims=True), 1e-15)
    lagged = units[:, 1:] @ units[:, :-1].T
    return np.asarray(np.linalg.eigh(lagged + lagged.T)[1][:, -1] @ units)


def _gains(series: Series, loadings: np.ndarray, parameters: tuple[float, ...]) -> np.ndarray:
    """(rows, 6): both parts' decays, the loading, both gains, and 1 / the innovation's spread."""
    quick, scale, slow = np.exp(parameters)
    gains = np.empty((len(loadings), 6))
    gains[:, 0], gains[:, 1] = np.exp(-series.gaps / scale), np.exp(-series.gaps / series.span)
    gains[:, 2] = loadings
    _fill_gains(gains, quick, slow)
    return gains


@bare_kernel
def _fill_gains(gains: np.ndarray, quick: float, slow: float) -> None:
    # The state's covariance is [[a, b], [b, c]].
    a, b, c = quick, 0.0, slow
    for i in range(len(gains)):
        first, second, loading = gains[i, 0], gains[i, 1], gains[i, 2]
        a = first**2 * a + quick * (1 - first**2)
        b = first * second * b
        c = second**2 * c + slow * (1 - second**2)
        u, v = loading * (a + b), loading * (b + c)
        variance = 1 + loading * (u + v)
        gains[i, 3], gains[i, 4], gains[i, 5] = u / variance, v / variance, 1 / math.sqrt(variance)
        a, b, c = a - u * u / variance, b - u * v / variance, c - v * v / variance


@bare_kernel
def _filter(gains: np.ndarray, rows: np.ndarray, functions: np.ndarray, state: np.ndarray) -> None:
    for j in range(len(functions)):
        quick, slow = state[j, 0], state[j, 1]
        for i in range(len(rows)):
            quick, slow = quick * gains[i, 0], slow * gains[i, 1]
            new = functions[j, rows[i]] - gains[i, 2] * (quick + slow)
            quick, slow = quick + gains[i, 3] * new, slow + gains[i, 4] * new
            functions[j, rows[i]] = new * gains[i, 5]
        state[j, 0], state[j, 1] = quick, slow


@bare_kernel
def _filter_adjoint(gains: np.ndarray, rows: np.ndarray, residuals: np.ndarray) -> None:
    for j in range(len(residuals)):
        quick, slow = 0.0, 0.0
        for i in range(len(rows) - 1, -1, -1):
            new = residuals[j, rows[i]] * gains[i, 5] + gains[i, 3] * quick + gains[i, 4] * slow
            residuals[j, rows[i]] = new
            quick = (quick - gains[i, 2] * new) * gains[i, 0]
            slow = (slow - gains[i, 2] * new) * gains[i, 1]
