"""Each loss and its derivative, for outputs (models, outputs, rows) and y (models, 1, rows)."""

import torch
from torch import Tensor

from benchbed.nn.losses import CrossEntropy, Loss, SquaredError


class _SquaredError:
    def per_row(self, outputs: Tensor, y: Tensor) -> Tensor:
        return (outputs - y).square()

    def derivative(self, outputs: Tensor, y: Tensor) -> Tensor:
        return 2 * (outputs - y)


class _CrossEntropy:
    def per_row(self, outputs: Tensor, y: Tensor) -> Tensor:
        if outputs.shape[1] == 1:
            return torch.nn.functional.softplus(outputs * (1 - 2 * y))
        return -outputs.log_softmax(1).gather(1, y.long())

    def derivative(self, outputs: Tensor, y: Tensor) -> Tensor:
        if outputs.shape[1] == 1:
            return outputs.sigmoid() - y
        classes = torch.arange(outputs.shape[1], device=outputs.device)[:, None]
        return outputs.softmax(1) - (y == classes).float()


TORCH_LOSSES: dict[type[Loss], _SquaredError | _CrossEntropy] = {
    SquaredError: _SquaredError(),
    CrossEntropy: _CrossEntropy(),
}
