"""Several small PyTorch networks trained as one, for the rivals written from their papers."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchbed.nn.backends.torch_losses import torch_loss
from benchbed.plugins.methods.base.problem import Problem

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
        self._loss, self._y = torch_loss([problem.loss]), problem.loss.encode(problem.y)
        widths = [problem.X.shape[1], *np.ravel(hidden).tolist(), problem.loss.n_outputs]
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
        weights = self.problem.design.row_weights(len(self._y))[rows]
        shares = _tensor(weights / weights.sum(axis=1, keepdims=True))
        return self._loss.mean(outputs.mT, _tensor(self._y[rows])[:, None], shares[:, None])

    def layers(self, index: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """One network's weights (units in, units out) and biases."""
        weights = [weight[index].detach().double().numpy() for weight in self.weights]
        return weights, [bias[index, 0].detach().double().numpy() for bias in self.biases]


def _copies(values: Tensor, count: int) -> Tensor:
    return values.detach().repeat(count, 1, 1).requires_grad_()


def _tensor(values: Any) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
