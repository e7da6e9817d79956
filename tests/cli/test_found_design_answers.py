"""The plain command's answer on tables whose design nobody declared."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from benchbed.notebook import explain

pytestmark = pytest.mark.slow


def answer(bench, table, target="y", *keys):
    """The findings, the mean scores, and what the terminal says after the work."""
    table.to_csv("table.csv", index=False)
    file = "dataset=file", "dataset.path=table.csv", f"dataset.target={target}"
    repeats = [] if "walk0" in table else ["protocol.repeats=2"]
    outcome = bench.run(*file, *repeats, "n_jobs=1", *keys)
    [verdict] = json.loads((outcome.folder / "summary.json").read_text())["verdicts"]
    results = pd.read_csv(outcome.folder / "results.csv").query("method == 'sieve'")
    text = " ".join(outcome.out.split())
    for decision in verdict["decisions"]:
        assert decision["sentence"] in text
    return set(verdict["columns"]), results.mean(numeric_only=True), text


def normal(rng, rows, columns):
    return pd.DataFrame(rng.normal(size=(rows, columns)).round(2)).add_prefix("x")


def patients():
    rng, patient = np.random.default_rng(0), np.arange(240) // 6
    table = normal(rng, 40, 10).iloc[patient].reset_index(drop=True) + 0.2 * normal(rng, 240, 10)
    table["x0"] = rng.normal(size=240)
    y = 0.5 * table["x0"] + rng.normal(size=40)[patient] + 0.3 * rng.normal(size=240)
    return table.assign(y=y), patient


def test_repeated_measurements_give_no_false_findings_and_a_score_for_new_patients(quick):
    table, patient = patients()
    found, scores, text = answer(quick, table.assign(patient_id=[f"P{p}" for p in patient]))
    assert (found, scores["r2"] < 0.4) == ({"x0"}, True)
    assert "for new values of patient_id" in text


def test_so_they_do_in_a_notebook_with_no_column_that_names_them():
    table = patients()[0].sample(frac=1, random_state=0)
    with pytest.warns(UserWarning, match="data: "):
        found = explain(table, "y", repeats=2)
    assert set(found.findings["feature"]) == {"x0"}
    assert "dataset.groups=false declines this" in " ".join(repr(found).split())


def test_hundreds_of_shops_are_one_finding_and_make_no_column_of_theirs_look_real(quick):
    rng = np.random.default_rng(1)
    shop = rng.permutation(1200) % 200
    table = normal(rng, 1200, 6).assign(shop=[f"s{each}" for each in shop])
    table[["area", "age"]] = rng.normal(size=(200, 2))[shop]
    table["y"] = table["x0"] + 2 * rng.normal(size=200)[shop] + 0.3 * rng.normal(size=1200)
    found, scores, text = answer(quick, table)
    assert (found, scores["r2"] > 0.9) == ({"x0", "shop"}, True)
    assert "for known values of shop" in text


def test_copies_of_random_answers_show_nothing(quick):
    rng = np.random.default_rng(2)
    table = pd.DataFrame(rng.integers(1, 6, (150, 10))).add_prefix("q")
    table["y"] = rng.choice(["no", "yes"], 150)
    found, scores, _ = answer(quick, pd.concat([table] * 3).sample(frac=1, random_state=0))
    assert (found, scores["accuracy"] < 0.62) == (set(), True)


def test_random_walks_are_no_findings(quick):
    rng = np.random.default_rng(3)
    table = normal(rng, 250, 8).cumsum().set_axis([f"walk{k}" for k in range(8)], axis=1)
    table["x"] = rng.normal(size=250)
    table["y"] = table["x"] + lfilter([1], [1, -0.97], 0.5 * rng.normal(size=250))
    found, _, text = answer(quick, table)
    assert (found, "later" in text) == ({"x"}, True)


def test_the_year_of_entry_is_no_finding_for_a_censored_time(quick):
    rng = np.random.default_rng(4)
    table = normal(rng, 300, 3).assign(entry_year=rng.integers(2010, 2020, 300))
    time, end = 5 * rng.exponential(np.exp(-table["x0"])), 2020 - table["entry_year"]
    table = table.assign(time=np.minimum(time, end).round(2), event=1 * (time < end))
    assert answer(quick, table, "time")[0] == {"x0"}


def test_the_answer_is_given_without_a_leak(quick):
    rng = np.random.default_rng(5)
    table = normal(rng, 300, 4)
    churn = table["x0"] + table["x1"] + rng.normal(size=300) > 0.5
    reason = pd.Series(rng.choice(["price", "moved"], 300)).where(churn & (table.index % 25 > 0))
    found, _, text = answer(quick, table.assign(reason=reason, y=churn))
    assert (found, "'reason' gives the target away" in text) == ({"x0", "x1"}, True)


def test_baseline_fields_on_a_row_of_their_own_are_found(quick):
    rng, record = np.random.default_rng(6), np.arange(180) // 3
    first = normal(rng, 60, 2).assign(record_id=range(60))
    visits = pd.DataFrame({"record_id": record, "sleep": rng.normal(size=180)})
    visits["y"] = first["x0"].to_numpy()[record] - visits["sleep"] + 0.5 * rng.normal(size=180)
    table = pd.concat([first, visits]).sort_values("record_id", kind="stable")
    found, scores, _ = answer(quick, table, "y", "dataset.groups=record_id")
    assert (found, scores["r2"] > 0.75) == ({"x0", "sleep"}, True)


def test_the_weekday_is_found_and_read_again_from_new_dates(quick):
    rng, days = np.random.default_rng(7), pd.date_range("2021-01-01", periods=200)
    table = normal(rng, 200, 1).assign(date=days)
    table["y"] = 100 - 25 * (days.day_of_week >= 5) + 4 * rng.normal(size=200)
    found, scores, _ = answer(quick, table, "y", "dataset.order=date", "out=fit")
    assert (found, scores["r2"] > 0.8) == ({"date (weekday)"}, True)
    pd.DataFrame({"date": ["2024-10-18", "2024-10-19"]}).to_csv("new.csv", index=False)
    quick.run("predict", "fit", "new.csv", "out=predictions.csv")
    assert pd.read_csv("predictions.csv")["prediction"].tolist() == pytest.approx([100, 75], abs=3)
