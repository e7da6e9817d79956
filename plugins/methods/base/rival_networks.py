"""Several small PyTorch networks trained as one, for the rivals written from their papers."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchbed.plugins.methods.base.problem import Problem
from benchbed.tasks import MULTICLASS, SURVIVAL

#: Validation reads at most this many rows.
VALIDATION_ROWS = 2000


class Networks:
    """`count` networks of one shape on a problem. Each tensor's first axis is the network."""

    def __init__(
        self, problem: Problem, count: int, hidden: int | Sequence[int], activation: str
    ) -> None:
        self.problem, self.activation = problem, getattr(torch, activation)
        self.rng = np.random.default_rng(problem.seed)
        self.X = torch.tensor(problem.X, dtype=torch.float32)
        n_outputs = problem.n_classes if problem.task == MULTICLASS else 1
        widths = [problem.X.shape[1], *np.ravel(hidden).tolist(), n_outputs]
        # PyTorch's usual start, the same for all, so that only their rows or penalties differ.
        start = [torch.nn.Linear(*shape) for shape in itertools.pairwise(widths)]
        self.weights = [_copies(layer.weight.T, count) for layer in start]
        self.biases = [_copies(layer.bias[None], count) for layer in start]

    @property
    def parameters(self) -> list[Tensor]:
        return self.weights + self.biases

    def draw(self, row_sets: Sequence[np.ndarray], size: int) -> np.ndarray:
        """A batch from each set of rows, with replacement: shape (sets, size)."""
        return np.array([rows[self.rng.integers(len(rows), size=size)] for rows in row_sets])

    def sample(self, rows: np.ndarray) -> np.ndarray:
        """Rows to validate on: shape (1, at most `VALIDATION_ROWS`)."""
        return self.rng.permutation(rows)[None, :VALIDATION_ROWS]

    def losses(self, inputs: Tensor, rows: np.ndarray, which: slice = slice(None)) -> Tensor:
        """The mean loss of each network in `which`, on `inputs` (networks, rows, columns)."""
        outputs = inputs
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            outputs = torch.baddbmm(
                bias[which], self.activation(outputs) if depth else outputs, weight[which]
            )
        rows = np.broadcast_to(rows, outputs.shape[:2])
        given = self.problem.weights
        weights = _tensor(np.ones(rows.shape) if given is None else given[rows])
        return (_row_losses(self.problem, outputs, rows, weights) * weights).sum(1) / weights.sum(1)

    def layers(self, index: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """One network's weights (units in, units out) and biases."""
        weights = [weight[index].detach().double().numpy() for weight in self.weights]
        return weights, [bias[index, 0].detach().double().numpy() for bias in self.biases]


def _copies(values: Tensor, count: int) -> Tensor:
    return values.detach().repeat(count, 1, 1).requires_grad_()


def _tensor(values: Any) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def _row_losses(problem: Problem, outputs: Tensor, rows: np.ndarray, weights: Tensor) -> Tensor:
    y = problem.y[rows]
    if problem.task == MULTICLASS:
        return -outputs.log_softmax(2).gather(2, torch.tensor(y)[:, :, None].long())[:, :, 0]
    outputs = outputs[:, :, 0]
    if problem.task.has_classes:
        return torch.nn.functional.softplus(outputs * _tensor(1 - 2 * y))
    if problem.task != SURVIVAL:
        return (outputs - _tensor(y)).square()
    # Cox's partial likelihood, with Breslow's rule for ties. Risk sets are formed within the rows.
    earliness = torch.tensor(-y["time"])
    ascending, latest_first = earliness.sort(dim=1)
    at_risk = (outputs + weights.log()).gather(1, latest_first).logcumsumexp(1)
    last_tie = torch.searchsorted(ascending, earliness, right=True) - 1
    return (at_risk.gather(1, last_tie) - outputs) * _tensor(y["event"].astype(float))
