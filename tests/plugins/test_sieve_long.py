"""`sieve` on tables long enough to be binned."""

import logging

import numpy as np
import pytest
from scipy.signal import lfilter

from benchbed import progress
from benchbed.design import Design
from benchbed.methods import Sieve
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.ensemble import networks
from benchbed.plugins.methods.sieve.basis.base import ALL_ROWS
from benchbed.plugins.methods.sieve.basis.binned import BinnedBasis
from benchbed.plugins.methods.sieve.basis.exact import ExactBasis
from benchbed.plugins.methods.sieve.gaussian import WorkingModel
from benchbed.plugins.methods.sieve.settings import LONG, LONG_ROWS
from benchbed.plugins.methods.sieve.terms import distinct, terms_on
from benchbed.tasks import REGRESSION, censored

ROWS = LONG_ROWS + 1000


@pytest.fixture(autouse=True)
def brief_training(monkeypatch):
    monkeypatch.setattr(networks, "VISITS", 50_000)


def table(n_columns=10, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(ROWS, n_columns)), rng.normal(size=ROWS), rng


def effects(X):
    return X[:, 0] + X[:, 1] * X[:, 2] + (X[:, 3] > 0.5)


def selected(X, y, **design):
    return Sieve(random_state=0, n_jobs=1).fit(X, y, **design).get_support(indices=True).tolist()


def test_binned_functions_follow_the_exact_ones_on_skewed_and_tied_columns():
    X, _, _ = table(3)
    X = np.column_stack([X[:, 0], np.exp(X[:, 1]), X[:, 2].round()])
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    exact, binned = ExactBasis.of(X, np.arange(3)), BinnedBasis(X, np.arange(3))
    assert np.array_equal(exact.exists, binned.exists)
    assert np.square(exact.values - binned.sample(np.arange(ROWS)).values).mean(axis=2).max() < 1e-3


