"""`sieve` on seasons, steps in time, and rows that have no event."""

import numpy as np
import pytest
from scipy.signal import lfilter

from benchbed.methods import Sieve
from benchbed.tasks import censored

pytestmark = pytest.mark.slow


def findings(X, y, task="auto", **design):
    fitted = Sieve(task=task, random_state=0).fit(X, y, **design)
    return {tuple(s): p for s, p in zip(fitted.sets_, fitted.set_probabilities_, strict=True)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("has_month", [False, True])
def test_a_season_does_not_hide_a_step(seed, has_month):
    rng, month = np.random.default_rng(seed), np.arange(192)
    law, levels = month >= 168, rng.normal(0, 200, 12)
    y = levels[month % 12] - 300 * law + lfilter([90], [1, -0.3], rng.normal(size=192))
    X = np.column_stack([law, rng.normal(size=192), np.eye(12)[month % 12, : 12 * has_month]])
    found = findings(X, y, order=month, feature_groups=np.arange(X.shape[1]).clip(0, 2))
    assert found[0,] > 0.99
    assert len(found) == 1 + has_month


@pytest.mark.parametrize("task", ["regression", "count"])
def test_unrelated_series_do_not_stand_in_for_a_season(task):
    day, n_false = np.arange(730), 0
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = np.column_stack([rng.normal(size=730), rng.normal(size=(730, 20)).cumsum(axis=0)])
        y = rng.poisson(np.exp(3 + 0.4 * np.sin(2 * np.pi * day / 365.25) + 0.08 * X[:, 0]))
        found = findings(X, y, task, order=day)
        assert (0,) in found
        n_false += len(found) - 1
    assert n_false == 0


def test_a_column_that_holds_the_season_is_found():
    rng, day = np.random.default_rng(0), np.arange(200)
    X = np.column_stack([day % 7, rng.normal(size=200)])
    assert [*findings(X, 3 * (day % 7 > 4) + rng.normal(size=200), order=day)] == [(0,)]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("task", ["survival", "count", "ordinal", "classification"])
def test_an_arm_with_no_event_is_near_certain(task, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 10))
    X[:, 0] = X[:, 0] > 0
    exposed, rate = X[:, 0] == 0, np.exp(0.7 * X[:, 1]) / 2
    times, counts = np.where(exposed, rng.exponential(1 / rate), 2), exposed * rng.poisson(rate)
    y = {
        "survival": censored(np.minimum(times, 1), times < 1),
        "count": counts,
        "ordinal": counts.clip(0, 3),
        "classification": times < 1,
    }[task]
    assert findings(X, y, task)[0,] > 0.995


def test_groups_that_nobody_declared_are_allowed_for_unless_declined():
    rng, group = np.random.default_rng(0), np.arange(400) // 10
    X = rng.normal(size=(40, 20))[group] + 0.2 * rng.normal(size=(400, 20))
    X[:, 0] = rng.normal(size=400)
    y = X[:, 0] + rng.normal(size=40)[group] + 0.3 * rng.normal(size=400)
    with pytest.warns(UserWarning, match="come in groups"):
        assert [*findings(X, y)] == [(0,)]
    assert len(Sieve(dependence="none", random_state=0).fit(X, y).sets_) > 1


def test_a_series_that_nobody_declared_is_allowed_for():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=300), rng.normal(size=(300, 15)).cumsum(axis=0)])
    y = X[:, 0] + lfilter([1], [1, -0.95], rng.normal(size=300))
    with pytest.warns(UserWarning, match="in time"):
        assert [*findings(X, y)] == [(0,)]


def test_a_large_effect_of_the_groups_does_not_hide_one_within_them():
    rng, group = np.random.default_rng(0), np.arange(320) // 8
    X = rng.normal(size=(320, 8))
    y = 0.6 * X[:, 0] + 2 * rng.normal(size=40)[group] + rng.normal(size=320)
    found = findings(X, y, groups=group)
    assert [*found] == [(0,)]
    assert found[0,] > 0.99


@pytest.mark.parametrize("between", [0.5, 1.0, 2.0])
def test_opposed_effects_within_and_between_groups_do_not_cancel(between):
    rng, group = np.random.default_rng(0), np.arange(336) // 7
    level, change = rng.normal(size=48)[group], rng.normal(0, 0.3, 336)
    y = between * level - 0.7 * change + rng.normal(0, 0.5, 48)[group] + rng.normal(0, 0.3, 336)
    found = findings(np.column_stack([level + change, rng.normal(size=(336, 3))]), y, groups=group)
    assert [*found] == [(0,)]
    assert found[0,] > 0.99
