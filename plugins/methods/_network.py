"""What the estimators of Dinh and Ho's paper share: parameters, placement and batching."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, StrOptions

from benchbed.nn.jobs import Adam, Fit, Prox, Status
from benchbed.nn.network import ACTIVATIONS
from benchbed.nn.train import place, train
from benchbed.plugins.methods._tuning import Plan, Recipe, run_together
from benchbed.plugins.methods.base.constraints import COUNT, NON_NEGATIVE, POSITIVE, ListOf
from benchbed.plugins.methods.base.estimator import Predictor
from benchbed.plugins.methods.base.problem import Problem

#: The spreads of a numeric target that Adam's fixed steps can fit. Others are scaled to the nearer.
ADAM_SPREADS = (0.1, 20.0)


class NetworkMethod(Predictor):
    """A parameter left at None takes the solver's default: ours for prox, the paper's for adam."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Predictor._parameter_constraints,
        "solver": [StrOptions({"prox", "adam"})],
        "hidden": [COUNT, ListOf(COUNT, may_be_empty=True), None],
        "activation": [StrOptions(set(ACTIVATIONS))],
        "epochs": [COUNT, None],
        "batch_size": [COUNT],
        "learning_rate": [POSITIVE, None],
        "ridge": [NON_NEGATIVE, None],
        "backend": [StrOptions({"auto", "numba", "torch"})],
        "device": [StrOptions({"auto", "cpu", "cuda"})],
        "n_jobs": [COUNT, Interval(Integral, None, -1, closed="right"), None],
    }

    def __init__(
        self,
        *,
        solver: str = "prox",
        hidden: int | Sequence[int] | None = None,
        activation: str = "tanh",
        epochs: int | None = None,
        batch_size: int = 200,
        learning_rate: float | None = None,
        ridge: float | None = None,
        backend: str = "auto",
        device: str = "auto",
        n_jobs: int | None = -1,
        task: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.solver = solver
        self.hidden = hidden
        self.activation = activation
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.ridge = ridge
        self.backend = backend
        self.device = device
        self.n_jobs = n_jobs
        self.task = task
        self.random_state = random_state

    @abstractmethod
    def _plan(self, problem: Problem, recipe: Recipe) -> Plan[None]:
        """Set the fitted attributes."""

    def prefers_batch(self, n_splits: int, n_rows: int, n_columns: int) -> bool:
        """Whether `fit_many` would be faster than one `fit` after another."""
        self._validate_params()
        return self._place(n_splits, n_rows, n_columns)[0] == "torch"

    @classmethod
    def fit_many(
        cls, estimators: Sequence[Self], arguments: Sequence[Mapping[str, Any]]
    ) -> Sequence[Self]:
        """Call `estimators[i].fit(**arguments[i])` for each i, with all their jobs in one batch.

        The first estimator's `backend`, `device` and `n_jobs` apply.
        """
        pairs = zip(estimators, arguments, strict=True)
        cls._solve_together([(estimator, estimator._read(**given)) for estimator, given in pairs])
        return estimators

    def _solve(self, problem: Problem) -> None:
        self._solve_together([(self, problem)])

    @staticmethod
    def _solve_together(pairs: Sequence[tuple["NetworkMethod", Problem]]) -> None:
        first, sample = pairs[0]
        backend, device = first._place(len(pairs), *sample.X.shape)
        plans = [
            estimator._plan(
                estimator._in_solver_units(problem),
                estimator._recipe(len(problem.y), backend, device),
            )
            for estimator, problem in pairs
        ]
        run_together(plans, partial(train, n_jobs=first.n_jobs, backend=backend, device=device))

    def _in_solver_units(self, problem: Problem) -> Problem:
        """The paper does not standardise the target, and doing so makes its ERM overfit more."""
        scale = problem.target_scale
        self._spread = float(np.clip(scale, *ADAM_SPREADS)) if self.solver == "adam" else 1.0
        if self._spread == 1:
            return problem
        return replace(problem, y=problem.y * self._spread, target_scale=scale / self._spread)

    def _widths(self) -> tuple[int, ...]:
        default = 16 if self.solver == "prox" else 10
        return tuple(np.ravel(default if self.hidden is None else self.hidden).tolist())

    def _models_at_once(self, n_rows: int) -> int:
        return 1

    def _place(self, n_splits: int, n_rows: int, n_columns: int) -> tuple[str, str]:
        widths = self._widths()
        rows = n_rows if self.solver == "prox" else min(n_rows, self.batch_size)
        # An activation costs about as much as ten more columns.
        work = 2 * rows * (n_columns + 10) * max(sum(widths), 1)
        models = n_splits * self._models_at_once(n_rows)
        return place(widths, self.activation, self.backend, self.device, models * work)

    def _recipe(self, n_rows: int, backend: str, device: str) -> Recipe:
        solver: Prox | Adam
        if self.solver == "prox":
            rate = self.learning_rate or Prox.learning_rate
            solver, ridge = Prox(self.epochs or Prox.max_steps, rate, tolerance=3e-3), 1 / n_rows
        else:
            rate = self.learning_rate or Adam.learning_rate
            solver, ridge = Adam(self.epochs or Adam.epochs, self.batch_size, rate), 0.0
        ridge = ridge if self.ridge is None else self.ridge
        return Recipe(self._widths(), self.activation, solver, ridge, backend, device)

    def _keep(self, fit: Fit) -> None:
        self._network, self.n_iter_ = fit.network, fit.steps
        if self.solver == "prox" and fit.status == Status.STEP_LIMIT:
            warnings.warn(
                f"The final fit was still improving after {fit.steps} steps. Raise epochs.",
                ConvergenceWarning,
                stacklevel=2,
            )

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return self._network.outputs(X) / self._spread
