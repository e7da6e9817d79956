"""The filter for errors that are correlated in time, against statsmodels and dense algebra."""

import numpy as np
from scipy.signal import lfilter
from statsmodels.tsa.statespace.kalman_filter import KalmanFilter

from benchbed.design.serial import SerialFilter, Series


def fitted(order, groups=None, loadings=None):
    n = len(order)
    errors = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=n))[order]
    loadings = np.ones(n) if loadings is None else loadings
    series = Series.of(order, groups)
    return SerialFilter(series, errors[None], np.ones((1, n)), loadings, None), errors


def test_the_innovations_are_those_of_statsmodels_kalman_filter():
    order = np.random.default_rng(1).permutation(200)
    whiten, errors = fitted(order)
    quick, scale, slow = np.exp(whiten.parameters)
    decays, variances = np.exp([-1 / scale, -1 / 200]), np.array([quick, slow])
    model = KalmanFilter(
        1,
        2,
        design=np.ones((1, 2)),
        obs_cov=np.eye(1),
        transition=np.diag(decays),
        selection=np.eye(2),
        state_cov=np.diag(variances * (1 - decays**2)),
        tolerance=0,
    )
    model.initialize_stationary()
    model.bind(errors[np.argsort(order), None])
    expected = model.filter().standardized_forecasts_error[0][order]
    found = whiten(errors[None].copy())[0]
    assert np.allclose(found / found.std(), expected / expected.std(), atol=1e-6)


def test_it_whitens_the_stated_covariance_with_ties_gaps_groups_and_loadings():
    rng = np.random.default_rng(2)
    order, groups, loadings = rng.integers(60, size=90), np.arange(90) % 3, rng.uniform(1, 2, 90)
    whiten, _ = fitted(order, groups, loadings)
    quick, scale, slow = np.exp(whiten.parameters)
    apart = np.abs(order[:, None] - order)
    shared = quick * np.exp(-apart / scale) + slow * np.exp(-apart / (np.ptp(order) + 1))
    shared *= np.outer(loadings, loadings) / np.mean(loadings**2) * (groups[:, None] == groups)
    matrix = whiten(np.eye(90)).T
    white = matrix @ (np.eye(90) + shared) @ matrix.T
    assert np.allclose(white / white[0, 0], np.eye(90), atol=1e-6)
    assert np.allclose(whiten.adjoint(np.eye(90)), matrix)


def test_it_estimates_the_autoregression():
    whiten, _ = fitted(np.arange(3000))
    assert abs(np.exp(-1 / np.exp(whiten.parameters[1])) - 0.8) < 0.04
