"""Cycles in time of unknown period, such as a year or a week, as sines and cosines.

The serial model has no cycle. Left in the errors, a season passes for a large drift, which hides
a step, and any slow series can stand in for it.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.optimize import minimize_scalar

from benchbed.design.design import as_ranks
from benchbed.design.serial import SerialFilter
from benchbed.design.time_series import TimeSeries

MAX_CYCLES, MAX_HARMONICS = 3, 6
#: Roughly the chance of finding a cycle where there is none, which costs two degrees of freedom.
LEVEL = 0.01
#: The fall in deviance that admits a harmonic of a cycle: the 5% point, on two degrees of freedom.
HARMONIC_GAIN = 6.0
#: Frequencies on the periodogram's grid for each Fourier frequency.
OVERSAMPLING = 4
#: A feature holds a cycle if its means in `BINS` bins explain this share of it, on this many rows.
HELD, BINS, HELD_ROWS = 0.85, 24, 5000


class Seasons(NamedTuple):
    """(functions, rows) that span some cycles."""

    free: np.ndarray
    #: Of those that a feature holds, as a weekday does. They are left for it to explain.
    held: np.ndarray


def seasonal_functions(series: TimeSeries, X: np.ndarray, feature_of: np.ndarray) -> Seasons:
    free, held = [np.empty((0, len(X)))], [np.empty((0, len(X)))]
    # Evenly spaced rows could all fall on one phase.
    some = np.random.default_rng(0).choice(len(X), min(len(X), HELD_ROWS), replace=False)
    for cycle in find_cycles(series):
        waves = _waves(series.times, cycle)
        shape = np.linalg.lstsq(waves.T, series.values - series.values.mean())[0] @ waves
        is_held = _is_held(shape[series.index[some]], series.clock[some], X[some], feature_of)
        (held if is_held else free).append(_waves(series.clock, cycle))
    return Seasons(np.vstack(free), np.vstack(held))


def find_cycles(series: TimeSeries) -> list[list[float]]:
    """For each cycle, its frequency and those of its harmonics, per step of the series.

    A cycle is kept if it passes a likelihood-ratio test against the serial model alone.
    """
    cycles: list[list[float]] = []
    while series.is_testable and len(cycles) < MAX_CYCLES:
        if not (cycle := _Search(series, [f for each in cycles for f in each]).best_cycle()):
            break
        cycles.append(cycle)
    return cycles


class _Search:
    """For one more cycle, beside those of the `known` frequencies."""

    def __init__(self, series: TimeSeries, known: list[float]) -> None:
        self._series, self._known = series, known

    def best_cycle(self) -> list[float]:
        """Empty if none passes."""
        span, null = self._series.span, self._errors([])
        tried = {frequency: self._errors([frequency]) for frequency in self._peaks(null)}
        frequency = min(tried, key=lambda f: self._deviance([f], tried[f]))
        errors = tried[frequency]
        cycle = self._refined([frequency], errors)
        # The level is spread evenly over the logarithm of the frequency.
        n_tried = 2 * frequency * span * math.log(span)
        if self._deviance([], null) - self._deviance(cycle, errors) < 2 * math.log(n_tried / LEVEL):
            return []
        for multiple in range(2, MAX_HARMONICS + 1):
            # Half a Fourier frequency of slack admits the last harmonic of an even period.
            if multiple * cycle[0] > 0.5 + 0.5 / span:
                break
            wider = self._refined([*cycle, multiple * cycle[0]], errors)
            if self._deviance(cycle, errors) - self._deviance(wider, errors) > HARMONIC_GAIN:
                cycle, errors = wider, self._errors(wider)
        return self._refined(cycle, errors)

    def _peaks(self, errors: SerialFilter) -> list[float]:
        """Of the periodograms of the residuals and of their innovations, from one cycle in all."""
        series, size = self._series, next_fast_len(OVERSAMPLING * self._series.span)
        lowest, found = math.ceil(size / series.span), set()
        for each in (None, errors):
            spread = np.bincount(series.times, series.residuals(self._functions([]), each))
            found.add(float(lowest + np.abs(rfft(spread, size))[lowest:].argmax()) / size)
        return sorted(found)

    def _refined(self, cycle: list[float], errors: SerialFilter) -> list[float]:
        """`cycle`, stretched a little to fit best."""
        step = min(0.3 / self._series.span / cycle[-1], 0.15)
        stretch = minimize_scalar(
            lambda factor: self._deviance([factor * f for f in cycle], errors),
            bounds=(1 - step, 1 + step),
            options={"xatol": step / 50},
        ).x
        return [float(stretch * f) for f in cycle]

    def _errors(self, cycle: list[float]) -> SerialFilter:
        return self._series.errors(self._functions(cycle))

    def _deviance(self, cycle: list[float], errors: SerialFilter) -> float:
        return self._series.deviance(self._functions(cycle), errors)

    def _functions(self, cycle: list[float]) -> np.ndarray:
        return _waves(self._series.times, self._known + cycle)


def _waves(times: np.ndarray, frequencies: list[float]) -> np.ndarray:
    angles = 2 * np.pi * np.outer(frequencies, times)
    return np.vstack([np.cos(angles), np.sin(angles)])


def _is_held(shape: np.ndarray, order: np.ndarray, X: np.ndarray, feature_of: np.ndarray) -> bool:
    """Whether `shape` is a function of one feature, other than one that only follows time."""
    shape = shape - shape.mean()
    for columns in np.split(X, np.flatnonzero(np.diff(feature_of)) + 1, axis=1):
        bins = as_ranks(columns @ np.arange(1, columns.shape[1] + 1))
        if columns.shape[1] == 1:
            bins = as_ranks(bins * BINS // (bins.max() + 1))
        dof = len(shape) - bins.max() - 1
        if dof > len(shape) / 2 and _share(shape, bins) > HELD > _share(order, bins):
            return True
    return False


def _share(values: np.ndarray, bins: np.ndarray) -> float:
    """The adjusted R squared of the bins' means."""
    means = np.bincount(bins, values) / np.bincount(bins)
    within = np.square(values - means[bins]).sum() / (len(values) - len(means))
    return float(1 - within / (values.var(ddof=1) + 1e-300))
