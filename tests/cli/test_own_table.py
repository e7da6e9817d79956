"""An analyst's file through the whole command, with the default method."""

import csv

import numpy as np
import pandas as pd
import pytest

from benchbed.results.archive import load_study


def analyse(bench, table, *words, target="y", status=0):
    table.to_csv("my table.csv", index=False)
    words = ("dataset.path=my table.csv", f"dataset.target={target}", "protocol.repeats=4", *words)
    return bench.run("dataset=file", *words, status=status)


def noise(rows, columns, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, columns)).round(5)
    return pd.DataFrame(values).add_prefix("c")


def yes_no(signal, seed=1):
    return np.where(
        signal + 0.5 * np.random.default_rng(seed).normal(size=len(signal)) > 0, "y", "n"
    )


@pytest.mark.parametrize("method", ["sieve", "agl"])
@pytest.mark.slow
def test_a_wide_table_with_a_huge_column_and_a_gap_gives_a_finite_result(quick, method):
    table = noise(70, 5000)
    table["y"] = yes_no(3 * table["c7"])
    table["c7"] *= 1e6
    table.loc[3, "c9"] = np.nan
    outcome = analyse(quick, table, f"method={method}", "protocol.repeats=2")
    assert np.isfinite(outcome.results[["accuracy", "auc"]]).all(axis=None)
    assert outcome.frequency["c7"] == 1


@pytest.mark.parametrize("method", ["sieve", "agl", "svm"])
@pytest.mark.slow
def test_random_labels_are_predicted_at_chance(quick, method):
    (quick.folder / "chance.py").write_text(
        "import numpy as np\nfrom benchbed.data import Dataset\n"
        "def chance(seed):\n"
        "    X = np.random.default_rng(seed).normal(size=(60, 2000))\n"
        "    return Dataset(X, np.arange(60) % 2, 'binary')\n"
    )
    accuracy = quick.run(f"method={method}", "dataset=chance.py").results["accuracy"]
    assert accuracy.mean() == pytest.approx(0.5, abs=3 * 0.5 / np.sqrt(18 * 10))


@pytest.mark.parametrize("unit", [1, 1e300, 1e-300])
@pytest.mark.slow
def test_neither_a_wild_cell_nor_its_units_erase_a_column(quick, unit):
    table = noise(150, 3)
    table["y"] = yes_no(3 * table["c0"])
    table.loc[7, "c0"] = 87654321
    outcome = analyse(quick, table.assign(c0=table["c0"] * unit), "method=lasso")
    assert outcome.results["accuracy"].min() > 0.8
    assert outcome.frequency["c0"] == 1
    assert "Outliers" in outcome.err


@pytest.mark.slow
def test_one_column_only(quick):
    table = noise(120, 1)
    outcome = analyse(quick, table.assign(y=yes_no(table["c0"])))
    assert outcome.frequency.to_dict() == {"c0": 1}
    assert outcome.results["accuracy"].mean() > 0.75


@pytest.mark.slow
def test_every_column_relevant(quick):
    table = noise(300, 5)
    outcome = analyse(quick, table.assign(y=table.sum(axis=1) + 0.3 * noise(300, 1, 1)["c0"]))
    assert outcome.frequency.eq(1).all()
    assert "regression" in outcome.out


def test_no_column_relevant(quick):
    outcome = analyse(quick, noise(200, 12).assign(y=yes_no(np.zeros(200))))
    assert "No column was shown to matter" in outcome.out


@pytest.mark.slow
def test_top_k_above_the_column_count(quick):
    table = noise(100, 3)
    table["y"] = yes_no(table["c0"])
    results = analyse(quick, table, "method=mutual_info", "method.top_k=10").results
    assert results[["top_k", "n_selected"]].drop_duplicates().to_numpy().tolist() == [[10, 3]]


@pytest.mark.parametrize("method", ["sieve", "agl"])
@pytest.mark.slow
def test_a_class_of_two_rows(quick, method):
    table = noise(120, 4)
    table["y"] = ["rare", "rare", *yes_no(2 * table["c1"])[2:]]
    outcome = analyse(quick, table, f"method={method}")
    assert outcome.results["status"].eq("ok").all()
    assert outcome.frequency["c1"] == 1


def test_a_single_class_is_a_clear_error(quick):
    assert "single class" in analyse(quick, noise(30, 3).assign(y="yes"), status=2).err


