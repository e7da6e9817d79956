"""The fused loss and gradient of a network with one hidden layer of tanh units.

Hidden units lie across the vector lanes, and the data is read one number at a time. So shuffled
rows and a working set of columns are just lists of indices, and nothing is copied.

The kernels hold a network as one float32 array `theta`, as wide as the hidden layer rounded up to
whole vectors. Its rows are: one per input; the hidden biases; one per output; the output biases.
The units that pad the width have zero weights and zero gradients.
"""

from typing import Any

import numpy as np

from benchbed.compiled import bare_kernel, inline
from benchbed.nn.backends.kernels.losses import CHUNK, LossCode, residuals_and_loss
from benchbed.nn.backends.kernels.simd import (
    BLOCK,
    LANES,
    TILE,
    aligned_zeros,
    dot,
    if_less,
    lane_sum,
    lane_sums,
    load,
    load_block,
    load_tile,
    repeated,
    splat,
    spread,
    store,
)
from benchbed.nn.network import Network

_BLOCK_ROWS = tuple(range(BLOCK))

f32 = np.float32


@inline
def tanh(x: Any) -> Any:
    """A minimax rational tanh, within 2e-6 of the true one, for a number, a vector or a tile.

    Unlike libm's, it lets a loop that calls it be vectorised.
    """
    x = if_less(f32(6.9), x, f32(6.9), x)
    x = if_less(x, f32(-6.9), f32(-6.9), x)
    s = x * x
    top = ((s + f32(569.0909353)) * s + f32(30466.63911)) * s + f32(247013.3325)
    bottom = ((f32(35.85971873) * s + f32(5237.057652)) * s + f32(112802.9121)) * s
    return x * top / (bottom + f32(247013.3325))


