"""Finding cycles, and the columns that explain a drift."""

import numpy as np
import pytest
from scipy.signal import lfilter

from benchbed.design.seasons import find_cycles, seasonal_functions
from benchbed.design.time_series import TimeSeries


def noise(n, seed=0, correlation=0.5):
    return lfilter([1], [1, -correlation], np.random.default_rng(seed).normal(size=n))


def test_a_week_and_a_year_are_found_in_shuffled_rows_that_tie():
    day = np.random.default_rng(0).integers(1100, size=2500)
    y = 2 * np.sin(2 * np.pi * day / 365.25) + 1.5 * (day % 7 > 4) + noise(1100)[day]
    periods = sorted(1 / f for cycle in find_cycles(TimeSeries(day, y[None])) for f in cycle)
    assert periods == pytest.approx([7 / 3, 7 / 2, 7, 365.25], rel=0.03)


def test_a_long_series_is_averaged_and_its_season_is_given_for_every_row():
    minute = np.arange(30_000)
    season = np.cos(2 * np.pi * minute / 1440)
    X = noise(len(minute), 1)[:, None]
    waves = seasonal_functions(TimeSeries(minute, (season + noise(len(minute)))[None]), X, [0]).free
    assert np.std(season - np.linalg.lstsq(waves.T, season)[0] @ waves) < 0.1


@pytest.mark.parametrize("correlation", [0, 0.9, 1])
def test_a_series_with_no_cycle_seldom_gets_one_or_a_column(correlation):
    order, cycles, columns = np.arange(150), 0, 0
    for seed in range(12):
        series = TimeSeries(order, noise(150, seed, correlation)[None])
        walks = np.random.default_rng([seed, 1]).normal(size=(150, 10)).cumsum(axis=0)
        cycles += bool(find_cycles(series))
        columns += bool(series.drift_columns(walks, np.ones((1, 150))))
    assert cycles <= 2
    assert columns <= 1


def test_a_cycle_is_left_to_a_feature_that_holds_it_but_not_to_a_clock():
    day = np.arange(140)
    series = TimeSeries(day, (4 * (day % 7 > 4) + noise(140))[None])
    assert not len(seasonal_functions(series, np.eye(7)[day % 7], np.zeros(7, int)).free)
    assert not len(seasonal_functions(series, 1.0 * day[:, None] % 7, np.zeros(1, int)).free)
    slow = TimeSeries(day, (4 * np.sin(day / 8) + noise(140, 0, 0))[None])
    assert len(seasonal_functions(slow, 1.0 * day[:, None], np.zeros(1, int)).free)


@pytest.mark.parametrize("values", [np.ones(50), np.arange(5.0), np.arange(50.0) % 2])
def test_a_constant_short_or_exact_series_gives_finite_functions(values):
    series, X = TimeSeries(np.arange(len(values)), values[None]), noise(len(values))[:, None]
    assert np.isfinite(seasonal_functions(series, X, np.zeros(1, int)).free).all()
    assert series.drift_columns(X, np.ones((1, len(values)))) == []
