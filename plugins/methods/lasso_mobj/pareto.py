"""One point of LASSO-MOBJ's Pareto set (solve, prune, solve again), and the set itself."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchbed.nn.network import Data, Network
from benchbed.nn.solvers.ellipsoid import Stop, minimise
from benchbed.nn.solvers.projected_gradient import descend
from benchbed.plugins.methods.lasso_mobj.bounded import BoundedLoss, Bounds, flatten
from benchbed.plugins.methods.lasso_mobj.pruning import absolute_sums, insignificant, low_outliers

#: The first ellipsoid is a ball around the starting network.
RADIUS = 4.0
MIN_ELLIPSOID_STEPS = 3000
ELLIPSOID_STEPS_PER_WEIGHT = 12
GRADIENT_STEPS = 1000
#: Projected-gradient steps after the ellipsoid, whose centres are never exactly zero.
SETTLING_STEPS = 20


@dataclass(frozen=True, eq=False)
class Solution:
    bounds: Bounds
    network: Network
    training_error: float

    @property
    def complexity(self) -> float:
        """The two norms' product, which bounds the slope of the network."""
        first, second = self.network.weights
        return float(np.abs(first).sum() * np.linalg.norm(second))


@dataclass(frozen=True, eq=False)
class Solver:
    data: Data
    ellipsoid: bool
    #: None scales the steps to the solver and the size of the network.
    max_steps: int | None
    #: A feature stays if losing it raises the loss by this many standard errors. 0 keeps all.
    significance: float

    def solve(
        self, rows: np.ndarray, start: Network, bounds: Bounds, noise: Callable[[Network], float]
    ) -> Solution:
        """Solve with every feature, drop the irrelevant ones, and solve with the rest.

        `noise` estimates a network's loss on rows other than `rows`.
        """
        data = self.data
        found, network = self._minimise(data, rows, start, bounds)
        dropped = low_outliers(absolute_sums(found, data.feature_of))
        dropped |= absolute_sums(network, data.feature_of) == 0
        if self.significance:
            dropped |= insignificant(network, data, rows, self.significance, noise(network))
        if dropped.any():
            columns = np.flatnonzero(~dropped[data.feature_of])
            narrow = network.with_first_layer(network.weights[0][columns])
            _, narrow = self._minimise(data.take(columns), rows, narrow, bounds)
            first = np.zeros_like(network.weights[0])
            first[columns] = narrow.weights[0]
            network = narrow.with_first_layer(first)
        return Solution(bounds, network, float(data.losses(network, rows).mean()))

    def _minimise(
        self, data: Data, rows: np.ndarray, start: Network, bounds: Bounds
    ) -> tuple[Network, Network]:
        """The solver's network, and the same with its zeros settled."""
        problem = BoundedLoss(data, rows, start, bounds)
        point = problem.project(flatten(start))
        if self.ellipsoid:
            steps = self.max_steps or ellipsoid_steps(len(point))
            found = minimise(
                problem.oracle, point, RADIUS, max_steps=steps, tolerance=1e-4, convex=False
            )
            settled = descend(problem.loss, problem.project, found.point, max_steps=SETTLING_STEPS)
        else:
            steps = self.max_steps or GRADIENT_STEPS
            found = settled = descend(problem.loss, problem.project, point, max_steps=steps)
        if Stop.NOT_FINITE in (found.stop, settled.stop):
            raise FloatingPointError(f"The loss overflowed at {bounds}. Use smaller bounds.")
        return problem.network(found.point), problem.network(settled.point)


def ellipsoid_steps(weights: int) -> int:
    return max(MIN_ELLIPSOID_STEPS, ELLIPSOID_STEPS_PER_WEIGHT * weights)


def random_start(data: Data, units: int, bounds: Bounds, rng: np.random.Generator) -> Network:
    """Inside the bounds. Biases of zero would trap the network among odd functions."""
    first = rng.standard_normal((data.X.shape[1], units))
    second = rng.standard_normal((units, data.n_outputs))
    first *= min(0.9 * bounds.t1 / np.abs(first).sum(), len(first) ** -0.5)
    second *= min(0.9 * bounds.t2, 1.0) ** 0.5 / np.linalg.norm(second)
    return Network((first, second), (rng.normal(0, 0.5, units), np.zeros(data.n_outputs)))


def non_dominated(solutions: list[Solution]) -> list[Solution]:
    """From the simplest up, each fitting the training rows better than all before it."""
    front: list[Solution] = []
    for solution in sorted(solutions, key=lambda each: (each.complexity, each.training_error)):
        if not front or solution.training_error < front[-1].training_error:
            front.append(solution)
    return front
