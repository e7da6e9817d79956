"""A feed-forward network and the data that it trains on, in NumPy: common to both back ends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.special import expit

from benchbed.outcomes import Loss, Weights

ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "sigmoid": expit,
}


@dataclass(frozen=True, eq=False)
class Network:
    """Layers from the input on. The last is linear: values, one logit, or a logit per class."""

    #: Each (units in, units out).
    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]
    activation: str = "tanh"

    @classmethod
    def random(
        cls, inputs: int, hidden: Sequence[int], outputs: int, seed: Any, activation: str = "tanh"
    ) -> Self:
        """Glorot's uniform weights, and zero biases."""
        rng = np.random.default_rng(seed)
        shapes = list(pairwise([inputs, *hidden, outputs]))
        weights = tuple(
            (2 * rng.random(shape, np.float32) - 1) * (6 / sum(shape)) ** 0.5 for shape in shapes
        )
        return cls(weights, tuple(np.zeros(units, np.float32) for _, units in shapes), activation)

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(len(bias) for bias in self.biases[:-1])

    def outputs(self, X: np.ndarray) -> np.ndarray:
        """Shape (rows,) with one output, else (rows, outputs)."""
        values = X @ self.weights[0] + self.biases[0]
        for weights, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            values = ACTIVATIONS[self.activation](values) @ weights + bias
        return values[:, 0] if values.shape[1] == 1 else values

    def norms(self, feature_of: np.ndarray) -> np.ndarray:
        """The Euclidean norm of each feature's first-layer weights."""
        first = self.weights[0]
        return np.sqrt(np.bincount(feature_of, np.einsum("jh,jh->j", first, first, dtype=float)))

    def with_first_layer(self, weights: np.ndarray) -> Self:
        """A copy with other (inputs, units) weights: to drop, add or zero inputs."""
        return replace(self, weights=(weights, *self.weights[1:]))


class Data:
    """Training data in the engine's form. Make it once, and use it in many jobs.

    `X` is (rows, columns), best standardised, and `y` is (rows,), as `loss` takes it.
    `feature_of` gives each column's feature, ascending from 0 with no gaps (default: its own).
    `weights` (rows,), on any scale, make every mean over rows a weighted one.
    """

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        loss: Loss,
        feature_of: np.ndarray | None = None,
        weights: Weights = None,
    ) -> None:
        self.X = np.require(X, np.float32, ["C", "W"])
        self.y = np.require(loss.encode(np.asarray(y)), np.float32, ["C", "W"])
        self.loss = loss
        self.weights = None if weights is None else np.asarray(weights, np.float64)
        if self.weights is not None and self.weights.shape != self.y.shape:
            raise ValueError("weights need one entry per row.")
        columns = self.X.shape[1]
        self.feature_of = np.arange(columns) if feature_of is None else np.asarray(feature_of)
        jumps = np.diff(self.feature_of, prepend=-1)
        if self.y.shape != (len(self.X),) or jumps.shape != (columns,):
            raise ValueError("y needs one entry per row of X, and feature_of one per column.")
        if ((jumps < 0) | (jumps > 1)).any() or (self.feature_of < 0).any():
            raise ValueError("feature_of must ascend from 0 with no gaps.")
        #: Feature k has the columns from `bounds[k]` up to `bounds[k + 1]`.
        self.bounds = np.append(np.flatnonzero(jumps), columns).astype(np.uint32)

    @property
    def n_features(self) -> int:
        return len(self.bounds) - 1

    @property
    def n_outputs(self) -> int:
        return self.loss.n_outputs

    def take(self, columns: np.ndarray) -> "Data":
        """A copy with only `columns`, in that order. Each feature's must stay together."""
        features = self.feature_of[columns]
        renumbered = np.cumsum(np.diff(features, prepend=-1) != 0) - 1
        return Data(np.take(self.X, columns, axis=1), self.y, self.loss, renumbered, self.weights)

    def outputs(self, network: Network, rows: np.ndarray | slice) -> np.ndarray:
        return network.outputs(self.X[rows])

    def losses(self, network: Network, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The loss at each of `rows`, not yet multiplied by their weights."""
        return self.loss.per_row(self.outputs(network, rows), self.y[rows], self.weights_of(rows))

    def mean_loss(self, network: Network, rows: np.ndarray | slice = slice(None)) -> float:
        losses, weights = self.losses(network, rows), self.weights_of(rows)
        return float(np.mean(losses if weights is None else losses * weights))

    def weights_of(self, rows: np.ndarray | slice) -> Weights:
        """Scaled to a mean of 1, unless all are 0."""
        if self.weights is None:
            return None
        weights = self.weights[rows]
        return np.asarray(weights / (weights.mean() or 1))
