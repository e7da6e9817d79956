"""Where a tuned `agl` on `nn`, 1,000 x 50, spends its time: `python benchmarks/stages.py`.

It also measures what stopping each fit sooner gains, and how often that changes the selection,
there and on a shorter table.
"""

import time
import warnings
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from benchbed.methods import AdaptiveGroupLasso
from benchbed.nn.backends import numba_backend
from benchbed.nn.jobs import Fit, Job, Prox
from benchbed.plugins.datasets.regressions import nn

DRAWS = 30
TIMED, SHORT = (1000, 50), (200, 20)
#: The step limit of a dense fit from random weights, and the tolerance of the others.
STOPPING = {
    "The defaults": (Prox.max_steps, Prox.tolerance),
    "Dense fits cut at 300 steps": (300, Prox.tolerance),
    "That, and ten times the tolerance for the rest": (300, 10 * Prox.tolerance),
}


def trial(
    shape: tuple[int, int], draw: int, dense_steps: int, tolerance: float
) -> tuple[list[float], np.ndarray]:
    """CPU seconds in all, in the dense fits and in the other fits; and the selection."""
    spent, real_fit = {True: 0.0, False: 0.0}, numba_backend.fit

    def timed_fit(job: Job) -> Fit:
        assert isinstance(job.solver, Prox)
        dense = job.solver.tolerance < Prox.tolerance
        solver = replace(job.solver, max_steps=dense_steps) if dense else Prox(tolerance=tolerance)
        start = time.process_time()
        fit = real_fit(replace(job, solver=solver))
        spent[dense] += time.process_time() - start
        return fit

    data = nn(seed=draw, n_samples=shape[0], n_features=shape[1], n_true=3)
    estimator = AdaptiveGroupLasso(n_jobs=1, device="cpu", random_state=draw)
    start = time.process_time()
    with patch.object(numba_backend, "fit", timed_fit), warnings.catch_warnings(action="ignore"):
        chosen = estimator.fit(data.X.to_numpy(), data.y).get_support()
    return [time.process_time() - start, spent[True], spent[False]], chosen


def compare(shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """By way of stopping: the mean seconds, and the draws whose selection is not the defaults'."""
    draws = [[trial(shape, draw, *way) for way in STOPPING.values()] for draw in range(DRAWS)]
    times = np.mean([[spent for spent, _ in ways] for ways in draws], axis=0)
    chosen = np.array([[selection for _, selection in ways] for ways in draws])
    return times, (chosen != chosen[:, :1]).any(axis=2).sum(axis=0)


if __name__ == "__main__":
    _, changed_short = compare(SHORT)  # First, as it also loads the compiled code.
    times, changed = compare(TIMED)
    print("| Stopping | Speed | Dense fits | Other fits | Selections changed | At 200 x 20 |")
    print("|---" * 6 + "|")
    for i, name in enumerate(STOPPING):
        total, dense, others = times[i]
        costs = f"{times[0, 0] / total:.1f} | {dense / total:.0%} | {others / total:.0%}"
        print(f"| {name} | {costs} | {changed[i]} of {DRAWS} | {changed_short[i]} of {DRAWS} |")
