"""The saved model against three rivals: `python benchmarks/saved_model.py [TABLE ...]`.

In each 70/30 split, the model that the default command would save for the training rows predicts
the test rows. It is calibrated on its own folds, which spares the command's splits.
The score is AUC or R². The public data sets come from BENCHBED_DATA, or else are downloaded.
"""

import argparse
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.datasets import load_diabetes
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels import datasets

from benchbed.data import Dataset
from benchbed.data.encoded import encode
from benchbed.execution.spec import DatasetSpec, JobSpec, MethodSpec, built_in_option
from benchbed.explanation.procedure import Procedure
from benchbed.explanation.saved_model import final_model
from benchbed.model.saving import from_bytes, to_bytes
from benchbed.plugins.datasets import bundled, papers, standard
from benchbed.plugins.datasets.hiv import hiv

DATA = os.environ.get("BENCHBED_DATA")
#: A longer table is sampled.
MAX_ROWS = 2000


def regression(frame: pd.DataFrame, target: str, *dropped: str) -> Dataset:
    return Dataset(frame.drop(columns=[target, *dropped]), frame[target].to_numpy(), "regression")


def housing() -> Dataset:
    return regression(papers.PublicFiles("house", DATA).read(papers.WHITESPACE), "MEDV")


def star98() -> Dataset:
    frame = datasets.star98.load_pandas().data
    above = frame["NABOVE"] / (frame["NABOVE"] + frame["NBELOW"])
    return regression(frame.assign(above=above), "above", "NABOVE", "NBELOW")


#: These shaped the learners' settings and the rule of choice.
DEVELOPMENT: dict[str, Callable[[], Dataset]] = {
    **{name: partial(getattr(papers, name), DATA) for name in ("sonar", "glass", "ilpd")},
    **{name: partial(getattr(standard, name), DATA) for name in ("colon", "airfoil", "libras")},
    "wine": bundled.wine,
    "progression": lambda: regression(load_diabetes(as_frame=True).frame, "target"),
    "ccard": lambda: regression(datasets.ccard.load_pandas().data, "INCOME", "INCOMESQ"),
    "statecrime": lambda: regression(datasets.statecrime.load_pandas().data, "violent"),
}
#: These were run once those were fixed.
FINAL: dict[str, Callable[[], Dataset]] = {
    **{name: partial(getattr(papers, name), DATA) for name in ("iono", "diabetes", "pop")},
    **{
        name: partial(getattr(standard, name), DATA)
        for name in ("leukemia", "prostate", "arrhythmia", "biodeg", "spambase", "abalone")
    },
    "wdbc": bundled.wdbc,
    "hiv": partial(hiv, DATA),
    "housing": housing,
    "star98": star98,
    "elnino": lambda: regression(datasets.elnino.load_pandas().data, "DEC", "YEAR", "OCT", "NOV"),
}


def splits(table: Dataset, repeats: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for seed in range(repeats):
        rows = np.random.default_rng(seed).permutation(len(table.y))[:MAX_ROWS]
        strata = None if table.task == "regression" else table.y[rows]
        yield tuple(train_test_split(rows, test_size=0.3, stratify=strata, random_state=seed))


def score(y: np.ndarray, predicted: np.ndarray) -> float:
    """Probabilities are by sorted label."""
    if predicted.ndim == 1:
        return r2_score(y, predicted)
    return np.mean(
        [roc_auc_score(y == c, p) for c, p in zip(np.unique(y), predicted.T, strict=True)]
    )


def rivals(table: Dataset, train: np.ndarray, test: np.ndarray) -> dict[str, float]:
    """Ridge's penalty and the depth of boosting are cross-validated."""
    is_number, X = table.task == "regression", pd.get_dummies(table.X).to_numpy(float)
    folds = (KFold if is_number else StratifiedKFold)(3, shuffle=True, random_state=0)
    linear = RidgeCV(np.logspace(-5, 5, 21))
    if not is_number:
        linear = LogisticRegressionCV(
            Cs=np.logspace(-4, 2, 7),
            cv=folds,
            scoring="neg_brier_score" if len(np.unique(table.y)) == 2 else "neg_log_loss",
        )
    boosting = (LGBMRegressor if is_number else LGBMClassifier)(
        n_estimators=300,
        learning_rate=0.04,
        min_child_samples=int(np.clip(len(train) // 30, 3, 20)),
        colsample_bytree=min(0.8, 4 / np.sqrt(X.shape[1])),
        subsample=0.8,
        subsample_freq=1,
        max_bin=63,
        n_jobs=1,
        verbose=-1,
    )
    scoring = "r2" if is_number else "roc_auc_ovr"
    models = {
        "ridge": make_pipeline(StandardScaler(), linear),
        "extra trees": (ExtraTreesRegressor if is_number else ExtraTreesClassifier)(
            300, random_state=0
        ),
        "boosting": GridSearchCV(boosting, {"num_leaves": [3, 20]}, cv=folds, scoring=scoring),
    }
    X = SimpleImputer(strategy="median").fit(X[train]).transform(X)
    fits = {name: model.fit(X[train], table.y[train]) for name, model in models.items()}
    return {
        name: score(table.y[test], (fit.predict if is_number else fit.predict_proba)(X[test]))
        for name, fit in fits.items()
    }


def saved(
    table: Dataset, train: np.ndarray, test: np.ndarray, model: str
) -> tuple[float, str, int]:
    """Its score, its kind, and the columns that it needs."""
    training = replace(table, X=table.X.iloc[train], y=table.y[train], test_rows=None)
    default, dataset = built_in_option("method"), DatasetSpec({}, "data", explain=True, model=model)
    plugins = built_in_option("protocol"), built_in_option("downstream")
    spec = JobSpec(MethodSpec(default.call, default.name), dataset, *plugins)
    procedure = Procedure(spec, "cpu", threads=1)
    fitted, described = final_model(procedure, *procedure.select(encode(training)), held_out=None)
    found = from_bytes(to_bytes(fitted)).predict(table.X.iloc[test])
    if table.task == "regression":
        predicted = found["prediction"].to_numpy()
    else:
        predicted = found[[f"probability.{c}" for c in np.unique(table.y)]].to_numpy()
    return score(table.y[test], predicted), described.kind, len(described.features)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(FINAL))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--model", default="best", help="as dataset.model")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    names = "Rows x columns", "Ridge", "Extra trees", "Boosting", "Saved", "Less the best", "Chosen"
    print(f"| Table | {' | '.join(names)} | Columns |\n|{'---|' * (len(names) + 2)}")
    gaps = []
    for name in args.tables:
        table = (DEVELOPMENT | FINAL)[name]()
        pairs = list(splits(table, args.repeats))
        others = pd.DataFrame(rivals(table, *pair) for pair in pairs).mean()
        scores, kinds, sizes = zip(
            *(saved(table, *pair, args.model) for pair in pairs), strict=True
        )
        gaps.append(np.mean(scores) - others.max())
        cells = [
            f"{min(len(table.y), MAX_ROWS):,} x {table.X.shape[1]:,}",
            *(f"{each:.3f}" for each in (*others, np.mean(scores))),
            f"{gaps[-1]:+.3f}",
            ", ".join(f"{kind} {n}" for kind, n in Counter(kinds).most_common()),
            f"{np.median(sizes):,.0f}",
        ]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
    print(f"Less the best: {np.mean(gaps):+.3f} on average, and {min(gaps):+.3f} at worst.")


if __name__ == "__main__":
    main()
