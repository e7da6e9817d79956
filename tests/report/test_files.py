import csv
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from benchbed.metrics import Metric
from benchbed.results.study import Cell, Job, Variant


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_results_have_the_promised_columns_and_keep_failures(make, tmp_path):
    info = make.info()
    make.summary(make.study([make.job("m", "d", info, splits=2, fail=[1])], info), tmp_path)
    ok, failed = rows(tmp_path / "results.csv")
    assert ",".join(ok) == (
        "method,dataset,split,status,reused,n_features,n_selected,fit_seconds,accuracy,"
        "balanced_accuracy,auc,r2,rmse,fdr,recall,null_rate,top_p,top_k,baseline,n_train,n_test,"
        "spearman,set_fdr,set_recall,set_size,set_power,average_precision,log_loss,brier,"
        "c_index,integrated_brier,poisson_deviance,"
        "cpu_seconds,peak_memory_mb,interaction_recall,interaction_fdr,selection_ap,tuned,reason"
    )
    assert (ok["n_features"], ok["n_test"], ok["r2"], ok["fdr"]) == ("6", "60", "", "")
    assert (failed["status"], failed["accuracy"]) == ("failed", "")
    assert failed["reason"] == "Diverged at step 8."


def test_the_order_of_jobs_and_cells_changes_no_csv(make, tmp_path):
    study = make.grid({"b": 0.9, "a": 0.8}, 3)
    backward = replace(study, jobs=[replace(j, cells=j.cells[::-1]) for j in study.jobs[::-1]])
    make.summary(study, tmp_path / "one")
    make.summary(backward, tmp_path / "two")
    for name in ("results.csv", "features.csv"):
        assert (tmp_path / "one" / name).read_bytes() == (tmp_path / "two" / name).read_bytes()


def test_features_average_the_splits_that_succeeded(make, tmp_path):
    cells = [
        Cell(0, "ok", selected=np.array([True, False]), scores=np.array([-1.0, np.nan])),
        Cell(1, "ok", selected=np.array([True, True]), scores=np.array([-2.0, 5.0])),
        Cell(2, "failed"),
    ]
    info = make.info(2)
    jobs = [
        Job(Variant("a"), Variant("d"), cells),
        make.job("b", "d", info, keep=None),
        make.job("c", "d", info, fail=range(10)),
    ]
    make.summary(make.study(jobs, info), tmp_path)
    found = [(row["frequency"], row["score"]) for row in rows(tmp_path / "features.csv")]
    assert found == [("1.0", "-1.5"), ("0.5", "5.0"), *[("1.0", "")] * 2, *[("", "")] * 2]


def test_no_text_becomes_a_formula(make, tmp_path):
    formulas = ["=1+1", "+a", "-a", "@a", " =1", "\t=1"]
    harmless = [*make.awkward[1:], 'a,"b"\n=c', "a\r=b"]
    info = make.info(formulas + harmless)
    job = Job(Variant("=m"), Variant("=d"), [Cell(0, "failed", "=why")])
    make.summary(make.study([job], info), tmp_path)
    written = [row["feature"] for row in rows(tmp_path / "features.csv")]
    assert written == [f"'{name}" for name in formulas] + harmless
    (row,) = rows(tmp_path / "results.csv")
    assert (row["method"], row["dataset"], row["reason"]) == ("'=m", "'=d", "'=why")


def test_summary_is_strict_json(make, tmp_path):
    config = {"a": float("nan"), "b": np.int64(3), "c": tmp_path}
    study = make.grid({"a": 0.9, "b": 0.7, "c": 0.5}, 4, config=config, versions={"numpy": "2"})
    found = make.summary(study, tmp_path)
    assert (found["format"], found["versions"]) == (1, {"numpy": "2"})
    assert found["config"] == {"a": None, "b": 3, "c": str(tmp_path)}
    assert found["friedman"]["mean_ranks"] == {"a": 1, "b": 2, "c": 3}
    assert found["friedman"]["statistic"] == 8
    assert found["friedman"]["permutation_p_value"] == pytest.approx(1 / 6**3)
    assert found["friedman"]["iman_davenport_statistic"] is None
    accuracies = [cell.metrics["accuracy"] for cell in study.jobs[0].cells]
    assert found["means"][0]["accuracy"] == pytest.approx(np.mean(accuracies))
    assert 0.5 < found["means"][0]["stability"] <= 1
    assert found["means"][0]["r2"] is None


