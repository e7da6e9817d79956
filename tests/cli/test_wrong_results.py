"""A bad answer fails its own cell, and no result is reused or pooled that should not be."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

from benchbed.results.archive import load_study

WINE = ("dataset=wine", "protocol.repeats=2")
FAULTS = {
    "def predict(self, X): return np.full(len(X), 0.73)": "0.73, which is not a class",
    "def predict(self, X): return np.full(len(X), 7)": "7, which is not a class",
    "def predict(self, X): return ['red'] * len(X)": "predict() must be an array of numbers",
    "def predict(self, X): return np.zeros(3)": "predict() has shape (3,)",
    "def predict_proba(self, X): return np.ones((len(X), 1))": "It needs shape (54, 3)",
    "def predict_proba(self, X): return np.ones((len(X), 3))": "add up to 1",
    "def decision_function(self, X): return np.full((len(X), 3), np.nan)": "gave NaN",
    "pareto_front_ = [[1, 2]]": "It needs shape (rows, 4)",
    "pareto_front_ = 'best'": "pareto_front_ must be an array of numbers",
    "interactions_ = [(0, -1)]": "column positions from 0 to 12",
    "sets_ = [[0, 1], [1, 2]]": "disjoint",
    "sets_, set_probabilities_ = [[0, 1]], [1.5]": "between 0 and 1",
}


@pytest.mark.slow
def test_a_bad_answer_fails_that_cell_alone(bench):
    classes = [f"class Bad{k}(Probe):\n    {fault}\n" for k, fault in enumerate(FAULTS)]
    (bench.folder / "bad.py").write_text(
        "\n".join([(bench.folder / "probe.py").read_text(), *classes])
    )
    methods = ",".join(["probe.py", *(f"bad.py:Bad{k}" for k in range(len(FAULTS)))])
    outcome = bench.run("-m", f"method={methods}", "dataset=wine", "protocol.repeats=1", status=1)
    results = outcome.results.set_index("method")
    assert results.loc["probe", "status"] == "ok"
    for k, said in enumerate(FAULTS.values()):
        assert said in results.loc[f"Bad{k}", "reason"]
    assert (outcome.folder / "report.html").exists()


@pytest.mark.parametrize("content", ["{}", "[]", "null", '{"format": 2}', '{"format": 99}'])
@pytest.mark.slow
def test_a_record_that_is_whole_gzip_but_no_record_is_recomputed(quick, content):
    quick.run("method=probe.py", *WINE)
    quick.records()[0].write_bytes(gzip.compress(content.encode()))
    assert quick.run("method=probe.py", *WINE).results["reused"].sum() == 1


def test_a_reordered_mapping_is_recomputed(quick):
    for fault in "{a: 1, b: 2}", "{b: 2, a: 1}":
        (quick.folder / "m.yaml").write_text(f"_target_: probe.py:Probe\nfault: {fault}")
        assert not quick.run("method=m.yaml", *WINE).results["reused"].any()


@pytest.mark.slow
def test_a_merge_names_different_code_apart_and_counts_a_split_once(quick):
    plugin = quick.folder / "probe.py"
    quick.run("-m", "method=probe.py,lasso", "dataset=wine", "protocol.repeats=3", "out=v1")
    plugin.write_text(plugin.read_text().replace("keep - 1", "keep - 2"))
    quick.run("-m", "method=probe.py,lasso", *WINE, "out=v2")
    merged = quick.run("report", "v1", "v2", "out=merged")
    jobs = merged.results.groupby(["method", "dataset"])
    splits = {method: list(job["split"]) for (method, _), job in jobs}
    assert set(merged.results["dataset"]) == {"wine"}
    assert splits.pop("lasso") == [0, 1, 2]
    assert sorted(splits.values()) == [[0, 1], [0, 1, 2]]
    assert all(name.startswith("probe[code=") for name in splits)
    assert "The code of probe" in " ".join(load_study(merged.folder).notes)


def test_versions_name_the_libraries_that_a_plugin_uses(quick):
    plugin = quick.folder / "probe.py"
    plugin.write_text(f"import jinja2\n{plugin.read_text()}")
    summary = json.loads((quick.run("method=probe.py", *WINE).folder / "summary.json").read_text())
    assert {"python", "numpy", "jinja2"} <= {name.lower() for name in summary["versions"]}


def run_on(bench, frame, methods):
    frame.to_csv("t.csv", index=False)
    words = ("dataset=file", "dataset.path=t.csv", "dataset.target=y", "protocol.repeats=3")
    return bench.run("-m", f"method={methods}", *words, "dataset.explain=false")


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(150, 3)), columns=list("abc"))
    return frame.assign(y=frame["a"] + 0.2 * rng.normal(size=150))


@pytest.mark.slow
def test_one_wild_cell_does_not_erase_its_column(quick, frame):
    frame["y"] = frame["y"] > 0
    frame.loc[7, "a"] = 99999999
    outcome = run_on(quick, frame, "agl,lasso,svm,forest")
    assert outcome.results["accuracy"].min() > 0.8
    assert "'a'" in outcome.err


@pytest.mark.parametrize("unit", [1e-300, 1e300])
@pytest.mark.parametrize("column", ["a", "y"])
@pytest.mark.slow
def test_extreme_units_change_no_score(quick, frame, column, unit):
    plain = run_on(quick, frame, "lasso").results
    frame[column] *= unit
    outcome = run_on(quick, frame, "lasso")
    assert outcome.frequency["a"] == 1
    assert outcome.results["r2"].tolist() == pytest.approx(plain["r2"].tolist(), abs=1e-4)
    scale = unit if column == "y" else 1
    assert list(outcome.results["rmse"] / scale) == pytest.approx(list(plain["rmse"]), abs=1e-4)


def test_a_password_in_a_swept_value_stays_out_of_the_names(quick):
    addresses = "method.fault='db://me:hunter2@one/x','db://me:hunter2@two/x'"
    outcome = quick.run("-m", "method=probe.py", addresses, *WINE)
    assert outcome.results["method"].nunique() == 2
    assert "hunter2" not in outcome.out + (outcome.folder / "summary.json").read_text()
