"""How long an analyst waits: `python benchmarks/commands.py [small | classes | levels]`."""

import os
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from table import Row, Sections, main, timed
from threadpoolctl import threadpool_limits

from benchbed.methods import Sieve

ROUNDS = 3


def customers(n_rows: int = 400) -> pd.DataFrame:
    """24 correlated numbers and 6 text columns. Two classes follow three and one of them."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 24)) + rng.normal(size=(n_rows, 1)) / 2
    text = {f"t{j}": rng.choice(list("abcdefg")[: 2 + j], n_rows) for j in range(6)}
    odds = 1.5 * X[:, 0] + np.abs(X[:, 1]) * 1.5 - X[:, 2] + 1.5 * (text["t2"] == "a") - 1.5
    y = np.where(odds + rng.logistic(size=n_rows) > 0, "left", "stayed")
    return pd.DataFrame(X.round(3)).add_prefix("x").assign(**text, y=y)


def classes(n_rows: int, n_columns: int, count: int) -> pd.DataFrame:
    """Each class has a centre of its own in the first five columns."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, n_columns)), rng.integers(count, size=n_rows)
    X[:, :5] += 1.5 * rng.normal(size=(count, 5))[y]
    return pd.DataFrame(X.round(3)).add_prefix("x").assign(y=[f"c{code}" for code in y])


def wall_seconds(commands: Sequence[Sequence[str] | pd.DataFrame]) -> list[float]:
    """Medians of interleaved runs with no cached cell, after one that compiles the kernels.

    A frame stands for the default command on that table.
    """
    os.environ["MLFLOW_TRACKING_URI"] = "sqlite:///mlflow.db"
    with tempfile.TemporaryDirectory() as folder:

        def run(k: int, turn: int) -> float:
            if isinstance(words := commands[k], pd.DataFrame):
                words.to_csv(Path(folder, "t.csv"), index=False)
                words = ["dataset=file", "dataset.path=t.csv", "dataset.target=y"]
            own = ["out=out", f"cache_dir=cache{k}-{turn}"]
            return timed([sys.executable, "-m", "benchbed", *words, *own], folder)[0]

        run(0, ROUNDS)
        times = [[run(k, turn) for k in range(len(commands))] for turn in range(ROUNDS)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def ratio(ours: float, theirs: float) -> str:
    return f"{ours / theirs:.2f} times as long ({ours:.1f} s, {theirs:.1f} s)"


def fit_seconds(model: Any, frame: pd.DataFrame, clock: Callable[[], float]) -> float:
    with warnings.catch_warnings(action="ignore"):
        start = clock()
        model.fit(frame.drop(columns="y"), frame["y"])
        return clock() - start


def small() -> Iterator[Row]:
    from interpret.glassbox import ExplainableBoostingClassifier

    ours, svm = wall_seconds([frame := customers(), ["method=svm", "dataset=divorce"]])
    work = "The default command, 400 x 30 with text columns, against"
    yield f"{work} `method=svm dataset=divorce`", ratio(ours, svm), "at most 1.6"
    ebm = fit_seconds(ExplainableBoostingClassifier(), frame, time.perf_counter)
    yield f"{work} one default EBM fit", ratio(ours, ebm), "at most 0.3"


def many_classes() -> Iterator[Row]:
    from lightgbm import LGBMClassifier

    with threadpool_limits(1):
        fit_seconds(Sieve(), classes(200, 6, 3), time.process_time)
        models = Sieve(n_jobs=1, random_state=0), LGBMClassifier(n_jobs=1, verbose=-1)
        times = [fit_seconds(each, classes(3000, 20, 60), time.process_time) for each in models]
    yield "`sieve`, 3,000 x 20 with 60 classes, against LightGBM", ratio(*times), "at most 0.4"
    times = wall_seconds([classes(1500, 10, 2), classes(1500, 10, 50)])[::-1]
    yield "The default command, 1,500 x 10, 50 classes against two", ratio(*times), "at most 4"


def levels() -> Iterator[Row]:
    frame, rng = classes(1500, 10, 2), np.random.default_rng(1)
    shops = [f"shop {code}" for code in rng.integers(300, size=len(frame))]
    times = wall_seconds([frame, frame.assign(shop=shops)])[::-1]
    work = "The default command, 1,500 x 10, with a text column of 300 levels against without"
    yield work, ratio(*times), "at most 2"


SECTIONS: Sections = {"small": small, "classes": many_classes, "levels": levels}

if __name__ == "__main__":
    main(SECTIONS)
