"""The engine's front door: train a list of jobs on whichever back end suits them.

data = Data(X, y, n_classes=2).take(columns)
start = Network.random(len(columns), hidden=[16], outputs=data.n_outputs, seed=0)
[fit] = train([Job(data, start, Prox(), penalty=0.01, ridge=1e-3, rows=training_rows)])
fit.status, fit.network.norms(data.feature_of), data.losses(fit.network, held_out_rows)
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from joblib import effective_n_jobs

from benchbed.nn import numba_backend
from benchbed.nn.jobs import Fit, Job


def train(jobs: Sequence[Job], n_jobs: int | None = None) -> list[Fit]:
    """One `Fit` per job, in order. The results do not depend on `n_jobs`."""
    threads = min(effective_n_jobs(n_jobs), len(jobs))
    if threads <= 1:
        return [numba_backend.fit(job) for job in jobs]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(numba_backend.fit, jobs))
