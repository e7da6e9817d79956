"""How well a model's intervals and probabilities hold on fresh rows. See docs/model.md."""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

from benchbed.notebook import explain

FRESH_ROWS, BINS = 5000, 10
OUTCOMES = ("normal noise", "skewed, growing noise", "two classes")


def draw(outcome: str, n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Three of eight columns matter."""
    X = rng.normal(size=(n_rows, 8))
    signal = X[:, 0] + 1.5 * np.sin(1.5 * X[:, 1]) + 0.7 * np.abs(X[:, 2]) - 1
    if outcome == "two classes":
        y = (rng.random(n_rows) < expit(1.5 * signal)).astype(int)
    elif outcome == "normal noise":
        y = signal + rng.normal(size=n_rows)
    else:
        y = signal + np.exp(X[:, 0] / 2) * rng.exponential(size=n_rows)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def measure(outcome: str, n_rows: int, seed: int) -> float:
    """The intervals' coverage, or the mean gap between probability and share over equal bins."""
    rng = np.random.default_rng(seed)
    train, fresh = draw(outcome, n_rows, rng), draw(outcome, FRESH_ROWS, rng)
    with warnings.catch_warnings(action="ignore"):
        found = explain(train, target="y").predict(fresh)
    if "low" in found:
        return float(fresh["y"].between(found["low"], found["high"]).mean())
    chance = found["probability.1"].to_numpy()
    gaps = (chance - fresh["y"].to_numpy())[np.argsort(chance)]
    return float(np.abs(gaps.reshape(BINS, -1).mean(axis=1)).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=400)
    parser.add_argument("--seeds", type=int, default=4)
    options = parser.parse_args()
    for outcome in OUTCOMES:
        values = [measure(outcome, options.rows, seed) for seed in range(options.seeds)]
        print(f"{outcome}: mean {np.mean(values):.3f}, by seed {np.round(values, 3)}", flush=True)


if __name__ == "__main__":
    main()
