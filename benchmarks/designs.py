"""`sieve` on censored times, confounders, ordered rows and weights: docs/study-designs.md."""

import argparse
import warnings
from collections.abc import Iterator, Sequence
from unittest.mock import patch

import numpy as np
import pandas as pd
from designs_problems import STUDIES, Study, censored_times
from lifelines import CoxPHFitter
from lifelines import datasets as shipped
from lifelines.utils import concordance_index

from benchbed.data import Dataset
from benchbed.methods import Sieve
from benchbed.notebook import compare
from benchbed.plugins.datasets.standard import wpbc
from benchbed.plugins.downstream.linear import Cox
from benchbed.tasks import censored

#: Lower seeds shaped the method.
FIRST_SEED = 1000
TEST_ROWS = 3000


def recovery(study: Study, seed: int, declared: bool = True) -> tuple[float, float, float]:
    """`set_fdr`, `set_recall` and `set_size`. The findings do not need the predictor's time."""
    with patch("benchbed.plugins.methods.sieve.estimator.Blend"):
        fitted = Sieve(random_state=seed).fit(study.X, study.y, **study.design if declared else {})
    sets = [set(each.tolist()) for each in fitted.sets_]
    true = {*study.true, *(() if declared else study.design.get("adjust", ()))}
    return (
        sum(not each & true for each in sets) / max(len(sets), 1),
        len(set(study.true) & set().union(*sets)) / len(study.true),
        float(np.mean([len(each) for each in sets])) if sets else np.nan,
    )


def findings(names: Sequence[str], seeds: range, declared: bool) -> Iterator[list[str]]:
    yield ["Study", "Draws", "set_fdr", "set_recall", "set_size"]
    for name in names:
        fdr, recall, size = np.transpose([recovery(STUDIES[name](s), s, declared) for s in seeds])
        yield [name, str(len(seeds)), _mean(fdr), _mean(recall), f"{np.nanmean(size):.2f}"]


def linear_truth(seeds: range) -> Iterator[list[str]]:
    yield ["Draws", "sieve", "Cox on the true columns", "Difference"]
    scores = []
    for seed in seeds:
        X, y, true, _ = censored_times(seed, 400 + TEST_ROWS)
        new, seen = slice(TEST_ROWS), slice(TEST_ROWS, None)
        table = pd.DataFrame(X[:, true]).assign(time=y["time"], event=y["event"])
        oracle = CoxPHFitter().fit(table[seen], "time", "event")
        risks = (
            Sieve(random_state=seed).fit(X[seen], y[seen]).predict(X[new]),
            oracle.predict_log_partial_hazard(table[new]),
        )
        scores.append([concordance_index(y["time"][new], -r, y["event"][new]) for r in risks])
    own, best = np.transpose(scores)
    yield [str(len(seeds)), _mean(own), _mean(best), _mean(own - best)]


def real_tables(data_dir: str | None) -> dict[str, Dataset]:
    def read(frame: pd.DataFrame, time: str, event: str) -> Dataset:
        y = censored(frame[time], frame[event])
        return Dataset(frame.drop(columns=[time, event]), y, "survival")

    return {
        "wpbc": wpbc(data_dir, "recurrence"),
        "gbsg2": read(shipped.load_gbsg2(), "time", "cens"),
        "rossi": read(shipped.load_rossi(), "week", "arrest"),
    }


def real(seeds: range, data_dir: str | None) -> Iterator[list[str]]:
    methods = {"Ridge Cox": Cox(), "sieve": Sieve(), "goal=predict": Sieve(goal="predict")}
    results = compare(methods, real_tables(data_dir), repeats=len(seeds), seed=seeds.start)
    means = results.groupby(["dataset", "method"])[["c_index", "n_selected"]].mean()
    means = pd.concat([means, pd.concat({"Mean": means.groupby("method").mean()})])
    yield ["Table", *(f"{name}: concordance (features)" for name in methods)]
    for table in means.index.unique(0):
        yield [table, *("{:.3f} ({:.1f})".format(*means.loc[table, name]) for name in methods)]


def _mean(values: np.ndarray) -> str:
    """With its standard error."""
    return f"{values.mean():.3f} ± {values.std(ddof=1) / np.sqrt(len(values)):.3f}"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["findings", "undeclared", "linear", "real"])
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--draws", type=int, default=100, help="or splits, of the real tables")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--data-dir", help="where `benchbed fetch` put wpbc")
    given = parser.parse_args(arguments)
    seeds = range(given.first_seed, given.first_seed + given.draws)
    rows = {
        "findings": findings(given.studies, seeds, declared=True),
        "undeclared": findings(given.studies, seeds, declared=False),
        "linear": linear_truth(seeds),
        "real": real(seeds, given.data_dir),
    }[given.part]
    header = next(rows)
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    with warnings.catch_warnings(action="ignore"):
        for row in rows:
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
