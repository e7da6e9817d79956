import numpy as np
import pytest

from benchbed.errors import UserError
from benchbed.model_selection import Full, Holdout, KFold, Official


@pytest.mark.parametrize("seed", range(20))
def test_holdout_is_stratified_and_trains_on_every_class(encoded, seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(4), [1, 2, *rng.integers(3, 60, 2)]))
    data = encoded({"a": y}, y)
    train, test = Holdout().split(data, seed, 0)
    assert sorted([*train, *test]) == list(range(len(y)))
    assert set(y[train]) == {0, 1, 2, 3}
    share = np.ceil(0.3 * len(y)) / len(y)
    assert np.abs(np.bincount(y[test], minlength=4) - share * np.bincount(y)).max() <= 1


def test_holdout_takes_the_asked_share_and_follows_the_seed(encoded):
    data = encoded({"a": np.arange(170)})
    first, again, other = (Holdout().split(data, seed, 0).test for seed in (1, 1, 2))
    assert len(first) == 51
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize("protocol", [Holdout(), KFold()])
@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_a_group_stays_on_one_side(encoded, protocol, task):
    rng = np.random.default_rng(0)
    groups = rng.choice(list("abcdefghijkl"), 200)
    data = encoded({"a": np.arange(200)}, rng.integers(0, 3, 200), task, groups=groups)
    for seed in range(10):
        train, test = protocol.split(data, seed, seed % protocol.splits_per_repeat)
        assert len(test)
        assert not set(groups[train]) & set(groups[test])


def test_folds_test_each_row_once(encoded):
    data = encoded({"a": np.arange(53)})
    tests = [KFold(folds=6).split(data, 3, part).test for part in range(6)]
    assert sorted(np.concatenate(tests)) == list(range(53))
    assert {len(test) for test in tests} == {8, 9}


def test_full_and_official(encoded):
    data = encoded({"a": np.arange(6)}, test_rows=np.arange(6) > 3)
    assert Full().split(data, 0, 0).train.tolist() == [0, 1, 2, 3, 4, 5]
    assert Official().split(data, 0, 0).test.tolist() == [4, 5]


def test_too_few_groups_are_refused(encoded):
    with pytest.raises(UserError, match="at least 5 groups, and there are 3"):
        KFold().split(encoded({"a": np.arange(9)}, groups=np.arange(9) // 3), 0, 0)