def pack(network: Network) -> np.ndarray:
    """`theta` for a network. One with no hidden layer gets the identity as its output layer."""
    inputs, units = network.weights[0].shape
    outputs = len(network.biases[-1])
    width = -(-units // LANES) * LANES
    theta = aligned_zeros(inputs + 1 + outputs + -(-outputs // width), width)
    theta[:inputs, :units] = network.weights[0]
    theta[inputs, :units] = network.biases[0]
    output_layer = theta[inputs + 1 : inputs + 1 + outputs, :units]
    if network.hidden:
        output_layer[:] = network.weights[1].T
        theta[inputs + 1 + outputs :].ravel()[:outputs] = network.biases[1]
    else:
        output_layer[:] = np.eye(outputs)
    return theta


def unpack(theta: np.ndarray, like: Network) -> Network:
    """The inverse of `pack`. It also reads a gradient."""
    inputs, units = like.weights[0].shape
    outputs = len(like.biases[-1])
    weights = theta[:inputs, :units], theta[inputs + 1 : inputs + 1 + outputs, :units].T
    biases = theta[inputs, :units], theta[inputs + 1 + outputs :].ravel()[:outputs]
    return Network(weights[: len(like.weights)], biases[: len(like.weights)], like.activation)


def new_scratch(theta: np.ndarray, outputs: int) -> np.ndarray:
    """The work space of `loss_and_gradient`. Threads cannot share one."""
    return aligned_zeros((theta.shape[1] + 24 + outputs) * CHUNK)


@inline
def row_starts(X: np.ndarray, rows: np.ndarray, at: int) -> tuple[int, ...]:
    """Where a tile of rows begins in `X`. Past the end, the last row repeats."""
    width, last = X.shape[1], len(rows) - 1
    return (
        width * rows[np.uintp(min(at, last))],
        width * rows[np.uintp(min(at + 1, last))],
        width * rows[np.uintp(min(at + 2, last))],
        width * rows[np.uintp(min(at + 3, last))],
        width * rows[np.uintp(min(at + 4, last))],
        width * rows[np.uintp(min(at + 5, last))],
        width * rows[np.uintp(min(at + 6, last))],
        width * rows[np.uintp(min(at + 7, last))],
    )


@inline
def _forward(
    X: np.ndarray,
    outputs: int,
    linear: bool,
    rows: np.ndarray,
    first: int,
    columns: np.ndarray,
    theta: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Leave the hidden units and the outputs of the chunk of rows from `first` in `scratch`."""
    count, width = min(CHUNK, len(rows) - first), theta.shape[1]
    hidden_bias, output_layer = X.shape[1] * width, (X.shape[1] + 1) * width
    output_bias, residuals = output_layer + outputs * width, (width + 3) * CHUNK
    for unit in range(0, width, LANES):
        for i in range(0, count, BLOCK):
            starts = row_starts(X, rows, first + i)[:BLOCK]
            sums = repeated(load(theta, hidden_bias + unit))
            for column in columns:
                sums = sums + spread(X, starts, column) * load(theta, column * width + unit)
            store(scratch, unit * CHUNK + i * LANES, sums if linear else tanh(sums))

    for i in range(0, count, LANES):
        for k in range(outputs):
            output = splat(theta.flat[output_bias + k])
            for unit in range(0, width, LANES):
                weights = load(theta, output_layer + k * width + unit)
                at = unit * CHUNK + i * LANES
                upper, lower = load_tile(scratch, at), load_tile(scratch, at + TILE * LANES)
                output = output + lane_sums(upper * weights, lower * weights)
            store(scratch, residuals + k * CHUNK + i, output)


@bare_kernel
def write_outputs(
    X: np.ndarray,
    linear: bool,
    rows: np.ndarray,
    columns: np.ndarray,
    theta: np.ndarray,
    scratch: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Fill the first columns of `outputs` (outputs, at least as many as `rows`), in float64."""
    for first in range(0, len(rows), CHUNK):
        _forward(X, len(outputs), linear, rows, first, columns, theta, scratch)
        for k in range(len(outputs)):
            for i in range(min(CHUNK, len(rows) - first)):
                outputs[k, first + i] = scratch[(theta.shape[1] + 3 + k) * CHUNK + i]


@bare_kernel
def loss_and_gradient(
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    loss: LossCode,
    linear: bool,
    rows: np.ndarray,
    columns: np.ndarray,
    theta: np.ndarray,
    gradient: np.ndarray,
    scratch: np.ndarray,
    want_loss: bool,
) -> float:
    """Write the mean loss's gradient over `rows`, and return that loss if `want_loss`.

    `X` and `y` are those of a `Data`. `weights` multiply its rows' losses, unless it is empty.
    `rows` and `columns` are uint32 indices, and the rows of `theta` and `gradient` for other
    columns are not touched. `linear` leaves out tanh.
    """
    inputs, width = X.shape[1], theta.shape[1]
    outputs = loss[1]
    hidden_bias, output_layer = inputs * width, (inputs + 1) * width
    output_bias = output_layer + outputs * width
    targets = width * CHUNK
    residuals = targets + 3 * CHUNK
    scale, weighted = f32(1.0 / len(rows)), len(weights) > 0

    for unit in range(0, width, LANES):
        for column in columns:
            store(gradient, column * width + unit, splat(0.0))
    for at in range(hidden_bias, theta.size, LANES):
        store(gradient, at, splat(0.0))

    total_loss = 0.0
    for first in range(0, len(rows), CHUNK):
        count = min(CHUNK, len(rows) - first)
        for i in range(count):
            scratch[np.uintp(targets + i)] = y[rows[np.uintp(first + i)]]
        if weighted:
            for i in range(count):
                scratch[residuals + outputs * CHUNK + i] = weights[rows[first + i]]

        _forward(X, outputs, linear, rows, first, columns, theta, scratch)
        total_loss = residuals_and_loss(
            loss, scratch, targets, count, scale, weighted, want_loss, total_loss
        )

        for k in range(outputs):
            total = splat(0.0)
            for i in range(0, count, LANES):
                total = total + load(scratch, residuals + k * CHUNK + i)
            gradient.flat[output_bias + k] += lane_sum(total)

        for unit in range(0, width, LANES):
            for i in range(0, count, BLOCK):
                hidden = load_block(scratch, unit * CHUNK + i * LANES)
                back = repeated(splat(0.0))
                for k in range(outputs):
                    at = output_layer + k * width + unit
                    residual = spread(scratch, _BLOCK_ROWS, residuals + k * CHUNK + i)
                    store(gradient, at, dot(residual, hidden, load(gradient, at)))
                    back = back + residual * load(theta, at)
                if not linear:
                    back = back * (1.0 - hidden * hidden)
                at = hidden_bias + unit
                store(gradient, at, dot(back, repeated(splat(1.0)), load(gradient, at)))
                starts = row_starts(X, rows, first + i)[:BLOCK]
                for column in columns:
                    at = column * width + unit
                    store(gradient, at, dot(spread(X, starts, column), back, load(gradient, at)))
    return total_loss / len(rows)
