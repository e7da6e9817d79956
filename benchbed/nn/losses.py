"""The losses, in NumPy.

A new one also needs its derivative in `backends/kernels/losses.py` and `backends/torch_losses.py`.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

#: One per row, on any scale. None is all alike.
Weights = np.ndarray | None
#: `Cox` raises outputs to this far below the largest, so that no risk vanishes in float64.
COX_RANGE = 300.0
_TINY = 1e-300


class Loss(ABC):
    """A function of a network's outputs, shaped as `Network.outputs` gives them, and of `y`."""

    #: The `bounded` error of one row that is plainly wrong. 0 where errors come in any size.
    one_mistake: ClassVar[float] = 0.0

    @property
    def n_outputs(self) -> int:
        return 1

    def encode(self, y: np.ndarray) -> np.ndarray:
        """The target as one number a row, which the other methods take."""
        return y

    @abstractmethod
    def per_row(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        """Shape (rows,), float64. The loss is their mean under `weights`."""

    @abstractmethod
    def of_best_constant(self, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        """`per_row` for the best prediction that uses no input."""

    @abstractmethod
    def residuals(self, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        """Shape (rows, outputs): what that prediction leaves unexplained, with a mean of 0."""

    @abstractmethod
    def at_zero(self, y: np.ndarray) -> float:
        """The mean loss when every output is zero, or a bound above it."""

    def unit(self, y: np.ndarray) -> float | None:
        """What a change in the loss is a share of. None: the loss itself, as it is 0 at best."""
        return None

    def bounded(self, losses: np.ndarray) -> np.ndarray:
        """Errors in the order of `losses`, for comparing models on few held-out rows."""
        return losses


@dataclass(frozen=True)
class SquaredError(Loss):
    """(output - y) ** 2."""

    def per_row(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        return (outputs.astype(np.float64) - y) ** 2

    def of_best_constant(self, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        return (y - np.average(y, weights=weights)) ** 2

    def residuals(self, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        return np.asarray(y - np.average(y, weights=weights))[:, None]

    def at_zero(self, y: np.ndarray) -> float:
        return float(y @ y) / len(y)


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """-log(probability of y), for codes from 0. Two classes have one logit, that of code 1."""

    n_classes: int
    one_mistake: ClassVar[float] = 1.0

    @property
    def n_outputs(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    def per_row(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        logits = outputs.astype(np.float64)
        if logits.ndim == 1:
            return np.logaddexp(0, logits) - y * logits
        logits -= logits.max(axis=1, keepdims=True)
        return np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(len(y)), y.astype(int)]

    def of_best_constant(self, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        codes = y.astype(int)
        totals = np.bincount(codes, weights)
        return -np.log(np.maximum(totals / totals.sum(), _TINY))[codes]

    def residuals(self, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        indicators = y[:, None] == np.arange(self.n_classes)[-self.n_outputs :]
        return np.asarray(indicators - np.average(indicators, axis=0, weights=weights))

    def at_zero(self, y: np.ndarray) -> float:
        return math.log(self.n_classes)

    def bounded(self, losses: np.ndarray) -> np.ndarray:
        """(1 - probability of y) ** 2, which a few confident mistakes cannot dominate."""
        return np.expm1(-losses) ** 2


@dataclass(frozen=True)
class Cox(Loss):
    """Cox's negative log partial likelihood per row, with Efron's handling of tied times.

    The output is the log hazard ratio. Risk sets are formed within the rows given. Tied events
    share their mean weight, as in lifelines. The weights are scaled to a sum of 1, which shifts the
    loss by a constant, so that it does not grow with the rows and is mostly negative.
    """

    def encode(self, y: np.ndarray) -> np.ndarray:
        """From a structured (event, time) array: the time's rank from 1, negative if censored."""
        if y.dtype.names is None:
            return y
        event, time = (y[name] for name in y.dtype.names)
        ranks = np.unique(time, return_inverse=True)[1] + 1.0
        return np.where(event, ranks, -ranks)

    def per_row(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        """Each row's influence on the loss: as an event, and as a member of others' risk sets.

        The second part has a mean of zero. With it the rows' spread gives a standard error.
        """
        as_event, expected, event = self.terms(outputs, y, weights)
        return np.asarray(as_event + expected - event)

    def terms(
        self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Per row: its loss as an event, its expected number of events, and whether it has one.

        The derivative by a row's output is its share of the weight times `expected - event`.
        """
        shares = np.ones(len(y)) if weights is None else weights.astype(np.float64)
        shares /= shares.sum() or 1
        log_risk = np.maximum(outputs.astype(np.float64) - outputs.max(), -COX_RANGE)
        risk, event = np.exp(log_risk), (y > 0) & (shares > 0)
        times, time_of = np.unique(np.abs(y), return_inverse=True)

        def by_time(values: np.ndarray, at: np.ndarray) -> np.ndarray:
            return np.bincount(at, values, len(times))

        at_risk = by_time(shares * risk, time_of)[::-1].cumsum()[::-1]
        at = time_of[event]
        count = np.bincount(at, minlength=len(times))
        tied_risk, tied_share = by_time((shares * risk)[event], at), by_time(shares[event], at)
        # One entry per event, in order of time. Each of a tie sees less of the tie still at risk.
        at = np.sort(at)
        gone = (np.arange(len(at)) - (count.cumsum() - count)[at]) / count[at]
        remaining = at_risk[at] - gone * tied_risk[at]
        hazard = tied_share[at] / count[at] / remaining
        exposure = (
            by_time(hazard, at).cumsum()[time_of] - event * by_time(gone * hazard, at)[time_of]
        )
        log_remaining = by_time(np.log(remaining) / count[at], at)[time_of]
        return event * (log_remaining - log_risk), risk * exposure, event

    def of_best_constant(self, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        return self.per_row(np.zeros(len(y)), y, weights)

    def residuals(self, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        _, expected, event = self.terms(np.zeros(len(y)), y, weights)
        return np.asarray(event - expected)[:, None]

    def at_zero(self, y: np.ndarray) -> float:
        return 0.0

    def unit(self, y: np.ndarray) -> float:
        """Half the share of events: the gain of an effect that is as large as the noise."""
        return max(int(np.count_nonzero(y > 0)), 1) / len(y) / 2
