"""Each hand-written gradient against PyTorch's autograd, in double precision."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from numba import njit

from benchbed.nn.backends.kernels import gradient, simd
from benchbed.nn.backends.kernels.gradient import loss_and_gradient, new_scratch, pack, unpack
from benchbed.nn.backends.kernels.losses import loss_code
from benchbed.nn.backends.kernels.narrow import MAX_INPUTS, narrow_gradient, narrow_table
from benchbed.nn.backends.torch_batch import Batch
from benchbed.nn.jobs import Adam, Job
from benchbed.nn.network import Network
from benchbed.nn.train import train
from benchbed.outcomes.classes import CrossEntropy


def random_network(data, hidden, seed, activation="tanh"):
    network = Network.random(data.X.shape[1], hidden, data.n_outputs, seed, activation)
    rng = np.random.default_rng(seed)
    biases = tuple(rng.normal(size=len(each)).astype(np.float32) for each in network.biases)
    return Network(network.weights, biases, activation)


def parts(network):
    return [part for layer in zip(network.weights, network.biases, strict=True) for part in layer]


def leaves(network):
    return [torch.tensor(part, dtype=torch.float64, requires_grad=True) for part in parts(network)]


def reference_loss(data, rows, tensors, activation="tanh"):
    values, y = torch.tensor(data.X[rows]).double(), torch.tensor(data.y[rows]).double()
    for depth in range(0, len(tensors), 2):
        values = getattr(torch, activation)(values) if depth else values
        values = values @ tensors[depth] + tensors[depth + 1]
    if data.n_outputs > 1:
        return torch.nn.functional.cross_entropy(values, y.long())
    if data.loss == CrossEntropy(2):
        return torch.nn.functional.binary_cross_entropy_with_logits(values[:, 0], y)
    return torch.nn.functional.mse_loss(values[:, 0], y)


def autograd(data, rows, network):
    tensors = leaves(network)
    loss = reference_loss(data, rows, tensors, network.activation)
    return loss.item(), flat(torch.autograd.grad(loss, tensors))


def flat(arrays):
    return np.concatenate([np.asarray(each).ravel() for each in arrays])


def test_the_rational_tanh_is_within_its_stated_error():
    x = np.r_[np.linspace(-12, 12, 200_001), -1e30, 1e30].astype(np.float32)
    values = njit(lambda x: [gradient.tanh(each) for each in x])(x)
    assert np.abs(values - np.tanh(x.astype(float))).max() < 2e-6


@pytest.mark.parametrize("n_classes", [0, 2, 3, 19])
@pytest.mark.parametrize("seed", range(12))
def test_the_fused_kernel_at_any_shape(make_data, n_classes, seed):
    rng = np.random.default_rng(seed)
    data = make_data(700, int(rng.integers(1, 40)), n_classes)
    # Counts on both sides of a tile, a vector and a chunk.
    rows = rng.permutation(700)[: (1, 7, 9, 17, 256, 257, 700)[seed % 7]].astype(np.uint32)
    hidden = ([], [1], [10], [16], [17], [40])[seed % 6]
    network = random_network(data, hidden, seed)
    theta, slope = pack(network), pack(network)
    columns = np.arange(data.X.shape[1], dtype=np.uint32)
    no_weights = np.empty(0, np.float32)
    problem = data.X, data.y, no_weights, loss_code(data.loss), np.bool_(not hidden), rows, columns
    loss = loss_and_gradient(*problem, theta, slope, new_scratch(theta, data.n_outputs), np.True_)
    expected_loss, expected = autograd(data, rows, network)
    assert loss == pytest.approx(expected_loss, rel=1e-4)
    np.testing.assert_allclose(flat(parts(unpack(slope, network))), expected, 1e-4, 3e-5)


@pytest.mark.slow
def test_the_fused_kernel_with_the_block_of_other_processors(tmp_path):
    features, block = ("", 4) if simd.BLOCK == 8 else ("+avx512f", 8)
    program = f"""
import pytest, unittest.mock
with unittest.mock.patch("numba.core.codegen.get_host_cpu_features", lambda: {features!r}):
    from benchbed.nn.backends.kernels.simd import BLOCK
assert BLOCK == {block}
raise SystemExit(pytest.main([{__file__!r}, "-q", "-k", "at_any_shape"]))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("n_classes", [0, 2])
@pytest.mark.parametrize("inputs", range(1, MAX_INPUTS + 1))
def test_the_narrow_kernel(make_data, n_classes, inputs):
    data, units = make_data(300, inputs, n_classes), (1, 10, 16)[inputs % 3]
    rows = np.random.default_rng(0).permutation(300)[: 36 * inputs].astype(np.uint32)
    network = random_network(data, [units], inputs)
    theta, slope = pack(network), pack(network)
    table, scratch = narrow_table(data, network, len(rows)), new_scratch(theta, data.n_outputs)
    narrow_gradient(table, rows, inputs, units, loss_code(data.loss), theta, slope, scratch)
    expected = autograd(data, rows, network)[1]
    np.testing.assert_allclose(flat(parts(unpack(slope, network))), expected, 1e-4, 3e-5)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize(
    ("hidden", "activation"), [([], "tanh"), ([5], "tanh"), ([8, 4], "relu"), ([6, 3], "sigmoid")]
)
def test_a_torch_batch_of_unequal_models(make_data, device, n_classes, hidden, activation):
    tables = [make_data(60 + 9 * seed, 6, n_classes, seed=seed) for seed in range(3)]
    jobs = [
        Job(data, random_network(data, hidden, k, activation), rows=np.arange(k, 50))
        for k, data in enumerate(tables)
    ]
    batch = Batch(jobs, device)
    X, y, shares = batch.take(*batch.padded_rows(50, 50))
    outputs, slopes = batch.gradient(X, y, shares)
    losses = batch.mean_loss(outputs, y, shares).tolist()
    for job, loss, slope in zip(jobs, losses, slopes.cpu(), strict=True):
        expected_loss, expected = autograd(job.data, job.rows, job.start)
        assert loss == pytest.approx(expected_loss, rel=1e-4)
        np.testing.assert_allclose(slope, expected, 1e-4, 1e-5)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("columns", [5, 12])
def test_adam_follows_pytorchs_own_with_every_penalty(make_data, engine, n_classes, columns):
    data = make_data(90, columns, n_classes, feature_of=np.arange(columns) // 2)
    start, penalty = random_network(data, [10], 0), np.linspace(0.01, 0.05, data.n_features)
    job = Job(data, start, Adam(50, 90, 0.003), penalty, ridge=0.02, first_ridge=0.01)
    [fit] = train([job], **engine)

    tensors = leaves(start)
    optimiser = torch.optim.Adam(tensors, lr=0.003)
    for _ in range(50):
        optimiser.zero_grad()
        norms = torch.stack([group.norm() for group in tensors[0].split(2)])
        ridges = 0.01 * tensors[2].square().sum() + 0.005 * tensors[0].square().sum()
        loss = reference_loss(data, slice(None), tensors)
        (loss + norms @ torch.tensor(penalty) + ridges).backward()
        optimiser.step()
    expected = flat([each.detach() for each in tensors])
    np.testing.assert_allclose(flat(parts(fit.network)), expected, atol=1e-3)
    assert np.abs(expected - flat(parts(start))).max() > 0.1
