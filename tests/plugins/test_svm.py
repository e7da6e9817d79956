import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_circles
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchbed.plugins.methods import svm
from benchbed.plugins.methods.svm import TunedSVM


def test_it_is_scikit_learns_svm_at_the_tuned_settings():
    X, y = make_circles(200, noise=0.1, factor=0.5, random_state=0)
    model = TunedSVM(random_state=0).fit(X, y)
    plain = make_pipeline(StandardScaler(), SVC(C=model.C_, gamma=model.gamma_)).fit(X, y)
    assert model.decision_function(X) == pytest.approx(plain.decision_function(X), abs=0.01)
    assert model.score(X, y) > 0.95
    assert not hasattr(model, "predict_proba")


@pytest.mark.parametrize("cuts", [None, [1.4], [0.8, 2.2]])
def test_the_approximation_for_many_rows_predicts_about_as_well(cuts):
    X = np.random.default_rng(0).normal(size=(700, 2))
    y = np.sum(X**2, axis=1)
    y = np.log1p(y) if cuts is None else np.digitize(y, cuts)
    exact, approximate = (
        TunedSVM(max_tuning_rows=150, max_exact_rows=rows, random_state=0)
        .fit(X[:400], y[:400])
        .score(X[400:], y[400:])
        for rows in (400, 399)
    )
    assert exact > 0.9
    assert approximate > exact - 0.05


@pytest.mark.parametrize("classes", [2, 3, 12])
def test_its_decisions_are_scikit_learns_to_the_last_bit(classes):
    X, y = make_blobs(90, centers=classes, cluster_std=4, random_state=classes)
    ours, theirs = (SVC(decision_function_shape=shape).fit(X, y) for shape in ("ovo", "ovr"))
    np.testing.assert_array_equal(svm._respond(ours, X), theirs.decision_function(X))


def test_many_classes_are_tuned_on_a_few_and_all_predicted(monkeypatch):
    seen, tune = [], svm._tune
    monkeypatch.setattr(svm, "_tune", lambda problem, cv: seen.append(problem) or tune(problem, cv))
    y = np.arange(600) % 120
    X = np.column_stack([y % 10, y // 10]) + np.random.default_rng(0).normal(0, 0.1, (600, 2))
    model = TunedSVM(random_state=0).fit(X[:480], y[:480].astype(str))
    assert len(set(seen[0].y)) == svm.TUNING_CLASSES
    assert model.score(X[480:], y[480:].astype(str)) > 0.95


def test_tuning_sees_few_rows_yet_every_class_and_never_splits_a_group(monkeypatch):
    seen = []
    monkeypatch.setattr(svm, "_tune", lambda problem, cv: seen.append(problem) or (1.0, 1.0))
    groups = np.arange(900) // 3
    y = np.append(np.arange(899) % 2, 2)
    TunedSVM(max_tuning_rows=50, random_state=0).fit(groups[:, None], y, groups=groups)
    (sample,) = seen
    assert 50 <= len(sample.y) < 100
    assert set(sample.y) == {0, 1, 2}
    for fit, held in sample.folds(5):
        assert not set(sample.X[fit, 0]) & set(sample.X[held, 0])


@pytest.mark.parametrize("y", [[0, 1], [0, 0, 0, 0, 1], [0, 0, 0, 1, 1], list("abc")])
def test_classes_too_small_to_cross_validate(y):
    X = np.arange(len(y))[:, None]
    assert np.isfinite(TunedSVM(random_state=0).fit(X, y).decision_function(X)).all()
