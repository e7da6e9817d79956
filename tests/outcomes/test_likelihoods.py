"""Each family's loss, derivatives and regression against statsmodels and lifelines."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from lifelines import CoxPHFitter
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.miscmodels.ordinal_model import OrderedModel

from benchbed.outcomes.censored import Cox, censored
from benchbed.outcomes.classes import CrossEntropy
from benchbed.outcomes.counts import NegativeBinomial, per_exposure
from benchbed.outcomes.glm import fit_glm
from benchbed.outcomes.numeric import SquaredError
from benchbed.outcomes.ordinal import CumulativeLogit
from benchbed.outcomes.positive import Gamma
from benchbed.tasks import TASKS

pytestmark = pytest.mark.filterwarnings("ignore")
N = 300
RNG = np.random.default_rng(0)
X = sm.add_constant(RNG.normal(size=(N, 2)))
BETA, ELSEWHERE = np.array([0.4, 0.8, -0.5]), np.array([0.1, 0.5, 0.2])
ETA, ONES, WEIGHTS = X @ BETA, np.ones(N), RNG.integers(1, 4, N).astype(float)
EXPOSURE = RNG.uniform(0.2, 5, N)
COUNTS = RNG.poisson(EXPOSURE * np.exp(ETA) * RNG.gamma(2, 0.5, N)).astype(float)
LEVELS = np.digitize(ETA + RNG.logistic(size=N), [-1, 0, 1.5])
TIMES = censored(np.ceil(4 * RNG.exponential(np.exp(-ETA))), RNG.random(N) < 0.7)
AMOUNTS, GAMMA = RNG.gamma(3, np.exp(ETA) / 3), sm.families.Gamma(sm.families.links.Log())
GLMS = {
    "amounts": (Gamma(2.5), AMOUNTS, GAMMA, 1 / 2.5),
    "number": (SquaredError(), ETA + RNG.normal(size=N), sm.families.Gaussian(), 0.5),
    "two classes": (CrossEntropy(2), (LEVELS > 1) * 1.0, sm.families.Binomial(), 1),
    "Poisson": (NegativeBinomial(), COUNTS, sm.families.Poisson(), 1),
    "overdispersed": (NegativeBinomial(0.7), COUNTS, sm.families.NegativeBinomial(alpha=0.7), 1),
}


@pytest.mark.parametrize("name", GLMS)
def test_a_loss_is_half_the_deviance_and_has_its_derivatives(name):
    loss, y, family, scale = GLMS[name]
    oracle, outputs = sm.GLM(y, X, family, var_weights=WEIGHTS), X @ ELSEWHERE
    deviance = family.deviance(y, family.link.inverse(outputs), WEIGHTS, scale=scale)
    assert WEIGHTS @ loss.per_row(outputs, y) == pytest.approx(deviance / 2, rel=1e-5)
    scores, information = loss.scores_and_information(X, outputs, y, WEIGHTS)
    np.testing.assert_allclose(scores, oracle.score_obs(ELSEWHERE, scale), 1e-5)
    np.testing.assert_allclose(information, -oracle.hessian(ELSEWHERE, scale, observed=True), 1e-5)


def test_the_count_regression_with_an_offset_and_its_dispersion():
    oracle = sm.NegativeBinomial(COUNTS, X, exposure=EXPOSURE).fit(method="newton", disp=0)
    fit = fit_glm(NegativeBinomial(), X, COUNTS, offset=np.log(EXPOSURE))
    np.testing.assert_allclose([*fit.coefficients[:, 0], fit.loss.dispersion], oracle.params, 1e-3)
    assert fit.log_likelihood == pytest.approx(oracle.llf)
    np.testing.assert_allclose(np.diag(np.linalg.inv(fit.information)) ** 0.5, oracle.bse[:3], 0.01)


def test_the_gamma_regression():
    oracle, fit = sm.GLM(AMOUNTS, X, GAMMA).fit(), fit_glm(Gamma(), X, AMOUNTS)
    np.testing.assert_allclose(fit.coefficients[:, 0], oracle.params, 1e-4)
    assert 1 / fit.loss.shape == pytest.approx(oracle.scale, rel=0.1)
    assert fit.log_likelihood == pytest.approx(
        oracle.model.loglike(oracle.params, 1 / fit.loss.shape)
    )


def test_rates_with_their_weights_give_the_poisson_fit_with_an_offset():
    y = np.random.default_rng(1).binomial(100, EXPOSURE / 10)
    rates, weights = per_exposure(y, EXPOSURE, None)
    poisson = sm.families.Poisson()
    expected = sm.GLM(y, X, poisson, exposure=EXPOSURE).fit().params
    np.testing.assert_allclose(
        sm.GLM(rates, X, poisson, var_weights=weights).fit().params, expected, atol=1e-5
    )


def test_the_cumulative_logit_and_its_derivatives():
    oracle, loss = OrderedModel(LEVELS, X[:, 1:], distr="logit"), CumulativeLogit((-1, 0.2, 1.0))
    at, outputs = np.r_[ELSEWHERE[1:], -1, np.log([1.2, 0.8])], X[:, 1:] @ ELSEWHERE[1:]
    np.testing.assert_allclose(loss.per_row(outputs, LEVELS), -oracle.loglikeobs(at))
    np.testing.assert_allclose(loss.expected(outputs), oracle.predict(at), atol=1e-12)
    first, second = loss.derivatives(outputs, LEVELS)
    np.testing.assert_allclose(first @ X[:, 1:], -oracle.score(at)[:2], 1e-5)
    np.testing.assert_allclose((X.T * second)[1:] @ X[:, 1:], -oracle.hessian(at)[:2, :2], 1e-3)


def test_the_ordinal_regression_allows_for_its_thresholds_in_both_variances():
    model = OrderedModel(LEVELS, X[:, 1:] + 2, distr="logit")
    oracle = model.fit(method="newton", disp=0)
    fit = fit_glm(CumulativeLogit.of_shares(LEVELS), X + np.array([0, 2, 2]), LEVELS)
    np.testing.assert_allclose(fit.coefficients[1:, 0], oracle.params[:2], 1e-4)
    assert fit.log_likelihood == pytest.approx(oracle.llf)
    variance = np.linalg.inv(fit.information[1:, 1:])
    np.testing.assert_allclose(variance, oracle.cov_params()[:2, :2], 1e-3)
    influence = model.score_obs(oracle.params) @ oracle.cov_params()
    np.testing.assert_allclose(fit.scores[:, 1:] @ variance, influence[:, :2], atol=1e-5)


def test_the_multinomial_regression():
    oracle, fit = sm.MNLogit(LEVELS, X).fit(disp=0), fit_glm(CrossEntropy(4), X, LEVELS)
    contrasts = fit.coefficients[:, 1:] - fit.coefficients[:, :1]
    np.testing.assert_allclose(contrasts, oracle.params, atol=1e-4)
    np.testing.assert_allclose(
        np.linalg.inv(fit.information[3:, 3:]), oracle.cov_params(), atol=1e-5
    )


def test_coxs_likelihood_on_tied_times():
    oracle, at = PHReg(TIMES["time"], X[:, 1:], TIMES["event"], ties="efron"), ELSEWHERE[1:]
    outputs, shift = X[:, 1:] @ at, TIMES["event"].sum() * np.log(N)
    assert N * Cox().mean(outputs, TIMES) + shift == pytest.approx(-oracle.loglike(at))
    scores, information = Cox().scores_and_information(X[:, 1:], outputs, TIMES, ONES)
    np.testing.assert_allclose(scores.sum(axis=0), oracle.score(at))
    np.testing.assert_allclose(information, -oracle.hessian(at))


def test_the_weighted_cox_regression_and_its_robust_variance():
    y = censored(np.random.default_rng(1).exponential(np.exp(-ETA)), TIMES["event"])
    frame = pd.DataFrame(X[:, 1:], columns=["a", "b"]).assign(t=y["time"], e=y["event"], w=WEIGHTS)
    oracle = CoxPHFitter().fit(frame, "t", "e", weights_col="w", robust=True)
    fit = fit_glm(Cox(), X, y, WEIGHTS)
    np.testing.assert_allclose(fit.coefficients[1:, 0], oracle.params_, atol=1e-4)
    influence = fit.scores[:, 1:] @ np.linalg.inv(fit.information[1:, 1:])
    np.testing.assert_allclose(np.linalg.norm(influence, axis=0), oracle.standard_errors_, 1e-3)


@pytest.mark.parametrize("family", TASKS.values())
@pytest.mark.parametrize("seed", range(3))
def test_a_planted_outcome_suits_its_family_and_its_derivatives_are_those_of_its_loss(family, seed):
    rng = np.random.default_rng(seed)
    planted = family.plant(X[:, 1], 0.5, rng.normal(size=N), rng)
    family.check(planted, "y")
    y = family.encode_target(planted)[0]
    loss = family.loss(y, WEIGHTS).standardised(y, WEIGHTS)
    np.testing.assert_allclose(WEIGHTS @ loss.residuals(y, WEIGHTS), 0, atol=0.01)
    outputs, direction = rng.normal(size=(2, N, loss.n_outputs)).squeeze()
    ends = [WEIGHTS @ loss.per_row(outputs + h * direction, y, WEIGHTS) for h in (-1e-6, 1e-6)]
    slope = np.sum(WEIGHTS * (loss.derivatives(outputs, y, WEIGHTS)[0] * direction).T)
    assert (ends[1] - ends[0]) / 2e-6 == pytest.approx(slope, rel=1e-4)
    values, precisions = family.working_response(y)
    assert max(abs(np.corrcoef(each, X[:, 1])[0, 1]) for each in values * precisions) > 0.3
