"""The problems of learned.py. Each is drawn from a seed, and knows its true columns."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.datasets import load_diabetes

from benchbed.data.dataset import Dataset
from benchbed.data.download import read_manifest
from benchbed.data.planting import Planting, lesson, plant_with_shares
from benchbed.data.teachers import TEACHERS
from benchbed.plugins.datasets import papers, standard
from benchbed.plugins.datasets.rebate import problems, rebate
from benchbed.tasks import as_task

#: Lower seeds shaped the model, or showed a fault in it.
SEED = 2000
#: Recall counts the true columns that explain more of the variance.
SHARE = 0.01
LONG_ROWS = 4000


class Problem(NamedTuple):
    #: What the figures are broken down by.
    table: str
    kind: str
    data: Dataset
    #: The positions of the true columns and their copies, and of those that count for recall.
    true: Sequence[int]
    counted: Sequence[int]


def _statsmodels(name: str) -> Callable[[], Dataset]:
    def load() -> Dataset:
        import statsmodels.datasets

        table = getattr(statsmodels.datasets, name).load_pandas()
        return Dataset(table.exog, table.endog.to_numpy(float), "regression")

    return load


def _progression() -> Dataset:
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    return Dataset(X, y.to_numpy(), "regression")


#: None of these had a part in the model's development.
TABLES: dict[str, Callable[[], Dataset]] = {
    **{name: getattr(papers, name) for name in ("ilpd", "diabetes", "iono", "mfeat")},
    "progression": _progression,
    **{name: getattr(standard, name) for name in ("wpbc", "biodeg", "arrhythmia", "mice", "ozone")},
    "abalone": standard.abalone,
    "fair": _statsmodels("fair"),
    "magic": standard.magic,
    "randhie": _statsmodels("randhie"),
}


def learned() -> Iterator[Problem]:
    """Each teacher with the target's own kind and noise, and with the other kind of outcome."""
    for number, (name, load) in enumerate(TABLES.items()):
        source = load()
        X, family = source.X, as_task(source.task)
        other = "regression" if family.has_classes else "binary"
        tasks = (None, other) if len(X) > LONG_ROWS else (None, other, None)
        for index, (task, teacher) in enumerate(product(tasks, TEACHERS)):
            rng, settings = _rng(number, index), Planting("learned", task=task, teacher=teacher)
            y, roles, shares = plant_with_shares(X, rng, settings, lesson(source.y, family))
            data = Dataset(X, y, task or source.task)
            true = X.columns.get_indexer([*roles.true, *roles.copies])
            counted = X.columns.get_indexer([j for j in roles.true if shares[j] > SHARE])
            yield Problem(name, teacher, data, true.tolist(), counted.tolist())


def libras() -> Iterator[Problem]:
    """Five of 90 columns that follow each other closely, at an R² of 0.95."""
    X = standard.libras().X
    for draw in range(40):
        yield _non_additive(
            "libras", X, ("ReLU network", "maximum")[draw % 2], 0.95, _rng(20, draw)
        )


def long() -> Iterator[Problem]:
    """200,000 x 20, normal or lognormal, with neighbours correlated at 0.9; an R² of 0.8."""
    kinds = product(range(2), (False, True), ("ReLU network", "maximum"))
    for draw, (_, skewed, kind) in enumerate(kinds):
        rng = _rng(21, draw)
        X = _chain(200_000, 20, 0.9, rng)
        yield _non_additive("long", np.exp(X / 2) if skewed else X, kind, 0.8, rng)


