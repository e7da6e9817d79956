"""How each column relates to the target alone, and how weak a relation these rows could show.

"Alone" is beyond the adjusted columns, if there are any.
"""

import numpy as np
from scipy.stats import false_discovery_control, norm, rankdata, t

from benchbed.data.encoded import Encoded
from benchbed.design import cluster_sums
from benchbed.explanation.dependence import variance_inflation
from benchbed.explanation.grid import grids_for
from benchbed.preprocessing import Preprocessor
from benchbed.results.explanation import Relation

#: The false discovery rate over the columns, and the power of `detectable_correlation`.
LEVEL, POWER = 0.05, 0.8
#: A level that fewer rows have gives no usable test.
_MIN_ROWS = 5


def p_values(data: Encoded, targets: np.ndarray) -> np.ndarray:
    """For each feature, against `targets` (rows, any): a trend or a bend in its ranks, a level,
    or being missing. Bonferroni's correction covers those tests. A group counts as its mean, or
    else a time does."""
    preprocessor = Preprocessor.fit(data.values, data.schema.is_text)
    table = preprocessor.transform(data.values)
    ranks = rankdata(table, axis=0) - (len(table) + 1) / 2
    inner = ((table > table.min(axis=0)) & (table < table.max(axis=0))).any(axis=0)
    varied = np.minimum(*(np.sum(table != end(table, axis=0), axis=0) for end in (np.min, np.max)))
    usable = varied >= min(_MIN_ROWS, len(table) // 4)
    functions = np.hstack([ranks[:, usable], ranks[:, usable & inner] ** 2])
    feature_of = np.concatenate(
        [preprocessor.feature_of[each] for each in (usable, usable & inner)]
    )
    units, weights = _units(data), data.design.row_weights(len(data.y))[:, None]
    sizes, shares = (cluster_sums(each, units) for each in (np.ones_like(weights), weights))
    unit_weights = shares / sizes

    def standard(columns: np.ndarray) -> np.ndarray:
        means = cluster_sums(weights * (columns - from_adjusted(data, columns)), units) / shares
        means = np.sqrt(unit_weights) * (means - np.average(means, 0, unit_weights[:, 0]))
        return np.asarray(means / np.maximum(np.linalg.norm(means, axis=0), 1e-9))

    left, right = standard(functions), standard(targets)
    count = np.full((left.shape[1], right.shape[1]), _effective(unit_weights[:, 0]))
    if units is not None and data.design.groups is None:
        count /= variance_inflation(left, right)
    size = np.minimum(np.abs(left.T @ right), 1 - 1e-12)
    freedom = np.maximum(count - 1 - _adjusted_basis(data).shape[1], 1)
    each = 2 * t.sf(size * np.sqrt(freedom / (1 - size**2)), freedom).min(axis=1)
    smallest = np.ones(len(data.schema.features))
    np.minimum.at(smallest, feature_of, each)
    tests = np.bincount(feature_of, minlength=len(smallest)).clip(1) * targets.shape[1]
    return np.asarray(np.minimum(smallest * tests, 1))


def from_adjusted(data: Encoded, columns: np.ndarray) -> np.ndarray:
    """The part of each of `columns` (rows, any) that curves of the adjusted features give."""
    basis, roots = _adjusted_basis(data), np.sqrt(data.design.row_weights(len(data.y)))[:, None]
    return np.asarray(basis @ (np.linalg.pinv(roots * basis, rcond=1e-9) @ (roots * columns)))


def _adjusted_basis(data: Encoded) -> np.ndarray:
    """A constant, and for each adjusted feature its levels, or a broken line and its own slope."""
    grids = grids_for(data, np.flatnonzero(data.adjusted).tolist())
    blocks = [grid.weights(data.values[:, j])[:, 1:] for j, grid in grids.items()]
    if numbers := [j for j, grid in grids.items() if len(grid.knots) > 2 and not grid.is_text]:
        own = data.only(numbers)
        blocks.append(Preprocessor.fit(own.values, own.schema.is_text).transform(own.values))
    return np.hstack([np.ones((len(data.y), 1)), *blocks])


def classify(alone: np.ndarray, beyond: np.ndarray) -> list[Relation]:
    """From the p-values of some features against the target, and against what is unexplained."""
    if not len(alone):
        return []
    related = false_discovery_control(alone) <= LEVEL
    adds = np.zeros(len(alone), dtype=bool)
    if related.any():
        adds[related] = false_discovery_control(beyond[related]) <= LEVEL
    return [
        "related" if more else "redundant" if some else "none"
        for some, more in zip(related, adds, strict=True)
    ]


def detectable_correlation(data: Encoded) -> float:
    """By Fisher's transform, for the trend test of `p_values` with one related column.

    For censored times only the events count. Its inverse tanh is then the log hazard ratio per
    standard deviation, by Schoenfeld's formula.
    """
    units, weights = _units(data), data.design.row_weights(len(data.y))
    count = _effective(cluster_sums(weights, units) / cluster_sums(np.ones(len(weights)), units))
    if data.schema.task.is_censored:
        count *= data.y["event"].mean()
    candidates = len(data.schema.features) - len(data.covariate_names)
    needed = norm.isf(LEVEL / (4 * candidates)) + norm.ppf(POWER)
    return float(np.tanh(needed / np.sqrt(count - 3))) if count > 3 else 1.0


def _units(data: Encoded) -> np.ndarray | None:
    return data.design.order if data.design.groups is None else data.design.groups


def _effective(weights: np.ndarray) -> float:
    """Kish's: the number of evenly weighted units that would tell as much."""
    return float(weights.sum() ** 2 / (weights @ weights))
