"""How each column relates to the target alone, and how weak a relation these rows could show."""

import numpy as np
from scipy.stats import false_discovery_control, norm, rankdata, t

from benchbed.data.encoded import Encoded
from benchbed.explanation.outputs import sum_by_unit
from benchbed.preprocessing import Preprocessor
from benchbed.results.explanation import Relation

#: The false discovery rate over the columns, and the power of `detectable_correlation`.
LEVEL, POWER = 0.05, 0.8
#: A level that fewer rows have gives no usable test.
_MIN_ROWS = 5


def p_values(data: Encoded, targets: np.ndarray) -> np.ndarray:
    """For each feature, against `targets` (rows, any): a trend or a bend in its ranks, a level,
    or being missing. Bonferroni's correction covers those tests. A group counts as its mean."""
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
    sizes = sum_by_unit(np.ones((len(table), 1)), data.groups)
    left, right = (_unit_length(sum_by_unit(m, data.groups) / sizes) for m in (functions, targets))
    largest = np.minimum(np.abs(left.T @ right).max(axis=1), 1 - 1e-12)
    freedom = max(len(sizes) - 2, 1)
    each = 2 * t.sf(largest * np.sqrt(freedom / (1 - largest**2)), freedom)
    smallest = np.ones(len(data.schema.features))
    np.minimum.at(smallest, feature_of, each)
    tests = np.bincount(feature_of, minlength=len(smallest)).clip(1) * targets.shape[1]
    return np.asarray(np.minimum(smallest * tests, 1))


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
    """By Fisher's transform, for the trend test of `p_values` with one related column."""
    units = len(data.y) if data.groups is None else len(np.unique(data.groups))
    needed = norm.isf(LEVEL / (4 * len(data.schema.features))) + norm.ppf(POWER)
    return float(np.tanh(needed / np.sqrt(units - 3))) if units > 3 else 1.0


def _unit_length(columns: np.ndarray) -> np.ndarray:
    centred = columns - columns.mean(axis=0)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-9))
