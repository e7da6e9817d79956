"""The large tables of the speed benchmarks, and one default LightGBM fit on each to compare with.

If `BENCH_YARDSTICKS` names a folder, LightGBM's times are kept there. `make bench` gives a new one
to all its scripts, so that each is measured once in the run.
"""

import os
import resource
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri
from table import Row
from threadpoolctl import threadpool_limits

KINDS = {"friedman": "uniform columns", "skewed": "skewed columns", "classes": "two classes"}
N_TRUE = 5
#: Enough for the code of long tables.
_WARM_UP_ROWS = 17_000


class Cost(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    #: The peak of the whole process, with the table and the libraries.
    megabytes: float
    n_true: int
    n_false: int


def table(
    kind: str, rows: int, columns: int, seed: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Friedman's first problem: X, y and the indices of the five true columns.

    "skewed" makes every column lognormal, and "classes" cuts the target at its median.
    """
    rng = np.random.default_rng(seed)
    X, true = rng.random((rows, columns)), rng.permutation(columns)[:N_TRUE]
    x1, x2, x3, x4, x5 = X[:, true].T
    y = 10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5
    y += rng.standard_normal(rows)
    if kind == "skewed":
        np.exp(ndtri(X, out=X), out=X)
    return X, (y > np.median(y)).astype(int) if kind == "classes" else y, true


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that the peak memory is this call's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(function, *arguments).result()


def cost(estimator: Any, kind: str, rows: int, columns: int) -> Cost:
    """Of one fit, after a small one that loads the compiled code. BLAS has one thread."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        estimator.fit(*table(kind, min(rows, _WARM_UP_ROWS), 10)[:2])
        return timed_fit(estimator, *table(kind, rows, columns))


def timed_fit(estimator: Any, X: Any, y: np.ndarray, true: np.ndarray) -> Cost:
    cpu, wall = time.process_time(), time.perf_counter()
    estimator.fit(X, y)
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    chosen = estimator.get_support(indices=True) if hasattr(estimator, "get_support") else []
    found = int(np.isin(chosen, true).sum())
    return Cost(cpu, wall, megabytes, found, len(chosen) - found)


def lightgbm_seconds(kind: str, rows: int, columns: int) -> float:
    """CPU seconds of one fit with LightGBM's defaults, on one core."""
    folder = os.environ.get("BENCH_YARDSTICKS")
    kept = Path(folder, f"{kind}-{rows}-{columns}") if folder else None
    if kept and kept.exists():
        return float(kept.read_text())
    spent: float = in_fresh_process(_lightgbm, kind, rows, columns)
    if kept:
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(str(spent))
    return spent


def _lightgbm(kind: str, rows: int, columns: int) -> float:
    from lightgbm import LGBMClassifier, LGBMRegressor

    model = LGBMClassifier if kind == "classes" else LGBMRegressor
    return cost(model(n_jobs=1, verbose=-1), kind, rows, columns).cpu_seconds


def against_lightgbm(
    name: str, estimator: Any, rows: int, columns: int, target: str
) -> Iterator[Row]:
    """One row for each kind of table."""
    for kind, described in KINDS.items():
        theirs = lightgbm_seconds(kind, rows, columns)
        ours = in_fresh_process(cost, estimator, kind, rows, columns)
        yield (
            f"`{name}`, {rows:,} x {columns:,}, {described}, against LightGBM",
            f"{ours.cpu_seconds / theirs:.2f} times as long ({ours.cpu_seconds:.1f} s, "
            f"{theirs:.1f} s); {ours.megabytes:,.0f} MB; {ours.n_true} of {N_TRUE} true columns "
            f"and {ours.n_false} false",
            target,
        )
