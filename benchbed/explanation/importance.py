"""The held-out score that a model loses without a feature, when the others may stand in for it.

The feature takes the values of rows that are alike in the other features, and the predictions are
averaged. That estimates the model without it, with no refit and no row far from the data.
"""

from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata, t

from benchbed.data.encoded import Encoded
from benchbed.explanation.outputs import sum_by_unit
from benchbed.preprocessing import Preprocessor
from benchbed.results.explanation import COVERAGE

Predict = Callable[[np.ndarray], np.ndarray]

_DRAWS = 6
#: A row's donors are within this share of the rows of it, and at least within `_MIN_REACH` rows.
_REACH, _MIN_REACH = 0.02, 5


def find_donors(data: Encoded, features: list[int], seed: int) -> dict[int, np.ndarray]:
    """For each feature, (draws, rows) of rows in which the other features predict it alike."""
    preprocessor = Preprocessor.fit(data.values, data.schema.is_text, scale=True)
    ranks = rankdata(preprocessor.transform(data.values), axis=0)
    ranks = (ranks - ranks.mean(axis=0)) / np.maximum(ranks.std(axis=0), 1e-12)
    rng, n_rows = np.random.default_rng(seed), len(ranks)
    gram, reach = ranks.T @ ranks, max(_MIN_REACH, int(_REACH * n_rows))
    donors = {}
    for feature in features:
        own = preprocessor.feature_of == feature
        ridge = gram[~own][:, ~own] + np.eye(np.sum(~own)) * max(1, np.sum(~own))
        fitted = ranks[:, ~own] @ np.linalg.solve(ridge, gram[~own][:, own])
        index = fitted @ np.linalg.eigh(fitted.T @ fitted)[1][:, -1]
        order = np.lexsort((rng.random(n_rows), index))
        steps = rng.integers(1, reach + 1, (_DRAWS, n_rows)) * rng.choice([-1, 1], (_DRAWS, n_rows))
        place = np.argsort(order)
        inside = (place + steps >= 0) & (place + steps < n_rows)
        donors[feature] = order[np.where(inside, place + steps, place - steps).clip(0, n_rows - 1)]
    return donors


def errors_without(
    predict: Predict, rows: np.ndarray, observed: np.ndarray, feature: int, donated: np.ndarray
) -> np.ndarray:
    """Each row's squared error when `feature` takes the `donated` values (draws, rows)."""
    changed = np.tile(rows, (len(donated), 1))
    changed[:, feature] = donated.ravel()
    draws = predict(changed).reshape(len(donated), *observed.shape)
    # The mean of a few draws is itself noisy, which would count as a loss.
    noise = draws.var(axis=0, ddof=1) / len(draws)
    return np.asarray(((observed - draws.mean(axis=0)) ** 2 - noise).sum(axis=1))


def mean_with_interval(
    per_row: np.ndarray, groups: np.ndarray | None, coverage: float = COVERAGE
) -> tuple[float, float, float]:
    mean = float(per_row.mean())
    sums = sum_by_unit(per_row - mean, groups)
    freedom = max(len(sums) - 1, 1)
    error = np.sqrt(np.sum(sums**2) * len(sums) / freedom) / len(per_row)
    half = float(t.ppf((1 + coverage) / 2, freedom) * error)
    return mean, mean - half, mean + half
