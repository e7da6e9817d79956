"""`sieve`'s findings on long tables: `python benchmarks/sieve_long.py [SECTION ...]`."""

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata
from table import Row, Sections, main

from benchbed.data.planting import SHAPES, Planting, plant
from benchbed.methods import Sieve
from benchbed.metrics.recovery import set_fdr, set_power, set_recall
from benchbed.plugins.datasets.planted import planted

#: The design was tried on other seeds.
SEED = 70_000
TASKS = ("regression", "binary", "multiclass")


def lengthened(base: str, n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """New rows with a real table's distributions and rank correlations: a normal copula."""
    real = planted(base=base).X
    scores = ndtri(rankdata(real, axis=0) / (len(real) + 1))
    drawn = ndtr(rng.multivariate_normal(np.zeros(real.shape[1]), np.corrcoef(scores.T), n_rows))
    places = np.linspace(0, 1, len(real))
    columns = zip(real, drawn.T, strict=True)
    return pd.DataFrame({name: np.interp(u, places, np.sort(real[name])) for name, u in columns})


def judged(X: pd.DataFrame, settings: Planting, rng: np.random.Generator) -> dict[str, float]:
    y, roles = plant(X, rng, settings)
    with warnings.catch_warnings(action="ignore"):
        fitted = Sieve(random_state=int(rng.integers(2**31))).fit(X, y)
    originals = np.where(X.columns.isin(roles.true), np.arange(X.shape[1]), -1)
    return {
        "set_fdr": set_fdr(fitted.sets_, originals >= 0),
        "set_recall": set_recall(fitted.sets_, originals) or 0.0,
        "set_power": set_power(fitted.sets_, originals) or 0.0,
        "unsettled": not fitted.converged_,
    }


def outcomes(base: str, n_rows: int | None, signal: float) -> Iterator[Row]:
    """Every shape and task. Without `n_rows`, on the real rows."""
    measured = []
    for index, (shape, task) in enumerate(product(SHAPES, TASKS)):
        rng = np.random.default_rng([SEED, index])
        X = lengthened(base, n_rows, rng) if n_rows else planted(base=base).X
        measured.append(judged(X, Planting(shape, signal=signal, task=task), rng))
    means = pd.DataFrame(measured).mean()
    rows = f"lengthened to {n_rows:,} rows" if n_rows else f"all {len(X):,} rows"
    work = f"`{base}`, {rows}, {signal:.1%} explained; {len(measured)} problems"
    yield work, ", ".join(f"{name} {mean:.2f}" for name, mean in means.items()), "set_fdr 0.1"


def small_effects() -> Iterator[Row]:
    """Each small effect has a chi-square of about 60, so a fifth of the rows would not show it."""
    rng = np.random.default_rng(SEED)
    x = rng.normal(size=(20, 1_000_000))
    small = x[2] + (x[3] ** 2 - 1) / 2**0.5 + x[4] * x[5] + x[0] * x[6] + 2 * (x[7] > 0.1)
    y = x[0] + np.sin(2 * x[1]) + 0.008 * small + rng.normal(size=x.shape[1])
    found = Sieve(random_state=SEED).fit(x.T, y).get_support(indices=True)
    work = "1,000,000 x 20: two large effects, and five that each explain 0.003%"
    yield work, f"{np.sum(found < 8)} of 8 true columns, {np.sum(found >= 8)} false", "all 8"


SECTIONS: Sections = {
    "magic": partial(outcomes, "magic", None, 0.7),
    "strong": partial(outcomes, "wdbc", 100_000, 0.7),
    "faint": partial(outcomes, "wdbc", 100_000, 0.01),
    "small": small_effects,
}

if __name__ == "__main__":
    main(SECTIONS)
