"""A network with the group MCP penalty (Luo and Halabi), through the `gcrnet` package."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from benchbed.errors import UnsuitableError
from benchbed.model import steps as s
from benchbed.plugins.methods.base.constraints import (
    COUNT,
    NON_NEGATIVE,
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
)
from benchbed.tasks import MULTICLASS

LAMBDA_RANGE = (0.01, 0.5)


@dataclass(kw_only=True, eq=False, repr=False)
class GCRNet(NeedsRivalsExtra, Selector, Predictor):
    """The model of lowest loss on a fifth of the rows, along a path of lambdas.

    Parameters
    ----------
    hidden : width of the hidden layer, or a list of widths.
    alpha : the ridge penalty on all weights.
    n_lambdas : length of the path.
    epochs : most epochs at the first lambda. Each later one gets a tenth of them.
    """

    hidden: int | Sequence[int] = (10, 5)
    alpha: float = 0.01
    n_lambdas: int = 50
    epochs: int = 2000

    _package = "gcrnet"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Selector._parameter_constraints,
        "hidden": [COUNT, ListOf(COUNT)],
        "alpha": [NON_NEGATIVE],
        "n_lambdas": [COUNT],
        "epochs": [at_least(10)],
    }

    def _solve(self, problem: Problem) -> None:
        self.check_installed()
        if problem.task == MULTICLASS:
            raise UnsuitableError(
                f"gcrnet handles two classes or regression, and there are {problem.n_classes}."
            )
        from gcrnet import GCRNet as Network

        # Its own `fit_and_validate` takes the same steps, but splits without regard to groups.
        fit, held = problem.folds(5)[0]
        lambdas = np.geomspace(*LAMBDA_RANGE, self.n_lambdas)
        with isolated_torch(problem.seed):
            network = Network(
                device="cpu",
                input_dim=problem.X.shape[1],
                hidden_dims=np.ravel(self.hidden).tolist(),
                penalty="MCP",
                lam=lambdas,
                alpha=self.alpha,
                batch_size=len(fit),
                task_type=problem.task.kind,
                drop_input=True,
            )
            network.fit(problem.X[fit], problem.y[fit], self.epochs, self.epochs // 10, False)
            validation = network.score(problem.X[held], problem.y[held], validate=True)
        best = int(np.nanargmax(list(validation.values())))
        supports = np.array([_support(network, step) for step in range(len(lambdas))])
        self.lambda_ = float(lambdas[best])
        self._layers = network._model_path[best].mlp.double()
        self._columns = network._index_path[best]
        self._answer(
            best_column(problem, supports[best]),
            best_column(problem, (lambdas[:, None] * supports).max(axis=0)),
        )

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        import torch

        with isolated_torch(0), torch.no_grad():
            return self._layers(torch.tensor(X[:, self._columns])).numpy()[:, 0]

    def _output_steps(self) -> list[s.Step]:
        columns = np.arange(len(self._order))[self._columns]
        return [s.Take(columns), *relu_network(self._layers.modules())]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_class = False
        return tags


def _support(network: Any, step: int) -> np.ndarray:
    network.best_lam_ind = step
    return network.get_selection()[0]
