from itertools import permutations, product

import numpy as np
import pytest
import scikit_posthocs
from scipy import stats

from benchbed.analysis.statistics import friedman as module
from benchbed.analysis.statistics.friedman import (
    critical_difference,
    friedman,
    nemenyi_p_values,
    rank_rows,
)


def tied_scores(seed, n, k):
    return (np.random.default_rng(seed).integers(0, 4, (n, k)) + np.arange(k) // 2) / 10


@pytest.mark.parametrize("seed", range(10))
def test_statistic_matches_scipy_with_ties(seed):
    scores = tied_scores(seed, 35, 3 + seed % 4)
    ours, theirs = friedman(rank_rows(scores)), stats.friedmanchisquare(*scores.T)
    assert (ours.statistic, ours.p_value) == pytest.approx((theirs.statistic, theirs.pvalue))


def test_iman_davenport_is_the_two_way_anova_of_the_ranks():
    ranks = rank_rows(tied_scores(0, 40, 4))
    n, k = ranks.shape
    between = n * ((ranks.mean(axis=0) - ranks.mean()) ** 2).sum() / (k - 1)
    within = ((ranks - ranks.mean(axis=0)) ** 2).sum() / ((n - 1) * (k - 1))
    result = friedman(ranks)
    assert result.iman_davenport_statistic == pytest.approx(between / within)
    assert result.permutation_p_value is None
    assert result.deciding_p_value == pytest.approx(stats.f.sf(between / within, 3, 117))


@pytest.mark.parametrize(("n", "k"), [(2, 3), (4, 3), (5, 3), (3, 4), (2, 5)])
def test_exact_p_value_is_that_of_brute_force(n, k):
    ranks = rank_rows(tied_scores(n * k, n, k))
    tables = np.array(list(product(*(permutations(row) for row in ranks))))
    as_extreme = (tables.sum(axis=1) ** 2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum()
    result = friedman(ranks)
    assert result.exact
    assert result.permutation_p_value == pytest.approx(as_extreme.mean())


def test_sampled_p_value_is_near_the_exact_one_in_any_order(monkeypatch):
    ranks = rank_rows(tied_scores(3, 6, 4))
    exact = friedman(ranks).permutation_p_value
    monkeypatch.setattr(module, "_MAX_EXACT_STATES", 1)
    sampled = friedman(ranks)
    assert not sampled.exact
    assert 0.02 < exact < 0.98
    assert sampled.permutation_p_value == pytest.approx(exact, abs=0.012)
    assert friedman(ranks[::-1, ::-1]) == sampled


@pytest.mark.parametrize("k", [6, 7, 8, 9, 15])
def test_unanimous_data_sets_give_a_small_p_value(k):
    result = friedman(rank_rows(np.tile(np.arange(k, dtype=float), (30, 1))))
    assert result.iman_davenport_statistic == np.inf
    assert 0 < result.permutation_p_value < 1e-4


def test_all_ties_show_nothing():
    result = friedman(rank_rows(np.zeros((5, 3))))
    assert (result.statistic, result.p_value, result.iman_davenport_p_value) == (0, 1, 1)
    assert result.permutation_p_value == pytest.approx(1)


def test_rounding_error_breaks_no_tie():
    assert rank_rows(np.array([[0.1 + 0.2, 0.3, 0.2]])).tolist() == [[1.5, 1.5, 3]]
    assert rank_rows(np.array([[1e-20, 3e-20, 2e-20]])).tolist() == [[3, 1, 2]]


@pytest.mark.parametrize("seed", range(5))
def test_nemenyi_matches_scikit_posthocs_with_ties(seed):
    scores = tied_scores(seed, 12, 5)
    means = rank_rows(scores).mean(axis=0)
    ours = nemenyi_p_values((means[:, None] - means).ravel(), 12, 5).reshape(5, 5)
    theirs = scikit_posthocs.posthoc_nemenyi_friedman(scores).to_numpy()
    np.testing.assert_allclose(ours, theirs, atol=1e-8)


def test_the_critical_difference_is_where_nemenyi_reaches_alpha():
    needed = critical_difference(14, 4, 0.05)
    assert needed == pytest.approx(1.25, abs=0.005)
    assert nemenyi_p_values(np.array([needed]), 14, 4) == pytest.approx(0.05)
