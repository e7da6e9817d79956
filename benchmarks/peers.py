"""Tuned selection by `agl` beside LassoNet and gcrnet: `python benchmarks/peers.py [SECTION...]`.

All three get the same draws of `nn`, one core and 16 hidden units. The peers keep the other
defaults of their packages. It needs the `rivals` extra.
"""

import warnings
from functools import partial
from typing import Any

import numpy as np
from table import Row, main, seconds
from threadpoolctl import threadpool_limits

from benchbed.methods import AdaptiveGroupLasso
from benchbed.plugins.datasets.regressions import nn
from benchbed.plugins.methods.gcrnet import GCRNet
from benchbed.plugins.methods.lassonet import LassoNet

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


SECTIONS = {
    "lassonet": partial(beside, LassoNet(hidden=WIDTH, cv=3), "`LassoNetRegressorCV`", 3, 200),
    "gcrnet": partial(beside, GCRNet(hidden=WIDTH), "gcrnet's group MCP", 3, 10),
}

if __name__ == "__main__":
    main(SECTIONS)
