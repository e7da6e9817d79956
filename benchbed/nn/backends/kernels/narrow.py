"""The minibatch gradient for a few inputs and one output, with rows across the vector lanes.

With so little work per row, `loss_and_gradient` spends its time on addresses and on the lanes
that a small hidden layer leaves empty. This layout wastes neither, and keeps a unit's weights in
registers, for which its loops are compiled once per number of inputs.
"""

from typing import Any

import numpy as np

from benchbed.compiled import bare_kernel, inline
from benchbed.nn.backends.kernels.gradient import row_starts, tanh
from benchbed.nn.backends.kernels.losses import (
    CHUNK,
    GIVEN_SLOPES,
    LossCode,
    loss_code,
    residuals_and_loss,
)
from benchbed.nn.backends.kernels.simd import (
    LANES,
    TILE,
    aligned_zeros,
    dot,
    head,
    lane_sum,
    lane_sums,
    load,
    load_each,
    load_tile,
    splat,
    spread,
    store,
    store_each,
    transposed,
)
from benchbed.nn.network import Data, Network

MAX_INPUTS = TILE - 1

# The scratch space, in lines of CHUNK numbers: the batch by columns with its target last; two for
# the loss; outputs, then residuals; one per unit; and per row of `theta`, one vector of
# partial sums per unit.
_LINES = tuple(line * CHUNK for line in range(TILE))
_TARGETS = MAX_INPUTS * CHUNK
_OUTPUTS = _TARGETS + 3 * CHUNK
_HIDDEN = _OUTPUTS + CHUNK
_SUMS = _HIDDEN + LANES * CHUNK
_THETA_ROWS = tuple(row * LANES for row in range(TILE))


def narrow_table(data: Data, network: Network, batch_size: int) -> np.ndarray:
    """Each row's inputs and target in half a vector. Empty if this kernel does not apply."""
    rows, inputs = data.X.shape
    small = inputs <= MAX_INPUTS and min(batch_size, rows) <= CHUNK
    plain = data.n_outputs == 1 and data.weights is None and loss_code(data.loss)[0] != GIVEN_SLOPES
    if not (small and plain and network.hidden and network.hidden[0] <= LANES):
        return aligned_zeros(0, TILE)
    table = aligned_zeros(rows, TILE)
    table[:, :inputs], table[:, -1] = data.X, data.y
    return table


@inline
def _both_passes(lines: tuple[int, ...], theta_rows: tuple[int, ...], arguments: Any) -> None:
    count, units, loss, theta, scratch = arguments
    biases = len(lines) * LANES
    for unit in range(units):
        weights = spread(theta, theta_rows, unit)
        bias = spread(theta, (biases,), unit)
        outgoing = spread(theta, (biases + LANES,), unit)
        for i in range(0, count, LANES):
            hidden = tanh(dot(load_each(scratch, lines, i), weights, bias))
            store(scratch, _HIDDEN + unit * CHUNK + i, hidden)
            store(scratch, _OUTPUTS + i, load(scratch, _OUTPUTS + i) + outgoing * hidden)

    _residuals(scratch, count, loss)

    for unit in range(units):
        by_input = load_each(scratch, lines, 0) * 0.0
        by_bias = by_output = splat(0.0)
        for i in range(0, count, LANES):
            hidden = load(scratch, _HIDDEN + unit * CHUNK + i)
            residual = load(scratch, _OUTPUTS + i)
            weighted = residual * hidden
            back = residual - weighted * hidden
            by_input = by_input + load_each(scratch, lines, i) * back
            by_bias, by_output = by_bias + back, by_output + weighted
        at = _SUMS + unit * LANES
        store_each(scratch, lines, at, by_input)
        store(scratch, at + len(lines) * CHUNK, by_bias)
        store(scratch, at + (len(lines) + 1) * CHUNK, by_output)


@bare_kernel
def _residuals(scratch: np.ndarray, count: int, loss: LossCode) -> None:
    residuals_and_loss((loss[0], 1), scratch, _TARGETS, count, 1 / count, np.False_, np.False_, 0.0)


@bare_kernel
def narrow_gradient(
    table: np.ndarray,
    rows: np.ndarray,
    inputs: int,
    units: int,
    loss: LossCode,
    theta: np.ndarray,
    gradient: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Write the mean loss's gradient over `rows` of a `narrow_table`."""
    biases, outgoing, output_bias = inputs * LANES, (inputs + 1) * LANES, (inputs + 2) * LANES
    for i in range(0, len(rows), LANES):
        tile = transposed(table, row_starts(table, rows, i), row_starts(table, rows, i + TILE))
        store_each(scratch, _LINES, i, tile)
        store(scratch, _OUTPUTS + i, spread(theta, (output_bias,), 0))

    arguments = len(rows), units, loss, theta, scratch
    if inputs == 1:
        _both_passes(_LINES[:1], _THETA_ROWS[:1], arguments)
    elif inputs == 2:
        _both_passes(_LINES[:2], _THETA_ROWS[:2], arguments)
    elif inputs == 3:
        _both_passes(_LINES[:3], _THETA_ROWS[:3], arguments)
    elif inputs == 4:
        _both_passes(_LINES[:4], _THETA_ROWS[:4], arguments)
    elif inputs == 5:
        _both_passes(_LINES[:5], _THETA_ROWS[:5], arguments)
    elif inputs == 6:
        _both_passes(_LINES[:6], _THETA_ROWS[:6], arguments)
    else:
        _both_passes(_LINES[:7], _THETA_ROWS[:7], arguments)

    for row in range(inputs + 2):
        at = _SUMS + row * CHUNK
        sums = head(lane_sums(load_tile(scratch, at), load_tile(scratch, at + TILE * LANES)), units)
        store(
            gradient, row * LANES, sums * load(theta, outgoing) if row * LANES <= biases else sums
        )
    total = splat(0.0)
    for i in range(0, len(rows), LANES):
        total = total + load(scratch, _OUTPUTS + i)
    store(gradient, output_bias, head(splat(lane_sum(total)), 1))
