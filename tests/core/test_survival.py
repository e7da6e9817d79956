"""Censored times: the statistics against lifelines and their definitions, and the models."""

import lifelines
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

from benchbed.data import Dataset
from benchbed.data.planting import Planting, plant
from benchbed.errors import UnsuitableError, UserError
from benchbed.model import steps
from benchbed.plugins.downstream.best import BestModel
from benchbed.plugins.downstream.linear import Cox, Linear
from benchbed.plugins.methods.forest import Forest
from benchbed.plugins.methods.svm import TunedSVM
from benchbed.survival import RiskSets, concordance, integrated_brier, kaplan_meier, survival_curves
from benchbed.tasks import SURVIVAL, censored, infer_task


def tied(seed, n=80):
    """Times, risks and whole weights, with ties of every kind."""
    rng = np.random.default_rng(seed)
    y = censored(rng.integers(1, 15, n), rng.random(n) < 0.6)
    return y, (rng.integers(0, 6, n) - y["time"] // 4) / 3, rng.integers(1, 4, n)


def follow_up(risk, rng):
    times, ends = rng.exponential(np.exp(-risk)), rng.exponential(1.5, len(risk))
    return censored(np.minimum(times, ends), times <= ends)


@pytest.mark.parametrize("seed", range(4))
def test_concordance_and_kaplan_meier_agree_with_lifelines(seed):
    y, risk, counts = tied(seed)
    for weights, rows in (None, np.arange(len(y))), (counts / 7, np.repeat(range(len(y)), counts)):
        time, event = y["time"][rows], y["event"][rows]
        expected = lifelines.utils.concordance_index(time, -risk[rows], event)
        assert concordance(y, risk, weights) == pytest.approx(expected)
        times, curve = kaplan_meier(y, weights)
        np.testing.assert_allclose(
            curve, lifelines.KaplanMeierFitter().fit(time, event).predict(times), atol=1e-8
        )


def test_the_cox_model_and_its_curves_agree_with_lifelines(monkeypatch):
    monkeypatch.setattr("benchbed.plugins.methods.base.ridge_glm._PENALTIES", np.array([1e-9]))
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(200, 3)), rng.integers(1, 4, 200)
    y = follow_up(X @ [1, -0.5, 0], rng)
    frame = pd.DataFrame(X).assign(time=y["time"], event=y["event"], weights=weights)
    oracle = lifelines.CoxPHFitter().fit(frame, "time", "event", weights_col="weights")
    risk = Cox().fit(X, y, sample_weight=weights).predict(X)
    np.testing.assert_allclose(risk, oracle.predict_log_partial_hazard(frame), atol=2e-3)
    times = np.sort(y["time"])[20::40]
    curves = survival_curves(risk, RiskSets(y, weights).log_hazard(risk, times))
    np.testing.assert_allclose(curves.T, oracle.predict_survival_function(frame, times), atol=2e-3)


def test_the_cox_gradient_is_that_of_the_loss_at_any_offset():
    y, risk, weights = tied(0)
    loss = SURVIVAL.loss(y)
    numeric = approx_fprime(risk, lambda each: weights @ loss.per_row(each, y, weights))
    slopes = weights * loss.derivatives(risk + 1e4, y, weights)[0]
    np.testing.assert_allclose(slopes, numeric, atol=1e-3)


def test_the_brier_score_under_censoring_estimates_the_one_without():
    rng = np.random.default_rng(0)
    risk, times = rng.normal(size=40_000), np.linspace(0.1, 1.5, 8)
    whole, ends = rng.exponential(np.exp(-risk)), rng.exponential(1.5, len(risk))
    plain = np.mean(((whole[:, None] > times) - survival_curves(risk, np.log(times))) ** 2)
    uncensored = censored(whole, np.ones(len(risk)))
    assert integrated_brier(uncensored, risk, times, np.log(times)) == pytest.approx(plain)
    y = censored(np.minimum(whole, ends), whole <= ends)
    assert integrated_brier(y, risk, times, np.log(times)) == pytest.approx(plain, abs=0.002)


