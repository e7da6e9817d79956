"""The family that a file's target gets unasked."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_digits, load_iris, load_wine

from benchbed.data.checks.family_choice import choose_family
from benchbed.errors import UserError

N = 500
X = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 5))).assign(site=list("abcd") * (N // 4))
ETA = (0.6 * X[0] - 0.4 * X[1]).to_numpy()


def with_outliers(rng):
    y = 50 + 5 * ETA + rng.normal(0, 3, N)
    y[:5] *= 100
    return y


def codes(count):
    def draw(rng):
        logits = X.iloc[:, :5].to_numpy() @ rng.normal(0, 2, (5, count))
        return 10 * (1 + (logits + rng.gumbel(size=logits.shape)).argmax(axis=1))

    return draw


OUTCOMES = {
    "rare counts": ("count", lambda rng: rng.poisson(np.exp(ETA - 0.5))),
    "counts of mean 3": ("count", lambda rng: rng.poisson(3 * np.exp(ETA / 2))),
    "counts unrelated to the columns": ("count", lambda rng: rng.poisson(1.5, N)),
    "overdispersed": ("count", lambda rng: rng.poisson(8 * np.exp(ETA) * rng.gamma(1, 1, N))),
    "a score from 1": (
        "ordinal",
        lambda rng: 1 + np.digitize(ETA + rng.normal(size=N), [-1, 0, 1, 2]),
    ),
    "a score from 0": (
        "ordinal",
        lambda rng: np.digitize(ETA + rng.normal(size=N), [-2, -1, 0, 1]),
    ),
    "codes": ("multiclass", codes(4)),
    "many codes, some rare": ("multiclass", codes(25)),
    "codes unrelated to the columns": ("multiclass", lambda rng: rng.integers(0, 4, N)),
    "lognormal": ("positive", lambda rng: np.exp(ETA + rng.normal(0, 0.6, N))),
    "gamma in whole units": ("positive", lambda rng: np.ceil(900 * rng.gamma(2, np.exp(ETA)))),
    "an age": ("regression", lambda rng: np.round(50 + 8 * ETA + rng.normal(0, 8, N))),
    "a rounded number": ("regression", lambda rng: np.round(4 * ETA + rng.normal(0, 2, N))),
    "a few slips": ("regression", with_outliers),
    "a sum of skewed columns": ("regression", lambda rng: 9 + np.exp(X[0]) + rng.normal(0, 0.5, N)),
    "a flag": ("binary", lambda rng: rng.integers(0, 2, N)),
}


@pytest.mark.parametrize("name", OUTCOMES)
def test_the_fit_decides_what_numbers_are(name):
    expected, draw = OUTCOMES[name]
    table = X.assign(skewed=np.exp(X[0]))
    found = [
        choose_family(np.asarray(draw(np.random.default_rng(k))), table, "y") for k in range(3)
    ]
    assert [each.family for each in found] == [expected] * 3


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits, load_diabetes])
def test_well_known_tables_keep_their_tasks(load):
    X, y = load(return_X_y=True, as_frame=True)
    expected = "regression" if load is load_diabetes else "multiclass"
    assert choose_family(y.to_numpy(), X, "target").family == expected


def test_labels_on_a_known_scale_are_ordered_and_others_are_not():
    def choice(*labels):
        return choose_family(np.resize(np.array(labels, dtype=object), N), X, "y")[:2]

    assert choice("Severe", "none", "MILD") == ("ordinal", ["none", "MILD", "Severe"])
    assert choice("high", "low", "unknown") == ("multiclass", None)
    assert choice("high", "low") == ("binary", None)


def test_a_name_for_labels_and_the_users_keys_come_before_the_fit():
    y = OUTCOMES["a score from 1"][1](np.random.default_rng(0))
    assert [choose_family(y, X, name).family for name in ("wineType", "phenotype")] == [
        "multiclass",
        "ordinal",
    ]
    assert choose_family(y, X, "y", task="classification").family == "multiclass"
    assert choose_family(y, X, "y", has_exposure=True).family == "count"
    with pytest.raises(UserError, match=r"dataset\.exposure is for the task count, not ordinal"):
        choose_family(y, X, "y", levels=[1, 2, 3, 4, 5], has_exposure=True)
