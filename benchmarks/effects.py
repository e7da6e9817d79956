"""Coverage and bias of the effects' intervals, for every family and design.

python benchmarks/effects.py [--draws 200] [--families binary,count] [--designs groups,order]

The columns are real and correlated: scikit-learn's breast cancer table. A treatment depends on a
confounder, which acts through a curve. Both are covariates. The regression is given the two
findings, of which one is straight and one bends, so no selection is run. With `--slight`, that bend
is too slight for the rows to show.
"""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import signal, stats
from scipy.special import expit, logit, softmax
from sklearn.datasets import load_breast_cancer

from benchbed.data import Dataset
from benchbed.data.encoded import encode
from benchbed.explanation.effects import Effects
from benchbed.explanation.margins import Margins
from benchbed.explanation.outcome import Outcome
from benchbed.explanation.structure import covariates_alone, find_structure
from benchbed.explanation.terms import Basis
from benchbed.tasks import TASKS, censored

DESIGNS = ("plain", "groups", "order", "weights")
COLUMNS = {"confounder": "mean radius", "straight": "mean compactness", "bent": "worst texture"}
TABLE = stats.zscore(load_breast_cancer(as_frame=True).data[list(COLUMNS.values())])
N_ROWS, GROUP_ROWS = 560, 8
#: What each of three classes makes of the predictor.
LOADINGS = np.array([0.0, 1.0, -0.5])


class Draw:
    def __init__(self, family: str, design: str, seed: int, is_slight: bool) -> None:
        rng = np.random.default_rng([seed, DESIGNS.index(design)])
        self.family, self.is_slight = family, is_slight
        self.design: dict[str, Any] = {}
        X = pd.DataFrame(np.asarray(TABLE)[rng.permutation(569)[:N_ROWS]], columns=list(COLUMNS))
        # What the rows share beside their columns, and normal scores of each row's own noise.
        self.shared, noise = np.zeros(N_ROWS), rng.normal(size=N_ROWS)
        if design in ("groups", "order"):  # Neighbours become alike in the straight finding.
            alike = np.repeat(rng.normal(size=N_ROWS), GROUP_ROWS)[:N_ROWS]
            alike = (alike if design == "groups" else _series(rng, 0.9)) + rng.normal(size=N_ROWS)
            X = X.sort_values("straight").iloc[alike.argsort().argsort()].reset_index(drop=True)
        if design == "groups":  # Their intercepts oppose the finding's effect within them.
            groups = self.design["groups"] = np.arange(N_ROWS) // GROUP_ROWS
            means = X["straight"].groupby(groups).transform("mean").to_numpy()
            self.shared = 0.8 * rng.normal(size=N_ROWS)[groups] - means
        elif design == "order":
            self.design["order"], noise = np.arange(N_ROWS), _series(rng, 0.7)
        elif design == "weights":
            self.design["weights"] = np.exp(0.4 * X["bent"] + 0.5 * rng.normal(size=N_ROWS))
        X["treated"] = (rng.random(N_ROWS) < expit(1.2 * _bump(X["confounder"]))) * 1.0
        self.X = X
        y = self._outcome(self.predictor(), stats.norm.cdf(noise), rng)
        self.dataset = Dataset(X, y, family, adjust=["treated", "confounder"], **self.design)

    def predictor(self, **given: float) -> np.ndarray:
        X = dict(zip(self.X, self.X.to_numpy().T, strict=True)) | given
        bent = (
            0.9 * np.tanh(X["bent"]) if self.is_slight else 1.6 * np.logaddexp(0, 3 * X["bent"]) / 3
        )
        curves = 0.7 * _bump(X["confounder"]) + bent
        return np.asarray(curves + 0.6 * X["straight"] - 0.8 * X["treated"] + self.shared)

    def _outcome(self, eta: np.ndarray, u: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """By each family's quantile function, so that `u` carries any dependence."""
        match self.family:
            case "regression":
                return eta + 1.5 * stats.t.ppf(u, 6)
            case "binary":
                return (eta + logit(u) > 0) * 1
            case "ordinal":
                return np.searchsorted([-1.5, -0.3, 0.5, 1.8], eta + logit(u))
            case "multiclass":
                return np.sum(softmax(np.outer(eta, LOADINGS), 1).cumsum(1) < u[:, None], axis=1)
            case "count":
                exposure = self.design["exposure"] = rng.uniform(0.5, 3, N_ROWS)
                return stats.nbinom.ppf(u, 2, 2 / (2 + exposure * np.exp(eta)))
            case "positive":
                return stats.gamma.ppf(u, 1.5) * np.exp(eta)
            case "survival":
                times, ends = -np.log(u) / np.exp(eta), rng.exponential(2, N_ROWS)
                return censored(np.minimum(times, ends), times <= ends)
        raise ValueError(self.family)

    def truth(self, feature: str, start: Any, end: Any) -> float:
        """On the link's scale. Of three classes, for the second."""
        ends = [self.predictor(**{feature: value}) for value in (start, end)]
        if self.family == "multiclass":
            ends = [softmax(np.outer(each, LOADINGS), axis=1)[:, 1] for each in ends]
            ends = [logit(np.average(each, weights=self.design.get("weights"))) for each in ends]
        return float(np.mean(ends[1] - ends[0]))

    def estimates(self) -> Iterator[dict[str, object]]:
        data = encode(self.dataset)
        found = find_structure(covariates_alone(Basis(data), Outcome.of(data, "y")), [1, 2])
        effects = Effects(Margins(found.regression, found.scale))
        for j, name in enumerate(self.X):
            each = next(e for e in effects.contrasts(j, "finding") if e.label in (None, "1"))
            link = float if each.measure == "difference" else np.log
            estimate, low, high = map(link, (each.estimate, each.low, each.high))
            true = self.truth(name, each.start, each.end)
            yield {
                "column": name,
                "covered": low <= true <= high,
                "error": estimate - true,
                "true": true,
            }


def _bump(x: Any) -> Any:
    return 2.5 * np.exp(-((x - 0.6) ** 2)) - 1


def _series(rng: np.random.Generator, rho: float) -> np.ndarray:
    shocks = rng.normal(size=N_ROWS + 100) * np.sqrt(1 - rho**2)
    return np.asarray(signal.lfilter([1], [1, -rho], shocks)[100:])


def summary(rows: pd.DataFrame) -> str:
    means = rows.groupby("column", sort=False)[["covered", "error", "true"]].mean()
    cells = (f"{m.covered:.0%}, {m.error / m.true:+.0%}" for m in means.itertuples())
    return " | ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--families", default=",".join(TASKS))
    parser.add_argument("--designs", default=",".join(DESIGNS))
    parser.add_argument("--slight", action="store_true")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.draws)
    print("Coverage and bias | | confounder | straight | bent | treated")
    for family in options.families.split(","):
        for design in options.designs.split(","):
            draws = (Draw(family, design, seed, options.slight) for seed in seeds)
            rows = pd.DataFrame(row for draw in draws for row in draw.estimates())
            print(f"| {family} | {design} | {summary(rows)} |", flush=True)


if __name__ == "__main__":
    main()