def test_a_weight_in_the_brier_score_acts_as_repeated_rows():
    (y, risk, counts), times = tied(1), np.arange(1.0, 20)
    rows, hazard = np.repeat(range(len(y)), counts), np.log(times / 10)
    assert integrated_brier(y, risk, times, hazard, counts / 3) == pytest.approx(
        integrated_brier(y[rows], risk[rows], times, hazard)
    )


def test_the_brier_score_of_tied_times_is_grafs_sum():
    y, curve = censored([1, 1, 2, 3, 4], [1, 0, 0, 1, 0]), np.exp(-np.arange(1.0, 6) / 5)
    # The chance of being uncensored is 1 for the event at 1, and 3/4 * 2/3 for the rows past 2.
    expected = (curve[0] ** 2 + 2 * (1 - curve[3]) ** 2 + 2 * (1 - curve[4]) ** 2) / 5
    assert integrated_brier(y, np.log(-np.log(curve)), [2.5], [0.0]) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_a_weighted_curve_ends_at_zero_with_the_last_event(seed):
    times, weights = np.random.default_rng(seed).random((2, 50))
    assert kaplan_meier(censored(times, np.ones(50)), weights)[1][-1] == 0


def test_no_known_pair_gives_no_score():
    assert np.isnan(concordance(censored([1, 2, 2], [0, 1, 1]), np.arange(3)))
    assert np.isnan(integrated_brier(censored([1, 2], [1, 1]), np.zeros(2), [5.0], [0.0]))


@pytest.mark.parametrize(
    ("y", "task", "said"),
    [
        (censored([1, 2, 3], [0, 0, 0]), "survival", "Every time in 'y' is censored"),
        (censored([1, -2, 3], [1, 0, 0]), "survival", "finite and at least 0"),
        (censored([1, np.nan, 3], [1, 0, 0]), "survival", "finite and at least 0"),
        (censored([1, 2, 3], [1, 0, 0]), "regression", "the task is survival"),
        (np.array([1.0, 2, 3]), "survival", "not a censored time"),
    ],
)
def test_a_target_that_is_no_censored_time_is_refused(y, task, said):
    with pytest.raises(UserError, match=said):
        Dataset(pd.DataFrame({"a": [1, 2, 3]}), y, task)


@pytest.mark.parametrize(
    ("model", "name", "least"),
    [
        (TunedSVM(), "a kernel Cox model", 0.74),
        (BestModel(), "a kernel model", 0.74),
        (Forest(n_estimators=40), None, 0.72),
        (Linear(), "a Cox model", 0.62),
    ],
)
def test_a_model_ranks_new_rows_and_saves_as_it_predicts(model, name, least):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1400, 3))
    y = follow_up(X[:, 0] + X[:, 1] ** 2, rng).astype([("died", bool), ("days", float)])
    assert infer_task(y) == SURVIVAL
    model.set_params(random_state=0).fit(X[:400], y[:400])
    assert getattr(model, "best_params_", {}).get("model") == name
    assert model.score(X[400:], y[400:]) > least
    np.testing.assert_allclose(steps.run(model.to_steps(), X)[:, 0], model.predict(X), atol=1e-9)


def test_the_cox_model_refuses_other_targets():
    with pytest.raises(UnsuitableError, match="needs censored times"):
        Cox().fit(np.eye(4), [0, 1, 0, 1])


@pytest.mark.parametrize(("censoring", "share"), [(None, 0.4), (0, 0), (0.85, 0.85)])
def test_a_planted_time_has_its_censoring_and_the_hazard_ratio_of_its_signal(censoring, share):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(4000, 3)))
    settings = Planting("linear", 1, 0.5, "survival", censoring)
    y, roles = plant(frame, np.random.default_rng(1), settings)
    assert 1 - y["event"].mean() == pytest.approx(share, abs=1e-3)
    column = frame[[int(roles.true[0])]]
    risk = Cox(random_state=0).fit(column, y).predict(column)
    assert risk.std() == pytest.approx(np.pi / np.sqrt(6), abs=0.12)


def test_censoring_is_refused_for_another_task():
    with pytest.raises(UserError, match=r"Add dataset\.task=survival"):
        Planting(censoring=0.3)
