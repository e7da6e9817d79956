import numpy as np
import pytest
import torch

from benchbed.nn.losses import CrossEntropy, SquaredError
from benchbed.nn.network import Data

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
def device(request):
    return request.param


@pytest.fixture(
    params=[("numba", "cpu"), ("torch", "cpu"), pytest.param(("torch", "cuda"), marks=NEEDS_GPU)],
    ids="-".join,
)
def engine(request):
    """Keyword arguments of `train`."""
    return dict(zip(("backend", "device"), request.param, strict=True))


@pytest.fixture
def make_data():
    """The first two columns drive the target."""

    def make(rows, columns, n_classes=0, feature_of=None, seed=0):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((rows, columns))
        y = np.tanh(X[:, 0]) + X[:, min(1, columns - 1)] + rng.normal(0, 0.3, rows)
        if n_classes:
            y = y.argsort().argsort() * n_classes // rows
        return Data(X, y, CrossEntropy(n_classes) if n_classes else SquaredError(), feature_of)

    return make
