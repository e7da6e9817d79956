"""Each `RowLoss` and its derivative, a row at a time in double precision."""

import math

import numpy as np

from benchbed.compiled import bare_kernel, inline
from benchbed.outcomes.counts import NegativeBinomial
from benchbed.outcomes.loss import MAX_LOG_MEAN, Loss
from benchbed.outcomes.ordinal import CumulativeLogit
from benchbed.outcomes.positive import Gamma

_NEGATIVE_BINOMIAL, _CUMULATIVE_LOGIT, _GAMMA = range(3)
ROW_KINDS: dict[type[Loss], int] = {
    NegativeBinomial: _NEGATIVE_BINOMIAL,
    CumulativeLogit: _CUMULATIVE_LOGIT,
    Gamma: _GAMMA,
}


@inline
def _negative_binomial(eta: float, y: float, alpha: float, want_loss: bool) -> tuple[float, float]:
    eta = min(max(eta, -MAX_LOG_MEAN), MAX_LOG_MEAN)
    mean, loss = math.exp(eta), 0.0
    if want_loss:
        loss = (y + 1 / alpha) * (math.log1p(alpha * mean) - math.log1p(alpha * y))
        loss += y * (math.log(y) - eta) if y > 0 else 0.0
    return loss, (mean - y) / (1 + alpha * mean)


@inline
def _gamma(eta: float, y: float, shape: float, want_loss: bool) -> tuple[float, float]:
    ratio = y * math.exp(-min(max(eta, -MAX_LOG_MEAN), MAX_LOG_MEAN))
    return shape * (ratio - 1 - math.log(ratio)) if want_loss else 0.0, shape * (1 - ratio)


@inline
def _softplus(x: float) -> float:
    return max(x, 0.0) + math.log1p(math.exp(-abs(x)))


@inline
def _cumulative_logit(
    eta: float, level: int, thresholds: np.ndarray, want_loss: bool
) -> tuple[float, float]:
    low = (thresholds[level - 1] if level > 0 else -math.inf) - eta
    high = (thresholds[level] if level < len(thresholds) else math.inf) - eta
    loss = 0.0
    if want_loss:
        loss = _softplus(-high) + _softplus(low) - math.log(-math.expm1(low - high))
    return loss, 1 / (1 + math.exp(high)) - 1 / (1 + math.exp(-low))


@bare_kernel
def row_slopes(
    kind: int,
    parameters: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    outputs: np.ndarray,
    slopes: np.ndarray,
    want_loss: bool,
) -> float:
    """The summed loss of `rows`, if `want_loss`. `outputs` follow `rows`.

    The sum's derivative by each output is left in `slopes`, which is indexed like `y`.
    """
    origin, scale, total = parameters[0], parameters[1], 0.0
    for i, row in enumerate(rows):
        eta, target = origin + scale * outputs[i], np.float64(y[row])
        if kind == _NEGATIVE_BINOMIAL:
            loss, slope = _negative_binomial(eta, target, parameters[2], want_loss)
        elif kind == _GAMMA:
            loss, slope = _gamma(eta, target, parameters[2], want_loss)
        else:
            loss, slope = _cumulative_logit(eta, int(target), parameters[2:], want_loss)
        weight = np.float64(weights[row]) if len(weights) else 1.0
        total += weight * loss
        slopes[row] = weight * scale * slope
    return total
