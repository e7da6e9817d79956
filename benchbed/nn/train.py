"""The engine's front door: train a list of jobs on whichever back end suits them.

data = Data(X, y, n_classes=2).take(columns)
start = Network.random(len(columns), hidden=[16], outputs=data.n_outputs, seed=0)
[fit] = train([Job(data, start, Prox(), penalty=0.01, ridge=1e-3, rows=training_rows)])
fit.status, fit.network.norms(data.feature_of), data.losses(fit.network, held_out_rows)
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

from joblib import effective_n_jobs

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
    if any(place(*shape, backend, device)[0] == "torch" for shape in shapes):
        from benchbed.nn.torch_backend import fit_all

        return fit_all(jobs, device)
    threads = min(effective_n_jobs(n_jobs), len(jobs))
    if threads <= 1:
        return [numba_backend.fit(job) for job in jobs]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(numba_backend.fit, jobs))


def place(
    hidden: Sequence[int], activation: str, backend: str, device: str, work: float = 0
) -> tuple[str, str]:
    """The back end and device to use, for `work` multiply-adds in a step of all the models."""
    compilable = not hidden or (len(hidden) == 1 and activation == "tanh")
    if backend == "numba":
        if not compilable:
            raise UserError(
                "The Numba back end takes one hidden layer of tanh units, and this network has "
                f"hidden={list(hidden)} with {activation}. Use backend=auto or backend=torch."
            )
        if device == "cuda":
            raise UserError("The Numba back end has no GPU path. Use backend=auto or device=cpu.")
        return "numba", "cpu"
    if device == "cuda" and not _has_gpu():
        raise UserError(
            "device=cuda was asked for, but PyTorch finds no GPU. Use device=cpu, or install a "
            "CUDA build of PyTorch on a machine that has one."
        )
    needs_torch = backend == "torch" or not compilable
    if device == "cuda" or (
        device == "auto" and (needs_torch or work >= GPU_WORTHY) and _has_gpu()
    ):
        return "torch", "cuda"
    return "torch" if needs_torch else "numba", "cpu"


def _has_gpu() -> bool:
    # The version settles it for a CPU build, without a second spent on the import.
    if version("torch").endswith("+cpu"):
        return False
    import torch

    return bool(torch.cuda.is_available())
