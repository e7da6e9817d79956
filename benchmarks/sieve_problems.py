"""Generated problems of many kinds, for benchmarks/sieve.py. Each maps a seed to a `Dataset`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from benchbed.data.dataset import Dataset, Roles
from benchbed.plugins.datasets._generated import names, table
from benchbed.plugins.datasets.regressions import correlated

Problem = Callable[[int], Dataset]
Rule = Callable[[np.ndarray, np.ndarray], np.ndarray]


def encode(X: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Text as indicator columns, and the name of the feature behind each column."""
    encoded = pd.get_dummies(X, prefix_sep="=")
    return encoded.to_numpy(float), np.array([name.partition("=")[0] for name in encoded.columns])


def normal(
    n_rows: int, n_columns: int, n_true: int, rule: Rule, task: str = "regression"
) -> Problem:
    """`rule` maps the true columns, shape (`n_true`, rows), and normal noise to the target."""

    def generate(seed: int) -> Dataset:
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n_rows, n_columns))
        y = rule(X[:, :n_true].T, rng.normal(size=n_rows))
        return Dataset(table(X), y, task, roles=Roles(names(n_true)))

    return generate


def four_classes(x: np.ndarray, noise: np.ndarray) -> np.ndarray:
    return np.asarray(np.argmax([x[0] + noise, x[1], x[2] * x[3], x[4] ** 2 - 1], axis=0))


def text(seed: int) -> Dataset:
    data = normal(800, 40, 4, lambda x, noise: x[3] / 2 + noise)(seed)
    levels = np.random.default_rng([seed, 1]).integers(6, size=(20, 800))
    words = dict(zip(names(3) + names(21)[4:], np.array(list("abcdef"))[levels], strict=True))
    y = data.y + (levels[0] < 2) + (levels[1] % 2 == levels[2] % 2)
    return replace(data, X=data.X.assign(**words), y=y)


def skewed(seed: int) -> Dataset:
    data = correlated(seed, 800, 100, n_true=5, correlation=0.7)
    return replace(data, X=data.X.apply(np.exp))


def grouped(seed: int) -> Dataset:
    """60 subjects with 10 similar rows each, and an effect of the subject on the target."""
    rng = np.random.default_rng(seed)
    subject = np.arange(600) // 10
    X = rng.normal(size=(60, 60))[subject] + 0.4 * rng.normal(size=(600, 60))
    y = X[:, 0] + X[:, 1] + rng.normal(size=60)[subject] + 0.5 * rng.normal(size=600)
    return Dataset(table(X), y, "regression", groups=subject, roles=Roles(names(2)))


def copies_and_constants(seed: int) -> Dataset:
    data = normal(500, 50, 3, lambda x, noise: x[0] + x[1] * x[2] + noise)(seed)
    near = data.X["x2"] + 0.1 * np.random.default_rng([seed, 1]).normal(size=500)
    X = data.X.assign(same=data.X["x1"], near=near, zero=0.0, one=1.0)
    return replace(data, X=X, roles=Roles(names(3), {"same": "x1", "near": "x2"}))


def repeated_rows(seed: int) -> Dataset:
    data = normal(100, 30, 3, lambda x, noise: x.sum(axis=0) + noise)(seed)
    return replace(data, X=pd.concat([data.X] * 3, ignore_index=True), y=np.tile(data.y, 3))


def sum_of(n_rows: int, n_columns: int, n_true: int, effect: float) -> Problem:
    return normal(n_rows, n_columns, n_true, lambda x, noise: effect * x.sum(axis=0) + noise)


def parity(n_columns: int, n_true: int) -> Problem:
    return normal(1000, n_columns, n_true, lambda x, _: x.prod(axis=0) > 0, "binary")


GENERAL: list[tuple[str, Problem]] = [
    ("Four classes, 800 x 100", normal(800, 100, 5, four_classes, "multiclass")),
    ("Text columns, two of them interacting, 800 x 40", text),
    ("Skewed columns, neighbours correlated at 0.7, 800 x 100", skewed),
    ("30 weak effects, 1,000 x 100", sum_of(1000, 100, 30, effect=0.13)),
    ("Parity of three columns, 1,000 x 100", parity(100, 3)),
    ("5 effects, 100 x 2,000", sum_of(100, 2000, 5, effect=1.0)),
    ("60 groups of 10 similar rows, 60 columns", grouped),
    ("The same, with no `groups` given", lambda seed: replace(grouped(seed), groups=None)),
    ("Copies, near copies and constants, 500 x 54", copies_and_constants),
    ("100 rows entered three times, 30 columns", repeated_rows),
    ("2 effects, 30 x 8", sum_of(30, 8, 2, effect=1.0)),
]
LIMITS: list[tuple[str, Problem]] = [
    (
        "Neighbours correlated at 0.9, 700 x 100",
        partial(correlated, n_samples=700, n_features=100, correlation=0.9),
    ),
    ("20 faint effects, 500 x 100", sum_of(500, 100, 20, effect=0.12)),
    ("Parity of three columns, 1,000 x 1,000", parity(1000, 3)),
    ("Parity of four columns, 1,000 x 16", parity(16, 4)),
    (
        "One of two columns changes only the spread, 1,000 x 50",
        normal(1000, 50, 2, lambda x, noise: x[0] + np.exp(x[1] / 2) * noise),
    ),
]
