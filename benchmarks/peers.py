"""Our selectors' time beside their peers': `python benchmarks/peers.py [SECTION...]`.

Each gets the same problems and one core. It needs the `rivals` extra.
"""

import time
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from table import Row, Sections, main, seconds
from threadpoolctl import threadpool_limits

from benchbed.methods import AdaptiveGroupLasso, Sieve, TunedSVM
from benchbed.plugins.datasets.decoys import decoy_ring_xor_sum
from benchbed.plugins.datasets.planted import planted
from benchbed.plugins.datasets.regressions import nn
from benchbed.plugins.methods.forest import Forest
from benchbed.plugins.methods.gcrnet import GCRNet
from benchbed.plugins.methods.ipss import IPSS
from benchbed.plugins.methods.lassonet import LassoNet
from benchbed.plugins.methods.susie import SuSiE

WIDTH, N_TRUE = 16, 3


def trial(estimator: Any, n_features: int, draw: int) -> tuple[float, float, float]:
    """Seconds, FDR and recall."""
    data = nn(seed=draw, n_features=n_features, n_true=N_TRUE)
    estimator.set_params(random_state=draw)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        spent = seconds(partial(estimator.fit, data.X.to_numpy(), data.y))
    chosen = estimator.get_support()
    return spent, chosen[N_TRUE:].sum() / max(1, chosen.sum()), chosen[:N_TRUE].mean()


def beside(peer: Any, name: str, draws: int, target: int) -> list[Row]:
    ours = AdaptiveGroupLasso(hidden=WIDTH, n_jobs=1, device="cpu")
    trial(ours, 5, draws)  # Loads the compiled code.
    __import__(peer._package)
    rows = []
    for n_features in 5, 50:
        trials = [[trial(each, n_features, d) for each in (ours, peer)] for d in range(draws)]
        times, fdr, recall = np.mean(trials, axis=0).T
        rows.append(
            (
                f"Tuned `agl` on `nn`, 1,000 x {n_features}, against {name}; {draws} draws",
                f"{times[1] / times[0]:.0f} times faster ({times[0]:.2f} s, {times[1]:.1f} s); "
                "FDR {:.2f} and {:.2f}; recall {:.2f} and {:.2f}".format(*fdr, *recall),
                f"{target}, FDR and recall within 0.02",
            )
        )
    return rows


def cpu_seconds(estimator: Any, problems: Sequence[tuple[Any, Any]]) -> float:
    """The mean, after a small fit that loads the imports and the compiled code."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        small = nn(0, 200, 10)
        estimator.fit(small.X, small.y)
        start = time.process_time()
        for X, y in problems:
            estimator.fit(X, y)
    return (time.process_time() - start) / len(problems)


def ratio(ours: float, theirs: float) -> str:
    return f"{ours / theirs:.2f} times as long ({ours:.2f} s, {theirs:.2f} s)"


def planted_outcomes() -> Iterator[Row]:
    tables = [
        planted(0, base, task=task, max_rows=1000)
        for base in ("wdbc", "sonar", "spambase", "colon")
        for task in ("regression", "binary")
    ]
    problems = [(each.X, each.y) for each in tables]
    ours = cpu_seconds(Sieve(n_jobs=1, random_state=0), problems)
    for name, peer, target in ("ipss", IPSS, 0.25), ("susie", SuSiE, 2.5):
        measured = ratio(ours, cpu_seconds(peer(random_state=0), problems))
        yield (
            f"`sieve` on {len(tables)} planted outcomes, against `{name}`",
            measured,
            f"at most {target}",
        )


def forest() -> Iterator[Row]:
    data = decoy_ring_xor_sum(0, n_samples=1000, n_features=1024)
    times = (cpu_seconds(m(n_jobs=1, random_state=0), [(data.X, data.y)]) for m in (Sieve, Forest))
    yield "`sieve`, 1,000 x 1,024, against `forest`", ratio(*times), "at most 1"


def many_classes() -> Iterator[Row]:
    rng, y = np.random.default_rng(0), np.repeat(np.arange(200), 4)
    X = rng.normal(size=(800, 4))
    X[:, :2] = np.column_stack(np.divmod(y, 15)) + 0.1 * X[:, :2]
    times = (cpu_seconds(m(random_state=0), [(X, y.astype(str))]) for m in (TunedSVM, Sieve))
    yield "The downstream SVM, 800 rows of 200 classes, against `sieve`", ratio(*times), "at most 1"


SECTIONS: Sections = {
    "planted": planted_outcomes,
    "forest": forest,
    "classes": many_classes,
    "lassonet": partial(beside, LassoNet(hidden=WIDTH, cv=3), "`LassoNetRegressorCV`", 3, 200),
    "gcrnet": partial(beside, GCRNet(hidden=WIDTH), "gcrnet's group MCP", 3, 10),
}

if __name__ == "__main__":
    main(SECTIONS)
