"""The answer and its model under censored times, adjustment, weights and an order."""

import html

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

from benchbed.data import Dataset
from benchbed.model.saving import from_bytes
from benchbed.notebook import explain
from benchbed.report.files import write_tables
from benchbed.results.formats import read_study, write_study
from benchbed.tasks import censored

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class First(BaseEstimator):
    """Selects the first two columns."""

    def fit(self, X, y, sample_weight=None):
        self.support_ = np.arange(X.shape[1]) < 2
        return self

    def get_support(self):
        return self.support_


@pytest.fixture(autouse=True)
def linear_models(monkeypatch):
    linear = {"_target_": "benchbed.plugins.downstream.linear.Linear"}
    monkeypatch.setattr("benchbed.execution.plan.built_in_config", lambda name: linear)


def normal(seed, rows=300):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd")), rng


def follow_up(risk, rng):
    times, ends = rng.exponential(np.exp(-risk)), rng.exponential(1.5, len(risk))
    return censored(np.minimum(times, ends), times <= ends)


def explained(X, y, task="regression", repeats=3, audit=None, **design):
    """The answer, its explanation, its findings by lead, and the model from its file."""
    answer = explain(
        Dataset(X, y, task, **design),
        method=First(),
        repeats=repeats,
        audit=audit,
        downstream="linear",
        model="findings",
    )
    whole = answer._study.jobs[0].explanation
    assert whole.explained is not None, whole.notes
    return answer, whole, {f.features[0]: f for f in whole.findings}, from_bytes(whole.model)


def words(answer):
    return " ".join(repr(answer).split())


def test_censored_times_get_hazard_ratios_risk_groups_and_a_model(tmp_path):
    X, rng = normal(1, 600)
    X["a"], X["b"] = 50 + 10 * X["a"], np.where(X["b"] > 0.3, "drug", "placebo")
    risk = (0.08 * (X["a"] - 50) - (X["b"] == "drug")).to_numpy()
    answer, whole, found, model = explained(X, follow_up(risk, rng), "survival")
    slope, level = whole.effects[:2]
    assert [slope.start, slope.end] == pytest.approx(X["a"].quantile([0.25, 0.75]).tolist())
    assert slope.low < np.exp(0.08 * (slope.end - slope.start)) < slope.high
    assert (level.start, level.end) == ("placebo", "drug")
    assert level.low < np.exp(-1) < level.high
    assert (found["a"].direction, found["a"].importance_low > 0) == ("up", True)
    low, middle, high = whole.risk_groups
    assert low.median > middle.median > high.median
    new = model.predict(X)
    pd.testing.assert_frame_equal(new, answer.predict(X))
    assert np.polyfit(risk, new["risk"], 1)[0] == pytest.approx(1, abs=0.2)
    assert new["prediction"].corr(new["risk"], method="spearman") == pytest.approx(-1)
    assert f"drug vs placebo {level.estimate:.2f}" in words(answer)
    assert f"the relative hazard rises: hazard ratio {slope.estimate:.2f}" in words(answer)
    stored = read_study(write_study(answer._study)).jobs[0].explanation
    assert stored.risk_groups == whole.risk_groups
    assert stored.effects == whole.effects
    write_tables(answer._analysis, tmp_path)
    [verdict] = pd.read_json(tmp_path / "summary.json", typ="series")["verdicts"]
    assert verdict["hazard_ratios"]["a"][0]["ratio"] == pytest.approx(slope.estimate)


@pytest.mark.parametrize("effect", [0, 1])
def test_findings_are_judged_against_the_adjusted_columns_alone(effect):
    X, rng = normal(2)
    X["c"] = X["d"] + 0.3 * X["c"]
    y = 2 * X["d"] + X["d"] ** 2 + effect * X["a"] + 0.5 * rng.normal(size=300)
    answer, whole, found, model = explained(X, y, repeats=5, adjust=["d"])
    [judged] = answer._analysis.answers
    assert judged.gain.mean == pytest.approx(effect / y.var(), rel=0.5, abs=0.02)
    assert found["a"].importance == pytest.approx(effect / y.var(), abs=0.04)
    assert (model.features, whole.others) == (["a", "b", "d"], {"c": "small"})
    if effect:
        assert "2 of 3 columns matter for y beyond d: a and b." in words(answer)
        assert "predicts better than d alone" in words(answer)
    else:
        assert "do not confirm that its choice adds to the prediction" in words(answer)


def test_importances_effects_and_intervals_follow_the_heavy_rows():
    X, rng = normal(3, 600)
    heavy = np.arange(600) % 2 == 0
    y = np.where(heavy, 2 * X["a"] + 0.3 * rng.normal(size=600), 4 * X["b"] - 2 * X["a"])
    _, _, found, model = explained(X, y, weights=np.where(heavy, 100, 1))
    assert (found["a"].direction, found["a"].importance > 0.75) == ("up", True)
    assert abs(found["b"].importance) < 0.02
    new = model.predict(X)[heavy]
    assert 0.85 < np.mean((new["low"] < y[heavy]) & (y[heavy] < new["high"])) < 0.95


def test_ordered_rows_get_wider_intervals_and_are_scored_on_later_rows():
    X, rng = normal(4, 360)
    X["a"], errors = X["a"].ewm(alpha=0.2).mean() * 4, X["d"].ewm(alpha=0.2).mean() * 4
    shuffled = rng.permutation(360)
    X, y, widths = X.iloc[shuffled, :3], (X["a"] + errors).iloc[shuffled], []
    for order in None, shuffled:
        answer, whole, _, _ = explained(X, y, order=order)
        widths.append(whole.effects[0].high - whole.effects[0].low)
    assert widths[1] > 1.4 * widths[0]
    assert "On the later, held-out rows of 15 splits" in words(answer)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["binary", "regression", "survival"])
def test_every_part_of_a_design_combines_with_the_others(task):
    X, rng = normal(5, 400)
    risk = (X["a"] - X["b"] + X["d"]).to_numpy()
    noisy = risk + rng.normal(size=400)
    y = {"binary": noisy > 0, "regression": noisy, "survival": follow_up(risk, rng)}[task]
    design = {"order": np.arange(400) // 2, "groups": np.arange(400) // 4, "adjust": ["d"]}
    design |= {"weights": rng.uniform(0.5, 2, 400), "design_names": {"weights": "w"}}
    answer, whole, found, model = explained(X, y, task, audit=2, **design)
    assert {name: each.direction for name, each in found.items()} == {"a": "up", "b": "down"}
    assert whole.audit.outcomes == 2
    pd.testing.assert_frame_equal(model.predict(X), answer.predict(X))
    page = html.unescape(answer._repr_html_())
    for said in "Adjusted only", "Every model was adjusted for d.", "Rows were weighted by w":
        assert said in page
    assert ("Kaplan-Meier" in page) == ("Hazard ratio" in page) == (task == "survival")
