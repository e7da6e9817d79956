"""How well `sieve` selects: `python benchmarks/sieve.py [SECTION ...]`, with all by default.

The public data sets come from BENCHBED_DATA, or else are downloaded.
"""

from collections.abc import Callable
from functools import partial
from itertools import count, takewhile

import numpy as np
import pandas as pd
import sieve_problems
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from table import Row, main

from benchbed.data.dataset import Dataset
from benchbed.methods import Sieve
from benchbed.notebook import compare
from benchbed.plugins.datasets import decoys, papers, regressions, standard

#: The defaults were chosen on other seeds.
SEED = 90_000
#: The training rows of one of Passemiers and colleagues' six folds.
DECOY_ROWS = 833
#: The training rows of the default protocol, out of the generators' 1,000.
HOLDOUT_ROWS = 700
WIDEST = 2048
#: Each problem, with its number of true columns and its target for `top_p`.
DECOYS = (
    (decoys.decoy_ring, 2, 99),
    (decoys.decoy_xor, 2, 99),
    (decoys.decoy_ring_xor, 4, 92),
    (decoys.decoy_ring_xor_sum, 6, 90),
)
COELHO = ("ilpd", "sonar", "iono", "pen", "glass", "house", "diabetes", "mfeat", "pop")


def recovery(generate: Callable[[int], Dataset], draws: int, first: int = SEED) -> pd.DataFrame:
    """A row per draw: fdr, recall and top_p. A copy stands in for its original."""
    rows = []
    for seed in range(first, first + draws):
        data = generate(seed)
        assert data.roles is not None
        table, names = sieve_problems.encode(data.X)
        fitted = Sieve(random_state=seed).fit(table, data.y, data.groups, names)
        true = set(data.roles.true)
        stands_for = [data.roles.copies.get(name, name) for name in names]
        chosen = dict(np.column_stack([names, stands_for])[fitted.support_])
        ranked = dict.fromkeys(names[np.argsort(-fitted.feature_importances_)])
        top = {data.roles.copies.get(name, name) for name in list(ranked)[: len(true)]}
        false = sum(original not in true for original in chosen.values())
        found = true & set(chosen.values())
        rows.append(
            (false / max(len(chosen), 1), len(found) / len(true), len(top & true) / len(true))
        )
    return pd.DataFrame(rows, columns=["fdr", "recall", "top_p"])


def selection_row(work: str, generate: Callable[[int], Dataset], draws: int, target: str) -> Row:
    measured = recovery(generate, draws)
    fdr = f"fdr {measured['fdr'].mean():.3f} ± {measured['fdr'].sem():.3f}"
    return f"{work}, {draws} draws", f"{fdr}, recall {measured['recall'].mean():.2f}", target


def top_p(generate: Callable[..., Dataset], width: int, draws: int) -> float:
    sized = partial(generate, n_samples=DECOY_ROWS, n_features=width)
    return float(100 * recovery(sized, draws, SEED + 100 * width)["top_p"].mean())


def widths() -> list[Row]:
    rows = []
    for generate, n_true, target in DECOYS:
        powers = takewhile(lambda width: width <= WIDEST, (2**k for k in count()))
        every = [n_true, *(width for width in powers if width > n_true)]
        mean = np.mean([top_p(generate, width, draws=3) for width in every])
        work = f"`top_p` on `{generate.__name__}`, mean over {len(every)} widths, 3 draws each"
        rows.append((work, f"{mean:.1f}", str(target)))
    return rows


def widest() -> list[Row]:
    return [
        (
            f"`top_p` on `{generate.__name__}` at {WIDEST:,} columns, 10 draws",
            f"{top_p(generate, WIDEST, draws=10):.0f}",
            "95",
        )
        for generate in (decoys.decoy_ring, decoys.decoy_xor)
    ]


def selection() -> list[Row]:
    problems = [*(each[0] for each in DECOYS), regressions.friedman1, regressions.correlated]
    return [
        selection_row(
            f"Selection on `{generate.__name__}`, {HOLDOUT_ROWS} x 256",
            partial(generate, n_samples=HOLDOUT_ROWS, n_features=256),
            draws=20,
            target="at most 0.1, at least 0.8",
        )
        for generate in problems
    ]


def madelon() -> list[Row]:
    data = standard.madelon()
    assert data.test_rows is not None
    X, y, test = data.X.to_numpy(), data.y, data.test_rows
    fitted = Sieve(random_state=SEED).fit(X[~test], y[~test])
    top = np.argsort(-fitted.feature_importances_)[:20]
    forest = RandomForestClassifier(500, random_state=SEED).fit(X[~test][:, top], y[~test])
    auc = roc_auc_score(y[test], forest.predict_proba(X[test][:, top])[:, 1])
    relevant = np.isin(top, standard.MADELON_TRUE).sum()
    work = "MADELON, official split: AUC of a 500-tree forest on the top 20"
    return [(work, f"{auc:.3f} ({relevant} of them relevant)", "0.96")]


def coelho() -> list[Row]:
    tables = {name: getattr(papers, name)() for name in COELHO}
    results = compare({"sieve": Sieve()}, tables, seed=SEED)
    accuracy = results["accuracy"].mean(skipna=False)
    kept = (results["n_selected"] / results["n_features"]).mean()
    work = "Coelho's nine real sets, ten 70/30 splits each: mean accuracy, share of features kept"
    return [(work, f"{accuracy:.3f}, {kept:.0%}", "0.85, at most 40%")]


def general() -> list[Row]:
    return [selection_row(*problem, draws=10, target="") for problem in sieve_problems.GENERAL]


def limits() -> list[Row]:
    return [selection_row(*problem, draws=10, target="") for problem in sieve_problems.LIMITS]


SECTIONS: dict[str, Callable[[], list[Row]]] = {
    "widths": widths,
    "widest": widest,
    "selection": selection,
    "madelon": madelon,
    "coelho": coelho,
    "general": general,
    "limits": limits,
}

if __name__ == "__main__":
    main(SECTIONS)
