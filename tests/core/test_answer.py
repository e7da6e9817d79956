import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchbed.estimators.reading import read_scores, read_support

X = np.random.default_rng(0).normal(size=(200, 6))
Y = 2 * X[:, 4] + X[:, 1] > 0


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(SimpleImputer(), StandardScaler(), SelectKBest(k=2), LogisticRegression()),
        make_pipeline(SelectKBest(k=4), "passthrough", RFE(LogisticRegression())),
        make_pipeline(SelectKBest(k=2), PCA(), SelectKBest(k=1)),
        GridSearchCV(RFE(LogisticRegression()), {"n_features_to_select": [1, 2]}),
    ],
)
def test_a_selector_inside_a_pipeline_or_a_search_is_found(estimator):
    estimator.fit(X, Y)
    assert np.flatnonzero(read_support(estimator, 6)).tolist() == [1, 4]
    assert set(np.argsort(read_scores(estimator, 6))[-2:]) == {1, 4}


def test_what_follows_a_mixing_step_says_nothing_of_the_columns():
    mixed = make_pipeline(PCA(), SelectKBest(k=2), RandomForestClassifier(5)).fit(X, Y)
    assert read_support(mixed, 6) is None
    assert read_scores(mixed, 6) is None
