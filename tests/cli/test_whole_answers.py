"""From a file to its findings, effects and predictions, where the parts must work together."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from openpyxl import Workbook

from benchbed.methods import Sieve
from benchbed.model import load
from benchbed.notebook import explain

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


def run(bench, table, *keys, protocol="protocol=full"):
    table.to_csv("t.csv", index=False)
    file = "dataset=file", "dataset.path=t.csv", "dataset.target=y"
    return bench.run(*file, protocol, "n_jobs=1", *keys)


def found(outcome):
    return set(outcome.table("findings.csv")["feature"])


def normal(n_rows, names, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n_rows, len(names))).round(3), columns=names), rng


def test_a_date_gives_its_weekday_unasked(quick):
    table, rng = normal(280, ["a", "b"])
    dates = pd.date_range("2024-01-01", periods=280)
    y = 100 - 25 * (dates.weekday > 4) + rng.normal(0, 5, 280)
    outcome = run(quick, table.assign(date=dates, y=y), protocol="protocol.repeats=1")
    assert found(outcome) == {"date (weekday)"}
    assert outcome.results.query("method == 'sieve'")["r2"].mean() > 0.75


def test_codes_are_read_so_that_the_model_predicts(quick):
    table, rng = normal(500, ["a", "b"])
    place = rng.integers(20, size=500)
    y = table["a"] + rng.normal(size=20)[place] + rng.normal(0, 0.4, 500)
    table = table.assign(zip_code=21_000 + place, y=y.mask(rng.random(500) < 0.03, -999))
    outcome = run(quick, table, protocol="protocol.repeats=1")
    assert found(outcome) == {"a", "zip_code"}
    assert outcome.results.query("method == 'sieve'")["r2"].item() > 0.8


def test_a_limit_and_a_workbooks_percentage_predict_as_their_numbers(quick):
    table, rng = normal(200, ["a"])
    level, share = rng.uniform(0, 10, 200).round(2), rng.uniform(0, 40, 200).round(1)
    table = table.assign(level=np.where(level < 1, "<1", level), share=[f"{s}%" for s in share])
    y = level.clip(1) + share / 10 + rng.normal(0, 0.1, 200)
    outcome = run(quick, table.assign(y=y), "method=lasso", "dataset.model=findings")
    book = Workbook()
    for row in ["a", "level", "share"], [0, ">9", 0.2], [0, "<1", 0.3]:
        book.active.append(row)
    for cell in book.active["C"][1:]:
        cell.number_format = "0%"
    book.save("new.xlsx")
    quick.run("predict", str(outcome.folder), "new.xlsx", "out=p.csv")
    assert pd.read_csv("p.csv")["prediction"].tolist() == pytest.approx([11, 4], abs=0.1)


def test_rates_are_found_through_their_exposure(quick):
    rng = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([[*"abcd"]] * 3, names=["age", "car", "zone"]).to_frame(
        False
    )
    ratios = dict(zip("abcd", np.geomspace(1, 1.75, 4), strict=True))
    policies = rng.integers(20, 900, 64)
    y = rng.poisson(0.1 * policies * table["age"].map(ratios) * table["car"].map(ratios))
    outcome = run(quick, table.assign(policies=policies, y=y), "dataset.exposure=policies")
    assert found(outcome) == {"age", "car"}
    effects = outcome.table("effects.csv").query("role == 'finding'")
    spans = effects.groupby("feature")["estimate"].agg(lambda e: max(1, *e) / min(1, *e))
    assert spans.tolist() == pytest.approx([1.75, 1.75], rel=0.15)


def test_intervals_of_an_amount_stay_above_0_and_cover_each_third(quick):
    def costs(n_rows, seed):
        table, rng = normal(n_rows, ["size", "load", "noise"], seed)
        return table.assign(
            y=100 * np.exp(table["size"] + table["load"] / 2) * rng.gamma(4, 0.25, n_rows)
        )

    model, new = (
        load(run(quick, costs(900, 0), protocol="protocol.repeats=3").folder),
        costs(3000, 1),
    )
    predicted = model.predict(new)
    assert (predicted["low"] > 0).all()
    is_covered = new["y"].between(predicted["low"], predicted["high"])
    assert is_covered.groupby(pd.qcut(predicted["prediction"], 3)).mean().between(0.85, 0.95).all()


def test_a_modest_effect_in_a_small_table_is_shown_with_its_size(quick):
    table, rng = normal(47, ["strong", "modest", "a", "b", "c"], seed=1)
    y = -1.2 * table["strong"] + 0.45 * table["modest"] + rng.normal(size=47)
    reference = sm.OLS(y, sm.add_constant(table[["strong", "modest"]])).fit()
    assert reference.pvalues["modest"] < 0.05
    outcome = run(quick, table.assign(y=y))
    assert "strong" in found(outcome)
    assert "modest" in outcome.out
    effect = outcome.table("effects.csv").set_index("feature").loc["modest"]
    slope = effect["estimate"] / (float(effect["to"]) - float(effect["from"]))
    assert slope == pytest.approx(reference.params["modest"], rel=0.1)


def test_a_trials_arm_gets_the_logistic_regressions_odds_ratio(quick):
    table, rng = normal(600, [*"abc"])
    treated = rng.integers(2, size=600)
    y = 1 * (rng.logistic(size=600) < -1.4 - 0.7 * treated)
    outcome = run(quick, table.assign(treated=treated, y=y), "dataset.adjust=treated")
    fitted = sm.Logit(y, sm.add_constant(treated)).fit(disp=0)
    effect = outcome.table("effects.csv").set_index("feature").loc["treated"]
    expected = np.exp([fitted.params[1], *fitted.conf_int()[1]])
    assert effect[["estimate", "low", "high"]].tolist() == pytest.approx(expected, rel=0.03)


def test_the_direction_is_about_the_case_though_it_is_the_commoner(quick):
    table, rng = normal(200, ["gene", "other"])
    y = np.where(2 * table["gene"] + rng.logistic(size=200) > -1, "case", "control")
    assert run(quick, table.assign(y=y)).table("findings.csv")["direction"].tolist() == ["up"]


def test_the_page_gives_findings_before_scores_and_the_numbers_at_risk(bench):
    table, rng = normal(300, ["dose", "noise"])
    times, ends = rng.exponential(np.exp(-table["dose"])), rng.exponential(2, 300)
    table = table.assign(y=np.minimum(times, ends), died=1 * (times < ends))
    outcome = run(bench, table, "dataset.event=died", protocol="protocol.repeats=2")
    page = (outcome.folder / "report.html").read_text()
    assert page.index("hazard ratio") < page.index("concordance")
    assert "at risk" in page


def test_explain_takes_a_polars_frame():
    table, rng = normal(150, ["a", "b"])
    frame = pl.DataFrame(table.assign(y=table["a"] + rng.normal(0, 0.5, 150)).to_dict("list"))
    answer = explain(frame, "y", protocol="full")
    assert answer.findings["feature"].tolist() == ["a"]
    assert np.corrcoef(answer.predict(frame)["prediction"], table["a"])[0, 1] > 0.95


def test_among_many_columns_that_mark_four_classes_none_is_certain_by_its_seed():
    rng, y = np.random.default_rng(0), np.arange(64) % 4
    X = rng.normal(size=(64, 2000))
    X[:, :40] += rng.normal(size=(4, 40))[y]
    X[:, 0] += 4 * np.array([1, -1, 0, 0])[y]
    fits = [Sieve(random_state=seed).fit(X, y) for seed in range(3)]
    for fitted in fits:
        assert 0 in fitted.sets_[0]
        assert all(each.min() < 40 for each in fitted.sets_)
        assert (fitted.set_probabilities_[1:] < 0.99).all()
