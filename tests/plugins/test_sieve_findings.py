"""Findings where the truth is no sum of `sieve`'s terms, or the evidence is easy to misjudge."""

import numpy as np
import pytest
from scipy import stats

from benchbed.methods import Sieve
from benchbed.metrics.recovery import set_fdr, set_recall
from benchbed.plugins.datasets.rebate import rebate

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def sets_of(X, y, seed=0):
    return Sieve(random_state=seed, n_jobs=1, dependence="none").fit(X, y).sets_


def judged(sets, true, n_columns):
    originals = np.where(np.isin(np.arange(n_columns), true), np.arange(n_columns), -1)
    return set_fdr(sets, originals >= 0), set_recall(sets, originals)


@pytest.mark.slow
@pytest.mark.parametrize("n_rows", [1500, 20_000])
def test_a_column_that_only_follows_the_misfit_is_no_finding_but_a_small_effect_is(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 8))
    mean = X[:, :4].max(axis=1)
    X[:, 4] = mean + 0.7 * rng.normal(size=n_rows)
    y = mean + 0.3 * rng.normal(size=n_rows) + 3 * X[:, 5] / n_rows**0.5
    assert judged(sets_of(X, y), [0, 1, 2, 3, 5], 8) == (0, 1)


@pytest.mark.slow
def test_a_column_that_follows_the_sum_of_weak_ones_is_not_named_alone():
    rates = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(150, 12))
        X[:, :6] += rng.normal(size=(150, 1))
        mean = stats.zscore(X[:, :6].sum(axis=1))
        X[:, 6] = mean + 0.3 * rng.normal(size=150)
        rates.append(judged(sets_of(X, 0.6 * mean + rng.normal(size=150), seed), range(6), 12))
    false, found = np.mean(rates, axis=0)
    assert false <= 0.2
    assert found >= 0.15


@pytest.mark.slow
@pytest.mark.parametrize("order", [3, 4])
def test_the_parity_of_genotypes_is_found(order):
    X = np.random.default_rng(order).binomial(2, 0.5, size=(1000, 14))
    y = (X[:, :order] == 1).sum(axis=1) % 2
    assert sorted(each.tolist() for each in sets_of(X, y)) == [[j] for j in range(order)]


@pytest.mark.slow
@pytest.mark.parametrize("base", ["xor_3", "xor_4"])
def test_rebates_xor_is_found(shared_data, base):
    data = rebate(base, 3, shared_data)
    assert sorted(data.X.columns[np.concatenate(sets_of(data.X, data.y))]) == data.roles.true


@pytest.mark.slow
@pytest.mark.parametrize("shape", [np.positive, np.sign, np.sin])
def test_near_copies_are_one_finding(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    X[:, 1] = X[:, 0] + 3e-4 * rng.normal(size=300)
    [found] = sets_of(X, shape(2 * X[:, 0]) + 0.1 * rng.normal(size=300))
    assert sorted(found) == [0, 1]


@pytest.mark.slow
def test_modest_effects_in_a_narrow_table_are_mostly_found():
    rates = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(100, 12))
        y = 0.37 * X[:, :4].sum(axis=1) + rng.normal(size=100)
        rates.append(judged(sets_of(X, y, seed), range(4), 12))
    false, found = np.mean(rates, axis=0)
    assert false <= 0.15
    assert found >= 0.7
