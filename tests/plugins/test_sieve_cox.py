"""The least-squares problem that stands in for Cox's likelihood, against other libraries."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from statsmodels.duration.hazard_regression import PHReg

from benchbed.tasks import SURVIVAL, censored


def tied_times(n=150):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 2))
    times = np.ceil(4 * rng.exponential(np.exp(-X @ [0.8, -0.5])))
    return X, censored(times, rng.random(n) < 0.7), rng.uniform(0.5, 2, n)


def test_the_working_response_gives_the_score_of_efron_s_likelihood():
    X, y, _ = tied_times()
    coefficients = np.array([0.3, 0.2])
    values, precisions = SURVIVAL.working_response(y, X @ coefficients)
    score = (precisions * (np.ravel(values) - X @ coefficients)) @ X
    assert np.allclose(score, PHReg(y["time"], X, y["event"], ties="efron").score(coefficients))


@pytest.mark.filterwarnings("ignore:.*weights are not integers")
def test_reweighted_least_squares_ends_at_the_weighted_cox_estimate():
    X, y, weights = tied_times()
    functions, coefficients = np.column_stack([X, np.ones(len(X))]), np.zeros(3)
    for _ in range(40):
        values, precisions = SURVIVAL.working_response(y, functions @ coefficients, weights=weights)
        weighted = functions.T * precisions * weights
        coefficients = np.linalg.solve(weighted @ functions, weighted @ np.ravel(values))
    table = pd.DataFrame(X).rename(columns=str).assign(t=y["time"], e=y["event"], w=weights)
    expected = CoxPHFitter().fit(table, "t", "e", weights_col="w").params_
    assert np.allclose(coefficients[:2], expected, atol=1e-4)
