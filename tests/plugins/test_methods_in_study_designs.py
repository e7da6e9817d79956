"""Censored times, adjustment, order and weights in the network methods and the lasso."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Lasso as PlainLasso

from benchbed.errors import UserError
from benchbed.methods import ERM, AdaptiveGroupLasso, ERMAdaptiveGroupLasso, GroupLasso
from benchbed.model import steps
from benchbed.plugins.methods import lasso
from benchbed.plugins.methods.group_lasso import network, tuning
from benchbed.plugins.methods.lasso import Lasso
from benchbed.survival import concordance
from benchbed.tasks import censored

pytestmark = pytest.mark.filterwarnings("ignore:.*edge of the grid")
SELECTORS = [GroupLasso, ERMAdaptiveGroupLasso, AdaptiveGroupLasso, Lasso]
SHORT_ADAM = {"solver": "adam", "epochs": 200, "learning_rate": 0.01}


def outcome(task, signal, rng):
    if task == "survival":
        time, end = rng.exponential(np.exp(-signal)), rng.exponential(2, len(signal))
        return censored(np.ceil(20 * np.minimum(time, end)), time < end)
    noisy = signal + 0.5 * rng.normal(size=len(signal))
    return noisy > np.median(noisy) if task == "binary" else noisy


def follow_up(rows=400, seed=0):
    """The first two columns drive the hazard, and many times tie."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6))
    return X, outcome("survival", X[:, 0] - 0.8 * X[:, 1], rng)


@pytest.mark.parametrize("kind", [ERM, *SELECTORS])
def test_censored_times_give_a_risk_near_the_true_one(kind):
    model, (X, y) = kind(random_state=0).fit(*follow_up()), follow_up(2000, seed=1)
    best = concordance(y, X[:, 0] - 0.8 * X[:, 1])
    assert model.score(X, y) > best - (0.1 if kind is ERM else 0.015)
    np.testing.assert_allclose(steps.run(model.to_steps(), X)[:, 0], model.predict(X), atol=1e-6)
    if kind is not ERM:
        assert set(np.argsort(-model.feature_importances_)[:2]) == {0, 1}
    if kind is AdaptiveGroupLasso:
        assert list(model.get_support(indices=True)) == [0, 1]


def test_the_papers_solver_takes_censored_times():
    model = AdaptiveGroupLasso(random_state=0, **SHORT_ADAM).fit(*follow_up())
    assert model.score(*follow_up(seed=1)) > 0.72
    with pytest.raises(UserError, match="batch_size above 1"):
        ERM(batch_size=1).fit(*follow_up())


@pytest.mark.parametrize("kind", [AdaptiveGroupLasso, Lasso])
def test_the_fields_of_y_may_have_any_names_and_x_may_be_sparse(kind):
    X, y = follow_up(150)
    renamed = np.rec.fromarrays([y["event"], y["time"].astype(int)], names="Status,Days")
    risks = [kind(random_state=0).fit(*each).predict(X) for each in ((X, y), (X, renamed))]
    np.testing.assert_array_equal(*risks)
    model = kind(random_state=0).fit(sparse.csc_array(X), y)
    np.testing.assert_array_equal(model.predict(sparse.coo_array(X)), risks[0])


@pytest.mark.parametrize("task", ["regression", "binary", "survival"])
@pytest.mark.parametrize("kind", SELECTORS)
def test_what_only_follows_an_adjusted_column_adds_nothing(kind, task):
    rng = np.random.default_rng(0)
    age, marker = rng.uniform(-2, 2, 600), rng.normal(size=600)
    followers = age[:, None] ** 2 + 0.5 * rng.normal(size=(600, 3))
    X = np.column_stack([age, marker, followers, rng.integers(2, size=600)])
    y = outcome(task, age**2 - 1 + 0.7 * marker, rng)
    model = kind(random_state=0).fit(X, y, adjust=[0, 5])
    assert model.get_support()[1]
    assert not model.get_support()[[0, 5]].any()
    assert model.feature_importances_[2:5].max() < 0.4 * model.feature_importances_[1]
    grid = np.tile(X.mean(axis=0), (3, 1))
    grid[:, 0] = -1.8, 0, 1.8
    curve = model.predict_proba(grid)[:, 1] if task == "binary" else model.predict(grid)
    assert min(curve[0], curve[2]) - curve[1] > (0.7 if task == "binary" else 2)
    np.testing.assert_allclose(steps.run(model.to_steps(), grid)[:, -1], curve, atol=1e-6)


