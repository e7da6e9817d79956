"""The regression's effects are right where simpler ones go wrong."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from benchbed.analysis.effects import leading_effect
from benchbed.data import Dataset
from benchbed.data.encoded import encode
from benchbed.explanation.risk_groups import risk_groups
from benchbed.report.answer.sentences import sentence
from benchbed.tasks import TASKS, censored

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def normal(seed, rows, names="abc"):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, len(names))), columns=list(names)), rng


def follow_up(risk, rng):
    times, ends = rng.exponential(np.exp(-risk)), rng.exponential(3, len(risk))
    return censored(np.minimum(times, ends), times <= ends)


def lead(words, name):
    return leading_effect(words.explanation, name)


def slope(effect):
    """Its estimate and interval for one unit, on the link's scale."""
    sizes = np.array([effect.estimate, effect.low, effect.high])
    return (sizes if effect.measure == "difference" else np.log(sizes)) / (
        effect.end - effect.start
    )


def covers(effect, true):
    return slope(effect)[1] < true < slope(effect)[2]


def directions(words):
    return {each.features[0]: each.direction for each in words.explanation.findings}


@pytest.mark.parametrize("task", ["regression", "binary", "count", "positive", "ordinal"])
def test_straight_effects_are_those_of_statsmodels(describe, task):
    sm = pytest.importorskip("statsmodels.api")
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    X, rng = normal(0, 400, "ab")
    X["b"] = (X["b"] + X["a"] > 0) * 1.0
    y = TASKS[task].plant((X["a"] - X["b"]).to_numpy(), 0.3, rng.normal(size=400), rng)
    full = sm.add_constant(X)
    expected = {
        "regression": lambda: sm.OLS(y, full).fit(),
        "binary": lambda: sm.Logit(y, full).fit(disp=0),
        "count": lambda: sm.NegativeBinomial(y, full).fit(disp=0),
        "positive": lambda: sm.GLM(y, full, sm.families.Gamma(sm.families.links.Log())).fit(),
        "ordinal": lambda: OrderedModel(y, X, distr="logit").fit(method="bfgs", disp=0),
    }[task]()
    words = describe(X, y, task, ["a", "b"])
    for name in X:
        estimate, low, high = slope(lead(words, name))
        assert estimate == pytest.approx(expected.params[name], rel=0.015)
        assert 0.97 < (high - low) / np.ptp(expected.conf_int().loc[name]) < 1.2


@pytest.mark.parametrize("weighted", [False, True])
def test_hazard_ratios_are_those_of_lifelines(describe, weighted):
    lifelines = pytest.importorskip("lifelines")
    X, rng = normal(0, 300, "ab")
    y, weights = follow_up(0.7 * X["a"].to_numpy(), rng), rng.uniform(0.3, 2, 300) ** weighted
    table = X.assign(time=y["time"], event=y["event"], w=weights)
    expected = lifelines.CoxPHFitter().fit(table, "time", "event", weights_col="w", robust=True)
    estimate, low, high = slope(lead(describe(X, y, "survival", ["a", "b"], weights=weights), "a"))
    assert estimate == pytest.approx(expected.params_["a"], rel=0.002)
    assert (high - low) / 3.92 == pytest.approx(expected.standard_errors_["a"], rel=0.12)


@pytest.mark.parametrize("as_covariate", [False, True])
def test_a_confounder_that_bends_is_held_as_a_curve(describe, as_covariate):
    rng = np.random.default_rng(0)
    nodes = np.floor(rng.lognormal(0.3, 1.3, 1200))
    treated = (rng.random(1200) < expit(2 * np.log1p(nodes) - 2.5)) * 1
    y = follow_up(np.log1p(nodes) + np.log(0.6) * treated - 0.5, rng)
    found, design = (
        (["treated"], {"adjust": ["nodes"]}) if as_covariate else (["nodes", "treated"], {})
    )
    words = describe({"nodes": nodes, "treated": treated}, y, "survival", found, **design)
    assert covers(lead(words, "treated"), np.log(0.6))
    assert (directions(words)["treated"], lead(words, "nodes").shape) == ("down", "curve")


