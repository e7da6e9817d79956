"""`tuning.budget`: the same number of trials for each method, inside the training rows."""

import json

import numpy as np
import pandas as pd
import pytest

from benchbed.results.archive import load_study

#: Keeps the columns that correlate most with y, and writes which rows it was given.
SPY = """
import json
import numpy as np

def strongest(X, y, keep=1, fail_at=None, layers=None):
    with open("rows.log", "a") as log:
        log.write(json.dumps([keep, X[:, 0].tolist()]) + "\\n")
    if keep == fail_at:
        raise RuntimeError("too many")
    return set(np.argsort(-np.abs((X[:, 1:] - X[:, 1:].mean(0)).T @ y))[:keep] + 1)
"""
TABLES = """
import numpy as np
from benchbed.data import Dataset

def table(design=None, noise=False, n=120, p=8):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(n), rng.normal(size=(n, p))])
    if noise:
        return Dataset(X, rng.permutation(n) % 2, "binary")
    y = X[:, 1:4].sum(axis=1) + 0.1 * rng.normal(size=n)
    return Dataset(X, y, "regression", **({design: np.arange(n) // 4} if design else {}))
"""
JOB = ("method=spy.py:strongest", "method.prepare=raw", "dataset=tables.py:table", "n_jobs=1")
LINEAR = ("downstream=linear", "protocol.repeats=2")


@pytest.fixture
def tune(quick):
    (quick.folder / "spy.py").write_text(SPY)
    (quick.folder / "tables.py").write_text(TABLES)
    return quick


def fits(bench):
    """The value of `keep` and the rows of each fit, in order."""
    lines = map(json.loads, (bench.folder / "rows.log").read_text().splitlines())
    return [(keep, set(map(int, rows))) for keep, rows in lines]


def cells(outcome):
    return [cell for job in load_study(outcome.folder).jobs for cell in job.cells]


@pytest.mark.slow
def test_each_method_makes_the_budgets_trials_and_the_best_is_fitted(tune):
    (tune.folder / "anova.yaml").write_text(
        "_target_: sklearn.pipeline.make_pipeline\n"
        "_args_:\n"
        "  - _target_: sklearn.feature_selection.SelectKBest\n"
        "    score_func: {_target_: sklearn.feature_selection.f_regression, _partial_: true}\n"
        "    k: 1\n"
        "  - _target_: sklearn.linear_model.Ridge\n"
        "search: {selectkbest.k: [1, 3], ridge.alpha: {low: 0.01, high: 1, log: true}}\n"
    )
    (tune.folder / "spy.yaml").write_text("_target_: spy.py:strongest\nsearch: {keep: [1, 3]}")
    outcome = tune.run("-m", "method=anova.yaml,spy.yaml", JOB[2], *LINEAR, "tuning.budget=6")
    assert [len(cell.extras["trials"]) for cell in cells(outcome)] == [6, 6, 2, 2]
    tuned = outcome.results["tuned"].map(json.loads)
    assert [each.get("keep", each.get("selectkbest__k")) for each in tuned] == [3] * 4
    assert (outcome.results["n_selected"] == 3).all()
    summary = json.loads((outcome.folder / "summary.json").read_text())
    assert [each["trials"] for each in summary["tuning"]] == [6, 2]


@pytest.mark.parametrize(
    ("space", "budget", "count"),
    [("[1,2,3]", 3, 3), ("[1,2,2,3]", 9, 3), ("{low:1,high:8,log:true}", 8, 8)],
)
def test_no_setting_is_tried_twice(tune, space, budget, count):
    words = (f"method.search.keep={space}", f"tuning.budget={budget}", "protocol.repeats=1")
    [cell] = cells(tune.run(*JOB, LINEAR[0], *words))
    assert len(cell.extras["trials"]) == count
    assert {keep for keep, _ in fits(tune)} == set(range(1, count + 1))


