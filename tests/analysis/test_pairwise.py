import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from benchbed.analysis.statistics.pairwise import equivalence_p_value, holm, wilcoxon_p_value


@pytest.mark.parametrize("seed", range(6))
def test_wilcoxon_matches_scipy_with_ties_and_zeros(seed):
    a, b = np.random.default_rng(seed).integers(0, 6, (2, 8))
    theirs = stats.wilcoxon(a, b, method=stats.PermutationMethod()).pvalue
    # In tenths, equal differences are no longer equal floats.
    assert wilcoxon_p_value(a / 10, b / 10) == pytest.approx(theirs)


@pytest.mark.parametrize("n", [5, 20, 45, 150])
def test_wilcoxon_matches_scipy_without_ties(n):
    a, b = np.random.default_rng(n).normal(size=(2, n))
    assert wilcoxon_p_value(a + 0.3, b) == pytest.approx(stats.wilcoxon(a + 0.3, b).pvalue)


def test_identical_methods_do_not_differ():
    assert wilcoxon_p_value(np.ones(9), np.ones(9)) == 1


def test_equivalence_is_two_one_sided_tests():
    a, b = np.random.default_rng(0).normal(0.9, 0.01, (2, 15))
    below = stats.wilcoxon(a - b - 0.01, alternative="less").pvalue
    above = stats.wilcoxon(a - b + 0.01, alternative="greater").pvalue
    assert equivalence_p_value(a, b, 0.01) == pytest.approx(max(below, above))


def test_equivalence_needs_small_differences_and_enough_data_sets():
    base = np.linspace(0.7, 0.9, 12)
    signs = np.resize([1, -1], 12)
    assert equivalence_p_value(base, base + 0.002 * signs, 0.01) < 0.001
    assert equivalence_p_value(base, base + 0.05 * signs, 0.01) > 0.05
    assert equivalence_p_value(base[:4], base[:4], 0.01) > 0.05


@pytest.mark.parametrize("seed", range(5))
def test_holm_matches_statsmodels(seed):
    p_values = np.random.default_rng(seed).integers(0, 30, 8) / 100
    np.testing.assert_allclose(holm(p_values), multipletests(p_values, method="holm")[1])
