"""Do `sieve`'s findings hold on others' outcomes? `python benchmarks/learned.py [SECTION ...]`

It skips the training of the predictor, and the search for undeclared groups or an order.
The public data sets come from BENCHBED_DATA, or else are
downloaded; `randhie` and `fair` come with statsmodels. Each fit is logged on the standard error.
"""

import json
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any
from unittest.mock import patch

import learned_problems
import numpy as np
import pandas as pd
from calibration_fit import arrays, features
from learned_problems import LONG_ROWS, SEED, Problem
from scipy import stats
from table import Row, Sections, main

from benchbed.methods import Sieve
from benchbed.plugins.methods.sieve import estimator

BANDS = (0.5, 0.8, 0.95, 1.001)


def fitted(problem: Problem, seed: int = SEED) -> dict[str, Any]:
    given, start = arrays(problem.data), time.process_time()
    task = "regression" if problem.data.task == "regression" else "classification"
    with warnings.catch_warnings(action="ignore"), patch.object(estimator, "Blend"):
        model = Sieve(task=task, random_state=seed, n_jobs=1, dependence="none").fit(**given)
    ranked = features(given, np.argsort(-model.feature_importances_, kind="stable"))
    answer = {
        "sets": [features(given, each) for each in model.sets_],
        "probabilities": model.set_probabilities_.tolist(),
        "top": ranked[: len(problem.true)],
        "interacts": bool(model.interactions_),
        "seconds": time.process_time() - start,
    }
    print(json.dumps([problem.table, problem.kind, problem.true, answer]), file=sys.stderr)
    return answer


def judged(problem: Problem, answer: dict[str, Any]) -> dict[str, Any]:
    sets, counted = [*map(set, answer["sets"])], set(problem.counted)
    right = [not each.isdisjoint(problem.true) for each in sets]
    count = len(counted) or np.nan
    return answer | {
        "table": problem.table,
        "kind": problem.kind,
        "long": len(problem.data.X) > LONG_ROWS,
        "right": right,
        "set_fdr": right.count(False) / max(len(sets), 1),
        "set_recall": len(counted & set().union(*sets)) / count,
        "set_power": sum(1 / len(each) for each in sets if each & counted) / count,
        "top_p": len(counted.intersection(answer.get("top", ()))) / count,
    }


def results(problems: Iterable[Problem]) -> pd.DataFrame:
    return pd.DataFrame([judged(problem, fitted(problem)) for problem in problems])


def row(work: str, part: pd.DataFrame, target: str = "", *more: str) -> Row:
    figures = (
        f"{name} {part[name].mean():.3f} ± {part[name].sem():.3f}"
        for name in ("set_fdr", "set_recall", "set_power", *more)
    )
    sizes = [len(each) for sets in part["sets"] for each in sets]
    text = f"{', '.join(figures)}; {np.mean(sizes or 0):.1f} columns in a finding"
    return f"{work}, {len(part)} problems", text, target


def learned() -> Iterator[Row]:
    every = results(learned_problems.learned())
    yield row("Learned outcomes", every, "set_fdr 0.1")
    yield row(f"Over {LONG_ROWS:,} rows", every[every["long"]], "set_fdr 0.1")
    for factor in ("kind", "table"):
        for name, part in every.groupby(factor, sort=False):
            yield row(f"`{name}`", part, "set_fdr 0.2")
    claims = pd.DataFrame({name: every[name].sum() for name in ("probabilities", "right")})
    bands = pd.cut(claims["probabilities"], BANDS, right=False)
    for band, part in claims.groupby(bands, observed=True):
        given, right = part.mean()
        yield f"{len(part)} findings given {band}", f"mean {given:.3f}, {right:.3f} true", ""


def by_kind(name: str, target: str, *more: str) -> Iterator[Row]:
    every = results(getattr(learned_problems, name)())
    yield row(f"`{name}`", every, target, *more)
    for kind, part in every.groupby("kind"):
        yield row(f"`{name}`: {kind}", part, "", *more)


def rebate() -> Iterator[Row]:
    every = results(learned_problems.genotypes())
    by_problem = every.groupby("table")["top_p"].mean()
    yield (
        f"ReBATE, {len(by_problem)} configurations",
        f"top_p {by_problem.mean():.3f}",
        "top_p 0.94",
    )
    for kind, part in every.groupby("kind"):
        yield row(f"ReBATE: {kind}", part, "", "top_p")


def narrow() -> Iterator[Row]:
    problems = [*learned_problems.narrow()]
    yield row("Small, narrow tables", results(problems), "0.9 of the next row's recall")
    rivals = pd.DataFrame([judged(problem, _benjamini_hochberg(problem)) for problem in problems])
    yield row("Benjamini-Hochberg on the true regression", rivals)


def _benjamini_hochberg(problem: Problem) -> dict[str, Any]:
    import statsmodels.api as sm

    p_values = sm.OLS(problem.data.y, sm.add_constant(problem.data.X.to_numpy())).fit().pvalues
    return {"sets": np.argwhere(stats.false_discovery_control(p_values[1:]) <= 0.1).tolist()}


def seeds() -> Iterator[Row]:
    """A finding is found again if a finding of another seed shares a column with it."""
    for problem in learned_problems.real():
        answers = [fitted(problem, SEED + seed) for seed in range(6)]
        again = [
            any(set(each) & set(found) for found in other["sets"])
            for answer in answers
            for each, probability in zip(answer["sets"], answer["probabilities"], strict=True)
            for other in answers
            if probability >= 0.99 and other is not answer
        ]
        work = f"`{problem.table}`: findings at 0.99 or more, with five other seeds"
        yield work, f"{sum(again)} of {len(again)} found again", "95%"


SECTIONS: Sections = {
    "learned": learned,
    "libras": partial(by_kind, "libras", "set_fdr 0.12"),
    "long": partial(by_kind, "long", "set_fdr 0.1"),
    "narrow": narrow,
    "rebate": rebate,
    "additive": partial(by_kind, "additive", "interacts 0.1", "interacts"),
    "seeds": seeds,
}

if __name__ == "__main__":
    main(SECTIONS)
