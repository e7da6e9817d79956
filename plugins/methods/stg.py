"""Stochastic gates (Yamada, Lindenbaum, Negahban and Kluger, 2020), written from the paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from benchbed import progress
from benchbed.model import steps as s
from benchbed.plugins.methods.base.constraints import COUNT, POSITIVE, ListOf
from benchbed.plugins.methods.base.estimator import Predictor, Selector
from benchbed.plugins.methods.base.margins import drop_single_output
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import isolated_torch

#: The mean of every gate at the start.
HALF_OPEN = 0.5


@dataclass(kw_only=True, eq=False, repr=False)
class STG(Selector, Predictor):
    """A tanh network in which each feature passes a gate, clip(mu + noise, 0, 1).

    It minimises the loss plus lambda times the expected number of open gates. The lambda of lowest
    loss on a fifth of the rows is fitted again on all of them, and selects where mu is above 0.

    Parameters
    ----------
    hidden : int or list of int, default (60, 20)
    lambdas : float or list of float, default 5 values from 0.001 to 0.1
        The cost of one open gate. The authors' package divides its `lam` by the features.
    sigma : float, default 0.5
        The standard deviation of the gates' noise.
    learning_rate : float, default 0.005
        Of Adam.
    steps : int, default 1000
        The penalty rises from 0 over the first half of them.
    batch_size : int, default 256
    task : {"auto", "classification", "regression", "survival"}, default "auto"
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    lambda_ : float
    support_ : bool array of shape (columns,)
    feature_importances_ : float array of shape (columns,)
        The mu of each gate.
    """

    hidden: int | Sequence[int] = (60, 20)
    lambdas: float | Sequence[float] = (0.001, 0.003, 0.01, 0.03, 0.1)
    sigma: float = 0.5
    learning_rate: float = 0.005
    steps: int = 1000
    batch_size: int = 256

    _handles: ClassVar = {"survival", "weights", "adjust"}
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Selector._parameter_constraints,
        "hidden": [COUNT, ListOf(COUNT)],
        "lambdas": [POSITIVE, ListOf(POSITIVE)],
        "sigma": [POSITIVE],
        "learning_rate": [POSITIVE],
        "steps": [COUNT],
        "batch_size": [COUNT],
    }

    def _solve(self, problem: Problem) -> None:
        lambdas = np.ravel(self.lambdas).astype(float)
        with isolated_torch(problem.seed):
            if len(lambdas) > 1:
                fit, held = problem.folds(5)[0]
                with progress.part(0, 0.7):
                    networks, _, gates = self._train(problem, fit, lambdas)
                rows = networks.sample(held)
                losses = networks.losses(networks.X[rows] * gates, rows)
                lambdas = lambdas[[int(losses.argmin())]]
            with progress.part(0.7, 1):
                networks, means, gates = self._train(problem, np.arange(len(problem.y)), lambdas)
        self.lambda_ = float(lambdas[0])
        self._weights, self._biases = networks.layers(0)
        self._weights[0] *= gates[0].numpy().T
        self._answer(means[0] > 0, means[0])

    def _train(
        self, problem: Problem, rows: np.ndarray, lambdas: np.ndarray
    ) -> tuple[Any, np.ndarray, Any]:
        """A network for each lambda; mu (lambdas, features); gates (lambdas, 1, columns)."""
        import torch

        from benchbed.plugins.methods.base.rival_networks import Networks

        networks = Networks(problem, len(lambdas), self.hidden, "tanh")
        means = torch.full((len(lambdas), 1, problem.n_features), HALF_OPEN, requires_grad=True)
        feature_of, adjusted = torch.tensor(problem.feature_of), torch.tensor(problem.adjusted)
        costs = torch.tensor(lambdas, dtype=torch.float32)[:, None, None] * ~adjusted

        def gates(values: Any) -> Any:
            return values.clamp(0, 1).masked_fill(adjusted, 1)[:, :, feature_of]

        optimiser = torch.optim.Adam([means, *networks.parameters], self.learning_rate, fused=True)
        for step in range(self.steps):
            batch = networks.draw([rows], self.batch_size)
            inputs = networks.X[batch] * gates(means + self.sigma * torch.randn_like(means))
            # Else Adam closes the gates before the network has learnt an interaction.
            warm_up = min(1, 2 * step / self.steps) ** 2
            penalty = warm_up * costs * torch.special.ndtr(means / self.sigma)
            optimiser.zero_grad()
            (networks.losses(inputs, batch).sum() + penalty.sum()).backward()
            optimiser.step()
            progress.report(step + 1, self.steps)
        return networks, means.detach()[:, 0].numpy(), gates(means.detach())

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return drop_single_output(s.run(self._output_steps(), X))

    def _output_steps(self) -> list[s.Step]:
        return s.network(self._weights, self._biases)
