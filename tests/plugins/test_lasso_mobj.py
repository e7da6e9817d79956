import numpy as np
import pytest
from sklearn.datasets import load_wine, make_friedman1

from benchbed.errors import UnsuitableError
from benchbed.plugins.datasets.shapes import pcirc, xor
from benchbed.plugins.methods.lasso_mobj import LassoMOBJ


@pytest.fixture(scope="module", params=[xor, pcirc])
def fitted(request):
    data = request.param(seed=1)
    X, y = data.X.to_numpy(), data.y
    return LassoMOBJ(random_state=1).fit(X[:1400], y[:1400]), X[1400:], y[1400:]


def test_it_finds_the_true_features_and_ranks_noise_far_below(fitted):
    model, X, y = fitted
    assert model.score(X, y) > 0.98
    assert model.get_support()[:2].all()
    assert model.feature_importances_[2:-2].max() < model.feature_importances_[:2].min() / 5


def test_the_network_obeys_its_bounds_and_its_scores_are_its_weights(fitted):
    model = fitted[0]
    assert np.abs(model.hidden_weights_).sum(dtype=float) <= model.t1_
    assert np.sum(model.output_weights_.astype(float) ** 2) <= model.t2_
    assert model.feature_importances_ == pytest.approx(np.abs(model.hidden_weights_).sum(axis=1))


def test_the_front_is_a_trade_off_and_validation_chooses_from_it(fitted):
    complexity, training, validation, chosen = fitted[0].pareto_front_.T
    assert len(complexity) > 3
    assert (np.diff(complexity) > 0).all()
    assert (np.diff(training) < 0).all()
    assert np.flatnonzero(chosen).tolist() == [validation.argmin()]


def test_regression_and_many_classes():
    X, y = make_friedman1(900, noise=1, random_state=1)
    model = LassoMOBJ(random_state=1).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.9
    assert model.get_support()[:5].all()
    X, y = load_wine(return_X_y=True)
    assert LassoMOBJ(random_state=1).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.88


def test_wide_data_is_refused_by_the_ellipsoid_and_solved_by_projection():
    X = np.random.default_rng(0).normal(size=(70, 500))
    with pytest.raises(UnsuitableError, match=r"3013 weights.*method\.solver=projected"):
        LassoMOBJ().fit(X, X[:, 3] > 0)
    support = LassoMOBJ(solver="projected", random_state=0).fit(X, X[:, 3] > 0).get_support()
    assert support[3]
    assert support.sum() <= 5


def test_constant_columns_give_an_empty_selection_and_the_majority():
    model = LassoMOBJ(random_state=0).fit(np.ones((30, 2)), np.arange(30) % 3 > 0)
    assert not model.get_support().any()
    assert model.predict(np.zeros((4, 2))).all()


@pytest.mark.parametrize("bounds", [[], [1, -1], ["a"], [np.inf]])
def test_bad_bounds_are_named(bounds):
    with pytest.raises(ValueError, match="'t2' parameter"):
        LassoMOBJ(t2=bounds).fit(np.eye(4), [0, 1, 0, 1])
