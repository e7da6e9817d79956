import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_score

from benchbed.design import Design
from benchbed.errors import UserError
from benchbed.model_selection import Full, Holdout, KFold, Official, inner_folds


@pytest.mark.parametrize("seed", range(20))
def test_holdout_is_stratified_and_trains_on_every_class(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(4), [1, 2, *rng.integers(3, 60, 2)]))
    train, test = next(Holdout(random_state=seed).split(y, y))
    assert sorted([*train, *test]) == list(range(len(y)))
    assert set(y[train]) == {0, 1, 2, 3}
    share = np.ceil(0.3 * len(y)) / len(y)
    assert np.abs(np.bincount(y[test], minlength=4) - share * np.bincount(y)).max() <= 1


def test_holdout_takes_the_asked_share_and_follows_the_seed():
    X = np.arange(170)
    first, again, other = (next(Holdout(random_state=seed).split(X)).test for seed in (1, 1, 2))
    assert len(first) == 51
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize("kind", [int, float])
def test_a_group_stays_on_one_side(kind):
    rng = np.random.default_rng(0)
    groups, y = rng.choice(list("abcdefghijkl"), 200), rng.integers(0, 3, 200).astype(kind)
    splitters = Holdout(random_state=0), KFold(2, random_state=0)
    outer = [split for splitter in splitters for split in splitter.split(y, y, groups)]
    for train, test in outer + inner_folds(y, Design(groups), 20, seed=0):
        assert len(test)
        assert not set(groups[train]) & set(groups[test])


def test_folds_test_each_row_once():
    tests = [split.test for split in KFold(folds=6, random_state=3).split(np.arange(53))]
    assert sorted(np.concatenate(tests)) == list(range(53))
    assert {len(test) for test in tests} == {8, 9}


def test_full_and_official():
    X = np.arange(6)
    assert next(Full().split(X)).train.tolist() == [0, 1, 2, 3, 4, 5]
    assert next(Official().split(X, test_rows=X > 3)).test.tolist() == [4, 5]


def test_too_few_groups_are_refused():
    with pytest.raises(UserError, match="at least 5 groups, and there are 3"):
        next(KFold().split(np.arange(9), groups=np.arange(9) // 3))


def test_scikit_learn_takes_our_splitters():
    y = np.array(["a", "b", "b"] * 10)
    scores = cross_val_score(DummyClassifier(), y[:, None], y, cv=KFold(2, 5))
    assert scores.tolist() == pytest.approx([2 / 3] * 10)
