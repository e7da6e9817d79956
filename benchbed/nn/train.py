"""Train a list of jobs on whichever back end suits them.

data = Data(X, y, CrossEntropy(2)).take(columns)
start = Network.random(len(columns), hidden=[16], outputs=data.n_outputs, seed=0)
[fit] = train([Job(data, start, Prox(), penalty=0.01, ridge=1e-3, rows=training_rows)])
fit.status, fit.network.norms(data.feature_of), data.losses(fit.network, held_out_rows)
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from joblib import effective_n_jobs

from benchbed import progress
from benchbed.errors import UserError
from benchbed.nn.backends import numba_backend
from benchbed.nn.jobs import Fit, Job

#: Multiply-adds in one step of all the models, from which a GPU should beat the Numba kernel.
#: This is an estimate: a replayed step of some 50 GPU kernels should take about 0.2 ms, in which
#: two cores do about 2e7.
GPU_WORTHY = 5e7


def train(
    jobs: Sequence[Job], n_jobs: int | None = None, *, backend: str = "auto", device: str = "cpu"
) -> list[Fit]:
    """One `Fit` per job, in order. The results do not depend on `n_jobs`.

    `backend` is auto, numba or torch, and `device` is cpu or cuda.
    """
    shapes = {(job.start.hidden, job.start.activation) for job in jobs}
    if any(choose_backend(*shape, backend, device) == "torch" for shape in shapes):
        from benchbed.nn.backends.torch_backend import fit_all

        return fit_all(jobs, device)
    threads = min(effective_n_jobs(n_jobs), len(jobs))
    if threads <= 1:
        return [numba_backend.fit(job) for job in progress.steps(jobs)]
    with ThreadPoolExecutor(threads) as pool:
        futures = [pool.submit(numba_backend.fit, job) for job in jobs]
        try:
            return [future.result() for future in progress.steps(futures)]
        finally:
            pool.shutdown(cancel_futures=True)  # So that an interrupt waits for no further job.


def choose_backend(hidden: Sequence[int], activation: str, backend: str, device: str) -> str:
    """numba or torch. Only `device` cuda counts as a GPU."""
    compilable = not hidden or (len(hidden) == 1 and activation == "tanh")
    if backend != "numba":
        return "numba" if compilable and backend == "auto" and device != "cuda" else "torch"
    if not compilable:
        raise UserError(
            "The Numba back end takes one hidden layer of tanh units, and this network has "
            f"hidden={list(hidden)} with {activation}. Use backend=auto or backend=torch."
        )
    if device == "cuda":
        raise UserError("The Numba back end has no GPU path. Use backend=auto or device=cpu.")
    return "numba"


def prefers_gpu(
    hidden: Sequence[int], activation: str, backend: str, device: str, work: float
) -> bool:
    """Whether to use a GPU if one works, for `work` multiply-adds in a step of all the models."""
    needs_torch = choose_backend(hidden, activation, backend, device) == "torch"
    return device != "cpu" and backend != "numba" and (needs_torch or work >= GPU_WORTHY)
