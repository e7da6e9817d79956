import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from benchbed.errors import UserError
from benchbed.nn.backends import torch_backend
from benchbed.nn.backends.torch_batch import Batch
from benchbed.nn.jobs import Adam, Job, Prox, Status
from benchbed.nn.network import Data, Network
from benchbed.nn.train import GPU_WORTHY, choose_backend, prefers_gpu, train

FEATURE_OF = np.array([0, 1, 1, 2, 3, 3, 3, 4])


def job_for(data, solver, hidden=(10,), seed=0, **settings):
    start = Network.random(data.X.shape[1], hidden, data.n_outputs, seed)
    return Job(data, start, solver, **{"penalty": 0.03, "ridge": 0.01, "seed": seed, **settings})


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_prox_reaches_the_convex_optimum_and_its_zeros(make_data, engine, n_classes):
    cp = pytest.importorskip("cvxpy")
    data = make_data(150, 8, n_classes, FEATURE_OF)
    X, y, penalty = data.X.astype(float), data.y.astype(float), np.array([5, 5, 9, 12, 1]) / 100
    W, b = cp.Variable((8, data.n_outputs)), cp.Variable((1, data.n_outputs))
    out = X @ W + np.ones((150, 1)) @ b
    if n_classes == 0:
        loss = cp.sum_squares(out[:, 0] - y)
    elif n_classes == 2:
        loss = cp.sum(cp.logistic(out[:, 0])) - y @ out[:, 0]
    else:
        loss = cp.sum(cp.log_sum_exp(out, 1)) - cp.sum(cp.multiply(np.eye(3)[y.astype(int)], out))
    norms = cp.hstack([cp.norm(W[np.flatnonzero(k == FEATURE_OF)], "fro") for k in range(5)])
    optimum = cp.Problem(cp.Minimize(loss / 150 + penalty @ norms)).solve(cp.CLARABEL)

    [fit] = train([job_for(data, Prox(tolerance=1e-7), (), penalty=penalty)], **engine)
    found = fit.network.norms(FEATURE_OF)
    assert fit.status == Status.CONVERGED
    assert fit.loss + penalty @ found == pytest.approx(optimum, rel=1e-4)
    assert list(found > 0) == list(norms.value > 1e-5)
    assert 0 < np.count_nonzero(found) < 5


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_back_ends_agree_on_a_proximal_fit(make_data, device, n_classes):
    data = make_data(300, 8, n_classes, FEATURE_OF)
    jobs = [
        job_for(data, Prox(), seed=k, penalty=0.06, rows=np.arange(20 * k, 300)) for k in range(3)
    ]
    pairs = zip(train(jobs), train(jobs, backend="torch", device=device), strict=True)
    for ours, theirs in pairs:
        assert ours.status == theirs.status == Status.CONVERGED
        assert ours.loss == pytest.approx(theirs.loss, rel=0.01)
        norms = [fit.network.norms(FEATURE_OF) for fit in (ours, theirs)]
        np.testing.assert_allclose(*norms, atol=0.02)
        assert list(norms[0] > 0) == list(norms[1] > 0)
        assert norms[0][:2].all()
        assert not norms[0].all()


@pytest.mark.parametrize("columns", [5, 9])
def test_the_back_ends_agree_on_minibatches_which_they_shuffle_differently(
    make_data, device, columns
):
    data = make_data(250, columns)
    jobs = [job_for(data, Adam(300, 64, 0.003), rows=np.arange(k, 250)) for k in (0, 7)]
    pairs = zip(train(jobs), train(jobs, backend="torch", device=device), strict=True)
    for ours, theirs in pairs:
        assert ours.steps == theirs.steps == 1200
        assert ours.loss == pytest.approx(theirs.loss, rel=0.03)
        assert np.abs(ours.network.outputs(data.X) - theirs.network.outputs(data.X)).mean() < 0.03


@pytest.mark.parametrize("solver", [Prox(), Adam(20, 32)], ids=["prox", "adam"])
def test_rows_and_features_that_are_left_out_have_no_effect(make_data, engine, solver):
    data = make_data(120, 5)
    X, y = data.X.copy(), data.y.copy()
    X[100:], y[100:], X[:, 4] = 9, -9, 3
    settings = {"rows": np.arange(100), "penalty": np.array([0.01] * 4 + [np.inf])}
    clean, dirty = (
        train([job_for(d, solver, **settings)], **engine)[0] for d in (data, Data(X, y, data.loss))
    )
    np.testing.assert_array_equal(clean.network.weights[0], dirty.network.weights[0])
    assert list(clean.network.weights[0].any(axis=1)[[0, 4]]) == [True, False]


def test_the_seed_decides_the_result_and_the_thread_count_does_not(make_data):
    job = job_for(make_data(200, 5), Adam(20, 32))
    jobs = [job, replace(job, seed=1), replace(job, solver=Prox())] * 2
    one, two = ([fit.network.weights[0] for fit in train(jobs, n)] for n in (1, 2))
    np.testing.assert_array_equal(one, two)
    assert not np.array_equal(one[0], one[1])


