import numpy as np
import pytest
from sklearn import linear_model as lm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchbed.estimators.reading import read_scores, read_support

X = np.random.default_rng(0).normal(size=(80, 4))
y = (X[:, 0] > 0).astype(int)


@pytest.mark.parametrize(
    "model",
    [
        lm.Ridge(),
        lm.LogisticRegression(),
        lm.SGDClassifier(random_state=0),
        LinearSVC(),
        make_pipeline(LinearDiscriminantAnalysis(), lm.Lasso(0.01)),
    ],
)
def test_dense_coefficients_rank_and_do_not_select(model):
    assert read_support(model.fit(X, y), 4) is None
    assert read_scores(model, 4).argmax() == 0


@pytest.mark.parametrize(
    ("model", "count"),
    [(lm.Lasso(0.2), 1), (lm.Lasso(1e-9), 4), (lm.OrthogonalMatchingPursuit(n_nonzero_coefs=2), 2)],
)
def test_a_sparse_model_selects_even_when_it_keeps_everything(model, count):
    assert read_support(model.fit(X, y), 4).sum() == count
