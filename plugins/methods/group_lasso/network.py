"""What the estimators of Dinh and Ho's paper share: parameters, placement and batching."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from benchbed.devices import DEVICES, may_have_gpu, resolve_device
from benchbed.errors import UserError
from benchbed.model import steps as s
from benchbed.nn.jobs import Fit, Status
from benchbed.nn.network import ACTIVATIONS
from benchbed.nn.solvers.prox import Prox
from benchbed.nn.train import prefers_gpu, train
from benchbed.plugins.methods.base.constraints import (
    COUNT,
    N_JOBS,
    NON_NEGATIVE,
    POSITIVE,
    ListOf,
    StrOptions,
)
from benchbed.plugins.methods.base.estimator import Predictor
from benchbed.plugins.methods.base.links import inverse_link, through
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.group_lasso.plans import Plan, run_together
from benchbed.plugins.methods.group_lasso.recipe import Recipe, default_recipe, paper_recipe


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkMethod(Predictor):
    """A parameter left at None takes the solver's default: ours for prox, the paper's for adam."""

    solver: str = "prox"
    hidden: int | Sequence[int] | None = None
    activation: str = "tanh"
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    ridge: float | None = None
    backend: str = "auto"
    device: str = "auto"
    n_jobs: int | None = -1

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Predictor._parameter_constraints,
        "solver": [StrOptions({"prox", "adam"})],
        "hidden": [COUNT, ListOf(COUNT, may_be_empty=True), None],
        "activation": [StrOptions(set(ACTIVATIONS))],
        "epochs": [COUNT, None],
        "batch_size": [COUNT, None],
        "learning_rate": [POSITIVE, None],
        "ridge": [NON_NEGATIVE, None],
        "backend": [StrOptions({"auto", "numba", "torch"})],
        "device": [StrOptions(set(DEVICES))],
        "n_jobs": N_JOBS,
    }
    _handles: ClassVar = {"families", "weights", "adjust"}

    @abstractmethod
    def _plan(self, problem: Problem, recipe: Recipe) -> Plan[None]:
        """Set the fitted attributes."""

    def prefers_batch(self, n_splits: int, n_rows: int, n_columns: int) -> bool:
        """Whether `fit_many` would be faster than one `fit` after another, as it is on a GPU."""
        self._validate_params()
        wanted = self._prefers_gpu(n_splits, n_rows, n_columns)
        return wanted and (self.device == "cuda" or may_have_gpu())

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
        device = "cpu"
        if first._prefers_gpu(len(pairs), *_trained_shape(sample)):
            offered, note = resolve_device(first.device)
            device = "cpu" if offered == "cpu" else "cuda"
            if note:
                warnings.warn(note, stacklevel=2)
        plans = [estimator._plan_in_solver_units(problem) for estimator, problem in pairs]
        run_together(
            plans, partial(train, n_jobs=first.n_jobs, backend=first.backend, device=device)
        )

    def _plan_in_solver_units(self, problem: Problem) -> Plan[None]:
        if problem.task.is_censored and self.batch_size == 1:
            raise UserError("The Cox loss compares the rows of a batch. Use a batch_size above 1.")
        recipe = self._recipe(problem.design.effective_rows(len(problem.y)))
        scale = problem.target_scale
        self._spread = spread = float(np.clip(scale, *recipe.spreads))
        if spread != 1:
            problem = replace(problem, y=problem.y * spread, target_scale=scale / spread)
        return self._plan(problem, recipe)

    def _recipe(self, n_rows: float) -> Recipe:
        if self.solver == "prox":
            recipe = default_recipe(n_rows, self.batch_size, self.epochs, self.learning_rate)
        else:
            recipe = paper_recipe(self.batch_size, self.epochs, self.learning_rate)
        hidden = recipe.hidden if self.hidden is None else tuple(np.ravel(self.hidden).tolist())
        ridge = recipe.ridge if self.ridge is None else self.ridge
        return replace(recipe, hidden=hidden, activation=self.activation, ridge=ridge)

    def _models_at_once(self, recipe: Recipe) -> int:
        return 1

    def _prefers_gpu(self, n_splits: int, n_rows: int, n_columns: int) -> bool:
        recipe = self._recipe(n_rows)
        solver = recipe.solver_for(n_rows)
        rows = (
            n_rows // solver.batches if isinstance(solver, Prox) else min(n_rows, solver.batch_size)
        )
        # An activation costs about as much as ten more columns.
        work = 2 * rows * (n_columns + 10) * max(sum(recipe.hidden), 1)
        work *= n_splits * self._models_at_once(recipe)
        return prefers_gpu(recipe.hidden, self.activation, self.backend, self.device, work)

    def _keep(self, problem: Problem, fit: Fit) -> None:
        self._network, self.n_iter_ = fit.network, fit.steps
        self._link = [s.Scale(1 / self._spread), *inverse_link(problem, fit.network.outputs)]
        if self.solver == "prox" and fit.status == Status.STEP_LIMIT:
            warnings.warn(
                f"The final fit was still improving after {fit.steps} steps. Raise epochs.",
                ConvergenceWarning,
                stacklevel=2,
            )

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return through(self._link, self._network.outputs(X))

    def _output_steps(self) -> list[s.Step]:
        layers = s.network(self._network.weights, self._network.biases, self._network.activation)
        return layers + self._link


def _trained_shape(problem: Problem) -> tuple[int, int]:
    """Of a sparse table, a network sees only a working set, of about this many columns."""
    return len(problem.y), 100 if problem.is_sparse else problem.X.shape[1]
