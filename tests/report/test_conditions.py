"""Sizes and downstream models are conditions of a comparison; time; tuning."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchbed.analysis.conditions import area_weights
from benchbed.results.study import Variant

SIZES = (2, 4, 10)
#: Their areas are 0.7875, 0.8 and 0.6, though the first has the highest point and plain mean.
CURVES = {"early": (0.95, 0.85, 0.65), "late": (0.6, 0.75, 0.934), "poor": (0.6, 0.6, 0.6)}


def curves(make, n_datasets, table=CURVES, **extra):
    info = make.info()
    jobs = [
        make.job(
            Variant(method, {"top_k": k}), f"d{at}", info, metrics={"accuracy": score - at / 100}
        )
        for at in range(n_datasets)
        for method, scores in table.items()
        for k, score in zip(SIZES, scores, strict=False)
    ]
    return make.study(jobs, info, **extra)


def test_the_weights_are_the_trapezoid_rule():
    rng = np.random.default_rng(0)
    for count in range(2, 9):
        sizes, heights = np.cumsum(rng.integers(1, 9, count)), rng.random(count)
        area = np.sum(np.diff(sizes) * (heights[1:] + heights[:-1]) / 2)
        assert area_weights(list(sizes)) @ heights == pytest.approx(area / np.ptp(sizes))


@pytest.mark.slow
def test_methods_are_compared_by_area_and_at_each_size(make, tmp_path):
    study = curves(make, 5)
    summary = make.summary(study, tmp_path)
    assert summary["friedman"]["mean_ranks"] == {"late": 1, "early": 2, "poor": 3}
    areas = {s["method"]: s["mean"] for s in summary["pooled_scores"] if s["dataset"] == "d0"}
    assert areas == pytest.approx({"early": 0.7875, "late": 0.80025, "poor": 0.6})
    decision = summary["decision"]
    assert (decision["pooled_over"], decision["optimistic"]) == ({"top_k": [2, 4, 10]}, {})
    assert [(c["value"], c["decision"]["leaders"]) for c in summary["conditions"]] == [
        (2, ["early"]),
        (4, ["early"]),
        (10, ["late"]),
    ]
    assert summary["conclusion"].startswith("The 3 methods differ in accuracy (area under the")
    assert "Ahead by top_k: early at 2 and 4; late at 10." in make.words(study)
    make.report(study, tmp_path)
    assert "| late | 2.50" in (tmp_path / "tables" / "ranks-by-top_k.md").read_text()


def test_on_one_data_set_the_areas_are_paired_by_split(make, tmp_path):
    info = make.info(fresh_draws=True)
    jobs = [make.job(Variant(m, {"top_k": k}), "d", info) for m in "ab" for k in SIZES]
    decision = make.summary(make.study(jobs, info), tmp_path)["decision"]
    scores = np.reshape([[c.metrics["accuracy"] for c in job.cells] for job in jobs], (2, 3, -1))
    areas = np.array([1, 4, 3]) / 8 @ scores
    assert decision["p_value"] == pytest.approx(stats.ttest_rel(*areas).pvalue)


def test_sizes_and_downstream_models_together(make, tmp_path):
    info, gain = make.info(), {("a", "svm"): 0.1, ("b", "knn"): 0.04}
    jobs = [
        make.job(
            Variant(method, {"top_k": k, "downstream": model}),
            dataset,
            info,
            metrics={"accuracy": 0.5 + k / 100 + gain.get((method, model), 0)},
        )
        for dataset, method, k, model in product("de", "ab", SIZES, ("svm", "knn"))
    ]
    summary = make.summary(make.study(jobs, info), tmp_path)
    assert [s["mean"] for s in summary["pooled_scores"]] == pytest.approx([0.61, 0.58] * 2)
    leaders = {c["value"]: c["decision"]["leaders"] for c in summary["conditions"]}
    assert leaders == {2: ["a"], 4: ["a"], 10: ["a"], "svm": ["a"], "knn": ["b"]}


def test_the_area_covers_only_the_sizes_that_all_have(make, tmp_path):
    summary = make.summary(curves(make, 1, {"a": (0.5, 0.7, 1.0), "b": (0.6, 0.7)}), tmp_path)
    assert summary["decision"]["pooled_over"] == {"top_k": [2, 4]}
    assert [s["mean"] for s in summary["pooled_scores"]] == pytest.approx([0.6, 0.65])


def test_methods_that_share_no_size_are_not_ranked(make, tmp_path):
    info, sizes = make.info(), {"a": (1, 2), "b": (3, 4)}
    jobs = [make.job(Variant(m, {"top_k": k}), "d", info) for m in sizes for k in sizes[m]]
    study = make.study(jobs, info)
    assert make.summary(study, tmp_path)["decision"]["design"] == "too_few"
    assert "share no value of top_k" in make.words(study)
    assert make.report(study, tmp_path).exists()


def test_own_size_is_a_column_and_an_unswept_method_stands_in_each(make, tmp_path):
    study = curves(make, 1, {"a": CURVES["poor"]})
    more = [
        make.job(method, "d0", make.info(), metrics={"accuracy": score})
        for method, score in (("a", 0.9), ("all", 0.8))
    ]
    study = replace(study, jobs=[*study.jobs, *more])
    summary = make.summary(study, tmp_path)
    leaders = {c["value"]: c["decision"]["leaders"] for c in summary["conditions"]}
    assert leaders == {2: ["all"], 4: ["all"], 10: ["all"], None: ["a"]}
    assert summary["decision"]["leaders"] == ["all"]
    assert "top_k was not swept for all" in make.words(study)


def test_a_failure_at_one_size_leaves_no_area(make, tmp_path):
    study = curves(make, 3)
    failed = make.job(study.jobs[0].method, "d0", make.info(), fail=[3])
    summary = make.summary(replace(study, jobs=[failed, *study.jobs[1:]]), tmp_path)
    assert summary["friedman"]["dropped_datasets"] == ["d0"]
    assert [c["friedman"]["dropped_datasets"] for c in summary["conditions"]] == [["d0"], [], []]


def test_methods_run_on_a_subset_are_ranked_there(make, tmp_path):
    study = make.grid({"a": 0.8, "b": 0.7}, 7)
    slow = [make.job("slow", f"set{at}", make.info(), 0.95) for at in range(3)]
    slowest = [make.job("slowest", f"set{at}", make.info(), 0.5) for at in range(2)]
    study = replace(study, jobs=[*study.jobs, *slowest, *slow])
    summary = make.summary(study, tmp_path)
    assert summary["friedman"]["mean_ranks"] == {"a": 1, "b": 2}
    tests = [subset["friedman"] for subset in summary["subsets"]]
    assert [(len(test["datasets"]), test["mean_ranks"]) for test in tests] == [
        (3, {"slow": 1, "a": 2, "b": 3}),
        (2, {"slow": 1, "a": 2, "b": 3, "slowest": 4}),
    ]
    assert "slow has the best mean rank" in make.words(study)


@pytest.mark.parametrize(
    ("metric", "unbeaten"), [("accuracy", ["quick", "good"]), ("brier", ["quick"])]
)
def test_the_methods_that_nothing_beats_on_score_and_time(make, tmp_path, metric, unbeaten):
    info = make.info()
    points = {"quick": (0.6, 1), "good": (0.9, 5), "slow": (0.9, 9), "idle": (0.6, 2)}
    jobs = [
        make.job(method, dataset, info, metrics={metric: score, "fit_seconds": time})
        for dataset in "de"
        for method, (score, time) in points.items()
    ]
    study = make.study(jobs, info, config={"stats": {"metric": metric}})
    found = make.summary(study, tmp_path)["score_by_time"]
    assert [point["method"] for point in found if point["unbeaten"]] == unbeaten
    assert "and time: quick (1 s)" in make.words(study)


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("C", {"m": ["C"]}),
        ("top_k", {"m": ["top_k"]}),
        ("downstream", {}),
        ("tuning.budget", {}),
        ("code", {}),
    ],
)
def test_a_sweep_of_a_methods_own_parameter_is_called_optimistic(make, tmp_path, key, expected):
    info = make.info()
    jobs = [make.job(Variant("m", {key: value}), "d", info) for value in (1, 2)]
    study = make.study(jobs, info)
    summary = make.summary(study, tmp_path)
    assert summary["decision"]["optimistic"] == expected
    for words in make.words(study), summary["conclusion"]:
        assert ("is optimistic" in words) == bool(expected)
    assert ("tuning.budget=N" in make.words(study)) == (key == "C")


def test_the_chosen_values_and_their_time_are_recorded_and_shown(make, tmp_path):
    info, trials = make.info(), np.array([[0.8, 0.5], [0.9, 1.0], [0.7, 0.5]])
    tuned = {"depth": np.int64(3), "hidden": [8, 4]}
    jobs = [
        make.job("m", "d", info, splits=2, tuned=tuned, extras={"trials": trials}),
        make.job("plain", "d", info, splits=2),
    ]
    study = make.study(jobs, info)
    (choice,) = make.summary(study, tmp_path)["tuning"]
    assert (choice["trials"], choice["search_seconds"], choice["values"]["depth"]) == (3, 2, [3, 3])
    column = pd.read_csv(tmp_path / "results.csv")["tuned"]
    assert json.loads(column[0]) == tuned
    assert column.isna().tolist() == [False, False, True, True]
    assert "m 3 in 2 s" in make.words(study)
    assert "depth=3, hidden=[8, 4]" in make.report(study, tmp_path).read_text()