def test_the_configured_metric_and_its_direction_decide(make, tmp_path):
    info = make.info(task="regression")
    study = make.grid({"bad": 0.5, "good": 0.9}, 3, info, config={"stats": {"metric": "rmse"}})
    found = make.summary(study, tmp_path)
    assert found["friedman"]["mean_ranks"] == {"good": 1, "bad": 2}
    assert found["scores"][0]["metric"] == "rmse"


def test_intervals_follow_the_overlap_of_the_splits_and_not_the_protocols_name(make, tmp_path):
    def interval(protocol="mine", **overlap):
        info = make.info(task="regression", **overlap)
        job = replace(make.job("m", "d", info, 0.7), config={"protocol": {"name": protocol}})
        return make.summary(make.study([job], info), tmp_path)["scores"][0]["interval"]

    fresh = np.ptp(interval(fresh_draws=True, test_overlap=1))
    assert np.ptp(interval()) / fresh == pytest.approx((1 + 10 * 60 / 140) ** 0.5)
    assert np.ptp(interval(test_overlap=0.8)) / fresh == pytest.approx((1 + 10 * 4) ** 0.5)
    assert interval(test_overlap=0.2) == interval("official") == interval()
    assert interval("holdout", test_overlap=1) is None


def test_a_users_metric_is_a_column_and_can_decide(make, tmp_path):
    info = make.info()
    jobs = [
        make.job(method, f"d{at}", info, metrics={"regret": regret + at})
        for at in range(6)
        for method, regret in (("costly", 30.5), ("cheap", 20.5))
    ]
    mine = {"regret": Metric("regret", "mean regret", lower_is_better=True)}
    study = make.study(jobs, info, further_metrics=mine)
    make.report(study, tmp_path)
    assert "20.5" in (tmp_path / "tables" / "regret.md").read_text()
    study = replace(study, config={"stats": {"metric": "regret"}})
    found = make.summary(study, tmp_path)
    assert list(rows(tmp_path / "results.csv")[0].items())[-3] == ("regret", "20.5")
    assert found["means"][0]["regret"] == 20.5
    assert found["conclusion"] == "cheap is better than costly in mean regret over 6 data sets."


@pytest.mark.parametrize(
    ("key", "blocks"),
    [
        ("noise", ["d", "e"]),
        ("path", ["d[path=0]", "d[path=1]", "e[path=0]", "e[path=1]"]),
        ("base", ["d[base=0]", "d[base=1]", "e[base=0]", "e[base=1]"]),
    ],
)
def test_variants_are_one_data_set_and_other_tables_are_not(make, tmp_path, key, blocks):
    info = make.info()
    datasets = [Variant(name, {key: value}) for name in "de" for value in (0, 1)]
    jobs = [make.job(method, dataset, info) for dataset in datasets for method in "abc"]
    assert make.summary(make.study(jobs, info), tmp_path)["friedman"]["datasets"] == blocks


def test_a_job_with_a_failed_split_takes_its_data_set_out(make, tmp_path):
    study = make.grid({"a": 0.9, "b": 0.8, "c": 0.7}, 4)
    study.jobs[0] = make.job("a", "set0", make.info(), fail=[3])
    found = make.summary(study, tmp_path)
    assert found["friedman"]["dropped_datasets"] == ["set0"]
    assert (found["means"][0]["n_ok"], found["means"][0]["n_failed"]) == (9, 1)


@pytest.mark.slow
def test_files_and_terminal_do_not_import_matplotlib():
    code = "import sys, benchbed.report.files, benchbed.report.terminal; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "benchbed.report.files" in modules
    assert "matplotlib" not in modules
