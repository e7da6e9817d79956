import cvxpy as cp
import numpy as np
import pytest

from benchbed.errors import UnsuitableError
from benchbed.plugins.methods.convex_gl import ConvexGroupLasso, _GroupLasso

X = np.random.default_rng(0).uniform(-1, 1, (500, 6))


def test_it_finds_curves_but_not_interactions():
    y = X[:, 0] ** 2 + 0.5 * np.sin(3 * X[:, 1]) + X[:, 2] * X[:, 3]
    model = ConvexGroupLasso(random_state=0).fit(X, y)
    assert model.get_support()[:2].all()
    assert model.feature_importances_[2:].max() < model.feature_importances_[:2].min() / 3
    assert 0.6 < model.score(X, y) < 0.7  # The interaction is a third of the variance.
    assert -1e-12 < model.duality_gap_ < 1e-5
    assert np.array_equal(model.predict(X + 100), model.predict(X + 200))


def test_the_duality_gap_bounds_the_distance_to_an_independent_optimum():
    rng = np.random.default_rng(0)
    targets = X[:, :2] @ rng.normal(size=(2, 2)) + rng.normal(size=(500, 2))
    weights, offsets = cp.Variable((6, 2)), cp.Variable((1, 2))
    objective = cp.sum_squares(X @ weights + np.ones((500, 1)) @ offsets - targets) / 1000
    objective += 0.02 * (2**0.5 * cp.norm(weights[:2], "fro") + 2 * cp.norm(weights[2:], "fro"))
    least = cp.Problem(cp.Minimize(objective)).solve()
    ours = _GroupLasso(X, targets, np.array([2, 4]))
    solution = ours.solve(0.02)
    for trial in (solution, 0 * solution, solution + 0.1):
        weights.value, offsets.value = trial, ours.offsets(trial)[None]
        assert objective.value - least <= ours.duality_gap(trial, 0.02) + 1e-7
    assert ours.duality_gap(solution, 0.02) < 1e-5


def test_an_uncertified_answer_is_an_error(monkeypatch):
    monkeypatch.setattr(cp.Problem, "status", cp.USER_LIMIT)
    with pytest.raises(ArithmeticError, match="certified no optimum"):
        ConvexGroupLasso().fit(X, X[:, 0])


def test_the_size_limit_is_stated():
    wide = np.random.default_rng(0).normal(size=(30, 241))
    with pytest.raises(UnsuitableError, match="1200 coefficients"):
        ConvexGroupLasso().fit(wide, wide[:, 0])
