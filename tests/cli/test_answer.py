"""The answer for an analyst's table, from the command and from a notebook."""

import html
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest, f_regression

from benchbed.analysis.analyse import analyse
from benchbed.notebook import explain
from benchbed.report.page import write_report
from benchbed.results.archive import load_study


def normal(rows, columns, seed=0):
    """A table, and noise for its target."""
    values = np.random.default_rng(seed).normal(size=(rows, columns + 1)).round(4)
    return pd.DataFrame(values[:, 1:]).add_prefix("x"), values[:, 0]


def answer(bench, table, *words):
    table.to_csv("table.csv", index=False)
    file = ("dataset=file", "dataset.path=table.csv", "dataset.target=y")
    outcome = bench.run(
        *file, "protocol.repeats=3", *words, *([] if "n_jobs=2" in words else ["n_jobs=1"])
    )
    summary = json.loads((outcome.folder / "summary.json").read_text())
    return outcome, " ".join(outcome.out.split()), summary


@pytest.mark.slow
@pytest.mark.parametrize("effect", [0, 1.2])
def test_too_few_rows_are_never_called_nothing(quick, effect):
    table, noise = normal(36, 40)
    _, text, summary = answer(quick, table.assign(y=effect * table["x2"] + noise > 0))
    assert "nothing matters" not in text.lower()
    assert summary["verdicts"][0]["columns"] == ["x2"] or "too few rows to tell" in text
    assert ("x2" in summary["conclusion"]) == bool(effect)


def test_missing_cells_are_noted_and_being_missing_is_a_finding(quick):
    table, noise = normal(120, 3)
    absent = np.arange(120) % 3 == 0
    table = table.assign(holed=table.pop("x0").mask(absent), y=10 + 5 * absent + 0.1 * noise)
    outcome, text, summary = answer(quick, table, "method=lasso")
    assert "holed" in outcome.err
    assert summary["answer"][0]["feature"] == "holed"
    assert "Where holed is missing, the mean of y is 15.0; where it is known, 10.0." in text


@pytest.mark.slow
def test_one_answer_under_the_name_of_the_file(bench):
    table, noise = normal(150, 5)
    table["y"] = 2 * table["x1"] - table["x3"] + 0.5 * noise
    outcome, text, summary = answer(bench, table)
    page = (outcome.folder / "report.html").read_text()
    assert "<title>What matters for y in table.csv</title>" in page
    for said in (text, page, summary["conclusion"]):
        assert "2 of 5 columns matter for y: x1 and x3." in said
        assert "over 75%" not in said
    findings = outcome.table("findings.csv")
    assert findings[["feature", "direction"]].to_numpy().tolist() == [["x1", "up"], ["x3", "down"]]
    # What least squares loses on these rows without each.
    assert findings["importance"].tolist() == pytest.approx([0.867, 0.199], abs=0.08)
    has_model = (outcome.folder / "model.zip").exists()
    assert (f"benchbed predict {outcome.folder.name} NEW.csv" in text) == has_model


@pytest.mark.slow
def test_four_classes_in_a_wide_table_get_a_panel_or_sets(quick):
    table, _ = normal(83, 2308)
    kind = np.arange(83) % 4
    for at in range(60):  # Many genes tell each class, so the splits choose different ones.
        table[f"x{at}"] += 3.0 * (kind == at % 4)
    _, text, summary = answer(quick, table.assign(y=np.array(list("abcd"))[kind]))
    true = {f"x{at}" for at in range(60)}
    assert len({row["finding"] for row in summary["answer"] if row["feature"] in true}) >= 2
    assert "more than half" not in text


@pytest.mark.slow
def test_the_reference_is_boosting_where_that_is_best(quick):
    table, noise = normal(300, 12)
    table["y"] = 3 * (table["x0"] > 1) - 3 * (table["x1"].abs() < 0.3) + 0.1 * noise
    _, text, summary = answer(quick, table, "method=lasso")
    assert summary["verdicts"][0]["reference_models"] == {"boosting": 3}
    assert "The reference on all columns scores" in text
    assert "which is higher" in text


@pytest.mark.slow
def test_methods_are_ranked_by_auc_where_a_class_is_rare(quick):
    table, noise = normal(300, 3)
    risk = table["x0"] + noise
    table["y"] = np.where(risk > risk.quantile(0.95), "yes", "no")
    _, text, summary = answer(quick, table, "-m", "method=lasso,svm")
    assert summary["decision"]["metric"] == "auc"
    assert "best mean AUC" in text


def test_a_target_that_is_the_sum_of_two_columns_is_said_to_be(quick):
    table, _ = normal(60, 4)
    outcome, _, _ = answer(quick, table.assign(y=table["x0"] + table["x2"]), "method=lasso")
    [warning] = [line for line in outcome.err.splitlines() if "'x0'" in line and "'x2'" in line]
    assert "a formula of" in warning


@pytest.mark.slow
def test_a_normal_target_in_groups_is_not_called_extreme(quick):
    units, noise = normal(30, 4)
    units["y"] = units["x0"] + noise
    table = units.loc[units.index.repeat(4)].reset_index(names="unit")
    table[units.columns] += 0.1 * normal(120, 5, seed=1)[0].to_numpy()
    _, text, summary = answer(quick, table, "method=lasso", "dataset.groups=unit")
    assert "extreme" not in text
    assert summary["answer"][0]["feature"] == "x0"