@pytest.mark.parametrize("kind", SELECTORS)
def test_with_nothing_to_add_the_adjusted_column_still_predicts(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 5))
    y = outcome("regression", 2 * X[:, 0], rng)
    model = kind(rule="one_se", random_state=0).fit(X, y, adjust=[0])
    assert not model.get_support().any()
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("task", ["regression", "binary", "survival"])
@pytest.mark.parametrize("kind", [ERM, *SELECTORS])
def test_the_fit_follows_the_rows_that_have_the_weight(kind, task):
    rng = np.random.default_rng(0)
    X, heavy = rng.normal(size=(600, 3)), np.arange(600) % 3 == 0
    y = outcome(task, 2 * np.where(heavy, X[:, 0], X[:, 1]), rng)
    model = kind(random_state=0).fit(X, y, sample_weight=np.where(heavy, 1e3, 1))
    assert model.score(X[heavy], y[heavy]) > 0.8
    if kind is not ERM:
        assert model.feature_importances_[0] > 3 * model.feature_importances_[1]


@pytest.mark.parametrize("rows", [120, 900], ids=["as given", "shuffled"])
@pytest.mark.parametrize("kind", SELECTORS[:3])
def test_no_network_trains_on_rows_later_than_it_is_judged_on(kind, rows, monkeypatch):
    rng, gaps = np.random.default_rng(0), []
    day = rng.permutation(rows) // 2
    X = np.column_stack([day, rng.normal(size=(rows, 2))])
    train = network.train

    def spy(jobs, **placement):
        for job in (job for job in jobs if job.held_out is not None):
            # The days are the one column whose values repeat.
            days = min((np.unique(x, return_inverse=True)[1] for x in job.data.X.T), key=np.max)
            gaps.append(days[job.held_out].min() - days[job.rows].max())
        return train(jobs, **placement)

    monkeypatch.setattr(network, "train", spy)
    monkeypatch.setattr(tuning, "PILOT_ROWS", 300)
    kind(random_state=0).fit(X, X[:, 1], order=day, gap=3)
    assert set(gaps) == {4}


def test_the_lasso_trains_on_the_past_too(monkeypatch):
    day, taken, rows_of = np.random.default_rng(0).permutation(100), [], lasso._Regression.rows

    def spy(self, rows, X):
        taken.append(day[rows])
        return rows_of(self, rows, X)

    monkeypatch.setattr(lasso._Regression, "rows", spy)
    Lasso().fit(*follow_up(100), order=day, gap=3)
    gaps = [held.min() - fit.max() for fit, held in zip(taken[::2], taken[1::2], strict=True)]
    assert gaps == [4] * 5


def test_the_weighted_lasso_is_scikit_learns():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(200, 5)), rng.uniform(0.1, 5, 200)
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), outcome("regression", X[:, 0] - X[:, 1], rng)
    model = Lasso(random_state=0).fit(X, y, sample_weight=weights)
    plain = PlainLasso(model.lambda_ * y.std()).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(model.predict(X), plain.predict(X), atol=2e-3)


def test_the_logistic_lasso_is_at_its_optimum():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 120))
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), outcome("binary", X[:, 0] - X[:, 1], rng)
    model = Lasso(random_state=0).fit(X, y)
    residuals = y - model.predict_proba(X)[:, 1]
    pulls = np.abs(residuals @ X) / 80 / model.lambda_
    assert abs(residuals.mean()) < 1e-4
    np.testing.assert_allclose(pulls[model.get_support()], 1, atol=0.01)
    assert pulls.max() < 1.01


@pytest.mark.filterwarnings("ignore:.*weights are not integers")
def test_the_cox_lasso_is_that_of_lifelines():
    lifelines = pytest.importorskip("lifelines")
    X, y = follow_up(150)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    model = Lasso(rule="one_se", random_state=0).fit(X, y)
    frame = pd.DataFrame(X).assign(time=y["time"], event=y["event"])
    theirs = lifelines.CoxPHFitter(penalizer=model.lambda_, l1_ratio=1).fit(frame, "time", "event")
    ours = model.predict(np.eye(6)) - model.predict(np.zeros((1, 6)))
    np.testing.assert_allclose(ours, theirs.params_, atol=0.01)
