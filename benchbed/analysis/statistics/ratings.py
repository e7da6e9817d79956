"""Elo ratings by the Bradley-Terry model, with a bootstrap over data sets."""

from math import log

import numpy as np

#: The mean rating, and the points for each unit of log odds: 400 of them are odds of 10 to 1.
CENTRE, SCALE = 1000.0, 400 / log(10)
#: Each method also draws one game with an average one, so that one which always wins is finite.
_PRIOR_GAMES = 1.0
_MAX_STEPS, _MAX_MOVE = 100, 1.0
#: The resamples are as many as hold `_CELLS` pairs, within these bounds.
_RESAMPLES, _CELLS = (200, 2000), 2_000_000


def elo(wins: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """From (..., k, k) wins of each row over each column. The `anchors` average `CENTRE`."""
    games, diagonal = wins + wins.swapaxes(-1, -2), np.eye(wins.shape[-1])
    strengths = np.zeros(wins.shape[:-1])
    for _ in range(_MAX_STEPS):  # Newton's method.
        chances = 1 / (1 + np.exp(strengths[..., None, :] - strengths[..., None]))
        average = 1 / (1 + np.exp(-strengths))
        gradient = (wins - games * chances).sum(axis=-1) + _PRIOR_GAMES * (0.5 - average)
        curvature = games * chances * (1 - chances)
        own = curvature.sum(axis=-1) + _PRIOR_GAMES * average * (1 - average)
        step = np.linalg.solve(diagonal * own[..., None] - curvature, gradient[..., None])[..., 0]
        largest = np.abs(step).max(axis=-1, keepdims=True)
        strengths += step / np.maximum(largest / _MAX_MOVE, 1)
        if largest.max() < 1e-8:
            break
    return np.asarray(CENTRE + SCALE * (strengths - strengths[..., anchors].mean(-1)[..., None]))


def bootstrap_intervals(wins: np.ndarray, anchors: np.ndarray, alpha: float) -> np.ndarray:
    """(k, 2) percentiles, from (data sets, k, k) wins. A resample without a method is left out."""
    n, k, _ = wins.shape
    count = int(np.clip(_CELLS // k**2, *_RESAMPLES))
    times = np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), count)
    totals = np.tensordot(times, wins, 1)
    played = (totals.sum(axis=1) + totals.sum(axis=2)) > 0
    ratings = np.where(played, elo(totals, anchors), np.nan)
    return np.asarray(np.nanquantile(ratings, [alpha / 2, 1 - alpha / 2], axis=0).T)
