"""A job's rows as the kernels take them, and the gradient on some of them under any loss."""

from typing import Any

import numpy as np

from benchbed.compiled import bare_kernel, inline
from benchbed.nn.backends.kernels.cox import cox_slopes
from benchbed.nn.backends.kernels.gradient import loss_and_gradient, write_outputs
from benchbed.nn.backends.kernels.losses import COX, loss_code
from benchbed.nn.jobs import Job
from benchbed.nn.network import Data


def kernel_weights(data: Data, rows: np.ndarray) -> np.ndarray:
    """One for every row of `data`, with a mean of 1 over `rows`. Empty if it has none."""
    if data.weights is None:
        return np.empty(0, np.float32)
    return np.asarray(data.weights / (data.weights[rows].mean() or 1), np.float32)


def kernel_problem(job: Job) -> tuple[Any, ...]:
    """X, y, the loss's code, whether the network is linear, the rows, their weights; work space."""
    data, rows, code = job.data, job.row_indices(), loss_code(job.data.loss)
    weights = kernel_weights(data, rows)
    work, slopes = np.empty((3, 0)), np.empty(0, np.float32)
    if code[0] == COX:
        work, slopes = np.empty((3, len(rows))), np.empty_like(data.y)
        batches = getattr(job.solver, "batches", 1)
        for run in np.split(rows, np.arange(1, batches) * len(rows) // batches):
            run[:] = run[np.argsort(-np.abs(data.y[run]))]
    return data.X, data.y, code, not job.start.hidden, rows, weights, work, slopes


@inline
def run_of(count: int, runs: int, index: int) -> tuple[int, int]:
    """Where one of `runs` equal runs of `count` rows begins and ends."""
    return index * count // runs, (index + 1) * count // runs


@bare_kernel
def batch_gradient(
    problem: tuple[Any, ...],
    rows: np.ndarray,
    runs: int,
    columns: np.ndarray,
    theta: np.ndarray,
    gradient: np.ndarray,
    scratch: np.ndarray,
    want_loss: bool,
) -> float:
    """`loss_and_gradient` on `rows`. Cox's risk sets stay within each of their `runs`."""
    X, y, code, linear, _, weights, work, slopes = problem
    total = 0.0
    if code[0] == COX:
        write_outputs(X, linear, rows, columns, theta, scratch, work[:1])
        for index in range(runs):
            start, stop = run_of(len(rows), runs, index)
            total += cox_slopes(y, weights, rows, start, stop, work, slopes, want_loss)
        y, weights = slopes, weights[:0]
    arguments = rows, columns, theta, gradient, scratch, want_loss
    return total / len(rows) + loss_and_gradient(X, y, weights, code, linear, *arguments)