@pytest.mark.parametrize("task", ["regression", "binary", "survival"])
def test_effects_within_and_between_groups_are_told_apart(describe, task):
    X, rng = normal(1, 1200, "ab")
    groups = np.arange(1200) // 12
    level, own = rng.normal(size=(2, 100))[:, groups]
    X["a"] += 1.5 * level
    eta = -0.7 * X["a"].to_numpy() + 2 * level + own
    y = {"regression": eta + rng.normal(size=1200), "binary": eta > rng.logistic(size=1200)}
    words = describe(X, y.get(task, follow_up(eta, rng)), task, ["a"], groups=groups)
    within, between = words.explanation.effects[:2]
    assert (within.scope, between.scope, between.differs) == ("within", "between", True)
    assert covers(within, -0.7)
    assert directions(words) == {"a": "down"}
    assert sentence(words, "a").startswith("Within the same group, as a goes from")
    assert "From one group to another it goes the other way" in sentence(words, "a")


def test_a_covariate_gets_its_estimate_and_its_modifier_is_named(describe):
    X, rng = normal(2, 900)
    X["arm"] = rng.permutation(900) % 2
    y = rng.logistic(size=900) < X["a"] * (0.3 + 1.2 * X["arm"]) - 0.7 * X["arm"]
    alone = describe(X, y, "binary", adjust=["arm"])
    assert (lead(alone, "arm").role, lead(alone, "arm").high < 1) == ("covariate", True)
    words = describe(X, y, "binary", ["a"], adjust=["arm"])
    low, high = words.explanation.subgroups
    assert covers(lead(words, "arm"), -0.7 + 1.2 * X["a"].mean())
    assert all(covers(each, -0.7 + 1.2 * each.given) for each in (low, high))
    assert "The effect depends on a: the odds ratio is" in sentence(words, "arm")


@pytest.mark.parametrize("task", ["regression", "positive"])
@pytest.mark.parametrize("wrong", [6, 1e6])
def test_an_outlier_in_the_target_or_a_column_changes_no_effect(describe, task, wrong):
    X, rng = normal(3, 140)
    X["new"] = np.arange(140) % 2
    y = (50 + 6 * X["new"] + 5 * X["a"] + 3 * rng.normal(size=140)).to_numpy(copy=True)
    clean = describe(X, y, task, ["new", "a"])
    y[0], X.loc[1, "a"] = y[0] * wrong, 5 * wrong
    words = describe(X, y, task, ["new", "a"])
    assert (clean.explanation.regression.n_outliers, words.explanation.regression.n_outliers) == (
        0,
        1,
    )
    for name in ("new", "a"):
        np.testing.assert_allclose(slope(lead(words, name)), slope(lead(clean, name)), rtol=0.04)


def test_a_long_tail_is_no_outlier(describe):
    X, rng = normal(3, 2000)
    X["a"] = (X["a"] > 0) * 1
    y = (rng.lognormal(0, 1, 2000) * (1 + X["a"]) * (rng.random(2000) < 0.6)).to_numpy()
    difference = y[X["a"] == 1].mean() - y[X["a"] == 0].mean()
    estimate = lead(describe(X, y, "regression", ["a"]), "a").estimate
    assert estimate == pytest.approx(difference, rel=0.07)


@pytest.mark.parametrize("found", [["a", "rare"], ["a"]])
def test_a_rare_flag_keeps_its_large_effect(describe, found):
    X, rng = normal(4, 200)
    X["rare"] = (np.arange(200) < 4) * 1
    words = describe(X, X["a"] + 25 * X["rare"] + rng.normal(size=200), "regression", found)
    assert lead(words, "rare").estimate == pytest.approx(25, abs=1.2)


def test_near_copies_that_act_by_their_difference_give_means_that_rows_have(describe):
    X, rng = normal(5, 120)
    y = 25 + 7 * X["b"] + rng.normal(size=120)
    X["b"] = X["a"] + 0.02 * X["b"]
    words = describe(X, y, "regression", ["a", "b"])
    assert covers(lead(words, "b"), 7 / 0.02)
    assert directions(words) == {"a": "down", "b": "up"}
    for name, curve in words.explanation.curves.items():
        assert y.min() < min(curve.values[0]) < max(curve.values[0]) - 15 < y.max() - 15
        assert "nearly determine it" in sentence(words, name)


