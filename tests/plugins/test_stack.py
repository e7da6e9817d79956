import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score, roc_auc_score

from benchbed.model import steps
from benchbed.outcomes.classes import CrossEntropy
from benchbed.outcomes.numeric import SquaredError
from benchbed.plugins.downstream.best import BestModel, BestPanel
from benchbed.plugins.downstream.stack.learners import _snapped
from benchbed.plugins.downstream.stack.weights import stack
from benchbed.tasks import TASKS


def expected(model, X):
    return model.predict_proba(X) if model.task_.has_classes else model.predict(X)[:, None]


@pytest.mark.parametrize("family", TASKS.values())
def test_every_family_learns_a_curve_and_saves_as_it_predicts(family):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1.7, 1.7, (900, 3))
    effect = X[:, 0] ** 2 + X[:, 1] / 3
    effect = (effect - effect.mean()) / effect.std()
    y = family.plant(effect, 0.8, rng.normal(size=len(X)), rng)
    model = BestModel(task=family.parameter, random_state=0).fit(X[:150], y[:150])
    found = expected(model, X[150:])
    np.testing.assert_allclose(steps.run(model.to_steps(), X[150:]), found, rtol=1e-8, atol=1e-12)
    level = found @ np.arange(found.shape[1]) if family.has_classes else found[:, 0]
    # A line reaches 0.35.
    assert np.corrcoef(level.argsort().argsort(), effect[150:])[0, 1] > 0.8
    rows, own = model.cross_validated_
    assert sorted(rows) == list(range(150))
    np.testing.assert_allclose(own.mean(axis=0), found.mean(axis=0), rtol=0.2, atol=0.2)


def test_nearly_collinear_columns_get_as_small_a_penalty_as_they_need():
    rng = np.random.default_rng(0)
    small = rng.normal(size=400)
    X = rng.normal(size=(400, 1)) + 1e-3 * np.outer(small, [1, -1, 0])
    X += 1e-5 * rng.normal(size=X.shape)
    y = small + 0.1 * rng.normal(size=400)
    assert Ridge(0.3).fit(X[:80], y[:80]).score(X[80:], y[80:]) < 0.1
    assert BestModel(random_state=0).fit(X[:80], y[:80]).score(X[80:], y[80:]) > 0.9


def test_a_panel_of_noise_gains_nothing_in_its_own_folds():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 600)), np.arange(60) % 2
    panel = BestPanel(size=8, random_state=0).fit(X, y)
    assert panel.get_support().sum() == 8
    rows, chances = panel.cross_validated_
    assert roc_auc_score(y[rows], chances[:, 1]) < 0.7
    # Chosen once on all rows, the same columns would seem to predict.
    rows, chances = BestModel(random_state=0).fit(panel.transform(X), y).cross_validated_
    assert roc_auc_score(y[rows], chances[:, 1]) > 0.8


def test_a_panel_keeps_a_feature_whole_and_reads_the_covariates():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.eye(3)[rng.integers(3, size=120)], rng.normal(size=(120, 5))])
    y = 3 * X[:, 0] + rng.normal(size=120) / 2
    panel = BestPanel(size=1, random_state=0)
    panel.fit(X, y, feature_groups=[0, 0, 0, 1, 2, 3, 4, 5], adjust=[7])
    assert panel.get_support(indices=True).tolist() == [0, 1, 2]
    assert sorted(panel.to_steps()[0].columns) == [0, 1, 2, 7]


def test_the_folds_keep_groups_whole():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 4)
    X, y = rng.normal(size=(30, 3))[groups], rng.normal(size=30)[groups]
    rows, found = BestModel(random_state=0).fit(X, y, groups=groups).cross_validated_
    assert r2_score(y[rows], found) < 0.25
    rows, found = BestModel(random_state=0).fit(X, y).cross_validated_
    assert r2_score(y[rows], found) > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("family", TASKS.values())
@pytest.mark.parametrize("is_ordered", [False, True])
def test_a_few_odd_rows_give_finite_predictions(family, is_ordered):
    rng = np.random.default_rng(1)
    X = np.column_stack([rng.normal(size=14), np.zeros(14), np.arange(14) == 3])
    y = family.plant(X[:, 0], 0.5, rng.normal(size=14), rng)
    if family.has_classes:  # The last class has one row, the latest.
        y = np.append(np.arange(13) % (1 if family == "binary" else 2), 2)
    design = {"order": np.arange(14)} if is_ordered else {"sample_weight": rng.lognormal(size=14)}
    model = BestModel(task=family.parameter, random_state=0).fit(X, y, adjust=[2], **design)
    assert np.isfinite(expected(model, np.vstack([X, 1e6 * X]))).all()
    assert np.isfinite(model.cross_validated_.expected).all()


@pytest.mark.parametrize("loss", [SquaredError(), CrossEntropy(2)])
def test_stacking_recovers_known_weights_and_none_is_negative(loss):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3, 20_000, 1)) * np.array([1, 50, 1])[:, None, None]
    outputs = scores[0, :, 0] + scores[1, :, 0] / 100 - 0.1 * scores[2, :, 0]
    noisy = outputs + rng.logistic(size=len(outputs))
    y = noisy if loss.link == "identity" else (noisy > 0).astype(int)
    found = stack(loss, np.zeros((len(y), 1)), scores, y, None)
    np.testing.assert_allclose(found.weights * [1, 100, 1], [1, 1, 0], atol=0.07)


def test_snapping_keeps_rare_values_and_the_order():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(size=500), np.append([1, 2], np.zeros(498))])
    snapped = _snapped(X.copy(), 16)
    assert len(np.unique(snapped[:, 0])) == 16
    assert (np.diff(snapped[np.argsort(X[:, 0]), 0]) >= 0).all()
    np.testing.assert_array_equal(snapped[:, 1], X[:, 1])
