import cvxpy as cp
import numpy as np
import pytest

from benchbed.nn.network import Data, Network
from benchbed.outcomes.classes import CrossEntropy
from benchbed.outcomes.numeric import SquaredError
from benchbed.plugins.methods.lasso_mobj import pareto
from benchbed.plugins.methods.lasso_mobj.bounded import (
    BoundedLoss,
    Bounds,
    flatten,
    project,
    weight_count,
)
from benchbed.plugins.methods.lasso_mobj.pruning import insignificant, low_outliers


@pytest.mark.parametrize(("kind", "units"), [(SquaredError(), 3), (CrossEntropy(3), 17)])
def test_the_loss_and_gradient_are_the_networks(kind, units):
    rng = np.random.default_rng(0)
    data = Data(rng.normal(size=(50, 4)), rng.integers(3, size=50), kind)
    rows, like = np.arange(5, 45), Network.random(4, [units], data.n_outputs, 0)
    problem = BoundedLoss(data, rows, like, Bounds(1, 1))
    point = rng.normal(0, 0.5, weight_count(4, units, data.n_outputs)).astype(np.float32)
    slope = np.empty_like(point)

    def loss(at):
        return data.losses(problem.network(at), rows).mean()

    assert np.array_equal(flatten(problem.network(point)), point)
    assert problem.loss(point, slope) == pytest.approx(loss(point), rel=1e-4)
    numeric = [(loss(point + h) - loss(point - h)) / 2e-5 for h in 1e-5 * np.eye(len(point))]
    assert slope == pytest.approx(numeric, abs=1e-4)


@pytest.mark.parametrize("scale", [0.01, 1, 30])
def test_the_projection_is_cvxpys(scale):
    point = scale * np.random.default_rng(0).normal(size=20)
    x = cp.Variable(20)
    bounds = [cp.norm1(x[:12]) <= 2, cp.norm(x[12:18]) <= 3**0.5]
    cp.Problem(cp.Minimize(cp.sum_squares(x - point)), bounds).solve()
    assert project(point, 12, 18, 2.0, 3.0) == pytest.approx(x.value, abs=1e-3)


def test_the_outlier_rule_is_the_papers():
    sums = np.exp([0, 0.1, -0.1, 0.2, -0.2, 0, -9])
    assert np.flatnonzero(low_outliers(sums)).tolist() == [6]
    assert np.flatnonzero(low_outliers(np.append(sums, 0))).tolist() == [6, 7]
    # Among five values, no sample z-score can pass 4 / sqrt(5).
    assert not low_outliers(np.array([1, 1, 1, 1, 1e-30])).any()
    assert not low_outliers(np.ones(8)).any()


def test_features_that_stand_in_for_each_other_do_not_all_go():
    rng = np.random.default_rng(0)
    signs = rng.choice([-1.0, 1.0], 200)
    data = Data(np.column_stack([signs] * 4 + [rng.normal(size=200)]), signs, SquaredError())
    first = np.array([[3.0], [3.1], [3.2], [3.3], [0.01]])
    network = Network((first, np.ones((1, 1))), (np.zeros(1), np.zeros(1)))
    dropped = insignificant(network, data, np.arange(200), 2, noise=0.01)
    assert np.flatnonzero(~dropped).tolist() == [3]


def xor_data():
    X = np.random.default_rng(0).normal(size=(300, 4))
    return Data(X, np.sign(X[:, 0] * X[:, 1]), SquaredError())


def solve(data, bounds, ellipsoid=True):
    start = pareto.random_start(data, 6, bounds, np.random.default_rng(0))
    solver = pareto.Solver(data, ellipsoid, None, 2.0)
    return solver.solve(np.arange(len(data.y)), start, bounds, lambda _: 0.3)


@pytest.mark.parametrize("ellipsoid", [True, False])
@pytest.mark.parametrize("bounds", [Bounds(1e-4, 1e-4), Bounds(0.5, 64), Bounds(9, 2)])
def test_networks_satisfy_their_bounds(bounds, ellipsoid):
    first, second = solve(xor_data(), bounds, ellipsoid).network.weights
    assert np.abs(first).sum(dtype=float) <= bounds.t1
    assert np.sum(second.astype(float) ** 2) <= bounds.t2


def test_the_ellipsoid_does_the_optimising(monkeypatch):
    settled = solve(xor_data(), Bounds(16, 16)).training_error
    monkeypatch.setattr(pareto, "SETTLING_STEPS", 0)
    alone = solve(xor_data(), Bounds(16, 16)).training_error
    assert alone < 0.4
    assert alone == pytest.approx(settled, rel=0.05)