def test_small_memory_splits_a_batch_and_changes_no_fit(make_data, monkeypatch):
    jobs = [job_for(make_data(80, 4, seed=k), Prox(), (6, 3), seed=k) for k in range(4)]
    together = train(jobs)
    monkeypatch.setattr(torch_backend, "CPU_MEMORY", 1)
    assert len(list(torch_backend.chunks(jobs, 1))) == 4
    assert len(list(torch_backend.chunks(jobs, 2**30))) == 1
    for alone, batched in zip(train(jobs), together, strict=True):
        assert alone.loss == pytest.approx(batched.loss, rel=1e-3)


@pytest.mark.parametrize("failures", [1, 2])
def test_a_batch_that_runs_out_of_memory_is_halved(make_data, monkeypatch, failures):
    jobs = [job_for(make_data(80, 4, seed=k), Prox(40), (6, 3), seed=k) for k in range(5)]
    expected, solve, sizes = train(jobs), torch_backend.solve, []

    def on_a_small_gpu(batch, chunk):
        sizes.append(len(chunk))
        if len(chunk) > 4 // 2**failures:
            raise torch.OutOfMemoryError
        return solve(batch, chunk)

    monkeypatch.setattr(torch_backend, "solve", on_a_small_gpu)
    assert [fit.loss for fit in train(jobs)] == pytest.approx([f.loss for f in expected], rel=1e-3)
    assert (sizes[0], sizes[-1]) == (5, 4 // 2**failures)


def test_no_memory_for_one_network_names_the_remedy(make_data, monkeypatch):
    monkeypatch.setattr(torch_backend, "Batch", Mock(side_effect=torch.OutOfMemoryError))
    with pytest.raises(UserError, match=r"too little free memory.*device=cpu"):
        train([job_for(make_data(80, 4), Prox(), (6, 3), seed=k) for k in range(3)])


@pytest.mark.parametrize(
    ("solver", "flags"), [(Prox(), [False, False, True]), (Adam(2, 32), [])], ids=["prox", "adam"]
)
def test_the_host_reads_only_the_convergence_flag_and_stops_on_it(
    make_data, monkeypatch, solver, flags
):
    # A tensor on the meta device has no values, so any other read raises.
    read = Mock(side_effect=flags)
    monkeypatch.setattr(torch.Tensor, "__bool__", lambda _: read())
    jobs = [job_for(make_data(80, 4, 3), solver, seed=k) for k in range(2)]
    steps, converged = torch_backend.solve(Batch(jobs, "meta"), jobs)
    assert steps.shape == converged.shape == (2,)
    assert read.call_count == len(flags)


@pytest.mark.parametrize("solver", [Prox(100, 1e30), Adam(50, 32, 1e30)], ids=["prox", "adam"])
def test_divergence_is_reported(make_data, engine, solver):
    [fit] = train([job_for(make_data(80, 4), solver)], **engine)
    assert fit.status == Status.DIVERGED


def test_nan_in_the_data_is_no_result(make_data, engine):
    data = make_data(80, 4)
    data.X[3, 1] = np.nan
    assert train([job_for(data, Prox())], **engine)[0].status == Status.DIVERGED


def test_a_fit_that_is_cut_short_says_so(make_data, engine):
    [fit] = train([job_for(make_data(80, 4), Prox(max_steps=7))], **engine)
    assert (fit.status, fit.steps) == (Status.STEP_LIMIT, 7)


@pytest.mark.parametrize("rows", [[], [80], [-1]])
def test_bad_rows_never_reach_a_kernel(make_data, rows):
    with pytest.raises(ValueError, match="rows"):
        job_for(make_data(80, 4), Prox(), rows=np.array(rows, int))


@pytest.mark.parametrize(
    ("hidden", "backend", "device", "work", "expected"),
    [
        ([16], "auto", "auto", GPU_WORTHY / 10, False),
        ([16], "auto", "auto", GPU_WORTHY, True),
        ([16], "auto", "cuda", 0, True),
        ([16], "numba", "auto", GPU_WORTHY, False),
        ([32, 16], "auto", "auto", 0, True),
        ([32, 16], "auto", "cpu", GPU_WORTHY, False),
    ],
)
def test_a_gpu_is_preferred_by_shape_and_size(hidden, backend, device, work, expected):
    assert prefers_gpu(hidden, "tanh", backend, device, work) == expected


def test_an_impossible_back_end_names_the_remedy():
    with pytest.raises(UserError, match=r"no GPU path.*device=cpu"):
        choose_backend([16], "tanh", "numba", "cuda")
    with pytest.raises(UserError, match="backend=torch"):
        choose_backend([32, 16], "tanh", "numba", "cpu")


def test_the_engine_imports_nothing_of_the_harness():
    code = (
        "import sys, benchbed.nn.train, benchbed.nn.backends.torch_backend\n"
        "assert not {'hydra', 'mlflow', 'cvxpy', 'sklearn', 'pandas'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
