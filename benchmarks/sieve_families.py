"""`sieve` on counts, ordered scores and amounts that are planted on real columns.

`--plain` gives it the same outcomes as plain numbers. The public data sets come from
BENCHBED_DATA, or else are downloaded.
"""

import argparse
import warnings
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchbed.methods import Sieve
from benchbed.plugins.datasets.planted import planted

TABLES = ("wdbc", "sonar", "iono", "libras", "house")
ROWS = 300
#: Each outcome's family. The first three are `planted`'s, and the rest have other noise.
OUTCOMES = {
    "count": "count",
    "ordinal": "ordinal",
    "positive": "positive",
    "exposure": "count",
    "rare": "count",
    "zero-inflated": "count",
    "gamma": "positive",
}
#: Lower seeds shaped the method.
FIRST_SEED = 1000


class Case(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    #: The true columns.
    true: set[int]
    exposure: np.ndarray | None = None


def case(outcome: str, seed: int) -> Case:
    base, rng = TABLES[seed % len(TABLES)], np.random.default_rng([seed, 1])
    is_planted = OUTCOMES[outcome] == outcome
    options = {"task": outcome} if is_planted else {"signal": 1.0}
    data = planted(seed, base, max_rows=ROWS, **options)
    X, y = data.X.fillna(data.X.median()).to_numpy(float), np.asarray(data.y)
    assert data.roles is not None
    true = set(np.flatnonzero(data.X.columns.isin(data.roles.true)).tolist())
    if is_planted:
        return Case(X, y, true)
    rate = np.exp(0.8 * y.clip(-4, 4))
    if outcome == "exposure":
        # A column that does not matter sets the exposure.
        column = X[:, rng.choice(sorted(set(range(X.shape[1])) - true))]
        exposure = np.exp(3 * column.argsort().argsort() / len(X) + rng.normal(0, 0.5, len(X)))
        return Case(X, rng.poisson(exposure * rate * rng.gamma(3, 1 / 3, len(X))), true, exposure)
    y = {
        "rare": rng.poisson(0.4 * rate),
        "zero-inflated": rng.poisson(20 * rate) * (rng.random(len(X)) > 0.3),
        "gamma": rate * rng.gamma(2, size=len(X)),
    }[outcome]
    return Case(X, y, true)


def recovery(sets: list[set[int]], true: set[int]) -> tuple[float, float]:
    """`set_fdr` and `set_recall`."""
    false = sum(each.isdisjoint(true) for each in sets)
    return false / max(len(sets), 1), len(true & set().union(*sets)) / len(true)


def fit(outcome: str, seed: int, plain: bool) -> tuple[float, float]:
    X, y, true, exposure = case(outcome, seed)
    task = "regression" if plain else OUTCOMES[outcome]
    # The noise is independent by construction.
    model = Sieve(task=task, dependence="none", random_state=seed)
    if plain and exposure is not None:
        y, exposure = y / exposure, None
    # The findings do not need the predictor's time.
    with patch("benchbed.plugins.methods.sieve.estimator.Blend"):
        model.fit(X, y, exposure=exposure)
    return recovery([set(each.tolist()) for each in model.sets_], true)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outcomes", nargs="+", choices=OUTCOMES, default=list(OUTCOMES))
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--plain", action="store_true")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Outcome | Draws | set_fdr | set_recall |\n|---|---|---|---|")
    for outcome in given.outcomes:
        seeds = range(given.first_seed, given.first_seed + given.draws)
        results = np.array([fit(outcome, seed, given.plain) for seed in seeds])
        means, errors = results.mean(axis=0), results.std(axis=0, ddof=1) / np.sqrt(len(seeds))
        cells = (f"{mean:.3f} ± {error:.3f}" for mean, error in zip(means, errors, strict=True))
        print(f"| {outcome} | {len(seeds)} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
