"""Each loss and its derivative, for outputs (models, outputs, rows).

`y` and `shares`, each row's part in the mean, are (models, 1, rows). `mean` gives (models,).
"""

import torch
from torch import Tensor

from benchbed.nn.losses import COX_RANGE, Cox, CrossEntropy, Loss, SquaredError


class _SquaredError:
    def mean(self, outputs: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        return ((outputs - y).square() * shares).sum((1, 2))

    def derivative(self, outputs: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        return 2 * (outputs - y) * shares


class _CrossEntropy:
    def mean(self, outputs: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        if outputs.shape[1] == 1:
            return (torch.nn.functional.softplus(outputs * (1 - 2 * y)) * shares).sum((1, 2))
        return -(outputs.log_softmax(1).gather(1, y.long()) * shares).sum((1, 2))

    def derivative(self, outputs: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        if outputs.shape[1] == 1:
            return (outputs.sigmoid() - y) * shares
        classes = torch.arange(outputs.shape[1], device=outputs.device)[:, None]
        return (outputs.softmax(1) - (y == classes).float()) * shares


class _Cox:
    def mean(self, outputs: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        return self._both(outputs, y, shares)[0]

    def derivative(self, outputs: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        return self._both(outputs, y, shares)[1]

    def _both(self, outputs: Tensor, y: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
        times, order = y.abs().sort(dim=2, stable=True)
        shares, log_risk = shares.gather(2, order).double(), outputs.gather(2, order).double()
        event = ((y.gather(2, order) > 0) & (shares > 0)).double()
        # Where each row's tie begins and ends.
        first = torch.searchsorted(times, times)
        last = torch.searchsorted(times, times, right=True) - 1

        def over_tied_events(values: Tensor) -> Tensor:
            return torch.zeros_like(values).scatter_add_(2, first, event * values).gather(2, first)

        log_risk = (log_risk - log_risk.amax(2, keepdim=True)).clamp(min=-COX_RANGE)
        risk = shares * log_risk.exp()
        count, earlier = over_tied_events(event).clamp(min=1), event.cumsum(2) - event
        gone = (earlier - earlier.gather(2, first)) / count
        at_risk = risk.flip(2).cumsum(2).flip(2).gather(2, first)
        remaining = (at_risk - gone * over_tied_events(risk)).where(event > 0, 1)
        mean_share = event * over_tied_events(shares) / count
        hazard = mean_share / remaining
        exposure = hazard.cumsum(2).gather(2, last) - event * over_tied_events(gone * hazard)
        loss = (mean_share * remaining.log() - event * shares * log_risk).sum((1, 2))
        slopes = (risk * exposure - event * shares).float()
        return loss.float(), torch.empty_like(slopes).scatter_(2, order, slopes)


TORCH_LOSSES: dict[type[Loss], _SquaredError | _CrossEntropy | _Cox] = {
    SquaredError: _SquaredError(),
    CrossEntropy: _CrossEntropy(),
    Cox: _Cox(),
}
