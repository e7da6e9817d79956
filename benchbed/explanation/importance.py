"""The held-out score that a model loses without a feature, when the others may stand in for it.

The feature takes the values of rows that are alike in the other features, and the predictions are
averaged. That estimates the model without it, with no refit and no row far from the data.
"""

from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata

from benchbed.data.encoded import Encoded
from benchbed.design import cluster_sums
from benchbed.explanation import regression
from benchbed.preprocessing import Preprocessor
from benchbed.results.explanation import COVERAGE

Predict = Callable[[np.ndarray], np.ndarray]

#: A row gets this many donors, or twice as many in a table of few rows.
_DRAWS, _FEW_ROWS = 6, 1000
#: A row's donors are within this share of the rows of it, and at least within `_MIN_REACH` rows.
_REACH, _MIN_REACH = 0.02, _DRAWS


def find_donors(data: Encoded, features: list[int], seed: int) -> dict[int, np.ndarray]:
    """For each feature, (draws, rows) of rows in which the other features predict it alike."""
    preprocessor = Preprocessor.fit(data.values, data.schema.is_text, scale=True)
    ranks = rankdata(preprocessor.transform(data.values), axis=0)
    ranks = (ranks - ranks.mean(axis=0)) / np.maximum(ranks.std(axis=0), 1e-12)
    rng, n_rows = np.random.default_rng(seed), len(ranks)
    gram, reach = ranks.T @ ranks, max(_MIN_REACH, int(_REACH * n_rows))
    donors, weights = {}, data.design.row_weights(n_rows)
    shape = _DRAWS * (1 + (n_rows <= _FEW_ROWS)), n_rows
    for feature in features:
        own = preprocessor.feature_of == feature
        ridge = gram[~own][:, ~own] + np.eye(np.sum(~own)) * max(1, np.sum(~own))
        fitted = ranks[:, ~own] @ np.linalg.solve(ridge, gram[~own][:, own])
        index = fitted @ np.linalg.eigh(fitted.T @ fitted)[1][:, -1]
        order = np.lexsort((rng.random(n_rows), index))
        # The rows lie end to end, each as long as its weight, so a heavy one gives more often.
        ends = weights[order].cumsum()
        # A stratum for each draw: a donor drawn twice would hide the noise of their mean.
        steps = reach * (2 * (np.arange(shape[0])[:, None] + rng.random(shape)) / shape[0] - 1)
        middles = (ends - weights[order] / 2)[np.argsort(order)]
        steps += np.sign(steps) * weights / 2
        inside = (middles + steps > 0) & (middles + steps < n_rows)
        places = np.searchsorted(ends, np.where(inside, middles + steps, middles - steps))
        donors[feature] = order[places.clip(0, n_rows - 1)]
    return donors


def draws_without(
    predict: Predict, rows: np.ndarray, feature: int, donated: np.ndarray
) -> np.ndarray:
    """(draws, rows, outputs): the predictions when `feature` takes the `donated` (draws, rows)."""
    changed = np.tile(rows, (len(donated), 1))
    changed[:, feature] = donated.ravel()
    return predict(changed).reshape(*donated.shape, -1)


def share_with_interval(
    lost: np.ndarray,
    stakes: np.ndarray,
    units: np.ndarray | None,
    degree: int,
    coverage: float = COVERAGE,
) -> tuple[float, float, float]:
    """The ratio of two sums over rows. Each term of the sums involves `degree` rows."""
    total = float(stakes.sum()) or 1.0
    share = float(lost.sum()) / total
    sums = cluster_sums(degree * (lost - share * stakes) / total, units)
    error = float(np.sqrt(sums @ sums * len(sums) / max(len(sums) - 1, 1)))
    half = regression.reach(len(sums), coverage) * error
    return share, share - half, share + half
