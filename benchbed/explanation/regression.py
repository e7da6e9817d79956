"""Least squares and Cox's regression, with variances that allow for weights and dependent rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import norm, t

from benchbed.explanation.dependence import sum_by_unit
from benchbed.results.explanation import COVERAGE

_NEWTON_STEPS = 30


class Regression(NamedTuple):
    #: (columns, outputs)
    coefficients: np.ndarray
    #: From (k, columns) weights of the coefficients to the (outputs, k, k) covariance of the sums.
    covariance: Callable[[np.ndarray], np.ndarray]
    #: The standard errors from an estimate to an end of its interval.
    reach: float


def least_squares(
    design: np.ndarray, targets: np.ndarray, weights: np.ndarray, units: np.ndarray | None
) -> Regression:
    """With a sandwich variance, which includes that of the targets' mean."""
    weighted = design.T * weights
    solve = np.linalg.pinv(weighted @ design, rcond=1e-10, hermitian=True) @ weighted
    leverage = np.minimum(np.einsum("ij,ji->i", design, solve), 0.9)
    coefficients = solve @ targets
    left = (targets - design @ coefficients) / (1 - leverage)[:, None]

    def covariance(sums: np.ndarray) -> np.ndarray:
        influence = (sums @ solve + weights / weights.sum()).T
        by_unit = (sum_by_unit(influence * each[:, None], units) for each in left.T)
        return np.array([each.T @ each for each in by_unit])

    return Regression(coefficients, covariance, reach(len(sum_by_unit(weights, units))))


def reach(n_units: int, coverage: float = COVERAGE) -> float:
    return float(t.ppf((1 + coverage) / 2, max(n_units - 1, 1)))


class _Likelihood(NamedTuple):
    value: float
    information: np.ndarray
    #: (rows, columns): each row's part of the gradient.
    scores: np.ndarray


def cox(
    design: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    units: np.ndarray | None,
    offset: np.ndarray | float = 0.0,
    ridge: float = 1e-6,
) -> Regression:
    """Efron's ties. The variance is the usual one, or with units or uneven weights a sandwich."""
    design, penalty = design - design.mean(axis=0), ridge * np.eye(design.shape[1])

    def at(beta: np.ndarray) -> _Likelihood:
        found = _partial_likelihood(design, y, weights, offset + design @ beta)
        value, information = found.value - ridge / 2 * beta @ beta, found.information + penalty
        return _Likelihood(value, information, found.scores)

    now = at(beta := np.zeros(design.shape[1]))
    for _ in range(_NEWTON_STEPS):
        gradient = now.scores.sum(axis=0) - ridge * beta
        step = np.linalg.solve(now.information, gradient)
        if gradient @ step < 1e-9:
            break
        while not (trial := at(beta + step)).value >= now.value and np.abs(step).max() > 1e-9:
            step /= 2
        beta, now = beta + step, trial
    variance, ends = np.linalg.inv(now.information), float(norm.ppf((1 + COVERAGE) / 2))
    if units is not None or np.ptp(weights):
        influence = sum_by_unit(now.scores, units) @ variance
        variance, ends = influence.T @ influence, reach(len(influence))
    return Regression(beta[:, None], lambda sums: (sums @ variance @ sums.T)[None], ends)


def _partial_likelihood(
    design: np.ndarray, y: np.ndarray, weights: np.ndarray, risk: np.ndarray
) -> _Likelihood:
    """Each event has a risk set, from which its share of the events that tie with it has left."""
    place, ended = np.unique(y["time"], return_inverse=True)[1], y["event"]
    ratios = np.exp(risk := np.maximum(risk - risk.max(), -100))
    moments = np.column_stack([np.ones(len(y)), design])

    def by_time(of_events: np.ndarray) -> np.ndarray:
        spread = np.zeros((len(y), of_events.shape[1]))
        spread[ended] = of_events
        return sum_by_unit(spread, place)

    own, when = moments * (weights * ratios)[:, None], place[ended]
    ties = np.bincount(when)[when]
    gone = (np.argsort(np.argsort(when, kind="stable")) % ties / ties)[:, None]
    followed = sum_by_unit(own, place)[::-1].cumsum(axis=0)[::-1]
    sums = followed[when] - gone * by_time(own[ended])[when]
    means, mass = sums / sums[:, :1], np.bincount(when, weights[ended])[when] / ties
    jumps = means * (mass / sums[:, 0])[:, None]
    met = by_time(jumps).cumsum(axis=0)[place] - ended[:, None] * by_time(gone * jumps)[place]
    expected = ratios * met[:, 0]
    scores = ratios[:, None] * met[:, 1:] - expected[:, None] * design
    scores[ended] += design[ended] - by_time(means[:, 1:])[when] / ties[:, None]
    return _Likelihood(
        float(weights[ended] @ risk[ended] - mass @ np.log(sums[:, 0])),
        (design.T * (weights * expected)) @ design - (means[:, 1:].T * mass) @ means[:, 1:],
        scores * weights[:, None],
    )
