"""The columns that the regression does not hold: what each would add, and what could be missed."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri
from scipy.stats import false_discovery_control, rankdata

from benchbed import sparsity
from benchbed.data.encoded import Encoded
from benchbed.design import cluster_sums
from benchbed.explanation.effects import Effects, leading
from benchbed.explanation.fitting import Regression
from benchbed.explanation.margins import Margins
from benchbed.explanation.structure import Structure, bend_test, lines, with_bends
from benchbed.explanation.terms import Term
from benchbed.preprocessing import Preprocessor
from benchbed.results.explanation import Effect, Relation

#: The false discovery rate over the columns, and the power of `detectable_correlation`.
LEVEL, POWER = 0.05, 0.8
#: A level that fewer rows have gives no usable test.
_MIN_ROWS = 5
#: Columns are tested in blocks of about this many cells.
_BLOCK_CELLS = 2_000_000
_SPARSE_TESTS = 500
#: A column that the method passed over gets a curve only on this much evidence.
_BEND_LEVEL = 0.005


def p_values(regression: Regression) -> np.ndarray:
    """For each feature, of adding to `regression` a trend or a bend in its ranks, a level, or being
    missing. Bonferroni's correction covers those tests. Of a sparse table, only the likeliest
    features are tested, and the rest get 1."""
    data = regression.basis.data
    size, n_features = 1 + _BLOCK_CELLS // len(data.y), data.values.shape[1]
    tested, found = np.arange(n_features), np.ones(n_features)
    if data.is_sparse:
        related = sparsity.relatedness(data.values, regression.working[0])
        tested = np.sort(np.argsort(-related)[:_SPARSE_TESTS])
    for block in np.split(tested, range(size, len(tested), size)):
        values = sparsity.dense(sparsity.take(data.values, block))
        found[block] = _p_values(regression, values, data.schema.is_text[block])
    return found


def _p_values(regression: Regression, values: np.ndarray, is_text: np.ndarray) -> np.ndarray:
    preprocessor = Preprocessor.fit(values, is_text)
    table = preprocessor.transform(values)
    ranks = rankdata(table, axis=0) / len(table) - 0.5
    inner = ((table > table.min(axis=0)) & (table < table.max(axis=0))).any(axis=0)
    varied = np.minimum(*(np.sum(table != end(table, axis=0), axis=0) for end in (np.min, np.max)))
    usable = varied >= min(_MIN_ROWS, len(table) // 4)
    functions, owners = [ranks[:, usable], ranks[:, usable & inner] ** 2], [usable, usable & inner]
    if regression.basis.groups is not None:  # A trend between groups can hide one within them.
        functions.append(functions[0] - regression.basis.group_means(functions[0]))
        owners.append(usable)
    feature_of = np.concatenate([preprocessor.feature_of[each] for each in owners])
    smallest = np.ones(values.shape[1])
    np.minimum.at(smallest, feature_of, regression.p_values(np.hstack(functions)))
    tests = np.bincount(feature_of, minlength=len(smallest)).clip(1)
    return np.asarray(np.minimum(smallest * tests, 1))


def discoveries(p: np.ndarray) -> np.ndarray:
    return false_discovery_control(p) <= LEVEL if len(p) else np.zeros(0, dtype=bool)


def beside(structure: Structure, feature: int) -> list[Effect]:
    """Its effects when it alone is added."""
    regression = structure.regression
    terms = [*regression.terms, *lines(regression.basis, [feature])]
    added = regression.refit(terms, retune=False)
    if is_curved := bend_test(added, feature).p_value < _BEND_LEVEL:
        added = added.refit(with_bends(added.basis, terms, [feature]))
    elif added.trust.min() < 1:  # It may explain the outliers.
        added = added.refit(terms)
    return Effects(Margins(added, structure.scale), [feature] * is_curved).supported(
        feature, "other"
    )[0]


def in_place_of(structure: Structure, feature: int, lead: int) -> Effects:
    """The regression in which `feature` takes the place of `lead`."""
    regression, is_curved = structure.regression, lead in structure.curved
    terms = [term for term in regression.terms if lead not in term.features]
    terms += with_bends(regression.basis, lines(regression.basis, [feature]), [feature] * is_curved)
    terms += [
        Term(kind, tuple(feature if j == lead else j for j in features))
        for kind, features, *_ in regression.terms
        if len(features) > 1 and lead in features
    ]
    return Effects(
        Margins(regression.refit(terms, retune=is_curved), structure.scale), [feature] * is_curved
    )


def relation(effects: Sequence[Effect], is_discovery: bool, negligible: float) -> Relation:
    if not effects:
        return "undecided"
    lead = leading(effects)
    if lead.is_clear or lead.shape == "curve":
        return "related" if is_discovery else "suggestive"
    least = -negligible if lead.measure == "difference" else 1 / negligible
    is_small = all(least < e.low and e.high < negligible for e in effects if e.scope == lead.scope)
    return "small" if is_small else "undecided"


def detectable_correlation(data: Encoded) -> float:
    """By Fisher's transform, for the trend test of `p_values` with one related column.

    For censored times only the events count. Its inverse tanh is then the log hazard ratio per
    standard deviation, by Schoenfeld's formula.
    """
    design, weights = data.design, data.design.row_weights(len(data.y))
    units = design.order if design.groups is None else design.groups
    means = cluster_sums(weights, units) / cluster_sums(np.ones(len(weights)), units)
    count = means.sum() ** 2 / (means @ means)  # Kish's.
    if data.schema.task.is_censored:
        count *= data.y["event"].mean()
    candidates = len(data.schema.features) - len(data.covariate_names)
    needed = ndtri(POWER) - ndtri(LEVEL / (4 * candidates))
    return float(np.tanh(needed / np.sqrt(count - 3))) if count > 3 else 1.0