def narrow() -> Iterator[Problem]:
    """60 to 600 rows of 6 to 24 columns. A third act linearly, at z from 2.5 to 4.5."""
    for draw in range(100):
        rng = _rng(22, draw)
        n_rows, n_columns = int(60 * 10 ** rng.random()), int(rng.integers(6, 25))
        X = _chain(n_rows, n_columns, rng.uniform(0.1, 0.5), rng)
        true = rng.choice(n_columns, n_columns // 3, replace=False).tolist()
        effects = rng.uniform(2.5, 4.5, len(true)) * rng.choice([-1, 1], len(true)) / n_rows**0.5
        y = X.to_numpy()[:, true] @ effects + rng.normal(size=n_rows)
        yield Problem("narrow", "linear", Dataset(X, y, "regression"), true, true)


def additive() -> Iterator[Problem]:
    """Five curves and staircases on real columns: a number at two levels of noise, and log odds."""
    curves: list[Callable[[np.ndarray], np.ndarray]]
    curves = [lambda z: np.sin(2 * z), np.abs, lambda z: np.floor(1.5 * z), np.exp, np.tanh]
    names = ("iono", "mfeat", "wpbc", "biodeg", "mice", "ozone", "diabetes", "abalone")
    for draw, (name, noise) in enumerate(product(names, (0.2, 0.4, 0.6, None, None))):
        rng, X = _rng(23, draw), _numbers(name)
        true = rng.choice(X.shape[1], 5, replace=False).tolist()
        parts = zip(curves, _standard(X.to_numpy()[:, true]).clip(-3, 3).T, strict=True)
        mean = _standard(np.sum([_standard(curve(z)) for curve, z in parts], axis=0))
        if noise is None:
            data = Dataset(X, (rng.random(len(X)) < expit(3 * mean - 1)).astype(int), "binary")
        else:
            data = Dataset(X, mean + noise * rng.normal(size=len(X)), "regression")
        yield Problem(name, data.task, data, true, true)


def genotypes() -> Iterator[Problem]:
    """ReBATE, but for the multiplexers: a third replicate of each, and all of XOR."""
    for name, files in problems(read_manifest("rebate")).items():
        for replicate in (1, 2, 3) if "xor" in name else (min(3, len(files)),):
            if "plexer" not in name:
                data = rebate(name, replicate)
                assert data.roles is not None
                true = data.X.columns.get_indexer(data.roles.true).tolist()
                yield Problem(name, name[4:9] if "xor" in name else "other", data, true, true)


def real() -> Iterator[Problem]:
    """Real outcomes, with no known truth. The first three tables are short and wide."""
    wide = standard.leukemia()
    # Four classes: the two real ones, each split by the first principal axis of a few genes.
    genes = _standard(wide.X.to_numpy()[:, _rng(24, 0).choice(wide.X.shape[1], 20)])
    halves = genes @ np.linalg.svd(genes, full_matrices=False)[2][0] > 0
    four = Dataset(wide.X, 2 * (wide.y > 0) + halves, "multiclass")
    tables = {"leukemia": wide, "leukemia, four classes": four, "arrhythmia": standard.arrhythmia()}
    tables |= {name: TABLES[name]() for name in ("iono", "mfeat", "biodeg", "progression")}
    for name, data in tables.items():
        yield Problem(name, data.task, data, [], [])


def _rng(*keys: int) -> np.random.Generator:
    return np.random.default_rng([SEED, *keys])


def _standard(values: np.ndarray) -> np.ndarray:
    return np.asarray((values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12))


@cache
def _numbers(name: str) -> pd.DataFrame:
    X = TABLES[name]().X.select_dtypes("number")
    return X.fillna(X.median()).loc[:, X.nunique() > 10]


def _chain(
    n_rows: int, n_columns: int, correlation: float, rng: np.random.Generator
) -> pd.DataFrame:
    lags = np.abs(np.subtract.outer(range(n_columns), range(n_columns)))
    root = np.linalg.cholesky(correlation**lags)
    return pd.DataFrame(rng.normal(size=(n_rows, n_columns)) @ root.T)


def _non_additive(
    table: str, X: pd.DataFrame, kind: str, signal: float, rng: np.random.Generator
) -> Problem:
    true = rng.choice(X.shape[1], 5, replace=False).tolist()
    inputs = _standard(X.to_numpy()[:, true])
    hidden = np.maximum(inputs @ rng.normal(size=(5, 8)) + rng.normal(size=8) / 2, 0)
    mean = _standard(inputs.max(axis=1) if kind == "maximum" else hidden @ rng.normal(size=8))
    y = signal**0.5 * mean + (1 - signal) ** 0.5 * rng.normal(size=len(X))
    return Problem(table, kind, Dataset(X, y, "regression"), true, true)
