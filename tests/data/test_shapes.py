"""Cases in columns, second files, extra header rows, and the user's own labels and codes."""

import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from benchbed.data.assembly import to_dataset
from benchbed.errors import UserError
from benchbed.notebook import explain
from benchbed.plugins.datasets.file import file
from benchbed.plugins.datasets.planted import planted

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def save(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_text(text)
        return str(tmp_path / name)

    return save


@pytest.fixture
def genes():
    values = np.random.default_rng(0).normal(8, 1, (20, 12)).round(2)
    samples = pd.Index([f"S{j:02}" for j in range(20)], name="sample")
    frame = pd.DataFrame(values, index=samples).add_prefix("g")
    frame.insert(0, "status", ["case", "control"] * 10)
    return frame


def assert_holds(data, genes):
    pd.testing.assert_frame_equal(data.X, genes.drop(columns="status").reset_index(drop=True))
    assert data.y.tolist() == genes["status"].tolist()


CASES_IN_COLUMNS = {
    "plain": lambda t: t.T.to_csv(index_label="gene"),
    "no corner": lambda t: t.T.to_csv(),
    "from R": lambda t: t.T.to_csv(index_label=False, sep="\t"),
    "titled": lambda t: "Expression levels\n\n" + t.T.to_csv(),
    "labels last": lambda t: (
        t.T[::-1][1:-1][::-1].to_csv() + t.T.iloc[[-1, 0]].to_csv(header=False)
    ),
    "described": lambda t: t.T.assign(about=["", *(f"gene {c}" for c in "abcdefghijkl")])[
        ["about", *t.index]
    ].to_csv(),
}


@pytest.mark.parametrize("form", CASES_IN_COLUMNS)
def test_cases_in_columns(save, genes, form):
    assert_holds(file(save(CASES_IN_COLUMNS[form](genes)), "status", transpose=True), genes)


def test_cases_in_columns_get_a_hint(save, genes):
    with pytest.raises(UserError, match=r"A row is named 'status'.*dataset\.transpose=true"):
        file(save(genes.T.to_csv(index_label="gene")), "status")
    path, labels = save(genes.T[1:].to_csv()), save(genes["status"].to_csv(), "labels.csv")
    with pytest.raises(UserError, match=r"dataset\.transpose=true.*dataset\.join"):
        file(path, "status")
    with pytest.raises(UserError, match=r"matched no case.*dataset\.transpose=true"):
        file(path, "status", join=labels)


def test_a_join_matches_by_name_and_reports_the_rest(save, genes, tmp_path):
    labels = genes["status"][::-1].rename({"S04": "S4"}).to_frame()
    labels.to_parquet(tmp_path / "labels")
    genes.iloc[:, 1:].T.rename_axis("gene").to_parquet(tmp_path / "genes")
    for path in save(genes.T[1:].to_csv()), tmp_path / "genes":
        data = file(path, "status", transpose=True, join=tmp_path / "labels")
        assert_holds(data, genes.drop("S04"))
        assert data.notes[:3] == [
            "Joined 'labels': 19 of 20 case(s) matched.",
            "Dropped 1 case(s) with no row in 'labels'.\n  In the table: 'S04'",
            "1 row(s) of 'labels' match no case.\n  In the table: 'S4'",
        ]


def test_a_join_repeats_a_row_for_each_visit_and_matches_007_to_7(save, genes):
    genes.index = pd.Index([f"{j % 10:03}" for j in range(20)], name="patient")
    labels = "patient,status\nA1,case\n,case\n" + genes["status"][:10].to_csv(header=False)
    path = save(genes.iloc[:, 1:].to_csv())
    data = file(path, "status", groups="patient", join=save(labels, "labels.csv"))
    assert_holds(data, genes)
    with pytest.raises(UserError, match="repeats '7'"):
        file(path, "status", join=save(labels + "7,case\n", "labels.csv"))
    with pytest.raises(UserError, match=r"dataset\.join: .*does not exist"):
        file(path, "status", join="nowhere.csv")


@pytest.mark.parametrize("extra", [["questions", "ids"], ["questions"], ["units"], []])
def test_extra_header_rows_are_not_cases(save, genes, extra):
    rows = {
        "questions": [f"How is {name}?" for name in genes],
        "ids": [json.dumps({"ImportId": name}) for name in genes],
        "units": ["", *["mg/l"] * 12],
    }
    top = pd.DataFrame([rows[kind] for kind in extra], columns=genes.columns)
    data = file(save(pd.concat([top, genes]).to_csv(index=False)), "status")
    assert_holds(data, genes)
    assert (f"Skipped {len(extra)} more row(s)" in data.notes[0]) == bool(extra)


def test_a_survey_of_words_loses_its_extra_headers_and_keeps_a_first_refusal(save, genes):
    ids = ",".join(['"{""ImportId"":""Q""}"'] * 2)
    answers = "good,Yes\nbad,No\ngood,No\nbad,Yes\n" * 5
    assert len(file(save(f"Q1,Q2\nHow was it?,Again?\n{ids}\n{answers}"), "Q2").y) == 20
    genes = genes.astype(object)
    genes.iloc[0, 1:] = "refused"
    assert len(file(save(genes.to_csv(index=False)), "status").y) == 20


def houses(n_rows=90):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "area": rng.normal(size=n_rows).round(2),
            "drive": rng.choice(["paved", "NA"], n_rows),
            "region": rng.choice(["EU", "AS", "NA"], n_rows),
            "branch": rng.choice([101, 102, 103], n_rows),
        }
    )
    effects = frame["area"] + 3 * (frame["branch"] == 102) + 2 * (frame["drive"] == "NA")
    return frame.assign(y=(effects + rng.normal(0, 0.3, n_rows)).round(2))


