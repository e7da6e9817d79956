import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import RFE, SelectKBest, f_regression
from sklearn.linear_model import LogisticRegression

from benchbed.errors import UnsuitableError, UserError
from benchbed.testing import check_method


class Correlation(BaseEstimator):
    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        self.scores_ = self.distort(np.abs(np.corrcoef(X.T, y)[-1, :-1]))
        return self

    def distort(self, scores):
        return scores

    def get_support(self):
        return self.scores_ > 0.5


class Unseeded(Correlation):
    def distort(self, scores):
        return scores + 0.01 * np.random.default_rng().random(len(scores))


class SeedsGlobally(Correlation):
    def distort(self, scores):
        np.random.seed(self.random_state)  # noqa: NPY002
        return scores


class Backwards(Correlation):
    def distort(self, scores):
        return 1 - scores


class SelectsTheRest(Correlation):
    def get_support(self):
        return self.scores_ < 0.5


class PredictsBackwards(Correlation):
    def predict(self, X):
        return -X[:, self.scores_.argmax()]


class Silent(BaseEstimator):
    def fit(self, X, y):
        return self


class OverlooksTheLastColumns(Correlation):
    def distort(self, scores):
        return scores * (np.arange(len(scores)) < 4)


class NeedsAWinner(Correlation):
    def distort(self, scores):
        return scores / scores[scores > 0.5].max()


class NanWhenEmpty(Correlation):
    def distort(self, scores):
        return scores if scores.max() > 0.5 else scores * np.nan


class Refuses(Correlation):
    def fit(self, X, y):
        raise UnsuitableError("Never.")


@pytest.mark.parametrize(
    "estimator",
    [
        Correlation(),
        SelectKBest(f_regression, k=2),
        RFE(LogisticRegression(), n_features_to_select=1),
        RandomForestRegressor(5),
    ],
)
def test_sound_estimators_pass_and_stay_unfitted(estimator):
    check_method(estimator)
    assert not [name for name in vars(estimator) if name.endswith("_")]


@pytest.mark.parametrize(
    ("broken", "check", "advice"),
    [
        (Unseeded, "seeding", "random_state"),
        (SeedsGlobally, "seeding", "global generator"),
        (Backwards, "score_direction", "higher must be better"),
        (SelectsTheRest, "score_direction", "True for the columns to keep"),
        (PredictsBackwards, "score_direction", "no better than the mean"),
        (Silent, "score_direction", "no answer"),
        (OverlooksTheLastColumns, "column_order", "depends on position"),
        (NeedsAWinner, "empty_selection", "Selecting nothing is a valid answer"),
        (NanWhenEmpty, "empty_selection", "NaN"),
    ],
)
def test_each_fault_fails_its_own_check_and_no_other(broken, check, advice):
    with pytest.raises(AssertionError, match=f"{check} .*{advice}"):
        check_method(broken())
    check_method(broken(), skip=[check])


def test_refusing_every_task_is_no_pass():
    with pytest.raises(AssertionError, match="UnsuitableError"):
        check_method(Refuses())


def test_a_mistyped_check_is_named():
    with pytest.raises(UserError, match="Did you mean 'seeding'"):
        check_method(Correlation(), skip=["seedng"])


def test_a_tie_among_the_kept_columns_is_no_fault():
    from sklearn.feature_selection import RFE
    from sklearn.linear_model import LogisticRegression

    check_method(RFE(LogisticRegression(), n_features_to_select=2))
