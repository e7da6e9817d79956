"""The estimator: solve for each pair of bounds, and choose from the Pareto set."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

import numpy as np

from benchbed.errors import UnsuitableError
from benchbed.model import steps as s
from benchbed.nn.network import Data, Network
from benchbed.outcomes.classes import CrossEntropy
from benchbed.outcomes.numeric import SquaredError
from benchbed.plugins.methods.base.constraints import (
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    ListOf,
    StrOptions,
)
from benchbed.plugins.methods.base.estimator import Selector
from benchbed.plugins.methods.base.margins import MarginPredictor, signed_targets
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.lasso_mobj.bounded import Bounds, weight_count
from benchbed.plugins.methods.lasso_mobj.pareto import Solver, non_dominated, random_start
from benchbed.plugins.methods.lasso_mobj.pruning import absolute_sums
from benchbed.tasks import MULTICLASS

#: An ellipsoid step costs the square of this, and the steps needed grow with it too.
MAX_ELLIPSOID_WEIGHTS = 1000


@dataclass(kw_only=True, eq=False, repr=False)
class LassoMOBJ(Selector, MarginPredictor):
    """A tanh network chosen on validation rows from a Pareto set of error against complexity.

    Parameters
    ----------
    hidden : int, default=6
        Hidden units.
    t1 : float or list of float, default=(0.5, 1, 2, 4, 8, 16, 32)
        Bounds on the sum of the absolute hidden weights.
    t2 : float or list of float, default=(1, 8, 64)
        Bounds on the sum of the squared output weights. Every pair of bounds is solved.
    solver : {"ellipsoid", "projected"}, default="ellipsoid"
        The paper's, or projected gradient for wide data.
    max_steps : int or None, default=None
        Steps per solve. None is 12 a weight and at least 3,000; with "projected", 1,000.
    significance : float, default=2.0
        A feature is dropped unless the training loss rises by this many standard errors without
        it. 0 leaves the L1 bound and the paper's outlier rule alone.
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" infers it from `y`.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    support_ : bool array of shape (columns,)
        The selection, as `get_support` gives it.
    feature_importances_ : array of shape (columns,)
        The sum of each feature's absolute hidden weights.
    pareto_front_ : array of shape (points, 4)
        Complexity, training error, validation error, and 1 for the chosen point.
    t1_, t2_ : float
        The chosen bounds.
    hidden_weights_ : array of shape (columns, units)
        For standardised columns.
    output_weights_ : array of shape (units, outputs)
    classes_ : array of shape (classes,)
        For classification only.
    """

    hidden: int = 6
    t1: float | Sequence[float] = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
    t2: float | Sequence[float] = (1.0, 8.0, 64.0)
    solver: str = "ellipsoid"
    max_steps: int | None = None
    significance: float = 2.0

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Selector._parameter_constraints,
        "hidden": [COUNT],
        "t1": [POSITIVE, ListOf(POSITIVE)],
        "t2": [POSITIVE, ListOf(POSITIVE)],
        "solver": [StrOptions({"ellipsoid", "projected"})],
        "max_steps": [COUNT, None],
        "significance": [NON_NEGATIVE],
    }

    def _solve(self, problem: Problem) -> None:
        grid = [Bounds(*map(float, pair)) for pair in product(np.ravel(self.t1), np.ravel(self.t2))]
        data = _engine_data(problem)
        self._check_size(data)
        solver = Solver(data, self.solver == "ellipsoid", self.max_steps, self.significance)
        fit, held = problem.folds(4)[0]
        rng = np.random.default_rng([problem.seed, 1])

        def validate(network: Network) -> float:
            return float(data.losses(network, held).mean())

        front = non_dominated(
            [
                solver.solve(fit, random_start(data, self.hidden, each, rng), each, validate)
                for each in grid
            ]
        )
        errors = np.array([validate(each.network) for each in front])
        best = int(errors.argmin())
        self.pareto_front_ = np.array(
            [
                (each.complexity, each.training_error, errors[k], k == best)
                for k, each in enumerate(front)
            ]
        )
        self.t1_, self.t2_ = bounds = front[best].bounds
        all_rows = np.arange(len(data.y))
        final = solver.solve(all_rows, front[best].network, bounds, lambda _: errors[best])
        self._network = final.network
        self.hidden_weights_ = self._network.weights[0][np.argsort(self._order)]
        self.output_weights_ = self._network.weights[1]
        sums = absolute_sums(self._network, problem.feature_of)
        self._answer(sums > 0, sums)

    def _check_size(self, data: Data) -> None:
        weights = weight_count(data.X.shape[1], self.hidden, data.n_outputs)
        if self.solver == "ellipsoid" and weights > MAX_ELLIPSOID_WEIGHTS:
            raise UnsuitableError(
                f"{data.X.shape[1]} columns and {self.hidden} hidden units make {weights} weights, "
                f"and the ellipsoid method takes at most {MAX_ELLIPSOID_WEIGHTS}. "
                "Set method.solver=projected to solve the same problem by projected gradient."
            )

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return self._network.outputs(X)

    def _output_steps(self) -> list[s.Step]:
        return s.network(self._network.weights, self._network.biases, self._network.activation)


def _engine_data(problem: Problem) -> Data:
    """Squared error as in the paper, but cross-entropy for more than two classes."""
    if problem.task == MULTICLASS:
        return Data(problem.X, problem.y, CrossEntropy(problem.n_classes), problem.feature_of)
    return Data(problem.X, signed_targets(problem)[:, 0], SquaredError(), problem.feature_of)
