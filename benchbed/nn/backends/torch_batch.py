"""Many networks of one shape as stacked tensors, with their losses and gradients."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from benchbed.nn.backends.torch_losses import torch_loss
from benchbed.nn.jobs import Job
from benchbed.nn.network import Network

#: Each activation, in place, and its derivative in terms of its value.
_ACTIVATIONS = {
    "tanh": (torch.tanh_, torch.ops.aten.tanh_backward),
    "relu": (torch.relu_, lambda slope, value: slope * (value > 0)),
    "sigmoid": (torch.sigmoid_, torch.ops.aten.sigmoid_backward),
}


class Batch:
    """The first axis of each tensor counts models. `theta` holds each one's parameters, flat."""

    def __init__(self, jobs: Sequence[Job], device: str) -> None:
        self.device, self._like = device, jobs[0].start
        self._loss = torch_loss([job.data.loss for job in jobs], device)
        tables = list(dict.fromkeys(job.data for job in jobs))
        self._X = self.tensor(np.concatenate([data.X for data in tables]))
        self._y = self.tensor(np.concatenate([data.y for data in tables]))
        starts = dict(zip(tables, np.cumsum([0, *(len(data.y) for data in tables)]), strict=False))
        #: Each model's training rows, as indices for `take`.
        self.rows = [job.row_indices().astype(np.int64) + starts[job.data] for job in jobs]
        self._weights = None
        if any(data.weights is not None for data in tables):
            every = np.concatenate(
                [
                    np.ones(len(d.y)) if d.weights is None else d.weights_of(slice(None))
                    for d in tables
                ]
            )
            self._weights = self.tensor(every)
            self._mean_weights = self.tensor([[every[rows].mean() or 1] for rows in self.rows])

        self._feature_of = self.tensor([job.data.feature_of.astype(np.int64) for job in jobs])
        penalties = self.tensor([job.penalties() for job in jobs])
        self.allowed = penalties.isfinite()
        self.penalties = penalties.where(self.allowed, 0)
        self.theta = self.tensor([_flatten(job.start) for job in jobs])
        self.first_layer(self.theta).mul_(self.per_column(self.allowed))
        #: The ridge of each parameter.
        self.decay = torch.zeros_like(self.theta)
        first_ridge, ridge = self.tensor([(job.first_ridge, job.ridge) for job in jobs]).unbind(1)
        for depth, (weights, _) in enumerate(self._layers(self.decay)):
            weights.add_((ridge if depth else first_ridge)[:, None, None])

    def tensor(self, values: Sequence[object] | np.ndarray) -> Tensor:
        array = np.asarray(values)
        array = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        return torch.from_numpy(array).to(self.device)

    def first_layer(self, flat: Tensor) -> Tensor:
        """A (models, inputs, units) view."""
        shape = self._like.weights[0].shape
        return flat[:, : shape[0] * shape[1]].unflatten(1, shape)

    def after_first_layer(self, flat: Tensor) -> Tensor:
        return flat[:, self._like.weights[0].size :]

    def squared_norms(self, flat: Tensor) -> Tensor:
        """Of each feature's part of the first layer: (models, features)."""
        by_column = self.first_layer(flat).square().sum(2)
        return torch.zeros_like(self.penalties).scatter_add_(1, self._feature_of, by_column)

    def per_column(self, per_feature: Tensor) -> Tensor:
        """From (models, features) to (models, inputs, 1)."""
        return per_feature.gather(1, self._feature_of)[..., None]

    def padded_rows(self, length: int, batch_size: int) -> tuple[Tensor, Tensor]:
        """Row indices, (models, length), and each one's share of its minibatch: 0 for padding."""
        places, counts = np.arange(length), np.array([[len(rows)] for rows in self.rows])
        sizes = np.clip(counts - places // batch_size * batch_size, 1, batch_size)
        padded = [np.resize(rows, length) for rows in self.rows]
        return self.tensor(padded), self.tensor((places < counts) / sizes)

    def runs(self, count: int) -> tuple[Tensor, Tensor]:
        """Like `padded_rows`, for `count` equal runs of the rows: (count, models, length)."""
        lengths = np.array([len(rows) for rows in self.rows])
        edges = np.arange(count + 1)[:, None, None] * lengths[:, None] // count
        sizes = np.diff(edges, axis=0)
        places = np.arange(sizes.max())
        within = edges[:-1] + np.minimum(places, sizes - 1) + (lengths.cumsum() - lengths)[:, None]
        return self.tensor(np.concatenate(self.rows)[within]), self.tensor((places < sizes) / sizes)

    def take(self, rows: Tensor, shares: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Inputs (models, inputs, rows); targets and weighted shares (models, 1, rows)."""
        if self._weights is not None:
            shares = shares * self._weights.take(rows) / self._mean_weights
        X = self._X.index_select(0, rows.flatten()).unflatten(0, rows.shape)
        return X.mT, self._y.take(rows)[:, None], shares[:, None]

    def gradient(self, X: Tensor, y: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs, and the gradient of the mean loss and the ridge, shaped like `theta`."""
        layers = self._layers(self.theta)
        activate, differentiate = _ACTIVATIONS[self._like.activation]
        values = [X]
        for depth, (weights, bias) in enumerate(layers, start=1):
            sums = torch.baddbmm(bias[..., None], weights.mT, values[-1])
            values.append(sums if depth == len(layers) else activate(sums))
        outputs = values.pop()
        slope = self._loss.derivative(outputs, y, shares)
        parts: list[Tensor] = []
        for weights, _ in reversed(layers):
            below = values.pop()
            parts[:0] = torch.bmm(slope, below.mT).mT.flatten(1), slope.sum(2)
            if values:
                # With one output, a broadcast product is quicker than a matrix product.
                through = weights * slope if slope.shape[1] == 1 else torch.bmm(weights, slope)
                slope = differentiate(through, below)
        return outputs, torch.cat(parts, 1).addcmul_(self.decay, self.theta)

    def mean_loss(self, outputs: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        return self._loss.mean(outputs, y, shares)

    def networks(self) -> list[Network]:
        layers = [(w.numpy(), b.numpy()) for w, b in self._layers(self.theta.cpu())]
        return [
            Network(
                tuple(weights[i].copy() for weights, _ in layers),
                tuple(biases[i].copy() for _, biases in layers),
                self._like.activation,
            )
            for i in range(len(self.rows))
        ]

    def _layers(self, flat: Tensor) -> list[tuple[Tensor, Tensor]]:
        shapes = [weights.shape for weights in self._like.weights]
        pieces = flat.split([size for a, b in shapes for size in (a * b, b)], dim=1)
        return [
            (weights.unflatten(1, shape), bias)
            for weights, bias, shape in zip(pieces[::2], pieces[1::2], shapes, strict=True)
        ]


def _flatten(network: Network) -> np.ndarray:
    layers = zip(network.weights, network.biases, strict=True)
    return np.concatenate([part.ravel() for layer in layers for part in layer], dtype=np.float32)
