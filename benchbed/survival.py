"""Statistics of censored times, with row weights. `y` has the fields "event" and "time"."""

import math

import numpy as np

#: Beyond this a hazard ratio would overflow, or vanish.
_LOG_RANGE = 300.0


def concordance(y: np.ndarray, risk: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Harrell's: of the pairs known to end in some order, the share where the first has more risk.

    Equal risks count a half, and a pair weighs the product of its weights. NaN if no pair is known.
    """
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=np.float64)
    # A row censored at the time of an event outlived it.
    place = np.unique(2 * _ranks(y["time"]) + ~y["event"], return_inverse=True)[1]
    ended = weights * y["event"]
    pairs = ended @ (weights.sum() - np.bincount(place, weights).cumsum()[place])
    if not pairs > 1e-9 * weights.max() ** 2:
        return math.nan
    # The highest bit in which two places differ tells the later one, so each pair is met once.
    ranks, score = _ranks(risk), 0.0
    for bit in range(int(place.max()).bit_length()):
        block, later = place >> (bit + 1), weights * ((place >> bit) & 1)
        keys, key = np.unique(block * len(y) + ranks, return_inverse=True)
        at_key = np.bincount(key, later)
        below = at_key.cumsum() - at_key
        first = np.searchsorted(keys, keys - keys % len(y))
        score += (ended * (later == 0)) @ (below - below[first] + at_key / 2)[key]
    return float(score / pairs)


class RiskSets:
    """Who is still followed at each time. Tied events share their risk set, after Breslow."""

    def __init__(self, y: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.weights = np.ones(len(y)) if weights is None else weights
        #: The different times, ascending, and each row's place among them.
        self.times, self.place = np.unique(y["time"], return_inverse=True)
        self._ended = self.weights * y["event"]
        #: The weight of the events at each time.
        self.events = np.bincount(self.place, self._ended)

    def followed(self, values: np.ndarray | float = 1.0) -> np.ndarray:
        """At each time, the weighted sum of `values` over the rows that last that long."""
        return np.bincount(self.place, self.weights * values)[::-1].cumsum()[::-1]

    def cox_loss(self, risk: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log partial likelihood, and its gradient in `risk`."""
        risk = np.maximum(risk - risk.max(), -_LOG_RANGE)
        at_risk = self.followed(ratios := np.exp(risk))
        expected = self.weights * ratios * (self.events / at_risk).cumsum()[self.place]
        return float(self.events @ np.log(at_risk) - self._ended @ risk), expected - self._ended

    def log_hazard(self, risk: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Breslow's cumulative hazard of a risk of 0 at `times`, as a logarithm: -inf for none."""
        at_risk = self.followed(np.exp(np.maximum(risk - risk.max(), -_LOG_RANGE)))
        cumulative = np.append(0, (self.events / at_risk).cumsum())
        with np.errstate(divide="ignore"):
            logs = np.log(cumulative[np.searchsorted(self.times, times, side="right")])
        return np.asarray(logs - risk.max())


def survival_curves(risk: np.ndarray, log_hazard: np.ndarray | float) -> np.ndarray:
    """(rows, times): the chance of no event yet, under proportional hazards."""
    return np.exp(-np.exp(np.minimum(np.add.outer(risk, log_hazard), _LOG_RANGE)))


def kaplan_meier(y: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The different times, and the share with no event up to and including each."""
    sets = RiskSets(y, weights)
    return sets.times, np.cumprod(1 - sets.events / sets.followed()).clip(0)


def integrated_brier(
    y: np.ndarray,
    risk: np.ndarray,
    times: np.ndarray,
    log_hazard: np.ndarray,
    weights: np.ndarray | None = None,
) -> float:
    """Graf's score of the survival curves, averaged over the `times` that some row outlasts.

    A row counts by the inverse of its chance of being uncensored, estimated from these rows.
    NaN if there is no such time.
    """
    sets = RiskSets(y, weights)
    # At one time, events come before censoring.
    lost = np.bincount(sets.place, sets.weights * ~y["event"])
    left = np.append(sets.followed()[1:], 0)
    uncensored = np.append(1, np.cumprod(left[:-1] / (left + lost)[:-1]))  # Just before each time.
    ended, scores = sets.weights * y["event"] / uncensored[sets.place], []
    for time, at_zero in zip(times, log_hazard, strict=True):
        if (after := np.searchsorted(sets.times, time, side="right")) < len(sets.times):
            curve, lasts = survival_curves(risk, at_zero), y["time"] > time
            counts = np.where(lasts, sets.weights / uncensored[after], ended)
            scores.append(counts @ (lasts - curve) ** 2 / sets.weights.sum())
    return float(np.mean(scores)) if scores else math.nan


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]
