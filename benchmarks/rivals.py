"""Each rival at its defaults, on a problem of the kind that it was made for.

    python benchmarks/rivals.py [METHOD...]

It prints the table of docs/methods.md, and needs the `rivals` extra.
"""

import sys
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from benchbed.execution.spec import MethodSpec, built_in_config
from benchbed.loading.targets import build
from benchbed.tasks import censored

DRAWS = 3
#: These get one draw.
SLOW = ("bart", "ebm", "lassonet")
Outcome = Callable[[np.ndarray, np.random.Generator], np.ndarray]


class Example(NamedTuple):
    """The columns are standard normal, and the first `n_true` of them are true."""

    text: str
    shape: tuple[int, int]
    n_true: int
    outcome: Outcome
    #: This many later columns are near copies of the true ones, and count as their originals.
    n_copies: int = 0
    #: If given, each column is cut into this many levels of equal size.
    n_levels: int = 0

    def draw(self, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """X, y, and for each column the true one that it is or copies, or -1."""
        rng = np.random.default_rng(seed)
        X, originals = rng.normal(size=self.shape), np.full(self.shape[1], -1)
        end = self.n_true + self.n_copies
        originals[:end] = np.arange(end) % self.n_true
        copies = slice(self.n_true, end)
        X[:, copies] = X[:, originals[copies]] + 0.1 * X[:, copies]
        if self.n_levels:
            X = np.floor(self.n_levels * uniform(X.T)).T
        return X, self.outcome(X.T, rng), originals


def noisy(signal: Callable[[np.ndarray], np.ndarray], spread: float = 1.0) -> Outcome:
    return lambda x, rng: signal(x) + spread * rng.normal(size=x.shape[1])


def uniform(x: np.ndarray) -> np.ndarray:
    return (x.argsort().argsort() + 0.5) / x.shape[-1]


def friedman(x: np.ndarray) -> np.ndarray:
    a, b, c, d, e = uniform(x[:5])
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def additive(x: np.ndarray) -> np.ndarray:
    return -2 * np.sin(2 * x[0]) + x[1] ** 2 + x[2] + np.exp(-x[3])


def waves(x: np.ndarray) -> np.ndarray:
    return np.sin(5 * uniform(x[0])) * np.cos(5 * uniform(x[1])) ** 3


def genotype_xor(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Whether an odd number of three are heterozygous."""
    return np.sum(x[:3] == 1, axis=0) % 2


def logistic(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.random(x.shape[1]) < expit(x[:5].sum(axis=0))


def risk(x: np.ndarray) -> np.ndarray:
    """The function of gcrnet's three examples."""
    return x[0] + x[0] * x[1] + np.log(np.abs(x[1]) + 0.1) + np.exp(x[2] + x[3])


def weibull_times(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    times = np.exp((np.log(rng.exponential(size=x.shape[1])) - risk(x)) / 2)
    events = rng.random(len(times)) > 0.1
    return censored(times * np.where(events, 1, rng.random(len(times))), events)


LINEAR = Example("Sparse linear", (300, 100), 15, noisy(lambda x: x[:15].sum(axis=0) / 2))
FEW = Example("Sparse linear", (300, 100), 5, noisy(lambda x: x[:5].sum(axis=0) / 2))
FRIEDMAN = Example("Friedman's first problem", (500, 20), 5, noisy(friedman))
CURVES = Example("A sum of curves", (300, 256), 4, noisy(additive))
COPIES = Example(
    "Linear, with 30 near copies", (300, 100), 3, noisy(lambda x: [3, 2, 2] @ x[:3]), 30
)
XOR = Example("XOR", (500, 200), 2, lambda x, rng: x[0] * x[1] > 0)
GCRNET = [
    Example("Its regression example", (300, 20), 4, noisy(risk)),
    Example("Its two classes", (300, 20), 4, lambda x, rng: rng.random(300) < expit(risk(x))),
    Example("Its censored times", (300, 20), 4, weibull_times),
]
EXAMPLES = {
    "lasso": [FEW],
    "forest_sized": [FRIEDMAN],
    "boruta": [FRIEDMAN],
    "boosting": [FRIEDMAN],
    "mutual_info_sized": [CURVES._replace(shape=(1000, 20))],
    "mrmr": [COPIES],
    "hsic_lasso": [CURVES],
    "stg": [Example("Its example, sin(x1) cos³(x2)", (1000, 20), 2, noisy(waves, 0))],
    "deep_lasso": [FRIEDMAN._replace(shape=(2000, 20))],
    "gcrnet": GCRNET,
    "lassonet": [FEW, FRIEDMAN],
    "products": [XOR],
    "susie": [FEW],
    "ipss": [FRIEDMAN],
    "knockoffs": [LINEAR],
    "multisurf": [Example("XOR of three genotypes", (500, 20), 3, genotype_xor, n_levels=3)],
    "ebm": [FRIEDMAN._replace(shape=(500, 10))],
    "bart": [FRIEDMAN._replace(shape=(250, 20))],
    "dcrt": [FEW, Example("Sparse logistic", (300, 50), 5, logistic)],
    "cfi": [FRIEDMAN._replace(shape=(500, 10))],
    "loco": [FRIEDMAN._replace(shape=(500, 10))],
}


def trial(name: str, example: Example, seed: int, **settings: Any) -> tuple[float, ...]:
    """`top_p`, recall, FDR and CPU seconds. A method that only ranks has no recall or FDR."""
    X, y, originals = example.draw(seed)
    spec = MethodSpec.from_config({"name": name, **built_in_config(f"method/{name}")})
    model = build(spec.call).set_params(random_state=seed, **settings)
    start = time.process_time()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        model.fit(X, y)
    seconds = time.process_time() - start
    # Ties go to the later columns, which are noise.
    best = originals[np.argsort(model.feature_importances_, kind="stable")[-example.n_true :]]
    if not hasattr(model, "get_support"):
        return len(set(best) - {-1}) / example.n_true, np.nan, np.nan, seconds
    chosen = originals[model.get_support()]
    top_p, recall = (len(set(each) - {-1}) / example.n_true for each in (best, chosen))
    return top_p, recall, np.sum(chosen < 0) / max(1, len(chosen)), seconds


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(EXAMPLES):
        raise SystemExit(f"No rival {', '.join(unknown)}. Choose from: {', '.join(EXAMPLES)}.")
    print("| `method` | Problem | Rows x columns | `top_p` | Recall | FDR | CPU seconds |")
    print("|---" * 7 + "|")
    for name in sys.argv[1:] or EXAMPLES:
        for example in EXAMPLES[name]:
            draws = range(1 if name in SLOW else DRAWS)
            *shares, seconds = np.mean([trial(name, example, seed) for seed in draws], axis=0)
            cells = [f"`{name}`", example.text, "{:,} x {}".format(*example.shape)]
            cells += [*(f"{share:.2f}".replace("nan", "") for share in shares), f"{seconds:.1f}"]
            print(f"| {' | '.join(cells)} |", flush=True)
