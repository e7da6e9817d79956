"""LassoNet (Lemhadri and colleagues), through the `lassonet` package."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from benchbed.errors import UserError
from benchbed.model import steps as s
from benchbed.plugins.methods.base.constraints import (
    COUNT,
    POSITIVE,
    Interval,
    ListOf,
    StrOptions,
    at_least,
)
from benchbed.plugins.methods.base.estimator import Predictor, Selector
from benchbed.plugins.methods.base.margins import drop_single_output
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import (
    NeedsRivalsExtra,
    best_column,
    isolated_torch,
    relu_network,
    require_known_pairs,
    times_and_events,
    warn_of_dependent_rows,
)
from benchbed.plugins.methods.base.size_choice import or_constant
from benchbed.tasks import BINARY

#: The package's own number of halves.
N_MODELS = 20


@dataclass(kw_only=True, eq=False, repr=False)
class LassoNet(NeedsRivalsExtra, Selector, Predictor):
    """The package's stability selection, and a dense network on the features that it chooses.

    With `cv`, it is the package's cross-validated model instead. Its plain `fit` would leave the
    last model of the path, which uses no feature.

    Parameters
    ----------
    hidden : int or list of int, default 100
    n_models : int, optional
        The random halves of the rows that stability selection fits a path on. By default 20.
    cv : int, optional
        Choose lambda by this many inner folds, in place of stability selection.
    lambda_start : float or "auto", default "auto"
    path_multiplier : float, default 1.02
    M : float, default 10
    epochs : int, default 1000
        The most of a dense fit. Each later lambda gets a tenth of them.
    task : {"auto", "classification", "regression", "survival"}, default "auto"
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    lambda_ : float
        Of the network that predicts, so 0 after stability selection.
    support_ : bool array of shape (columns,)
    feature_importances_ : float array of shape (columns,)
        1 / the false selections expected with the feature. With `cv`, the mean lambda at which it
        leaves the folds' paths.
    """

    hidden: int | list[int] = 100
    n_models: int | None = None
    cv: int | None = None
    lambda_start: float | str = "auto"
    path_multiplier: float = 1.02
    M: float = 10.0
    epochs: int = 1000

    _package = "lassonet"
    _handles: ClassVar = {"survival"}
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Selector._parameter_constraints,
        "hidden": [COUNT, ListOf(COUNT)],
        "n_models": [at_least(2), None],
        "cv": [at_least(2), None],
        "lambda_start": [StrOptions({"auto"}), POSITIVE],
        "path_multiplier": [Interval(Real, 1, None, closed="neither")],
        "M": [POSITIVE],
        "epochs": [at_least(10)],
    }

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.cv and self.n_models:
            raise UserError("cv takes the place of stability selection. Give cv or n_models.")

    def _solve(self, problem: Problem) -> None:
        self.check_installed()
        y = times_and_events(problem) if problem.task.is_censored else problem.y
        if problem.task.has_classes:
            # The package sizes its output by the largest code that a fold holds, so that code
            # goes to the commonest class.
            output_of_code = np.argsort(np.argsort(np.bincount(y), kind="stable"))
            y = output_of_code[y]
        with isolated_torch(problem.seed):
            select = self._by_folds if self.cv else self._by_stability
            self._steps = select(problem, y)
        if problem.task.has_classes:
            by_code = np.eye(problem.n_classes)[:, output_of_code]
            self._steps.append(s.Linear(np.diff(by_code) if problem.task == BINARY else by_code))

    def _by_stability(self, problem: Problem, y: np.ndarray) -> list[s.Step]:
        warn_of_dependent_rows(problem)
        search = self._model(problem, groups=_column_groups(problem))
        size, order, wrong, paths, _ = search.stability_selection(
            problem.X, y, self.n_models or N_MODELS
        )
        place = np.argsort(order.numpy())
        # Columns with one bound are ordered by how long they last.
        lifetimes = _lifetimes(paths)
        scores = (1 + 1e-6 * lifetimes / (lifetimes.max() or 1)) / wrong.double().numpy()[place]
        selected = best_column(problem, place < size)
        self._answer(selected, best_column(problem, scores))
        columns = np.flatnonzero(selected[problem.feature_of])
        dense = self._model(problem).fit(or_constant(problem.X[:, columns]), y, dense_only=True)
        self.lambda_ = 0.0
        zeros = [] if len(columns) else [s.Linear(np.zeros((0, 1)))]
        return [s.Take(columns), *zeros, _network_step(dense.model)]

    def _by_folds(self, problem: Problem, y: np.ndarray) -> list[s.Step]:
        folds = problem.folds(self.cv or 0)
        require_known_pairs(problem, [fold.test for fold in folds])
        search = self._model(problem, groups=_column_groups(problem), cv=folds).fit(problem.X, y)
        self.lambda_ = float(search.best_lambda_)
        # Columns that leave at one lambda are ordered by their weight in the tuned model.
        weights = np.linalg.norm(search.model.skip.weight.detach().numpy(), axis=0)
        # The final path stops at `lambda_`; those of the folds go on until every column has left.
        scores = _lifetimes(search.raw_paths_) * (1 + 1e-6 * weights.astype(float))
        self._answer(
            best_column(problem, search.best_selected_.numpy()), best_column(problem, scores)
        )
        return [_network_step(search.model)]

    def _model(self, problem: Problem, **settings: Any) -> Any:
        import lassonet

        kind = "Classifier" if problem.task.has_classes else "Regressor"
        if problem.task.is_censored:
            kind, settings = "CoxRegressor", settings | {"tie_approximation": "breslow"}
        return getattr(lassonet, f"LassoNet{kind}{'CV' * ('cv' in settings)}")(
            hidden_dims=tuple(np.ravel(self.hidden).tolist()),
            lambda_start=self.lambda_start,
            path_multiplier=self.path_multiplier,
            M=self.M,
            n_iters=(self.epochs, self.epochs // 10),
            device="cpu",
            verbose=0,
            random_state=problem.seed,
            **settings,
        )

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return drop_single_output(s.run(self._steps, X))

    def _output_steps(self) -> list[s.Step]:
        return self._steps


def _column_groups(problem: Problem) -> list[list[int]] | None:
    if problem.n_features == problem.X.shape[1]:
        return None
    return [np.flatnonzero(problem.feature_of == k).tolist() for k in range(problem.n_features)]


def _lifetimes(paths: Sequence[Any]) -> np.ndarray:
    """For each column, the mean over the paths of the last lambda at which it is in use."""
    last = [np.max([at.lambda_ * at.selected.numpy() for at in path], axis=0) for path in paths]
    return np.asarray(np.mean(last, axis=0))


def _network_step(network: Any) -> s.Step:
    skip = s.Linear(network.skip.weight.detach().double().numpy().T)
    return s.Sum([[skip], relu_network(network.layers)])