@pytest.fixture(scope="module")
def shop():
    table, noise = normal(120, 2)
    table["<b>town</b>"] = np.array(["Lima", "Oslo", None], dtype=object)[np.arange(120) % 3]
    table["y"] = 3 * table["x0"] + 4 * (table["<b>town</b>"] == "Oslo") + 0.1 * noise
    table.loc[[3, 4], "x0"] = np.nan
    with pytest.warns(UserWarning, match="data: "):
        return table, explain(table, "y", method=SelectKBest(f_regression, k=2), repeats=2)


def test_a_notebook_gets_the_findings_from_text_and_missing_cells(shop):
    findings = shop[1].findings
    assert findings["feature"].tolist() == ["x0", "<b>town</b>"]
    assert findings["direction"].fillna("").tolist() == ["up", ""]
    assert (findings["importance_low"] > 0).all()
    assert findings["probability"].isna().all()
    assert "Where “<b>town</b>” is Oslo, the mean of y is" in repr(shop[1])


def test_a_notebook_shows_the_report(shop):
    shown = shop[1]._repr_html_()
    assert shown.count("<") == 2
    page = html.unescape(shown)
    assert "<h1>What matters for y in data</h1>" in page
    assert "&lt;b&gt;town&lt;/b&gt;" in page
    assert "model.zip" not in page


@pytest.mark.slow
def test_numpy_integers_count_as_integers():
    table, noise = normal(60, 3)
    table["y"] = table["x0"] + noise
    counts = {"seed": 3, "repeats": 2, "top_k": 1, "audit": 1}
    with pytest.warns(UserWarning, match="data: "):
        plain, numpy = (
            explain(table, "y", method=SelectKBest(f_regression, k=2), **given).findings
            for given in (counts, {key: np.int64(value) for key, value in counts.items()})
        )
    pd.testing.assert_frame_equal(plain, numpy)


def test_the_final_fit_shows_progress_and_a_second_report_keeps_its_files(quick, monkeypatch):
    monkeypatch.setattr("benchbed.cli.progress._LOG_SECONDS", -1)
    table, noise = normal(60, 3)
    outcome, _, _ = answer(quick, table.assign(y=table["x0"] + noise), "method=probe.py")
    assert "Fitting on all rows." in outcome.err
    assert "Measuring importances and effects." in outcome.err
    kept = {name: (outcome.folder / name).read_bytes() for name in ("findings.csv", "model.zip")}
    for folder in outcome.folder, quick.folder / "copy":
        quick.run("report", str(outcome.folder), f"out={folder}")
        assert {name: (folder / name).read_bytes() for name in kept} == kept


@pytest.mark.slow
def test_the_final_fit_is_a_task_of_the_launcher_and_the_cache(quick):
    table, noise = normal(60, 3)
    table["y"] = table["x0"] + noise
    words = ("method=probe.py", "hydra/launcher=submitit_local")
    launched, _, _ = answer(quick, table, *words)
    assert len(list(launched.folder.glob("launcher/*"))) == 2
    fits = len(quick.fits())
    again, _, _ = answer(quick, table, "method=probe.py")
    assert len(quick.fits()) == fits
    local, _, _ = answer(quick, table, "method=probe.py", "cache_dir=new", "n_jobs=2")
    for outcome in again, local:
        pd.testing.assert_frame_equal(outcome.table("findings.csv"), launched.table("findings.csv"))


@pytest.mark.slow
def test_a_trials_arm_is_in_effects_csv_the_summary_the_sentence_and_the_paper_table(quick):
    table, noise = normal(200, 3)
    table["=arm"] = np.where(np.arange(200) % 5 < 2, "drug", "placebo")
    table["y"] = table["x0"] - 1.5 * (table["=arm"] == "drug") + noise > 0
    words = "method=lasso", "dataset.adjust='=arm'", "dataset.model=findings"
    outcome, text, summary = answer(quick, table, *words)
    effects = outcome.table("effects.csv")
    header = "feature role from to measure estimate low high p_value scope class"
    assert list(effects) == header.split()
    arm = effects.iloc[0]
    assert arm.iloc[:5].tolist() == ["'=arm", "covariate", "placebo", "drug", "odds_ratio"]
    assert set(effects["feature"]) == {"'=arm", "x0", "x1", "x2"}
    assert [row["estimate"] for row in summary["effects"]] == pytest.approx(effects["estimate"])
    assert f"odds ratio {arm['estimate']:.2g} (95% interval {arm['low']:.2g} to" in text
    write_report(analyse(load_study(outcome.folder)), outcome.folder)
    assert f"{arm['estimate']:.2g}" in (outcome.folder / "tables" / "effects.tex").read_text()
    assert "placebo (base)" in (outcome.folder / "figures" / "forest.svg").read_text()
    assert "| table.csv |" in (outcome.folder / "tables" / "datasets.md").read_text()


def test_a_notebook_gets_the_effects(shop):
    effects = shop[1].effects.set_index(["feature", "to"])
    assert effects.loc[("<b>town</b>", "Oslo"), "estimate"] == pytest.approx(4, abs=0.1)
    assert effects.loc["x1", "role"].item() == "other"