def test_a_near_copy_that_adds_nothing_does_not_blur_the_effect(describe):
    X, rng = normal(6, 200)
    X["b"] = X["a"] + 0.01 * X["b"]
    words = describe(X, X["a"] + rng.normal(size=200), "regression", ["a", "b"])
    assert all(0.7 < end < 1.3 for name in "ab" for end in slope(lead(words, name)))
    assert sum("place of its near copy" in sentence(words, name) for name in "ab") == 1


@pytest.mark.parametrize("task", ["survival", "count", "binary"])
def test_an_arm_with_no_events_is_said_to_have_none(describe, task):
    X, rng = normal(7, 250)
    X["arm"] = (np.arange(250) < 45) * 1
    y = TASKS[task].plant(X["a"].to_numpy(), 0.3, rng.normal(size=250), rng)
    (y["event"] if task == "survival" else y)[:45] = 0
    words = describe(X, y, task, ["a", "arm"])
    assert 0 < lead(words, "arm").estimate < lead(words, "arm").high < 0.15
    assert lead(words, "arm").p_value < 1e-8
    lack = "are all of one class" if task == "binary" else "have no events"
    assert f"The rows where arm is 1 {lack}" in sentence(words, "arm")


def test_a_curve_that_only_rises_is_up_and_one_that_first_halves_is_mixed(describe):
    X, rng = normal(8, 800)
    y = (
        10
        + 4 * np.maximum(X["a"] - 1, 0)
        + np.where(X["b"] < -1, -3 * (X["b"] + 1), 2 * (X["b"] + 1))
    )
    words = describe(X, y + 2 * (X["c"] > 0.37) + 0.5 * rng.normal(size=800), "regression", "abc")
    assert directions(words) == {"a": "up", "b": "mixed", "c": "up"}
    curve = words.explanation.curves["c"]
    [step] = curve.steps
    assert curve.points[step] <= 0.37 < curve.points[step + 1] < 0.39
    assert np.diff(curve.values[0])[step] == pytest.approx(2, abs=0.2)
    assert "It jumps between 0.3" in sentence(words, "c")


def test_importance_is_what_a_regression_without_the_column_loses(describe):
    X, rng = normal(9, 1500)
    X["b"] = 0.9 * X["a"] + 0.44 * X["b"]
    y = 2 * X["a"] + X["b"] + rng.normal(size=1500)
    whole = describe(X, y, "regression", ["a", "b"]).explanation
    without = [X[[kept]].assign(one=1) for kept in "ba"]
    left = [np.linalg.lstsq(each, y)[1][0] / len(y) / y.var() for each in without]
    lost = [each.importance for each in whole.findings]
    assert lost == pytest.approx(np.subtract(left, 1 - whole.explained), abs=0.003)


def test_each_finding_names_the_class_that_it_marks(describe):
    X, rng = normal(10, 400, "abcd")
    y = rng.choice(list("wxyz"), 400)
    X["a"] += 2 * (y == "x")
    X["b"] -= 2 * (y == "z")
    words = describe(X, y, "multiclass", ["a", "b"])
    assert [lead(words, name).label for name in "ab"] == ["x", "z"]
    assert directions(words) == {"a": "up", "b": "down"}
    assert [each.label for each in words.explanation.effects[:4]] == list("wxyz")
    assert "the chance that y is z falls" in sentence(words, "b")
    np.testing.assert_allclose(np.sum(words.explanation.curves["a"].values, axis=0), 1, atol=0.01)


def test_other_columns_get_estimates_and_the_words_that_their_intervals_allow(describe):
    X, rng = normal(11, 47, "abcd")
    y = -9 * X["a"] + 4 * X["b"] + 7 * rng.normal(size=47)
    few = describe(X, y, "regression", ["a"])
    assert covers(lead(few, "b"), 4)
    assert few.explanation.others["b"] in ("related", "suggestive")
    assert "small" not in few.explanation.others.values()
    X, rng = normal(11, 2000, "abcd")
    X["d"] = X["a"] + 0.01 * X["d"]
    many = describe(X, X["a"] + X["b"] ** 2 + rng.normal(size=2000), "regression", ["a"])
    assert many.explanation.others == {"b": "related", "c": "small", "d": "undecided"}
    assert set(many.explanation.related_alone[:2]) == {"b", "d"}


