"""Time and memory at ten times the rows or columns: `python benchmarks/scaling.py [SECTION...]`."""

import resource
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

from table import Row, main, seconds
from threadpoolctl import threadpool_limits

from benchbed.methods import AdaptiveGroupLasso, Sieve
from benchbed.plugins.datasets.regressions import nn

#: Each size beside its tenth.
SIZES = (((100_000, 50), (10_000, 50)), ((200, 20_000), (200, 2_000)))


def fit(estimator: Any, rows: int, columns: int) -> tuple[float, float]:
    """Seconds on one core, and the process's peak megabytes."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for shape in (200, 5), (rows, columns):  # The first loads the compiled code.
            data = nn(0, *shape)
            spent = seconds(partial(estimator.fit, data.X.to_numpy(), data.y))
    return spent, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def growth(name: str, estimator: Any) -> list[Row]:
    rows = []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for pair in SIZES:
            large, small = (fresh.submit(fit, estimator, *size).result() for size in pair)
            time, memory = ((a / b, a, b) for a, b in zip(large, small, strict=True))
            work = "`{}` at {:,} x {:,}, against {:,} x {:,}".format(name, *pair[0], *pair[1])
            measured = "{:.1f} times the time ({:.1f} s, {:.1f} s), ".format(*time)
            measured += "{:.1f} times the peak memory ({:.0f} MB, {:.0f} MB)".format(*memory)
            rows.append((work, measured, "at most 12"))
    return rows


SECTIONS = {
    "agl": partial(growth, "agl", AdaptiveGroupLasso(n_jobs=1, device="cpu", random_state=0)),
    "sieve": partial(growth, "sieve", Sieve(n_jobs=1, random_state=0)),
}

if __name__ == "__main__":
    main(SECTIONS)
