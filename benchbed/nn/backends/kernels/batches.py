"""A job's rows as the kernels take them, and the gradient on some of them under any loss."""

from typing import Any

import numpy as np

from benchbed.compiled import bare_kernel, inline
from benchbed.nn.backends.kernels.cox import cox_slopes
from benchbed.nn.backends.kernels.gradient import loss_and_gradient, write_outputs
from benchbed.nn.backends.kernels.losses import GIVEN_SLOPES, loss_code
from benchbed.nn.backends.kernels.row_losses import ROW_KINDS, row_slopes
from benchbed.nn.jobs import Job
from benchbed.nn.network import Data
from benchbed.outcomes.censored import Cox

#: The losses whose derivatives take a pass of their own. That of Cox couples the rows.
_COX, _NONE = -1, -2
_KINDS = ROW_KINDS | {Cox: _COX}


def kernel_weights(data: Data, rows: np.ndarray) -> np.ndarray:
    """One for every row of `data`, with a mean of 1 over `rows`. Empty if it has none."""
    if data.weights is None:
        return np.empty(0, np.float32)
    return np.asarray(data.weights / (data.weights[rows].mean() or 1), np.float32)


def kernel_problem(job: Job) -> tuple[Any, ...]:
    """X, y, the loss's code, whether the network is linear, the rows, their weights.

    Then for a loss with a pass of its own: work space, its kind and its parameters.
    """
    data, rows, code = job.data, job.row_indices(), loss_code(job.data.loss)
    weights = kernel_weights(data, rows)
    work, slopes, kind = np.empty((3, 0)), np.empty(0, np.float32), _NONE
    if code[0] == GIVEN_SLOPES:
        work, slopes, kind = (
            np.empty((3, len(rows))),
            np.empty_like(data.y),
            _KINDS[type(data.loss)],
        )
    if kind == _COX:
        batches = getattr(job.solver, "batches", 1)
        for run in np.split(rows, np.arange(1, batches) * len(rows) // batches):
            run[:] = run[np.argsort(-np.abs(data.y[run]))]
    own_pass = work, slopes, kind, data.loss.parameters
    return data.X, data.y, code, not job.start.hidden, rows, weights, *own_pass


@inline
def needs_time_order(problem: tuple[Any, ...]) -> bool:
    return problem[8] == _COX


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
    X, y, code, linear, _, weights, work, slopes, kind, parameters = problem
    total = 0.0
    if code[0] == GIVEN_SLOPES:
        write_outputs(X, linear, rows, columns, theta, scratch, work[:1])
        if kind == _COX:
            for index in range(runs):
                start, stop = run_of(len(rows), runs, index)
                total += cox_slopes(y, weights, rows, start, stop, work, slopes, want_loss)
        else:
            total = row_slopes(kind, parameters, y, weights, rows, work[0], slopes, want_loss)
        y, weights = slopes, weights[:0]
    arguments = rows, columns, theta, gradient, scratch, want_loss
    return total / len(rows) + loss_and_gradient(X, y, weights, code, linear, *arguments)