@pytest.mark.parametrize(
    "parts", ["", "weights", "groups", "order", "covariates", "groups order", "weights order"]
)
def test_sums_over_blocks_are_those_of_the_whole_table(parts):
    X, noise, rng = table(4)
    groups, order = rng.integers(300, size=ROWS), rng.permutation(ROWS)
    y = X[:, 0] + lfilter([1], [1, -0.8], noise)[order] + rng.normal(size=300)[groups]
    design = {
        "weights": rng.uniform(0.2, 1.8, ROWS),
        "groups": groups,
        "order": order,
        "covariates": (3,),
    }
    given = {part: design[part] for part in parts.split()}
    problem = Problem(X, y, REGRESSION, np.arange(4), Design(**given), 1, 0)
    model = WorkingModel(problem, LONG.prior)
    basis = BinnedBasis(X, np.arange(4))
    members = np.array([[0]]), np.array([[1, 2]])
    terms = distinct(np.vstack([terms_on(basis, each, curved=False) for each in members]))
    functions = basis.evaluate(terms)
    sums, sample = model.sums(basis, functions, np.arange(ROWS) % 7 == 0)
    white = model.whiten(functions.at(ALL_ROWS))
    assert np.allclose(sample.white, white[:, sample.rows], atol=1e-6)
    assert np.allclose(sums.gram, white @ white.T, atol=1e-4)
    assert np.allclose(sums.cross, white @ model.outputs.T, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("outcome", ["number", "two classes", "rare class", "three", "times"])
def test_a_line_a_product_and_a_step_are_found(outcome):
    X, noise, rng = table()
    latent = effects(X) + noise
    times = rng.exponential(np.exp(-effects(X) / 2))
    y = {
        "number": latent,
        "two classes": latent > 0,
        "rare class": latent > np.quantile(latent, 0.97),
        "three": np.digitize(latent, [-0.5, 1]),
        "times": censored(time=np.minimum(times, 1), event=times < 1),
    }[outcome]
    assert selected(X, y) == [0, 1, 2, 3]


@pytest.mark.slow
def test_findings_among_near_copies_are_true_and_few_are_missed():
    false, found = [], []
    for seed in range(8):
        X, noise, _ = table(16, seed)
        X = np.exp(0.5 * (np.tile(X[:, :4], 4) + 0.1 * X[:, ::-1] * (np.arange(16) < 12)))
        X[:, 12:] = table(4, seed + 100)[0]
        y = 0.15 * (X[:, 0] + np.sin(3 * X[:, 1]) + (X[:, 2] > 1)) + noise
        sets = Sieve(random_state=seed, n_jobs=1).fit(X, y).sets_
        true = [each.min() < 3 for each in sets]
        false.append(1 - np.mean(true or [1]))
        found.append(sum(true) / 3)
    assert np.mean(false) <= 0.1
    assert np.mean(found) >= 0.85


@pytest.mark.slow
def test_skewed_noise_on_skewed_columns_seldom_selects_anything():
    draws = (table(seed=seed) for seed in range(10))
    assert sum(bool(selected(np.exp(X), np.exp(noise))) for X, noise, _ in draws) <= 1


@pytest.mark.slow
def test_an_adjusted_column_explains_its_proxy_away():
    X, noise, _ = table()
    X[:, 5] = X[:, 4] ** 2 + X[:, 5]
    assert selected(X, effects(X) + X[:, 4] ** 2 + noise, adjust=[4]) == [0, 1, 2, 3]


@pytest.mark.slow
def test_columns_that_only_drift_with_the_outcome_are_not_found():
    X, noise, rng = table()
    X[:, 4:] = lfilter([0.1], [1, -0.995], X[:, 4:], axis=0)
    y, order = effects(X) + lfilter([0.2], [1, -0.995], noise), rng.permutation(ROWS)
    assert selected(X[order], y[order], order=order) == [0, 1, 2, 3]


@pytest.mark.slow
def test_columns_that_only_tell_groups_apart_are_not_found():
    X, noise, rng = table()
    groups = rng.integers(100, size=ROWS)
    X[:, 4:] = X[groups, 4:] + 0.1 * X[:, 4:]
    y = effects(X) + rng.normal(size=100)[groups] + noise
    assert selected(X, y, groups=groups) == [0, 1, 2, 3]


@pytest.mark.slow
def test_weights_undo_an_effect_that_only_the_sampling_made():
    X, noise, rng = table()
    oversampled = rng.random(ROWS) < 0.8
    y = effects(X) + np.where(oversampled, 0.3, -0.3) * X[:, 4] + noise
    assert selected(X, y) == [0, 1, 2, 3, 4]
    assert selected(X, y, sample_weight=np.where(oversampled, 1, 4)) == [0, 1, 2, 3]


@pytest.mark.slow
def test_a_text_column_is_found_whole_beside_a_constant_and_a_copy():
    X, noise, rng = table(4)
    level = rng.integers(5, size=ROWS)
    X = np.column_stack([np.eye(5)[level], X, -X[:, 0], np.ones(ROWS)])
    features = np.append([0] * 5, np.arange(1, 7))
    fitted = Sieve(random_state=0).fit(X, level % 2 + X[:, 5] + noise, feature_groups=features)
    assert sorted(sorted(each) for each in fitted.sets_) == [[0, 1, 2, 3, 4], [5, 9]]


@pytest.mark.slow
def test_threads_change_no_result():
    X, noise, _ = table()
    one, two = (Sieve(random_state=0, n_jobs=n).fit(X, effects(X) + noise) for n in (1, 2))
    assert np.array_equal(one.feature_importances_, two.feature_importances_)
    assert one.interactions_ == two.interactions_ == [(1, 2)]


@pytest.mark.slow
@pytest.mark.parametrize("n_rows", [200, ROWS])
def test_progress_rises_through_a_fit(n_rows, caplog, monkeypatch):
    monkeypatch.setattr(progress.LOGGER, "propagate", True)
    X, noise, _ = table()
    with caplog.at_level(logging.DEBUG, progress.LOGGER.name):
        selected(X[:n_rows], (effects(X) + noise)[:n_rows])
    shares = np.round([record.args[0] for record in caplog.records], 9)
    assert (np.diff(shares) >= 0).all()
    assert np.diff(shares, prepend=0).max() < 0.4
    assert shares[-1] == 1
