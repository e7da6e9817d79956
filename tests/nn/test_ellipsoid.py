import cvxpy as cp
import numpy as np
import pytest

from benchbed.nn.solvers.ellipsoid import Stop, _cut, _reach, minimise
from benchbed.nn.solvers.projected_gradient import descend
from benchbed.plugins.methods.lasso_mobj.bounded import broken_bound, project


class LeastSquares:
    """An L1 bound on the first weights, an L2 bound on the next, and one free. Both bind."""

    def __init__(self, seed, size):
        rng = np.random.default_rng(seed)
        self.A = rng.normal(size=(60, size)) * rng.uniform(0.3, 3, size)
        self.b = self.A @ rng.normal(size=size) + rng.normal(size=60)
        self.limits = first, second, t1, t2 = size // 2, size - 1, 0.8, 0.3
        x = cp.Variable(size)
        bounds = [cp.norm1(x[:first]) <= t1, cp.sum_squares(x[first:second]) <= t2]
        self.optimum = cp.Problem(cp.Minimize(cp.sum_squares(self.A @ x - self.b)), bounds).solve()
        self.solution = x.value
        assert all(bound.dual_value > 1e-3 for bound in bounds)

    def loss(self, point, slope):
        residual = self.A @ point - self.b
        slope[:] = 2 * self.A.T @ residual
        return residual @ residual

    def oracle(self, point, slope):
        excess = broken_bound(point, slope, *self.limits)
        return (False, excess) if excess > 0 else (True, self.loss(point, slope))

    def check(self, found):
        first, second, t1, t2 = self.limits
        assert found.stop == Stop.CONVERGED
        assert found.value == pytest.approx(self.optimum, rel=1e-4)
        assert found.value == pytest.approx(np.sum((self.A @ found.point - self.b) ** 2))
        assert np.abs(found.point[:first]).sum() <= t1 * (1 + 1e-6)
        assert np.sum(found.point[first:second] ** 2) <= t2 * (1 + 1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("seed", "size"), [(0, 7), (1, 16), (2, 21), (3, 40)])
def test_the_ellipsoid_reaches_cvxpys_optimum_under_both_bounds(seed, size, dtype):
    problem = LeastSquares(seed, size)
    start = np.ones(size, dtype)
    problem.check(minimise(problem.oracle, start, 20, max_steps=100_000, tolerance=1e-5))


@pytest.mark.parametrize(("seed", "size"), [(0, 7), (3, 40)])
def test_projected_gradient_reaches_it_too_with_exact_zeros(seed, size):
    problem = LeastSquares(seed, size)
    found = descend(
        problem.loss, lambda x: project(x, *problem.limits), np.ones(size), max_steps=5000
    )
    problem.check(found)
    assert np.array_equal(found.point == 0, np.abs(problem.solution) < 1e-6)


def distance_to(target):
    def oracle(point, slope):
        slope[:] = np.sign(point - target)
        return True, 1 + np.abs(point - target).sum()

    return oracle


@pytest.mark.parametrize("target", [[0.3], [0.3, -200.0, 1e-3]])
def test_a_function_with_corners_in_any_dimension(target):
    target = np.array(target)
    found = minimise(distance_to(target), 0 * target, 5 * abs(target), max_steps=5000)
    assert found.stop == Stop.CONVERGED
    assert found.point == pytest.approx(target, abs=2e-6)


@pytest.mark.parametrize("depth", [0.0, 0.3, 0.9])
def test_a_cut_keeps_all_that_it_should_and_shrinks_the_volume(depth):
    rng = np.random.default_rng(0)
    centre, slope, direction = *rng.normal(size=(2, 5)), np.zeros(5)
    factor = rng.normal(size=(5, 5))
    sphere = rng.normal(size=(20_000, 5))
    points = centre + sphere / np.linalg.norm(sphere, axis=1, keepdims=True) @ factor.T
    reach, volume = _reach(factor, slope, direction), abs(np.linalg.det(factor))
    kept = points[(points - centre) @ slope <= -depth * reach]
    _cut(centre, factor, direction, reach, depth)
    radii = np.linalg.norm(np.linalg.solve(factor, (kept - centre).T), axis=0)
    assert 0.99 < radii.max() <= 1 + 1e-9
    assert abs(np.linalg.det(factor)) < volume * np.exp(-1 / 12) * (1 - depth**2) ** 2


def test_it_says_why_it_stopped():
    def out_of_reach(point, slope):
        slope[:] = -1, 0
        return False, 10 - point[0]

    def stop(oracle):
        return minimise(oracle, np.zeros(2), 1, max_steps=3).stop

    assert stop(out_of_reach) == Stop.INFEASIBLE
    assert stop(lambda point, slope: (True, np.nan)) == Stop.NOT_FINITE
    assert stop(distance_to(np.array([0.1, 0.2]))) == Stop.STEP_LIMIT
    assert stop(lambda point, slope: (True, 0.0)) == Stop.CONVERGED
