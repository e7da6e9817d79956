"""How true an explanation's directions, importances and bands are, on outcomes with known curves.

python benchmarks/effects.py [--draws 10] [--first-seed 100]
"""

import argparse
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import spearmanr

from benchbed.data import Dataset
from benchbed.notebook import explain
from benchbed.results.explanation import Effect

N_ROWS, N_COLUMNS, N_TRUE = 600, 12, 5
#: Each with whether it is monotone.
CURVES: list[tuple[Callable[[np.ndarray], np.ndarray], bool]] = [
    (lambda x: x, True),
    (lambda x: np.tanh(2 * x), True),
    (lambda x: np.maximum(x, 0), True),
    (lambda x: np.exp(x / 2), True),
    (lambda x: np.abs(x), False),
]
SIZES = np.array([1.0, 0.78, 0.6, 0.44, 0.3])
_NORMAL = np.random.default_rng(0).normal(size=100_000)


class Outcome:
    """A sum of curves of the first columns. Neighbours are correlated at `correlation`."""

    def __init__(self, seed: int, correlation: float, classes: bool) -> None:
        self.rng, self.classes = np.random.default_rng(seed), classes
        self.order = self.rng.permutation(N_TRUE)
        self.weights = self.rng.permutation(SIZES) * self.rng.choice([-1, 1], N_TRUE)
        self.covariance = correlation ** np.abs(np.subtract.outer(*[np.arange(N_COLUMNS)] * 2))
        self.X = self.rng.multivariate_normal(np.zeros(N_COLUMNS), self.covariance, N_ROWS)
        mean, draws = self.mean(self.X), self.rng.normal(size=N_ROWS)
        self.y = self.rng.random(N_ROWS) < mean if classes else mean + 0.7 * draws

    def mean(self, X: np.ndarray) -> np.ndarray:
        curves = [CURVES[k][0] for k in self.order]
        total = sum(
            weight * (curve(X[..., j]) - curve(_NORMAL).mean()) / curve(_NORMAL).std()
            for j, (weight, curve) in enumerate(zip(self.weights, curves, strict=True))
        )
        return np.asarray(expit(2 * total) if self.classes else total)

    def importance(self, j: int) -> float:
        """The variance of the mean that is left given the other true columns."""
        precision = np.linalg.inv(self.covariance[:N_TRUE, :N_TRUE])
        X = np.repeat(self.X[None, :, :N_TRUE], 100, axis=0)
        X[..., j] -= X @ precision[j] / precision[j, j]
        X[..., j] += self.rng.normal(size=X.shape[:2]) / np.sqrt(precision[j, j])
        return float(self.mean(X).var(axis=0).mean())

    def curve(self, j: int, effect: Effect) -> np.ndarray:
        """The true accumulated local effects at the effect's points, on a fine grid."""
        edges = np.quantile(self.X[:, j], np.linspace(0, 1, 41))
        upper = np.searchsorted(edges, self.X[:, j]).clip(1, 40)
        low, high = self.X.copy(), self.X.copy()
        low[:, j], high[:, j] = edges[upper - 1], edges[upper]
        steps = np.bincount(upper, self.mean(high) - self.mean(low)) / np.bincount(upper).clip(1)
        heights = steps.cumsum()
        own = heights[upper - 1] + self.mean(self.X) - self.mean(low)
        at_points = np.interp(np.array(effect.points, dtype=float), edges, heights)
        return np.asarray(at_points - own.mean() + self.mean(self.X).mean())


def measure(outcome: Outcome, seed: int) -> dict[str, list[float]]:
    frame = pd.DataFrame(outcome.X)
    data = Dataset(frame, outcome.y, "binary" if outcome.classes else "regression")
    with warnings.catch_warnings(action="ignore"):
        explanation = explain(data, repeats=1, seed=seed)._study.jobs[0].explanation
    assert explanation is not None
    found = {int(each.features[0]): each for each in explanation.findings}
    true = [j for j in range(N_TRUE) if j in found]
    covered = []
    for j in true:
        effect = found[j].effect
        assert effect is not None
        curve = outcome.curve(j, effect)
        covered += ((effect.low[0] <= curve) & (curve <= effect.high[0])).tolist()
    estimated = [found[j].importance if j in found else 0.0 for j in range(N_TRUE)]
    return {
        "true columns that lead a finding": [j in found for j in range(N_TRUE)],
        "monotone directions right": [
            found[j].direction == ("up" if outcome.weights[j] > 0 else "down")
            for j in true
            if CURVES[outcome.order[j]][1]
        ],
        "rank correlation of importances": [
            spearmanr(estimated, [outcome.importance(j) for j in range(N_TRUE)]).statistic
        ],
        "points inside the 95% band": covered,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    options = parser.parse_args()
    seeds, rows = range(options.first_seed, options.first_seed + options.draws), {}
    for classes in (False, True):
        for correlation in (0.0, 0.7):
            each = [measure(Outcome(seed, correlation, classes), seed) for seed in seeds]
            name = f"{'classes' if classes else 'number'}, correlation {correlation}"
            rows[name] = {key: np.concatenate([e[key] for e in each]).mean() for key in each[0]}
    print(pd.DataFrame(rows).round(3).to_string())


if __name__ == "__main__":
    main()
