"""A network with the group MCP penalty (Luo and Halabi), through the `gcrnet` package."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from benchbed.errors import UnsuitableError
from benchbed.model import steps as s
from benchbed.plugins.methods.base.constraints import (
    COUNT,
    NON_NEGATIVE,
    Interval,
    ListOf,
    at_least,
)
from benchbed.plugins.methods.base.estimator import Predictor, Selector
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import (
    NeedsRivalsExtra,
    best_column,
    isolated_torch,
    relu_network,
    require_known_pairs,
    times_and_events,
)
from benchbed.tasks import BINARY, MULTICLASS, REGRESSION, SURVIVAL

LAST_LAMBDA = 0.5
#: By task, as in the authors' examples: the package's name for it, the first lambda, and alpha.
EXAMPLES = {
    BINARY: ("classification", 0.001, 0.02),
    REGRESSION: ("regression", 0.01, 0.03),
    SURVIVAL: ("cox", 0.01, 0.02),
}
#: The standard deviation of the target in their regression example, to which its alpha is suited.
TARGET_SPREAD = 7.0


@dataclass(kw_only=True, eq=False, repr=False)
class GCRNet(NeedsRivalsExtra, Selector, Predictor):
    """The model of lowest loss on a fifth of the rows, along a path of lambdas.

    Parameters
    ----------
    hidden : int or list of int, default (10, 5)
    alpha : float, optional
        The ridge penalty on all weights. By default 0.03 for regression, and else 0.02.
    lambda_start : float, optional
        By default 0.001 for classes, and else 0.01. The path ends at 0.5.
    n_lambdas : int, default 50
    epochs : int, optional
        The most at the first lambda; each later one gets a tenth of them. By default the package's
        own: 200 at each lambda, and 2,000 at the first unless there are more columns than rows.
    task : {"auto", "classification", "regression", "survival"}, default "auto"
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    lambda_ : float
    support_ : bool array of shape (columns,)
    feature_importances_ : float array of shape (columns,)
        The last lambda at which the feature is in use.
    """

    hidden: int | Sequence[int] = (10, 5)
    alpha: float | None = None
    lambda_start: float | None = None
    n_lambdas: int = 50
    epochs: int | None = None

    _package = "gcrnet"
    _handles: ClassVar = {"survival"}
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Selector._parameter_constraints,
        "hidden": [COUNT, ListOf(COUNT)],
        "alpha": [NON_NEGATIVE, None],
        "lambda_start": [Interval(Real, 0, LAST_LAMBDA, closed="neither"), None],
        "n_lambdas": [COUNT],
        "epochs": [at_least(10), None],
    }

    def _solve(self, problem: Problem) -> None:
        self.check_installed()
        if problem.task == MULTICLASS:
            raise UnsuitableError(
                "gcrnet handles censored times, two classes or regression, "
                f"and there are {problem.n_classes} classes."
            )
        from gcrnet import GCRNet as Network

        # Its own `fit_and_validate` takes the same steps, but splits without regard to groups.
        fit, held = problem.folds(5)[0]
        require_known_pairs(problem, [held])
        task_type, first_lambda, alpha = EXAMPLES[problem.task]
        lambdas = np.geomspace(self.lambda_start or first_lambda, LAST_LAMBDA, self.n_lambdas)
        epochs = (self.epochs, self.epochs // 10) if self.epochs else ()
        with isolated_torch(problem.seed):
            network = Network(
                device="cpu",
                input_dim=problem.X.shape[1],
                hidden_dims=np.ravel(self.hidden).tolist(),
                penalty="MCP",
                lam=lambdas,
                alpha=alpha if self.alpha is None else self.alpha,
                batch_size=len(problem.y),
                task_type=task_type,
                drop_input=True,
            )
            network.fit(problem.X[fit], _target(problem, fit), *epochs, verbose=False)
            validation = network.score(problem.X[held], _target(problem, held), validate=True)
        best = int(np.nanargmax(list(validation.values())))
        supports = np.array([_support(network, step) for step in range(len(lambdas))])
        self.lambda_ = float(lambdas[best])
        layers = relu_network(network._model_path[best].mlp.modules())
        self._steps = [s.Take(np.asarray(network._index_path[best])), *layers]
        if problem.task == REGRESSION:
            self._steps.append(s.Scale(np.array([1 / TARGET_SPREAD])))
        # Columns that leave at one lambda are ordered by their last weights.
        scores = (lambdas[:, None] * supports * (1 + 1e-6 * _norms(network))).max(axis=0)
        self._answer(best_column(problem, supports[best]), best_column(problem, scores))

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return s.run(self._steps, X)[:, 0]

    def _output_steps(self) -> list[s.Step]:
        return self._steps

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_class = False
        return tags


def _target(problem: Problem, rows: np.ndarray) -> np.ndarray | pd.DataFrame:
    if problem.task.is_censored:
        return pd.DataFrame(times_and_events(problem)[rows], columns=["T", "E"])
    return problem.y[rows] * (TARGET_SPREAD if problem.task == REGRESSION else 1)


def _support(network: Any, step: int) -> np.ndarray:
    network.best_lam_ind = step
    return network.get_selection()[0]


def _norms(network: Any) -> np.ndarray:
    """Of each column's first-layer weights, of shape (lambdas, columns)."""
    norms = np.zeros((len(network._model_path), network.input_dim))
    for row, model, columns in zip(norms, network._model_path, network._index_path, strict=True):
        row[columns] = model.get_input_layer().weight.detach().norm(dim=0).numpy()
    return norms