@pytest.mark.parametrize("design", ["null", "groups", "order"])
def test_trials_stay_inside_the_training_rows_and_respect_the_design(tune, design):
    space = "method.search.keep=[2]"
    words = (f"dataset.design={design}", space, "tuning.budget=1", "protocol.repeats=1")
    tune.run(*JOB, LINEAR[0], *words)
    *trials, (_, training) = fits(tune)[-4:]
    assert len(training) < 120
    for _, rows in trials:
        assert rows < training
        held_out = training - rows
        if design == "groups":
            assert not {row // 4 for row in rows} & {row // 4 for row in held_out}
        if design == "order":
            assert max(rows) < min(held_out)


@pytest.mark.slow
def test_random_labels_score_at_chance_however_long_the_search(tune):
    words = ("dataset.noise=true", "dataset.p=300", "dataset.n=100", "protocol.repeats=5")
    space = "method.search.keep={low:1,high:40}"
    model = ("downstream._target_=sklearn.naive_bayes.GaussianNB", "~downstream")
    outcome = tune.run(*JOB, *words, *model, space, "tuning.budget=6")
    assert outcome.results["accuracy"].mean() == pytest.approx(0.5, abs=0.12)


def test_a_repeated_search_fits_nothing_and_gives_the_same(tune):
    words = (*JOB, *LINEAR, "method.search.keep={low:1,high:8}", "tuning.budget=4")
    first, count = tune.run(*words), len(fits(tune))
    assert fits(tune)[0][0] == 1  # The method's own value is the first trial.
    again = tune.run(*words)
    assert len(fits(tune)) == count
    pd.testing.assert_frame_equal(first.findings, again.findings)
    assert np.allclose(first.results["fit_seconds"], again.results["fit_seconds"])


@pytest.mark.slow
def test_a_failed_trial_is_counted_and_named_and_all_failed_fail_the_cell(tune):
    words = (*JOB, *LINEAR, "method.fail_at=1", "tuning.budget=4")
    for cell in cells(tune.run(*words, "method.search.keep={low:1,high:8}")):
        assert len(cell.extras["trials"]) == 4
        assert cell.tuned["keep"] > 1
        assert any("too many" in warning for warning in cell.warnings)
    outcome = tune.run(*words, "method.search.keep=[1]", status=1)
    assert outcome.results["reason"].str.contains("too many").all()


def test_the_answer_for_a_table_is_tuned_too(tune):
    space = ("method.search.keep=[1,3]", "method.search.layers=[[4,4]]", "tuning.budget=4")
    outcome = tune.run(*JOB, *LINEAR, *space, "dataset.explain=true")
    assert len(outcome.table("findings.csv")) == 3
    assert cells(outcome)[0].tuned == {"keep": 3, "layers": [4, 4]}


def test_a_method_without_a_space_is_named(tune):
    (tune.folder / "spy.yaml").write_text("_target_: spy.py:strongest\nsearch: {keep: [1, 3]}")
    outcome = tune.run("-m", "method=spy.yaml,probe.py:Probe", JOB[2], *LINEAR, "tuning.budget=1")
    assert "does not tune Probe" in outcome.out + outcome.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("method.search={kep:[1,2]}", "tuning.budget=2"), "Did you mean 'keep'"),
        (("method.search.keep=3", "tuning.budget=2"), "list of choices"),
        (("method.search.keep={low:3,high:1}", "tuning.budget=2"), "`low` below `high`"),
        (("method.search.keep={low:0,high:9,log:true}", "tuning.budget=2"), "above 0"),
        (("method.search.keep=[1,2]",), "needs a number of trials"),
        (("tuning.budget=2",), "nothing to tune"),
        (("method.search.keep=[1,2]", "tuning.budget=10001"), "from 0 to 10,000"),
        (
            (
                "method._target_=sklearn.svm.SVR",
                "method.search.kernel=[rbf,linaer]",
                "tuning.budget=2",
            ),
            "Did you mean 'linear'",
        ),
    ],
)
def test_a_bad_space_or_budget_is_refused_before_any_fit(tune, words, message):
    method = () if "_target_" in words[0] else JOB[:1]
    assert message in tune.run(*method or ["~method"], JOB[2], *words, status=2).err
    assert not tune.records()