@pytest.mark.slow
def test_a_text_column_is_chosen_whole_and_an_identifier_is_flagged(quick):
    town = np.random.default_rng(0).integers(0, 8, 300)
    table = noise(300, 3).assign(
        ID=[f"P{row:04}" for row in range(300)],
        town=np.array(list("ABCDEFGH"))[town],
        y=yes_no(town % 2 - 0.5),
    )
    outcome = analyse(quick, table)
    assert set(outcome.frequency.index) == {"c0", "c1", "c2", "town"}
    assert outcome.frequency["town"] == 1 > outcome.frequency.drop("town").max()
    assert "'ID'" in outcome.err
    assert "identifier" in outcome.err


@pytest.mark.slow
def test_near_duplicates_are_interchangeable_and_position_favours_neither(quick):
    table = noise(200, 5)
    table["twin"] = (table["c0"] + 0.01 * noise(200, 1, 5)["c0"]).round(5)
    table["y"] = yes_no(table["c0"] + table["twin"])
    forward, backward = analyse(quick, table), analyse(quick, table.iloc[:, ::-1])
    assert forward.frequency.to_dict() == backward.frequency.to_dict()
    assert forward.frequency[["c0", "twin"]].sum() >= 1
    twins = load_study(forward.folder).datasets["file"].interchangeable
    assert twins.get("c0") == ["twin"] or twins.get("twin") == ["c0"]
    assert "c0 or twin" in forward.out or "twin or c0" in forward.out


def test_rfe_by_yaml_alone_ranks_the_informative_column_first(quick):
    (quick.folder / "rfe.yaml").write_text(
        "_target_: sklearn.feature_selection.RFE\nn_features_to_select: 1\n"
        "estimator: {_target_: sklearn.linear_model.LogisticRegression}"
    )
    table = noise(150, 6)
    features = analyse(quick, table.assign(y=yes_no(table["c4"])), "method=rfe.yaml").table(
        "features.csv"
    )
    assert features.set_index("feature")["score"].idxmax() == "c4"


@pytest.mark.slow
def test_mice_split_by_mouse_score_far_below_mice_split_by_row(quick, shared_data):
    words = ("method=svm", "dataset=mice", "dataset.grouped=true,false", "protocol.repeats=1")
    results = quick.run("-m", *words, f"data_dir={shared_data}").results
    accuracy = results.set_index("dataset")["accuracy"]
    assert accuracy["mice[grouped=True]"] < accuracy["mice[grouped=False]"] - 0.2


@pytest.mark.slow
def test_divorce_gives_one_answer_in_every_format(quick, shared_data):
    official = shared_data / "divorce" / "divorce.csv"
    table = pd.read_csv(official, sep=";")
    table.to_csv("commas.csv", index=False)
    table.to_excel("book.xlsx", index=False)
    words = ("dataset=file", "dataset.target=Class", "protocol.repeats=2")
    first, *others = (
        quick.run(*words, f"dataset.path={path}", f"cache_dir=cache{number}")
        for number, path in enumerate([official, "commas.csv", "book.xlsx"])
    )
    assert first.results["accuracy"].mean() > 0.9
    for other in others:
        pd.testing.assert_frame_equal(other.findings, first.findings)
        pd.testing.assert_frame_equal(other.table("features.csv"), first.table("features.csv"))


@pytest.mark.slow
def test_odd_column_names_stay_text_everywhere(bench):
    from benchbed.tracking.store import TrackingStore

    names = ["=1+1", "<b>x</b>", "a_b$", "${oc.env:HOME}", "[bold]é"]
    table = noise(200, 5).set_axis(names, axis="columns")
    table["y (1=a, b)"] = table.sum(axis=1) + 0.3 * noise(200, 1, 1)["c0"]
    outcome = analyse(bench, table, "tracking.uri=runs.db", target="y (1=a, b)")
    assert all(name in outcome.out for name in names)
    page = (outcome.folder / "report.html").read_text()
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert "<b>x</b>" not in page
    with TrackingStore("runs.db").open() as client:
        (run,) = client.search_runs([client.get_experiment_by_name("benchbed").experiment_id])
    assert run.data.params["dataset.target"] == "y (1=a, b)"
    logged = client.download_artifacts(run.info.run_id, "features.csv")
    for path in (outcome.folder / "features.csv", logged):
        with open(path, encoding="utf-8") as file:  # noqa: PTH123
            assert [row["feature"] for row in csv.DictReader(file)] == ["'=1+1", *names[1:]]
