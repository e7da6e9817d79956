import numpy as np
import pytest
from scipy import stats

from benchbed.analysis.statistics.intervals import estimate, mean_interval, wilson_interval

VALUES = np.random.default_rng(0).normal(0.01, 0.02, 10)


def test_fresh_draws_get_students_interval():
    ours, theirs = estimate(VALUES, 0), stats.ttest_1samp(VALUES, 0)
    assert ours.interval(0.05) == pytest.approx(tuple(theirs.confidence_interval()))
    assert ours.p_value == pytest.approx(theirs.pvalue)


def test_overlap_adds_the_ratio_of_test_to_training_rows():
    variance = estimate(VALUES, 0.3).error ** 2
    assert variance == pytest.approx((1 / 10 + 3 / 7) * VALUES.var(ddof=1))


def test_the_correction_restores_coverage_on_overlapping_splits():
    rng = np.random.default_rng(0)
    covered = {0: 0, 0.3: 0}
    for _ in range(300):
        losses = rng.normal(size=100)
        scores = [rng.permutation(losses)[:30].mean() for _ in range(15)]
        for correlation in covered:
            low, high = estimate(scores, correlation).interval(0.05)
            covered[correlation] += low < 0 < high
    assert covered[0] < 0.7 * 300
    assert covered[0.3] > 0.91 * 300


def test_splits_that_share_most_test_rows_still_cover():
    rng = np.random.default_rng(0)
    covered = {0.3: 0, 30 / 35: 0}
    for _ in range(300):
        losses = rng.normal(size=35)
        scores = [rng.permutation(losses)[:30].mean() for _ in range(15)]
        for correlation in covered:
            low, high = estimate(scores, correlation).interval(0.05)
            covered[correlation] += low < 0 < high
    assert covered[0.3] < 0.6 * 300
    assert covered[30 / 35] > 0.91 * 300


def test_degenerate_values():
    assert estimate([0.9], 0) is None
    assert estimate(VALUES, 1) is None
    assert estimate([0, 0], 0).p_value == 1


def test_equal_differences_get_the_sign_tests_p_value_and_not_zero():
    assert estimate([0.01, 0.01], 0.4).p_value == 0.5
    assert estimate([0.1] * 10, 0.4).p_value == 2 / 2**10


def test_equal_values_get_clopper_and_pearsons_limit_or_no_interval():
    exact = stats.binomtest(0, 10).proportion_ci()
    assert mean_interval([0.0] * 10, 0, 0.05, (0, 1)) == pytest.approx(tuple(exact))
    assert mean_interval([0.1 + 0.2, 0.3, 0.3], 0.3, 0.05, (0, 1)) is None
    assert mean_interval([0.73] * 3, 0, 0.05, (-np.inf, 1)) is None


@pytest.mark.parametrize("right", [0, 73, 100])
def test_wilsons_interval_is_scipys(right):
    theirs = stats.binomtest(right, 100).proportion_ci(method="wilson")
    assert wilson_interval(right / 100, 100, 0.05) == pytest.approx(tuple(theirs))
