"""Statistics of censored times, with row weights. `y` has the fields "event" and "time"."""

import math

import numpy as np

from benchbed.outcomes.censored import COX_RANGE, censored


def concordance(y: np.ndarray, risk: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Harrell's: of the pairs known to end in some order, the share where the first has more risk.

    Equal risks count a half, and a pair weighs the product of its weights. NaN if no pair is known.
    """
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=np.float64)
    place, ended = _places(y), weights * y["event"]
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
    """Who is still followed at each time."""

    def __init__(self, y: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.weights = np.ones(len(y)) if weights is None else weights
        #: The different times, ascending, and each row's place among them.
        self.times, self.place = np.unique(y["time"], return_inverse=True)
        #: The weight of the events at each time.
        self.events = np.bincount(self.place, self.weights * y["event"])

    def followed(self, values: np.ndarray | float = 1.0) -> np.ndarray:
        """At each time, the weighted sum of `values` over the rows that last that long."""
        return np.bincount(self.place, self.weights * values)[::-1].cumsum()[::-1]

    def log_hazard(self, risk: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Breslow's cumulative hazard of a risk of 0 at `times`, as a logarithm: -inf for none."""
        at_risk = self.followed(np.exp(np.maximum(risk - risk.max(), -COX_RANGE)))
        cumulative = np.append(0, (self.events / at_risk).cumsum())
        with np.errstate(divide="ignore"):
            logs = np.log(cumulative[np.searchsorted(self.times, times, side="right")])
        return np.asarray(logs - risk.max())


def survival_curves(risk: np.ndarray, log_hazard: np.ndarray | float) -> np.ndarray:
    """(rows, times): the chance of no event yet, under proportional hazards."""
    return np.exp(-np.exp(np.minimum(np.add.outer(risk, log_hazard), COX_RANGE)))


def kaplan_meier(y: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The different times, and the share with no event up to and including each."""
    sets = RiskSets(y, weights)
    # The survivors are summed, not subtracted, so that the curve can end at exactly 0.
    survivors = np.append(sets.followed()[1:], 0) + np.bincount(
        sets.place, sets.weights * ~y["event"]
    )
    followed = survivors + sets.events
    shares = np.divide(survivors, followed, out=np.ones(len(followed)), where=followed > 0)
    return sets.times, shares.cumprod()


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
    from sklearn.metrics import brier_score_loss

    place, weights = _places(y), np.ones(len(y)) if weights is None else weights
    # The chance of being uncensored just before each place.
    uncensored = np.append(1, kaplan_meier(censored(place, ~y["event"]), weights)[1])
    scores = []
    for time, at_zero in zip(times, log_hazard, strict=True):
        if (lasts := y["time"] > time).any():
            chances = uncensored[np.minimum(place, place[lasts].min())]
            counts = weights * (lasts | y["event"]) / chances
            curve = survival_curves(risk, at_zero)
            scores.append(brier_score_loss(lasts, curve, sample_weight=counts, pos_label=True))
    return float(np.mean(scores)) if scores else math.nan


def _places(y: np.ndarray) -> np.ndarray:
    """Ranks in time, in which a row censored at the time of an event outlived it."""
    return _ranks(2 * _ranks(y["time"]) + ~y["event"])


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]
