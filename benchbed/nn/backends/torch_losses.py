"""Each loss and its derivative, for outputs (models, outputs, rows).

`y` and `shares`, each row's part in the mean, are (models, 1, rows). `mean` gives (models,).
"""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad, softplus

from benchbed.outcomes.censored import COX_RANGE, Cox
from benchbed.outcomes.classes import CrossEntropy
from benchbed.outcomes.counts import NegativeBinomial
from benchbed.outcomes.loss import MAX_LOG_MEAN, Loss
from benchbed.outcomes.numeric import SquaredError
from benchbed.outcomes.ordinal import CumulativeLogit
from benchbed.outcomes.positive import Gamma


class TorchLoss(Protocol):
    def mean(self, outputs: Tensor, y: Tensor, shares: Tensor) -> Tensor: ...

    def derivative(self, outputs: Tensor, y: Tensor, shares: Tensor) -> Tensor: ...


class _SquaredError:
    def mean(self, outputs: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        return ((outputs - y).square() * shares).sum((1, 2))

    def derivative(self, outputs: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        return 2 * (outputs - y) * shares


class _CrossEntropy:
    def mean(self, outputs: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        if outputs.shape[1] == 1:
            return (softplus(outputs * (1 - 2 * y)) * shares).sum((1, 2))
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


#: From linear predictors, y and (models, 1, nuisance parameters), to losses and derivatives.
_Rows = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]


class _RowLoss:
    """In double precision, as in the Numba back end."""

    def __init__(self, rows: _Rows, parameters: Tensor) -> None:
        self._rows = rows
        self._origin, self._scale, self._nuisance = parameters[:, None].tensor_split([1, 2], dim=2)

    def _both(self, outputs: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        return self._rows(self._origin + self._scale * outputs, y.double(), self._nuisance)

    def mean(self, outputs: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        return (self._both(outputs, y)[0] * shares).sum((1, 2)).float()

    def derivative(self, outputs: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        return (self._scale * self._both(outputs, y)[1] * shares).float()


def _negative_binomial(eta: Tensor, y: Tensor, alpha: Tensor) -> tuple[Tensor, Tensor]:
    mean = (eta := eta.clamp(-MAX_LOG_MEAN, MAX_LOG_MEAN)).exp()
    spread = (alpha * mean).log1p() - (alpha * y).log1p()
    return y.xlogy(y) - y * eta + (y + 1 / alpha) * spread, (mean - y) / (1 + alpha * mean)


def _gamma(eta: Tensor, y: Tensor, shape: Tensor) -> tuple[Tensor, Tensor]:
    log_ratio = y.log() - eta.clamp(-MAX_LOG_MEAN, MAX_LOG_MEAN)
    return shape * (log_ratio.expm1() - log_ratio), -shape * log_ratio.expm1()


def _cumulative_logit(eta: Tensor, y: Tensor, thresholds: Tensor) -> tuple[Tensor, Tensor]:
    low = pad(thresholds, (1, 0), value=-torch.inf).gather(2, y.long())
    high = pad(thresholds, (0, 1), value=torch.inf).gather(2, y.long())
    loss = softplus(eta - high) + softplus(low - eta) - (-(low - high).expm1()).log()
    return loss, (eta - high).sigmoid() - (low - eta).sigmoid()


_PLAIN: dict[type[Loss], TorchLoss] = {
    SquaredError: _SquaredError(),
    CrossEntropy: _CrossEntropy(),
    Cox: _Cox(),
}
_BY_ROW: dict[type[Loss], _Rows] = {
    NegativeBinomial: _negative_binomial,
    CumulativeLogit: _cumulative_logit,
    Gamma: _gamma,
}


def torch_loss(losses: Sequence[Loss], device: str = "cpu") -> TorchLoss:
    """For a model with each of `losses`, which differ at most in the values of their parameters."""
    if (kind := type(losses[0])) in _PLAIN:
        return _PLAIN[kind]
    parameters = torch.from_numpy(np.array([loss.parameters for loss in losses]))
    return _RowLoss(_BY_ROW[kind], parameters.to(device))
