"""An explanation says what is true of outcomes whose curves are known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from benchbed.data import Dataset
from benchbed.data.encoded import encode
from benchbed.explanation import others
from benchbed.explanation.describe import Describer
from benchbed.explanation.thresholds import class_scores, find_thresholds
from benchbed.notebook import explain
from benchbed.results.archive import load_study

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Quadratic(BaseEstimator):
    """Keeps its first `keep` columns, and fits their squares and products."""

    def __init__(self, keep=99, sets=None):
        self.keep, self.sets = keep, sets

    def fit(self, X, y):
        self.support_ = np.arange(X.shape[1]) < self.keep
        self.model_ = make_pipeline(PolynomialFeatures(2), LinearRegression())
        if self.keep:
            self.model_.fit(X[:, self.support_], y)
        if self.sets and X.shape[1] > self.keep:
            self.sets_, self.set_probabilities_ = self.sets, [0.9] * len(self.sets)
            self.interactions_ = [(0, 1)]
        return self

    def get_support(self):
        return self.support_

    def predict(self, X):
        return self.model_.predict(X[:, self.support_])


@pytest.fixture(autouse=True)
def quick_reference(monkeypatch):
    linear = {"_target_": "sklearn.linear_model.LinearRegression"}
    monkeypatch.setattr("benchbed.execution.plan.built_in_config", lambda name: linear)


def normal(seed, names="abcde", rows=400):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, len(names))), columns=list(names)), rng.normal(
        size=rows
    )


def explained(frame, y, method, groups=None, **options):
    answer = explain(Dataset(frame, y, "regression", groups), method=method, repeats=2, **options)
    found = answer._study.jobs[0].explanation
    return found, {finding.features[0]: finding for finding in found.findings}


@pytest.mark.parametrize("unit", [1, 1e-300, 1e300])
def test_curves_directions_and_importances_among_correlated_columns(unit):
    X, noise = normal(0)
    X["b"] = 0.8 * X["a"] + 0.6 * X["b"]
    X["d"] = X["a"] + 0.3 * X["d"]
    y = 3 * X["a"] - X["b"] + 0.5 * X["c"] ** 2 + 0.5 * noise
    whole, found = explained(X.assign(a=X["a"] * unit), y * unit, Quadratic(3))
    assert [(name, f.direction) for name, f in found.items()] == [
        *[("a", "up"), ("c", "mixed"), ("b", "down")]
    ]
    # Alone, b rises with the target. Without it, only the part that a does not carry is lost.
    assert found["b"].importance == pytest.approx(0.36 / y.var(), rel=0.25)
    assert found["b"].importance_low < found["b"].importance < found["b"].importance_high
    effect = whole.curves["a"]
    points, curve = np.array(effect.points) / unit, np.array(effect.values[0]) / unit
    np.testing.assert_allclose(curve, y.mean() + 3 * (points - X["a"].mean()), atol=0.35)
    assert (whole.others["e"], whole.related_alone) == ("small", ["d"])
    assert whole.others["d"] in ("small", "undecided")


def test_bands_cover_near_their_rate_and_widen_with_groups():
    covered, widths = [], []
    for seed in range(8):
        X, noise = normal(seed, "ab", 200)
        truth = X["a"] ** 2 + X["b"]
        effect = explained(X, truth + noise, Quadratic())[0].curves["a"]
        curve = np.square(effect.points) - np.mean(X["a"] ** 2) + truth.mean()
        covered += list((effect.low[0] <= curve) & (curve <= effect.high[0]))
    assert 0.85 < np.mean(covered) <= 1
    rows = np.arange(200) // 10
    for groups in None, rows:
        repeated = X.iloc[rows].reset_index(drop=True)
        effect = explained(repeated, (truth + noise).iloc[rows], Quadratic(), groups)[0].curves["b"]
        widths.append(np.mean(np.subtract(effect.high, effect.low)))
    assert widths[1] > 1.5 * widths[0]


def test_levels_and_being_missing_have_effects():
    X, noise = normal(1, "ab")
    X["a"], missing = np.where(X["a"] > 0, "high", "low"), X["b"].index % 4 == 0
    y = 2 * (X["a"] == "high") + 3 * missing + 0.3 * noise
    whole, found = explained(X.assign(b=X["b"].mask(missing)), y, Quadratic())
    text, holed = whole.curves["a"], whole.curves["b"]
    assert (text.points, found["a"].direction) == (["high", "low"], "")
    assert text.values[0][0] - text.values[0][1] == pytest.approx(2, abs=0.15)
    assert (holed.points[-1], holed.shares[-1], found["b"].direction) == (None, 0.25, "mixed")
    assert holed.values[0][-1] - np.mean(holed.values[0][:-1]) == pytest.approx(3, abs=0.2)


def test_sets_and_a_pair():
    X, noise = normal(2)
    whole, found = explained(X, y := X["a"] * X["b"] + 0.2 * noise, Quadratic(2, [[0, 4], [1]]))
    assert (found["a"].features, found["a"].probability) == (["a", "e"], 0.9)
    assert {finding.direction for finding in whole.findings} == {"mixed"}
    [pair] = whole.pairs
    surface = np.array(pair.values, dtype=float)
    possible = np.outer(*pair.points).clip(y.min(), y.max())
    assert np.nanmax(np.abs(surface - possible)) < 0.3


def test_a_method_that_selects_nothing_is_answered_by_importance():
    X, noise = normal(3)
    method = make_pipeline(PolynomialFeatures(2), LinearRegression())
    whole, found = explained(X, X["b"] + X["d"] ** 2 + noise, method)
    assert whole.by_importance
    assert list(found) == ["d", "b"]


def test_with_no_finding_a_related_column_is_still_named():
    X, noise = normal(4)
    whole, found = explained(X, X["c"] + noise, Quadratic(0))
    assert not found
    assert next(iter(whole.others.items())) == ("c", "related")


def test_the_detectable_correlation_is_detected_four_times_in_five():
    X, noise = normal(0, rows=60)
    data = encode(Dataset(X, noise, "regression"))
    r, rng, hits, false = others.detectable_correlation(data), np.random.default_rng(0), [], []
    for _ in range(150):
        values = rng.normal(size=X.shape)
        y = r * values[:, 0] + np.sqrt(1 - r**2) * rng.normal(size=60)
        p = others.p_values(Describer(encode(Dataset(values, y, "regression")), "y", 0).baseline)
        hits.append(others.discoveries(p)[0])
        false += list(p[1:] < 0.05)
    assert 0.7 < np.mean(hits) < 0.9
    assert np.mean(false) < 0.07


def test_thresholds():
    found = find_thresholds(np.array([0.1, 0.4, 0.6, 0.9]), np.array([False, True, False, True]))
    by_threshold = {row[0]: row[1:] for row in found.curve}
    assert by_threshold[0.5] == [0.5, 0.5, 0.5]
    assert by_threshold[0.3] == [0.75, 2 / 3, 1]


def test_each_class_has_its_scores():
    chances = np.array([[0.8, 0.1, 0.1], [0.5, 0.4, 0.1], [0.2, 0.7, 0.1], [0.6, 0.3, 0.1]])
    scores = class_scores(chances, np.array([0, 1, 1, 0]))
    assert scores == [[1, 2 / 3, 1], [0.5, 1, 1], [None, None, None]]


def test_an_audit_counts_what_a_careless_method_gets_wrong():
    X, noise = normal(5, "abcdefgh")
    audit = explained(X, X["a"] + noise, Quadratic(4), audit=12)[0].audit
    assert (audit.outcomes, audit.n_true) == (12, 4)
    assert audit.set_fdr == pytest.approx(1 - audit.set_recall)
    assert 0.3 < audit.set_fdr < 0.7


def test_a_repeated_command_explains_without_a_fit(quick):
    words = ("method=probe.py", "dataset=wine", "dataset.explain=true", "protocol.repeats=1")
    first, fits = quick.run(*words), len(quick.fits())
    again = quick.run(*words)
    assert len(quick.fits()) == fits == 2
    one, other = (load_study(each.folder).jobs[0].explanation for each in (first, again))
    assert one == other
    assert one.outputs == ["class_0", "class_1", "class_2"]
    assert len(one.findings) == 2


def test_a_lone_finding_is_worth_the_whole_score_on_few_rows():
    """Few rows have few donors, whose noise must not count as a loss."""
    excess = []
    for seed in range(8):
        frame, noise = normal(seed, "ab", rows=60)
        explanation = explained(frame, 2 * frame["a"] + noise, Quadratic(keep=1))[0]
        excess.append(explanation.findings[0].importance - explanation.explained)
    assert abs(np.mean(excess)) < 0.08
