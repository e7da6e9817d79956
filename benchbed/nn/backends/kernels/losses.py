"""Each loss and its derivative by the outputs, for a chunk of rows in a kernel's scratch space."""

import math
from typing import Any

import numpy as np

from benchbed.compiled import inline
from benchbed.nn.backends.kernels.simd import (
    LANES,
    head,
    if_less,
    lane_sum,
    load,
    splat,
    split_power_of_two,
    store,
)
from benchbed.outcomes import Loss
from benchbed.outcomes.classes import CrossEntropy
from benchbed.outcomes.numeric import SquaredError

#: Rows handled at a time, so that their activations stay in the first-level cache.
CHUNK = 256
#: A loss's kind and its number of outputs. As numbers, all losses share one compiled kernel.
LossCode = tuple[int, int]
#: For any loss but these two, `batches.py` finds the derivatives first, and they stand in for y.
_SQUARED_ERROR, _CROSS_ENTROPY, GIVEN_SLOPES = range(3)
_FUSED = {SquaredError: _SQUARED_ERROR, CrossEntropy: _CROSS_ENTROPY}

f32 = np.float32


def loss_code(loss: Loss) -> LossCode:
    return _FUSED.get(type(loss), GIVEN_SLOPES), loss.n_outputs


@inline
def residuals_and_loss(
    loss: LossCode,
    scratch: np.ndarray,
    targets: int,
    count: int,
    scale: float,
    weighted: bool,
    want_loss: bool,
    total: float,
) -> float:
    """Replace the outputs by `scale` times the loss's derivatives. Add the losses to `total`.

    From `targets` on, `scratch` has lines of CHUNK numbers: y, two free, one per output, and
    the rows' weights if `weighted`.
    """
    kind, outputs = loss
    first = targets + 3 * CHUNK
    weights = first + outputs * CHUNK
    if kind == _SQUARED_ERROR:
        squares = splat(0.0)
        for i in range(0, count, LANES):
            error = head(load(scratch, first + i) - load(scratch, targets + i), count - i)
            residual = error * load(scratch, weights + i) if weighted else error
            squares = squares + residual * error
            store(scratch, first + i, residual * (scale + scale))
        return total + lane_sum(squares)
    if kind == GIVEN_SLOPES:
        for i in range(0, count, LANES):
            store(scratch, first + i, head(load(scratch, targets + i) * scale, count - i))
        return total
    for i in range(0, count, LANES):
        shares = load(scratch, weights + i) * scale if weighted else splat(scale)
        _softmax_residuals(scratch, targets + i, first + i, outputs, shares, count - i)
    if want_loss:
        for i in range(count):
            at = targets + CHUNK + i
            value = math.log(scratch[at]) + scratch[at + CHUNK]
            total += value * scratch[weights + i] if weighted else value
    return total


@inline
def _exp(x: Any) -> Any:
    """For a vector of x <= 0. It stops at e^-30, so that no gradient becomes denormal."""
    power, rest = split_power_of_two(if_less(x, -30.0, -30.0, x) * math.log2(math.e))
    r = rest * math.log(2.0)
    series = 1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720)))
    return power * (1.0 + r * (1.0 + r * (0.5 + r * series)))


@inline
def _softmax_residuals(
    scratch: np.ndarray, targets: int, logits: int, outputs: int, scale: Any, count: int
) -> None:
    """Turn 16 rows of logits into the loss's derivatives, and leave the two terms of its value."""
    # One output is the second of two classes, beside a logit fixed at zero.
    binary = outputs == 1
    top = splat(0.0 if binary else -math.inf)
    for k in range(outputs):
        logit = load(scratch, logits + k * CHUNK)
        top = if_less(top, logit, logit, top)
    total = _exp(0.0 - top) if binary else splat(0.0)
    margin = top
    for k in range(outputs):
        logit = load(scratch, logits + k * CHUNK)
        gap = load(scratch, targets) - f32(k + binary)
        margin = if_less(gap * gap, 0.25, top - logit, margin)
        odds = _exp(logit - top)
        total = total + odds
        store(scratch, logits + k * CHUNK, odds)
    for k in range(outputs):
        gap = load(scratch, targets) - f32(k + binary)
        residual = load(scratch, logits + k * CHUNK) / total - if_less(gap * gap, 0.25, 1.0, 0.0)
        store(scratch, logits + k * CHUNK, head(residual * scale, count))
    store(scratch, targets + CHUNK, total)
    store(scratch, targets + 2 * CHUNK, margin)
