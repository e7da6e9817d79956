"""Sparse tables: `python benchmarks/sparse_tables.py [speed | growth | words]`.

`words` plants outcomes on real word counts: those of the functions in Python's standard library.
"""

import ast
import sysconfig
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer
from table import Row, Sections, main
from threadpoolctl import threadpool_limits
from yardstick import N_TRUE, Cost, in_fresh_process, timed_fit

from benchbed.methods import AdaptiveGroupLasso, Sieve

ROWS, COLUMNS, SHARE = 20_000, 100_000, 0.001
KINDS = {"even": "equally rare columns", "zipf": "Zipf's frequencies", "classes": "two classes"}
METHODS = {
    "sieve": partial(Sieve, n_jobs=1, random_state=0),
    "agl": partial(AdaptiveGroupLasso, n_jobs=1, device="cpu", random_state=0),
}
#: Lower seeds shaped the screening.
SEED = 1000


def table(kind: str, rows: int, share: float, seed: int = SEED) -> tuple[Any, Any, np.ndarray]:
    """Counts, the outcome and its true columns. With two classes, those are 200 to 1,000 cells."""
    rng, count = np.random.default_rng(seed), int(rows * COLUMNS * share)
    odds = np.ones(COLUMNS) if kind == "even" else 1 / (np.arange(COLUMNS) + 30)
    sizes = rng.multinomial(count, rng.permutation(odds / odds.sum()))
    places = rng.integers(rows, size=count, dtype=np.int32), np.append(0, sizes.cumsum())
    X = sparse.csc_array((1.0 + rng.poisson(0.5, count), *places), (rows, COLUMNS))
    X.sum_duplicates()
    least = (200 if kind == "classes" else 20) * count / 2e6
    true = rng.choice(np.flatnonzero((sizes >= least) & (sizes <= 5 * least)), N_TRUE, False)
    mean = np.log2(1 + X[:, true].toarray()) @ (2 * rng.choice([-1, 1], N_TRUE))
    y = rng.random(rows) < expit(mean) if kind == "classes" else mean + rng.normal(size=rows)
    return X.tocsr(), y * 1, true


def cost(estimator: Any, kind: str, rows: int = ROWS, share: float = SHARE) -> Cost:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        X, y, true = table(kind, rows, share)
        estimator.fit(X[:300][:, :10].toarray() + np.eye(300, 10), y[:300])
        return timed_fit(estimator, X, y, true)


def _lightgbm(kind: str) -> Cost:
    from lightgbm import LGBMClassifier, LGBMRegressor

    model = LGBMClassifier if kind == "classes" else LGBMRegressor
    return cost(model(n_jobs=1, verbose=-1), kind)


def _found(each: Cost) -> str:
    return f"{each.n_true} of {N_TRUE} true columns and {each.n_false} false"


def speed() -> Iterator[Row]:
    for kind, described in KINDS.items():
        theirs = in_fresh_process(_lightgbm, kind).cpu_seconds
        for name, make in METHODS.items():
            ours = in_fresh_process(cost, make(), kind)
            yield (
                f"`{name}`, sparse 20,000 x 100,000, {described}, against LightGBM",
                f"{ours.cpu_seconds / theirs:.2f} times as long ({ours.cpu_seconds:.1f} s, "
                f"{theirs:.1f} s); {ours.megabytes:,.0f} MB; {_found(ours)}",
                f"at most {2 if name == 'sieve' else 3}, in 2 GB",
            )


def growth() -> Iterator[Row]:
    for name, make in METHODS.items():
        base = in_fresh_process(cost, make(), "even")
        for what, size in ("rows", (10 * ROWS, SHARE)), ("share not 0", (ROWS, 10 * SHARE)):
            large = in_fresh_process(cost, make(), "even", *size)
            yield (
                f"`{name}`, that sparse table with ten times the {what}",
                f"{large.cpu_seconds / base.cpu_seconds:.1f} times the time, "
                f"{large.megabytes / base.megabytes:.1f} times the peak memory; {_found(large)}",
                "at most 12",
            )


def word_counts() -> Any:
    """(functions, words), without the library's tests, and with copies of a function once."""
    root, texts = Path(sysconfig.get_path("stdlib")), dict[str, None]()
    for file in sorted(root.rglob("*.py")):
        if {"test", "tests", "site-packages", "idle_test"}.isdisjoint(file.relative_to(root).parts):
            functions = ast.walk(ast.parse(file.read_bytes()))
            texts |= {ast.unparse(f): None for f in functions if isinstance(f, ast.FunctionDef)}
    return sparse.csc_array(CountVectorizer(min_df=2, dtype=np.float64).fit_transform(texts))


def words(draws: int = 20, seed: int = SEED) -> Iterator[Row]:
    """Ten words of 30 or more functions act, by their presence or the logarithm of their count."""
    X = word_counts()
    sizes, n_rows = np.diff(X.indptr), X.shape[0]
    for kind in "a number", "two classes", "pure noise":
        scores = []
        for draw in range(seed, seed + draws):
            rng = np.random.default_rng(draw)
            true = rng.choice(np.flatnonzero(sizes >= 30), 10, replace=False)
            counts = X[:, true].toarray()
            shapes = np.where(rng.random(10) < 0.5, counts > 0, np.log2(1 + counts))
            mean = shapes @ (rng.choice([-1, 1], 10) * rng.uniform(5, 15, 10) / sizes[true] ** 0.5)
            y = mean * (kind == "a number") + rng.standard_t(5, n_rows) / np.sqrt(5 / 3)
            if kind == "two classes" or (kind == "pure noise" and draw % 2):
                y = (rng.random(n_rows) < expit(2.5 * mean * (kind != "pure noise") - 1.5)) * 1
            with warnings.catch_warnings(action="ignore"):
                sets = Sieve(random_state=draw, n_jobs=1, dependence="none").fit(X, y).sets_
            false = sum(kind == "pure noise" or not np.isin(each, true).any() for each in sets)
            recall = np.isin(true, np.concatenate([[-1], *sets])).mean()
            scores.append((false / max(len(sets), 1), recall))
        means, errors = np.mean(scores, axis=0), np.std(scores, axis=0, ddof=1) / np.sqrt(draws)
        yield (
            f"{n_rows:,} x {X.shape[1]:,} word counts, {kind}, {draws} draws",
            f"set_fdr {means[0]:.3f} ± {errors[0]:.3f}, "
            f"set_recall {means[1]:.3f} ± {errors[1]:.3f}",
            "set_fdr 0.1",
        )


SECTIONS: Sections = {"speed": speed, "growth": growth, "words": words}

if __name__ == "__main__":
    main(SECTIONS)
