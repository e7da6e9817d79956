"""How one feature enters the regression, and the values at which its effect is given."""

from abc import ABC, abstractmethod

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.design.covariates import covariate_curves
from benchbed.preprocessing import MIN_MISSING
from benchbed.results.explanation import Point
from benchbed.scaling import binary_unit

#: The shares of the rows below a contrast's lower end, of which the first that differs is taken.
_CONTRAST_TAILS = (0.25, 0.1, 0.05, 0.01, 0.0)
#: The share of the rows beyond each end of a curve.
_CURVE_TAIL = 0.025
#: A shape's prior deviation falls as this power of its roughness. The usual 1/2 gives intervals
#: that are too narrow for all but parabolas.
_SMOOTHNESS = 0.35
_CURVE_POINTS, _MAX_LEVELS = 9, 256


def outlier_cut(deviations: np.ndarray, factor: float) -> float:
    """`factor` times the 90% point of their sizes, or further out if they have one long tail.

    Such a tail is part of the mean.
    """
    sizes = np.abs(deviations)
    cut = factor * float(np.quantile(sizes, 0.9))
    while True:
        signs = np.sign(deviations[(sizes > cut / 2) & (sizes <= cut)])
        if abs(signs.sum()) <= max(2, len(signs) / 2):
            return cut or np.inf
        cut *= 1.5


