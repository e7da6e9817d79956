"""The accuracy of the panel of `sieve`: `python benchmarks/panel.py [TABLE ...]`.

It meets a tuned SVM, a forest and boosting, each on all columns, on the same 70/30 splits.
The public data sets come from BENCHBED_DATA, or else are downloaded.
"""

import argparse

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

from benchbed.methods import Sieve, TunedSVM
from benchbed.notebook import compare
from benchbed.plugins.datasets import bundled, papers, standard
from benchbed.plugins.methods.forest import Forest

#: Their outcomes had no part in the panel's design.
TABLES = ("sonar", "colon", "leukemia", "prostate", "mice", "arrhythmia")
RIVALS = {
    "svm": TunedSVM(),
    "forest": Forest(),
    # At its default of 20 rows a leaf, it could hardly split a table of 43 rows.
    "boosting": HistGradientBoostingClassifier(min_samples_leaf=5, max_features=0.3),
}


def measure(name: str, repeats: int, seed: int) -> pd.Series:
    [load] = [getattr(m, name) for m in (bundled, papers, standard) if hasattr(m, name)]
    methods = {"panel": Sieve(goal="predict"), **RIVALS}
    results = compare(methods, load(), repeats=repeats, seed=seed)
    scores = results.pivot(index="split", columns="method", values="accuracy")[list(methods)]
    best = scores[list(RIVALS)].mean(skipna=False).idxmax()
    panel = results[results["method"] == "panel"]
    figures = {
        "panel less the best": (scores["panel"] - scores[best]).mean(skipna=False),
        "columns": panel["n_selected"].mean(),
        "share of the columns": (panel["n_selected"] / panel["n_features"]).mean(),
    }
    return pd.concat([scores.mean(skipna=False), pd.Series(figures)])


def line(name: str, figures: pd.Series) -> str:
    cells = (f"{value:.{0 if key == 'columns' else 3}f}" for key, value in figures.items())
    return f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rows = []
    for name in args.tables:
        rows.append(figures := measure(name, args.repeats, args.seed))
        if len(rows) == 1:
            print(f"| Table | {' | '.join(figures.index)} |\n|{'---|' * (len(figures) + 1)}")
        print(line(f"`{name}`", figures), flush=True)
    print(line("Mean", pd.DataFrame(rows).mean(skipna=False)))


if __name__ == "__main__":
    main()
