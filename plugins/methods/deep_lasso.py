"""Deep Lasso (Cherepanova and colleagues, 2023), written from the paper's formula."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from benchbed import progress
from benchbed.plugins.methods.base.constraints import (
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    Interval,
    ListOf,
)
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import isolated_torch
from benchbed.plugins.methods.base.size_choice import RankedSelector

#: How often the folds are asked whether this is the step to stop at.
CHECKS = 25
#: Keeps the norm's gradient finite at zero.
SMOOTHING = 1e-12


@dataclass(kw_only=True, eq=False, repr=False)
class DeepLasso(RankedSelector):
    """Ranks by the norm, over rows, of the gradient of a ReLU network's loss for each feature.

    The network minimises (1 - `alpha`) x loss + `alpha` x the sum of those norms, and stops at the
    step of lowest loss on the inner folds.

    Parameters
    ----------
    alpha : float, default 0.2
    hidden : int or list of int, default (64, 64)
    learning_rate : float, default 0.003
        Of AdamW.
    weight_decay : float, default 0
    steps : int, default 1000
        The most steps.
    batch_size : int, default 128
    max_size : int, default 100
        The largest size that is tried.
    cv : int, default 3
    rule : {"one_se", "lowest"}, default "one_se"
    task : {"auto", "classification", "regression"}, default "auto"
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    support_ : bool array of shape (columns,)
    feature_importances_ : float array of shape (columns,)
    """

    alpha: float = 0.2
    hidden: int | Sequence[int] = (64, 64)
    learning_rate: float = 0.003
    weight_decay: float = 0.0
    steps: int = 1000
    batch_size: int = 128
    cv: int = 3

    _handles: ClassVar = {"weights", "adjust"}
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **RankedSelector._parameter_constraints,
        "alpha": [Interval(Real, 0, 1, closed="left")],
        "hidden": [COUNT, ListOf(COUNT)],
        "learning_rate": [POSITIVE],
        "weight_decay": [NON_NEGATIVE],
        "steps": [COUNT],
        "batch_size": [COUNT],
    }

    def _solve(self, problem: Problem) -> None:
        with isolated_torch(problem.seed), progress.part(0, 0.9):
            *fold_scores, scores = self._train(problem)
        self._choose(problem, scores, fold_scores)

    def _train(self, problem: Problem) -> np.ndarray:
        """The scores of a network on each fold's training rows, and then of one on all rows."""
        import torch

        from benchbed.plugins.methods.base.rival_networks import Networks

        folds = problem.folds(self.cv)
        row_sets = [*(fold.train for fold in folds), np.arange(len(problem.y))]
        networks = Networks(problem, len(row_sets), self.hidden, "relu")
        optimiser = torch.optim.AdamW(
            networks.parameters, self.learning_rate, weight_decay=self.weight_decay, fused=True
        )
        held = [networks.sample(fold.test) for fold in folds]
        candidates = torch.tensor(~problem.adjusted)
        lowest, best = np.inf, np.zeros((len(row_sets), problem.n_features))
        for count in progress.steps(np.diff(np.linspace(0, self.steps, CHECKS + 1).astype(int))):
            for _ in range(count):
                losses, norms = _gradient_norms(networks, networks.draw(row_sets, self.batch_size))
                optimiser.zero_grad()
                objective = (1 - self.alpha) * losses + self.alpha * (norms * candidates).sum(1)
                objective.sum().backward(inputs=networks.parameters)
                optimiser.step()
            loss = sum(
                networks.losses(networks.X[rows], rows, slice(k, k + 1)).item()
                for k, rows in enumerate(held)
            )
            if loss < lowest:
                norms = [
                    _gradient_norms(networks, networks.sample(rows), slice(k, k + 1))[1]
                    for k, rows in enumerate(row_sets)
                ]
                lowest, best = loss, torch.cat(norms).detach().double().numpy()
        # The loss has a gradient for a constant column too.
        return best * (np.bincount(problem.feature_of, problem.X.any(axis=0)) > 0)


def _gradient_norms(networks: Any, rows: np.ndarray, which: slice = slice(None)) -> tuple[Any, Any]:
    """Each network's loss, and the norms (networks, features) of its gradient for the inputs."""
    import torch

    problem, inputs = networks.problem, networks.X[rows].requires_grad_()
    losses = networks.losses(inputs, rows, which)
    (gradient,) = torch.autograd.grad(losses.sum(), inputs, create_graph=True)
    floor = torch.full((len(rows), problem.n_features), SMOOTHING)
    squares = floor.index_add(1, torch.tensor(problem.feature_of), gradient.square().sum(1))
    return losses, squares.sqrt()