def test_a_wide_table_gives_estimates_for_its_fifty_likeliest_others(describe):
    X, rng = normal(12, 80, [f"x{j}" for j in range(200)])
    whole = describe(X, X["x0"] + X["x150"] + rng.normal(size=80), "regression", ["x0"]).explanation
    assert [each.role for each in whole.effects] == ["finding"] + ["other"] * 50
    assert (whole.effects[1].feature, len(whole.others)) == ("x150", 199)


def test_counts_are_rates_of_their_exposure(describe):
    rng = np.random.default_rng(13)
    car, exposure = np.tile(list("ssml"), 16), rng.integers(5, 2000, 64)
    exposure[car == "l"] //= 4
    y = rng.poisson(exposure * np.where(car == "l", 0.175, 0.1))
    words = describe({"car": car, "z": rng.normal(size=64)}, y, "count", ["car"], exposure=exposure)
    effect = lead(words, "car")
    assert (effect.start, effect.end, effect.measure) == ("s", "l", "rate_ratio")
    assert 1.5 < effect.low < 1.75 < effect.high < 2.05
    assert words.explanation.curves["car"].values[0] == pytest.approx([0.175, 0.1, 0.1], rel=0.07)


def test_ordered_levels_have_one_direction_and_one_odds_ratio(describe):
    X, rng = normal(14, 400)
    y = 1 + np.searchsorted(np.linspace(-2, 2, 7), np.log(1.58) * X["a"] + rng.logistic(size=400))
    words = describe(X, y, "ordinal", ["a"])
    assert covers(lead(words, "a"), np.log(1.58))
    assert (directions(words), lead(words, "a").label) == ({"a": "up"}, None)
    assert "the chance that y is at least 5 rises" in sentence(words, "a")


def test_a_season_is_held_beside_a_step_in_time(describe):
    X, rng = normal(15, 192)
    X["law"], months = (np.arange(192) >= 150) * 1, np.arange(192)
    y = 200 * np.sin(months * np.pi / 6) - 300 * X["law"] + 80 * rng.normal(size=192)
    effect = lead(describe(X, y, "regression", ["law"], order=months), "law")
    assert effect.estimate == pytest.approx(-300, abs=50)
    assert effect.high - effect.low < 100


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "design", [{}, {"groups": np.arange(12) // 6}, {"order": np.arange(12) // 6}]
)
def test_a_tiny_table_of_awkward_columns_gets_finite_effects(describe, task, design):
    X, rng = normal(16, 12)
    X = X.assign(same=1.0, empty=np.nan, copy=X["a"], names=list("abcdefghijkl"), one="x")
    X["once"] = np.where(np.arange(12) == 0, 1.0, np.nan)
    y = TASKS[task].plant(X["a"].to_numpy(), 1.0, rng.normal(size=12), rng)
    for found in ["a"], list(X)[::-1]:
        words = describe(X, y, task, found, **design)
        assert np.isfinite([(e.low, e.high, e.p_value) for e in words.explanation.effects]).all()
        assert sentence(words, "a")


@pytest.mark.slow
def test_a_long_tables_effects_use_all_its_rows(describe):
    X, rng = normal(17, 60_000)
    words = describe(X, X["a"] + rng.normal(size=60_000), "regression", ["a"])
    assert words.explanation.regression.n_rows == 60_000
    assert np.ptp(slope(lead(words, "a"))) == pytest.approx(3.92 / np.sqrt(60_000), rel=0.05)


def test_the_median_of_an_even_sample_is_where_half_have_had_the_event():
    for rows in range(2, 15, 2):
        times = np.tile(np.arange(1.0, rows + 1), 2)
        data = encode(Dataset({"x": times}, censored(times, times > 0), "survival"))
        first = risk_groups(data, np.arange(2 * rows), np.repeat([0.0, 1.0], rows))[0]
        assert first.median == rows / 2
        assert all(n == np.sum(times[:rows] >= time) for time, n in first.at_risk)
