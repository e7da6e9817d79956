"""The decisions in summary.json, and that the report's words are theirs."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from benchbed.results.study import Variant

THREE = {"a": 0.9, "b": 0.8, "c": 0.7}


@pytest.mark.parametrize(
    ("scores", "n", "expected"),
    [
        (THREE, 4, ("many_methods", "friedman", "exact", True)),
        (THREE, 2, ("many_methods", "friedman", "exact", False)),
        (THREE, 31, ("many_methods", "friedman", "iman_davenport", True)),
        (dict.fromkeys("abcdefghi", 0.9), 3, ("many_methods", "friedman", "permutation", False)),
        ({"a": 0.9, "b": 0.8}, 6, ("two_methods", "wilcoxon", "exact", True)),
        ({"a": 0.9, "b": 0.7}, 101, ("two_methods", "wilcoxon", "normal", True)),
        (THREE, 1, ("one_dataset", "corrected_paired_t", "holm", True)),
        ({"a": 0.9}, 3, ("one_method", None, None, None)),
        ({"a": 0.9}, 1, ("one_job", None, None, None)),
    ],
)
def test_the_summary_names_the_test_that_decides(make, tmp_path, scores, n, expected):
    study = make.grid(scores, n)
    summary = make.summary(study, tmp_path)
    decision = summary["decision"]
    assert tuple(decision[key] for key in ("design", "test", "p_value_kind", "differ")) == expected
    assert decision["metric"] == "accuracy"
    assert make.words(study).startswith(summary["conclusion"])


def test_the_exact_p_value_decides_where_the_asymptotic_one_disagrees(make, tmp_path):
    info = make.info()
    jobs = [
        make.job(method, f"d{at}", info, metrics={"accuracy": 0.9 - place / 10})
        for at, order in enumerate(["abc", "abc", "abc", "abc", "bac", "bac", "cab"])
        for place, method in enumerate(order)
    ]
    summary = make.summary(make.study(jobs, info), tmp_path)
    assert summary["friedman"]["p_value"] < 0.05 < summary["friedman"]["permutation_p_value"]
    assert summary["decision"]["p_value"] == summary["friedman"]["permutation_p_value"]
    assert summary["conclusion"].startswith("No difference")


def test_fresh_draws_get_the_plain_paired_test(make, tmp_path):
    study = make.grid({"a": 0.9, "b": 0.88}, 1, make.info(fresh_draws=True))
    decision = make.summary(study, tmp_path)["decision"]
    scores = [[cell.metrics["accuracy"] for cell in job.cells] for job in study.jobs]
    assert decision["test"] == "paired_t"
    assert decision["p_value"] == pytest.approx(stats.ttest_rel(*scores).pvalue)


def test_identical_splits_allow_no_test(make, tmp_path):
    study = make.grid(THREE, 1, make.info(test_overlap=1))
    assert make.summary(study, tmp_path)["decision"]["p_value"] is None
    assert "allow no test" in make.words(study)


@pytest.mark.parametrize("n", [1, 6])
def test_stability_can_decide(make, tmp_path, n):
    info, keeps = make.info(), {"shaky": [0.5] * 6, "firm": [1, 1]}
    jobs = [make.job(m, f"d{at}", info, keep=k) for at in range(n) for m, k in keeps.items()]
    study = make.study(jobs, info, config={"stats": {"metric": "stability"}})
    decision = make.summary(study, tmp_path)["decision"]
    assert (decision["metric"], decision["leaders"]) == ("stability", ["firm"])
    assert decision["beaten"] == ["shaky"] * (n > 1)
    assert "stability" in make.report(study, tmp_path).read_text()


def test_the_verdict_on_a_users_table_is_data(make, tmp_path):
    (verdict,) = make.summary(make.table(make.info(), keep=[0, 1]), tmp_path)["verdicts"]
    assert (verdict["verdict"], verdict["columns"], verdict["metric"]) == ("matter", ["x1"], "auc")


def test_calibration_is_the_mean_over_the_problems(make, tmp_path):
    study = make.calibration({"kept": 0.8, "broken": 3})
    summary = make.summary(study, tmp_path)
    assert summary["friedman"]["datasets"] == ["made[base=wine]", "made[base=sonar]"]
    points = {(point["method"], point["requested"]): point for point in summary["calibration"]}
    assert list(points) == [(m, fdr) for m in ("kept", "broken") for fdr in (0.05, 0.1, 0.2)]
    point = points["broken", 0.1]
    assert point["means"] == pytest.approx({"set_fdr": 0.3, "set_power": 0.7})
    assert (point["worst_dataset"], point["worst"]) == ("made[base=sonar]", pytest.approx(0.33))
    assert [each["exceeds"] for each in points.values()] == [False] * 3 + [True] * 3
    assert make.words(study).startswith("broken exceeds the requested false discovery rate.")


def test_a_problem_that_a_method_fails_at_one_level_leaves_all_its_levels(make, tmp_path):
    study = make.calibration({"a": 1, "b": 1}, fail=[("b", "wine", 0.1)])
    points = make.summary(study, tmp_path)["calibration"]
    assert [point["problems"] for point in points] == [4, 4, 4, 2, 2, 2]
    assert "which differ: a 4 and b 2" in make.words(study)


def test_features_are_not_tallied_where_each_draw_has_other_true_ones(make, tmp_path):
    study = make.calibration({"a": 1})
    assert make.summary(study, tmp_path)["means"][0]["stability"] is None
    assert "Selected features" not in make.words(study)


def test_no_calibration_without_known_truth(make, tmp_path):
    info = make.info()
    jobs = [make.job(Variant("m", {"fdr": fdr}), "d", info) for fdr in (0.1, 0.2)]
    assert "calibration" not in make.summary(make.study(jobs, info), tmp_path)


@pytest.mark.parametrize("seed", range(10))
def test_the_order_of_the_jobs_changes_no_decision(make, tmp_path, seed):
    rng = np.random.default_rng(seed)
    scores = dict(zip("abcd", rng.uniform(0.8, 0.9, rng.integers(2, 5)), strict=False))
    study = make.grid(scores, rng.integers(1, 9))
    shuffled = replace(study, jobs=list(rng.permutation(study.jobs)))
    one, two = (make.summary(each, tmp_path)["decision"] for each in (study, shuffled))
    assert one["p_value"] == pytest.approx(two["p_value"])
    assert sorted(one["leaders"]) == sorted(two["leaders"])
    assert sorted(one["by_wilcoxon"]) == sorted(two["by_wilcoxon"])
