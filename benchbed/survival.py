"""Statistics of censored times, with row weights. `y` has the fields "event" and "time"."""

import math

import numpy as np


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


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]
