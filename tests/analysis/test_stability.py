import numpy as np
import pytest

from benchbed.analysis.statistics.stability import nogueira


def test_it_equals_the_mean_of_kunchevas_index_for_selections_of_one_size():
    rng = np.random.default_rng(0)
    chosen = np.array([rng.permutation(np.arange(8) < 4) for _ in range(6)])
    selections = np.pad(chosen, ((0, 0), (0, 12))).astype(int)
    shared = (selections @ selections.T)[np.triu_indices(6, 1)]
    kuncheva = (shared * 20 - 4**2) / (4 * (20 - 4))
    assert nogueira(selections.mean(axis=0), 6) == pytest.approx(kuncheva.mean())


def test_one_for_identical_selections_and_zero_for_random_ones():
    assert nogueira(np.array([1.0, 0, 0]), 5) == 1
    random = np.random.default_rng(0).random((50, 500)) < 0.2
    assert nogueira(random.mean(axis=0), 50) == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize(("frequencies", "n"), [([0, 0], 5), ([1, 1], 5), ([1, 0], 1)])
def test_undefined_cases(frequencies, n):
    assert nogueira(np.array(frequencies), n) is None
