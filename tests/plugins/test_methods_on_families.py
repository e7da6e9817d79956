"""Counts, ordered levels and amounts, through the methods that take them and those that do not."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from benchbed.data import Dataset, Roles
from benchbed.errors import UnsuitableError, UserError
from benchbed.methods import ERM, AdaptiveGroupLasso, ERMAdaptiveGroupLasso, GroupLasso, TunedSVM
from benchbed.model import steps
from benchbed.notebook import compare
from benchbed.plugins.downstream.linear import Linear
from benchbed.plugins.methods.lasso import Lasso

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
N = 600
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 5))
ETA, EXPOSURE = 0.7 * X[:, 0] - 0.5 * X[:, 1], 1000 * np.exp(X[:, 4])
CUTS = np.array([-2.0, -0.5, 0.5, 2.5])
#: The target, the further arguments of `fit`, and the true mean or probabilities.
OUTCOMES = {
    "count": (
        RNG.poisson(EXPOSURE * 0.004 * np.exp(ETA) * RNG.gamma(4, 0.25, N)),
        {"exposure": EXPOSURE},
        0.004 * np.exp(ETA),
    ),
    "positive": (RNG.gamma(3, 1e60 * np.exp(ETA) / 3), {}, 1e60 * np.exp(ETA)),
    "ordinal": (
        10 * np.digitize(3 * ETA + RNG.logistic(size=N), CUTS),
        {},
        np.diff(expit(CUTS - 3 * ETA[:, None]), prepend=0, append=1),
    ),
}
# With its default ridge, the network that selects nothing fits the noise of any family.
METHODS = [
    ERM(ridge=0.03),
    GroupLasso(),
    ERMAdaptiveGroupLasso(),
    AdaptiveGroupLasso(),
    Lasso(),
    Linear(),
]
ON_TORCH = pytest.param(AdaptiveGroupLasso(backend="torch", cv=2), marks=pytest.mark.slow)


@pytest.mark.parametrize("method", [*METHODS, ON_TORCH], ids=repr)
@pytest.mark.parametrize("task", OUTCOMES)
def test_a_method_recovers_the_mean_and_saves_as_it_predicts(task, method):
    y, arguments, truth = OUTCOMES[task]
    method.set_params(task=task, random_state=0).fit(X, y, **arguments)
    if hasattr(method, "get_support"):
        assert method.get_support()[:2].all()
        assert set(np.argsort(method.feature_importances_)[-2:]) == {0, 1}
    saved = steps.run(method.to_steps(), X)
    if task == "ordinal":
        assert list(method.classes_) == [0, 10, 20, 30, 40]
        np.testing.assert_allclose(saved, method.predict_proba(X), atol=1e-6)
        assert np.abs(saved - truth).mean() < 0.04
    else:
        np.testing.assert_allclose(saved[:, 0], method.predict(X), rtol=1e-5)
        assert np.abs(np.log(saved[:, 0] / truth)).mean() < 0.2


def test_one_far_cell_predicts_no_absurd_count():
    y = OUTCOMES["count"][0]
    far = X[:1] + np.array([70, 0, 0, 0, 0])
    assert Lasso(task="count").fit(X, y).predict(far) <= 3.001 * y.max()


@pytest.mark.parametrize(
    ("method", "y", "arguments", "error", "said"),
    [
        (TunedSVM(task="count"), np.arange(N), {}, UnsuitableError, "cannot take counts"),
        (Lasso(task="count"), ETA, {}, UserError, "whole numbers from 0"),
        (Lasso(task="positive"), np.arange(N), {}, UserError, "above 0"),
        (Lasso(task="ordinal"), np.resize(list("abc"), N), {}, UserError, "order .* is not known"),
        (Lasso(), ETA, {"exposure": EXPOSURE}, UserError, "An exposure is for counts"),
        (Lasso(task="count"), np.arange(N), {"exposure": ETA}, UserError, "above 0"),
    ],
)
def test_what_does_not_suit_a_family_is_refused(method, y, arguments, error, said):
    with pytest.raises(error, match=said):
        method.fit(X, y, **arguments)


def dataset(task):
    y, arguments, _ = OUTCOMES[task]
    if task == "ordinal":
        levels = ["none", "some", "half", "most", "all"]
        y, arguments = np.array(levels)[y // 10], {"levels": levels}
    return Dataset(pd.DataFrame(X).add_prefix("x"), y, task, roles=Roles(["x0", "x1"]), **arguments)


@pytest.mark.parametrize("task", OUTCOMES)
def test_another_method_is_fitted_on_a_stated_form_and_both_are_scored(task):
    methods = {"own": Lasso(), "plain": TunedSVM(max_tuning_rows=100)}
    with pytest.warns(UserWarning, match="It was fitted on") as said:
        results = compare(methods, {"table": dataset(task)}, repeats=1)
    assert ["plain" in str(each.message).split("It was")[0] for each in said] == [True]
    score = results["accuracy" if task == "ordinal" else "r2"]
    assert (score > results["baseline"] + 0.05).all()
    assert (results["spearman"] > 0.5).all()
    assert results["poisson_deviance"].notna().all() == (task == "count")
    if task == "count":  # Guessing knows the exposure. No constant has an R² above 0.
        assert results["baseline"].min() > 0


@pytest.mark.parametrize(
    ("task", "arguments", "said"),
    [
        ("ordinal", {"levels": [0, 10, 20, 30]}, "'40', which dataset.levels does not name"),
        ("ordinal", {"levels": [0, 0, 10, 20, 30, 40]}, "twice"),
        ("multiclass", {"levels": [0, 10, 20, 30, 40]}, "orders an ordinal target"),
        ("regression", {"exposure": EXPOSURE}, "An exposure is for counts"),
    ],
)
def test_a_data_set_refuses_levels_and_an_exposure_that_would_have_no_effect(task, arguments, said):
    with pytest.raises(UserError, match=said):
        Dataset(pd.DataFrame(X), OUTCOMES["ordinal"][0], task, **arguments)
