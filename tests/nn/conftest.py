import numpy as np
import pytest
import torch

from benchbed.nn.backends.kernels.batches import batch_gradient, kernel_problem
from benchbed.nn.backends.kernels.gradient import new_scratch, pack, unpack
from benchbed.nn.backends.torch_batch import Batch
from benchbed.nn.network import Data
from benchbed.outcomes.classes import CrossEntropy
from benchbed.outcomes.numeric import SquaredError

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


def _loss_and_slopes(job, engine):
    """The mean loss at `job.start`, and its gradient by the first layer."""
    if engine["backend"] == "torch":
        batch = Batch([job], engine["device"])
        X, y, shares = batch.take(*batch.padded_rows(len(job.data.y) + 3, len(job.data.y) + 3))
        outputs, gradient = batch.gradient(X, y, shares)
        return batch.mean_loss(outputs, y, shares).item(), batch.first_layer(gradient)[0].cpu()
    problem, theta, slopes = kernel_problem(job), pack(job.start), pack(job.start)
    columns = np.arange(job.data.X.shape[1], dtype=np.uint32)
    scratch = new_scratch(theta, job.data.n_outputs)
    loss = batch_gradient(problem, problem[4], 1, columns, theta, slopes, scratch, np.True_)
    return loss, unpack(slopes, job.start).weights[0]


@pytest.fixture
def loss_and_slopes():
    return _loss_and_slopes