def test_na_is_a_label_beside_one_other_or_if_the_user_lists_the_codes(save):
    frame = houses()
    path = save(frame.to_csv(index=False))
    for data in file(path, "y"), to_dataset(frame, "y"):
        assert data.X["drive"].equals(frame["drive"])
        assert data.X["region"].isna().equals(frame["region"] == "NA")
        assert any("not as missing: 'NA' in 'drive'" in note for note in data.notes)
    assert file(path, "y", missing="[]").X["region"].equals(frame["region"])
    assert "drive" not in file(path, "y", missing="NA").X


@pytest.mark.parametrize("codes", ["[-999,no idea]", "-999.0, 'no idea'", [-999, "no idea"]])
def test_codes_for_missing_hold_in_numbers_words_and_the_target(save, codes):
    frame = houses().astype(object)
    frame.loc[:3, "area"] = -999, "no idea", "NA", None
    frame.loc[:2, "region"] = "-999", "no idea", np.nan
    frame.loc[89, "y"] = -999
    path = save(frame.to_csv(index=False))
    for data in file(path, "y", missing=codes), to_dataset(frame, "y", missing=codes):
        assert data.X.isna().sum().to_dict() == {"area": 4, "drive": 0, "region": 3, "branch": 0}
        assert data.X["area"].dtype == float
        assert len(data.y) == 89
        assert "2 cell(s) in 'region'; 1 cell(s) in 'y' as missing" in data.notes[0]


def test_a_categorical_column_is_read_as_its_text_codes_are(save):
    frame = houses().astype({"branch": float})
    frame.loc[0, "branch"] = None
    data = file(save(frame.to_csv(index=False)), "y", categorical="[branch]")
    assert data.X["branch"].equals(houses()["branch"].astype("str").mask(frame.index == 0))
    for keys in {"drop": "branch"}, {"target": "branch", "task": "regression"}:
        with pytest.raises(UserError, match="cannot be categorical"):
            to_dataset(frame, **{"target": "y", **keys}, categorical="branch")


@pytest.mark.parametrize("target", [None, "y"])
def test_an_outcome_is_planted_on_a_table_read_with_these_keys(save, target):
    frame = houses().rename_axis("id")
    path, second = save(frame.T[:3].to_csv()), save(frame.iloc[:, 3:].to_csv(), "second.csv")
    keys = {"transpose": True, "join": second, "categorical": "branch", "missing": "[AS]"}
    X = planted(base="file", path=path, target=target, header=True, n_true=2, **keys).X
    assert set(X["branch"]) == {"101", "102", "103"}
    assert set(X["region"].dropna()) == {"EU", "NA"}


@pytest.mark.slow
def test_new_rows_are_read_as_the_training_table_was(bench):
    frame = houses()
    frame.loc[:1, "area"] = -999
    frame.to_csv("houses.csv", index=False)
    keys = "dataset.categorical=[branch]", "dataset.missing=[-999]", "method=lasso"
    bench.run("dataset=file", "dataset.path=houses.csv", "dataset.target=y", "out=o", *keys)
    new = pd.DataFrame(
        {"area": [0, 0, 0, -999, None], "drive": ["paved"] * 4 + ["NA"], "region": "EU"}
    ).assign(branch=[101.0, 102, 103, 101, 101])
    new.to_csv("new.csv", index=False)
    new.T.to_csv("columns.csv")
    labels = {"drive": {1: "paved", 2: "NA"}, "branch": {101: "Head office"}}
    pyreadstat.write_sav(new.assign(drive=[1] * 4 + [2]), "new.sav", variable_value_labels=labels)
    for words in ["new.csv"], ["new.sav"], ["columns.csv", "transpose=true"]:
        bench.run("predict", "o", *words, "out=p.csv")
        assert pd.read_csv("p.csv")["prediction"].tolist() == pytest.approx(
            [0, 3, 0, 0, 2], abs=0.6
        )


@pytest.mark.slow
def test_explain_takes_categorical_and_missing():
    from sklearn.linear_model import LassoCV

    frame = houses()
    frame.loc[:1, "area"] = -999
    answer = explain(frame, "y", method=LassoCV(), repeats=2, categorical="branch", missing=-999)
    new = pd.DataFrame({"area": -999, "drive": ["paved", None], "region": "EU", "branch": 102})
    assert answer.predict(new)["prediction"].tolist() == pytest.approx([3, 5], abs=0.6)
