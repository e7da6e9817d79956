"""Equation 14 of Coelho et al.: the loss of a tanh network with one hidden layer, subject to

sum of |hidden weights| <= t1    and    sum of (output weights)^2 <= t2.

The biases are free. The solvers see a network as one vector: hidden weights, output weights,
hidden biases, output biases.
"""

import math
from typing import NamedTuple

import numpy as np

from benchbed.compiled import kernel
from benchbed.nn.backends.kernels.batches import kernel_weights
from benchbed.nn.backends.kernels.gradient import loss_and_gradient, new_scratch, pack
from benchbed.nn.backends.kernels.losses import LossCode, loss_code
from benchbed.nn.network import Data, Network


class Bounds(NamedTuple):
    t1: float
    t2: float


def weight_count(inputs: int, units: int, outputs: int) -> int:
    """With the biases."""
    return (inputs + 1 + outputs) * units + outputs


def flatten(network: Network) -> np.ndarray:
    first, second = network.weights
    return np.concatenate([first.ravel(), second.T.ravel(), *network.biases], dtype=np.float32)


class BoundedLoss:
    """The problem on `rows` of `data`, for networks shaped `like` the given one."""

    def __init__(self, data: Data, rows: np.ndarray, like: Network, bounds: Bounds) -> None:
        self.bounds = Bounds(*map(float, bounds))
        self.inputs, self.units = like.weights[0].shape
        # The kernels check no indices.
        if (self.inputs, len(like.biases[1])) != (data.X.shape[1], data.n_outputs):
            raise ValueError("The network's inputs and outputs do not fit the data.")
        self.hidden_end = self.inputs * self.units
        self.output_end = self.hidden_end + data.n_outputs * self.units
        theta, gradient = pack(like), pack(like)
        self._limits = self.hidden_end, self.output_end, *self.bounds
        self._arguments = (
            data.X,
            data.y,
            kernel_weights(data, rows),
            loss_code(data.loss),
            np.arange(len(data.X), dtype=np.uint32)[rows],
            np.arange(self.inputs, dtype=np.uint32),
            _places(theta.shape[1], self.inputs, self.units, data.n_outputs),
            theta,
            gradient,
            new_scratch(theta, data.n_outputs),
        )

    def loss(self, point: np.ndarray, slope: np.ndarray) -> float:
        """The mean loss. Its gradient goes into `slope`."""
        return _loss(point, slope, *self._arguments)

    def oracle(self, point: np.ndarray, slope: np.ndarray) -> tuple[bool, float]:
        """For `ellipsoid.minimise`."""
        excess = broken_bound(point, slope, *self._limits)
        return (False, excess) if excess > 0 else (True, _loss(point, slope, *self._arguments))

    def project(self, point: np.ndarray) -> np.ndarray:
        return project(point, *self._limits)

    def network(self, point: np.ndarray) -> Network:
        """The inverse of `flatten`."""
        ends = self.hidden_end, self.output_end, self.output_end + self.units
        first, second, *biases = np.split(point, ends)
        weights = first.reshape(-1, self.units), second.reshape(-1, self.units).T
        return Network(weights, tuple(biases))


def _places(width: int, inputs: int, units: int, outputs: int) -> np.ndarray:
    """Where each entry of the vector lies in the gradient kernel's `theta`."""
    rows = np.r_[:inputs, inputs + 1 : inputs + 1 + outputs, inputs]
    output_biases = (inputs + 1 + outputs) * width + np.arange(outputs)
    return np.append(rows[:, None] * width + np.arange(units), output_biases).astype(np.uint32)


@kernel
def _loss(
    point: np.ndarray,
    slope: np.ndarray,
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    code: LossCode,
    rows: np.ndarray,
    columns: np.ndarray,
    places: np.ndarray,
    theta: np.ndarray,
    gradient: np.ndarray,
    scratch: np.ndarray,
) -> float:
    flat_theta, flat_gradient = theta.ravel(), gradient.ravel()
    for i in range(len(places)):
        flat_theta[places[i]] = point[i]
    loss = loss_and_gradient(
        X, y, weights, code, np.False_, rows, columns, theta, gradient, scratch, np.True_
    )
    for i in range(len(places)):
        slope[i] = flat_gradient[places[i]]
    return loss


@kernel
def broken_bound(
    point: np.ndarray, slope: np.ndarray, hidden_end: int, output_end: int, t1: float, t2: float
) -> float:
    """By how much a bound is broken, with its subgradient in `slope`; 0 if both hold."""
    absolute = squares = 0.0
    for i in range(hidden_end):
        absolute += abs(point[i])
    for i in range(hidden_end, output_end):
        squares += np.float64(point[i]) ** 2
    if squares > t2:
        # Cutting on the norm, not its square, touches the ball.
        norm = math.sqrt(squares)
        slope[:] = 0
        for i in range(hidden_end, output_end):
            slope[i] = point[i] / norm
        return norm - math.sqrt(t2)
    if absolute > t1:
        slope[:] = 0
        for i in range(hidden_end):
            slope[i] = np.sign(point[i])
        return absolute - t1
    return 0.0


@kernel
def project(
    point: np.ndarray, hidden_end: int, output_end: int, t1: float, t2: float
) -> np.ndarray:
    """The nearest point within the bounds, less a margin that rounding to float32 cannot undo."""
    t1, t2 = t1 * (1 - 1e-6), t2 * (1 - 1e-6)
    # Michelot's iteration: the threshold rises until the set of weights above it stops changing.
    threshold, above = 0.0, hidden_end + 1
    while True:
        total, count = 0.0, 0
        for i in range(hidden_end):
            if abs(point[i]) > threshold:
                total, count = total + abs(point[i]), count + 1
        if count >= above or total <= t1:
            break
        threshold, above = (total - t1) / count, count
    nearest = point.copy()
    for i in range(hidden_end):
        nearest[i] = math.copysign(max(abs(point[i]) - threshold, 0.0), point[i])
    squares = 0.0
    for i in range(hidden_end, output_end):
        squares += np.float64(point[i]) ** 2
    if squares > t2:
        for i in range(hidden_end, output_end):
            nearest[i] *= math.sqrt(t2 / squares)
    return nearest
