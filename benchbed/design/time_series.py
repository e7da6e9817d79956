"""Residuals as one series in time, for likelihood-ratio tests of what may explain their drift."""

import math

import numpy as np

from benchbed.design.design import cluster_sums
from benchbed.design.serial import SerialFilter, Series, most_persistent
from benchbed.linalg import orthonormal

#: A shorter series is not tested. A longer one is averaged over stretches of time.
MIN_TIMES, MAX_TIMES = 24, 10_000
#: Columns that may explain a drift: the most that are taken, and those tested at each step.
MAX_COLUMNS, TESTED_COLUMNS = 3, 2
#: Roughly the chance of taking one where none acts.
COLUMN_LEVEL = 0.01


class TimeSeries:
    """The means of (outputs, rows) `residuals` at each time, regressed with serial errors.

    Its methods take (any, times) `functions`, and add the constant.
    """

    def __init__(self, order: np.ndarray, residuals: np.ndarray) -> None:
        #: (rows,) each row's time, in this series' steps.
        self.clock = (order - order.min()) / (1 + np.ptp(order) // MAX_TIMES)
        #: The distinct times, each row's place among them, and the rows at each.
        self.times, self.index, self._counts = np.unique(
            self.clock.astype(int), return_inverse=True, return_counts=True
        )
        self.span, self._scale = int(self.times[-1]) + 1, np.sqrt(self._counts)
        means = self.means(residuals)
        self.is_testable = len(self.times) >= MIN_TIMES and np.ptp(means, axis=1).max() > 1e-9
        self.values = most_persistent(means) if self.is_testable else means[0]

    def means(self, functions: np.ndarray) -> np.ndarray:
        """From (any, rows) to (any, times)."""
        return np.asarray(cluster_sums(functions.T, self.index).T / self._counts)

    def errors(self, functions: np.ndarray) -> SerialFilter:
        """The serial model that suits what `functions` leave."""
        table = self._table(functions)
        return SerialFilter(Series.of(self.times), table[-1:], table[:-1], self._scale, None)

    def residuals(self, functions: np.ndarray, errors: SerialFilter | None = None) -> np.ndarray:
        """Of least squares, or with `errors` the innovations of generalised least squares."""
        table = self._table(functions)
        if errors:
            table = errors(table)
        known, values = table[:-1], table[-1]
        return np.asarray(values - np.linalg.lstsq(known @ known.T, known @ values)[0] @ known)

    def deviance(self, functions: np.ndarray, errors: SerialFilter) -> float:
        innovations = self.residuals(functions, errors)
        squares = float(innovations @ innovations) + 1e-300
        deviance = len(innovations) * math.log(squares) + errors.log_determinant
        # A small-sample correction, for the parameters of the errors and of what is tested.
        return deviance * (1 - 7 / len(innovations))

    def drift_columns(self, X: np.ndarray, fixed: np.ndarray) -> list[int]:
        """The columns that explain the series far better than a drift does, by forward selection.

        A serial model that is fitted without such a column, as a step, takes its effect for a
        drift and then hides it. So the first one is fitted with these. `fixed` is (any, rows).
        """
        if not self.is_testable:
            return []
        columns, known, chosen = self.means(X.T), self.means(fixed), list[int]()
        errors = self.errors(known)
        centred = (columns - columns.mean(axis=1, keepdims=True)) * self._scale
        while len(chosen) < MAX_COLUMNS:
            tested = {
                *_best_matches(centred, self.residuals(known)),
                *_best_matches(errors(centred.copy()), self.residuals(known, errors)),
            }
            wider = {j: np.vstack([known, columns[j]]) for j in sorted(tested)}
            fits = {j: self.errors(functions) for j, functions in wider.items()}
            deviances = {j: self.deviance(wider[j], fits[j]) for j in wider}
            best = min(deviances, key=deviances.__getitem__)
            gain = self.deviance(known, errors) - deviances[best]
            if gain < 2 * math.log(len(columns) / COLUMN_LEVEL):
                break
            chosen, known, errors = [*chosen, best], wider[best], fits[best]
        return chosen

    def _table(self, functions: np.ndarray) -> np.ndarray:
        known = np.vstack([np.ones(len(self.times)), functions]) * self._scale
        return np.vstack([orthonormal(known, 1e-8), self.values * self._scale])


def _best_matches(columns: np.ndarray, residuals: np.ndarray) -> list[int]:
    gains = np.square(columns @ residuals) / (np.vecdot(columns, columns) + 1e-9)
    return list(np.argsort(-gains)[:TESTED_COLUMNS].tolist())