class Coding(ABC):
    """Learnt from the feature's column alone. Values are as in `Encoded`, with NaN for missing."""

    #: Where its curve is estimated, with missing last.
    grid: np.ndarray
    #: The (from, to) of each of its effects.
    contrasts: list[tuple[float, float]]
    #: Whether values between those of the grid have no meaning.
    is_discrete: bool = True

    def __init__(self, column: np.ndarray, weights: np.ndarray) -> None:
        self._centre = np.average(self._uncentred(column), axis=0, weights=weights)

    def line(self, column: np.ndarray) -> np.ndarray:
        """(rows, functions), centred: a number in standard deviations, and indicators."""
        return np.asarray(self._uncentred(column) - self._centre)

    def bends(self, column: np.ndarray) -> np.ndarray:
        """(rows, functions), smoothest first. Scaled so that one ridge smooths them all."""
        return np.zeros((len(column), 0))

    @abstractmethod
    def _uncentred(self, column: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def point(self, value: float) -> Point:
        """In the user's terms."""

    @abstractmethod
    def value(self, point: Point) -> float:
        """The reverse of `point`."""


class Levels(Coding):
    """An indicator of each level but the commonest. Missing is a level."""

    def __init__(self, column: np.ndarray, weights: np.ndarray, labels: list[str]) -> None:
        self._labels = labels
        codes, counts = np.unique(column, return_counts=True)
        ranked = sorted(zip(np.isnan(codes), -counts, map(self.point, codes), codes, strict=True))
        self._levels = np.array([code for *_, code in ranked[:_MAX_LEVELS]])
        self._has_rest = len(ranked) > _MAX_LEVELS
        self.grid = np.array(
            sorted(self._levels, key=lambda code: (np.isnan(code), str(self.point(code))))
        )
        base = self._levels[0]
        self.contrasts = [(base, code) for code in self.grid if not same(code, base)]
        super().__init__(column, weights)

    def _uncentred(self, column: np.ndarray) -> np.ndarray:
        marks = same(column[:, None], self._levels)
        rest = [~marks.any(axis=1)] if self._has_rest else []
        return np.column_stack([marks[:, 1:], *rest]).astype(float)

    def point(self, value: float) -> Point:
        return None if np.isnan(value) else self._labels[int(value)]

    def value(self, point: Point) -> float:
        return np.nan if point is None else float(self._labels.index(str(point)))


class Number(Coding):
    """Missing cells share an indicator, and so do outliers. Neither then bears on the slope."""

    def __init__(self, column: np.ndarray, weights: np.ndarray, cases: int) -> None:
        known = ~np.isnan(column)
        values = column[known] if known.any() else np.zeros(1)
        unit = float(binary_unit(values))
        self.median = float(np.quantile(values, 0.5, method="lower"))
        deviations = values / unit - self.median / unit
        self._limit = (
            unit * outlier_cut(deviations[deviations != 0], 6) if deviations.any() else np.inf
        )
        usual = self._is_usual(column)
        self._marked = [(~known).any(), (known & ~usual).any()]
        values, own = (column[usual], weights[usual]) if usual.any() else (values, np.ones(1))
        distinct = np.unique(values)
        self.is_discrete = len(distinct) <= 2
        self._unit = float(binary_unit(values))
        self._spread = float((np.ptp if self.is_discrete else np.std)(values / self._unit)) or 1.0
        self.mean = float(np.average(values / self._unit, weights=own) * self._unit)
        self._place(values, own, distinct)
        if min(known.sum(), (~known).sum()) >= min(MIN_MISSING, len(column) / 10):
            self.grid = np.union1d(self.grid, [self.median, np.nan])
            self.contrasts.append((self.median, np.nan))
        super().__init__(column, weights)
        self._smooth = None if self.is_discrete else _Smooth(self._standard(values), cases)

    def _place(self, values: np.ndarray, weights: np.ndarray, distinct: np.ndarray) -> None:
        def quantiles(shares: np.ndarray | list[float]) -> np.ndarray:
            if np.ptp(weights) or len(distinct) <= 2 * _CURVE_POINTS:
                return np.quantile(values, shares, weights=weights, method="inverted_cdf")
            return np.asarray(np.quantile(values / self._unit, shares) * self._unit)

        pairs = (quantiles([tail, 1 - tail]) for tail in _CONTRAST_TAILS)
        self.contrasts = [(low, high) for low, high in pairs if low < high][:1]
        grid = quantiles(np.linspace(_CURVE_TAIL, 1 - _CURVE_TAIL, _CURVE_POINTS))
        grid = np.union1d(grid, np.ravel(self.contrasts))
        # Evenly spaced ones too, or a long tail would be one straight piece.
        even = np.linspace(grid[0] / self._unit, grid[-1] / self._unit, _CURVE_POINTS) * self._unit
        self.grid = np.union1d(grid, distinct[np.searchsorted(distinct, even[1:-1])])

    def _is_usual(self, column: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.asarray(np.abs(column - self.median) <= self._limit)

    def _standard(self, column: np.ndarray) -> np.ndarray:
        filled = np.where(self._is_usual(column), column, self.median)
        return np.asarray((filled / self._unit - self.median / self._unit) / self._spread)

    def _uncentred(self, column: np.ndarray) -> np.ndarray:
        marks = np.column_stack([missing := np.isnan(column), ~missing & ~self._is_usual(column)])
        return np.column_stack([self._standard(column), marks[:, self._marked]])

    def bends(self, column: np.ndarray) -> np.ndarray:
        if self._smooth is None:
            return super().bends(column)
        return self._smooth(self._standard(column))

    def step(self, column: np.ndarray, cut: float) -> np.ndarray:
        """(rows, 1): whether the value is above `cut`."""
        return (np.where(self._is_usual(column), column, self.median) > cut)[:, None] - 0.5

    def point(self, value: float) -> Point:
        return None if np.isnan(value) else float(value)

    def value(self, point: Point) -> float:
        return np.nan if point is None else float(point)


class _Smooth:
    """The covariates' spline, less its straight part, as a P-spline in its mixed-model form."""

    def __init__(self, values: np.ndarray, cases: int) -> None:
        [self._curve] = covariate_curves(values[:, None], [0], cases)
        n_splines = len(self._curve.coefficients)
        differences = np.diff(np.eye(n_splines), 2, axis=0)
        roughness, shapes = np.linalg.eigh(differences.T @ differences)
        # Coefficients on a line are a line in the ranks, which for a skewed column is a bend.
        roughness[:2] = roughness[2] if n_splines > 2 else 1
        prior = (shapes[1:] - shapes[0]) / roughness**_SMOOTHNESS
        both, line = self._functions(values), np.column_stack([np.ones(len(values)), values])
        mixing = np.vstack([-np.linalg.lstsq(line, both[:, 2:] @ prior)[0], prior])
        sizes, turn = np.linalg.eigh(mixing.T @ (both.T @ both / len(values)) @ mixing)
        kept = np.flatnonzero(sizes > 1e-8)[::-1]
        self._mixing = mixing @ turn[:, kept] / np.sqrt(sizes[kept].sum() or 1)

    def _functions(self, values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(values)), values, self._curve(values[:, None])])

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self._functions(values) @ self._mixing)


def coding_of(data: Encoded, feature: int, cases: int) -> Coding:
    column, weights = data.column(feature), data.design.row_weights(len(data.y))
    labels = data.schema.levels.get(data.schema.features[feature])
    return Number(column, weights, cases) if labels is None else Levels(column, weights, labels)


def same(one: np.ndarray | float, other: np.ndarray | float) -> np.ndarray:
    """Missing equals missing."""
    return np.asarray((one == other) | (np.isnan(one) & np.isnan(other)))
