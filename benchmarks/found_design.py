"""`sieve` on tables whose groups or order nobody declared, against the declared design.

python benchmarks/found_design.py [--draws 100] [groups | order]
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from designs_problems import CURVES, autoregression, outcome, standard, walks
from sklearn.datasets import load_breast_cancer
from statsmodels.datasets import macrodata

from benchbed.data.assembly import to_dataset
from benchbed.data.encoded import encode
from benchbed.methods import Sieve
from benchbed.preprocessing import Preprocessor

#: Lower seeds shaped the checks.
FIRST_SEED = 2000
TRUE = {"x0", "x1", "x2"}
#: A kind of table: its name, the table, and the same with its design declared by these keys.
Case = tuple[str, pd.DataFrame, pd.DataFrame, dict[str, Any]]


def _table(
    rng: np.random.Generator, X: np.ndarray, errors: np.ndarray, size: float
) -> pd.DataFrame:
    """The first three columns matter, one through a curve. A quarter of outcomes are classes."""
    curve = standard(CURVES[rng.integers(len(CURVES))](X[:, 1]))
    kind = "binary" if rng.random() < 0.25 else "number"
    signal = size * (X[:, 0] + curve - 1.5 * X[:, 2]) * (1.5 if kind == "binary" else 1)
    return pd.DataFrame(X.round(2)).add_prefix("x").assign(y=outcome(rng, kind, signal, errors))


def grouped(seed: int) -> Iterator[Case]:
    """30 to 60 units of about 4 to 10 rows. All columns but two follow the unit.

    In half the draws the units are patients of the Wisconsin breast cancer table.
    """
    rng = np.random.default_rng(seed)
    count, size, width = rng.integers(30, 61), rng.integers(4, 11), rng.integers(10, 29)
    unit = np.repeat(
        np.arange(count), size if rng.random() < 0.5 else rng.integers(2, 2 * size - 1, count)
    )
    unit = rng.permutation(unit) if rng.random() < 0.5 else unit
    centres = rng.normal(size=(count, width))
    if rng.random() < 0.5:
        centres = standard(rng.permutation(rng.permutation(load_breast_cancer().data)[:count], 1))
    shares = np.r_[0, 0, np.full(width, rng.uniform(0.8, 0.97)), rng.uniform(0.3, 0.9)]
    common = np.column_stack([np.zeros((count, 2)), centres[:, :width], rng.normal(size=count)])[
        unit
    ]
    values = np.sqrt(shares) * common + np.sqrt(1 - shares) * rng.normal(size=common.shape)
    table = _table(rng, values[:, :-1], values[:, -1], 0.4)
    named = table.assign(patient_id=[f"P{each:03}" for each in unit])
    for name, frame in (
        ("Groups, with an identifier", named),
        ("Groups, with an integer column", table.assign(k=unit + 1)),
        ("Groups, with no column", table),
    ):
        yield name, frame, named, {"groups": "patient_id", "order": False}


def ordered(seed: int) -> Iterator[Case]:
    """200 to 400 rows beside random walks or, in a third of the draws, US macroeconomic series."""
    rng = np.random.default_rng(seed)
    others = walks(rng, int(rng.integers(200, 401)), int(rng.integers(8, 21)))
    if rng.random() < 1 / 3:
        others = standard(macrodata.load_pandas().data.iloc[:, 2:].to_numpy())
    count = len(others)
    X = np.hstack([autoregression(rng, rng.uniform(0, 0.7), count, 3), others])
    table = _table(rng, X, autoregression(rng, rng.uniform(0.5, 0.97), count), 0.2)
    dated = table.assign(date=pd.date_range("2021-01-01", periods=count).strftime("%Y-%m-%d"))
    dated = dated.iloc[rng.permutation(count)] if rng.random() < 0.5 else dated
    yield "Order, with a date", dated, dated, {"order": "date", "groups": False}
    yield (
        "Order, with no date",
        table,
        table.assign(t=range(count)),
        {"order": "t", "groups": False},
    )


def recovery(
    frame: pd.DataFrame, keys: dict[str, Any], seed: int, fits: dict[str, Any]
) -> tuple[float, ...]:
    """`set_fdr`, `set_recall`, and whether it has a design. Equal data share a fit."""
    data = encode(to_dataset(frame, "y", **keys))
    if data.digest not in fits:
        prepared = Preprocessor.fit(data.values, data.schema.is_text)
        design = {
            k: v for k, v in data.design.fit_arguments(prepared.feature_of).items() if v is not None
        }
        method = Sieve(
            random_state=seed, task=data.schema.task.parameter, dependence="none", n_jobs=1
        )
        # The findings do not need the predictor's time.
        with patch("benchbed.plugins.methods.sieve.estimator.Blend"):
            method.fit(
                prepared.transform(data.values),
                data.y,
                feature_groups=prepared.feature_of,
                **design,
            )
        names = np.array(data.schema.features)[prepared.feature_of]
        fits[data.digest] = [set(names[each]) for each in method.sets_]
    sets = fits[data.digest]
    false = sum(not each & TRUE for each in sets) / max(len(sets), 1)
    has_design = data.design.groups is not None or data.design.order is not None
    return false, len(TRUE & set().union(*sets)) / len(TRUE), has_design


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["groups", "order"])
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--each", action="store_true", help="print each draw")
    given, results = parser.parse_args(), defaultdict[str, list[tuple[float, ...]]](list)
    makers = [
        make
        for part, make in (("groups", grouped), ("order", ordered))
        if given.part in (None, part)
    ]
    for seed in range(given.first_seed, given.first_seed + given.draws):
        fits: dict[str, Any] = {}
        for name, frame, named, keys in (case for make in makers for case in make(seed)):
            with warnings.catch_warnings(action="ignore"):
                row = *recovery(frame, {}, seed, fits), *recovery(named, keys, seed, fits)[:2]
            results[name].append(row)
            if given.each:
                print(seed, name, np.round(row, 2), flush=True)
    print(
        "| Table | Design found | `set_fdr` | Declared | `set_recall` | Declared |\n"
        + "|---" * 6
        + "|"
    )
    for name, rows in results.items():
        means, errors = np.mean(rows, axis=0), np.std(rows, axis=0, ddof=1) / np.sqrt(len(rows))
        cells = (f"{means[k]:.3f} ± {errors[k]:.3f}" for k in (0, 3, 1, 4))
        print(f"| {name} | {means[2]:.0%} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
