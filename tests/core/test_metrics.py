import dataclasses

import numpy as np
import pytest
from sklearn import metrics as reference

from benchbed.metrics.scoring import measure
from benchbed.record import Record
from benchbed.tasks import BINARY, MULTICLASS, REGRESSION

#: Features 0 and 1 are true, 2 copies 0, and 3 to 6 are noise.
RECORD = Record(
    task=BINARY, features=list("abcdefg"), classes=["n", "y"], truth=[0, 1, 0, -1, -1, -1, -1],
    seed=0, n_train=9, test_rows=[], y_test=[], guess=0, selected=None, scores=None, top_k=None,
    predictions=[], class_scores=None, interactions=[], seconds=1, warnings=[],
)  # fmt: skip


def measured(**changes):
    return measure(dataclasses.replace(RECORD, **changes))[0]


@pytest.mark.parametrize(
    ("selected", "fdr", "recall", "null_rate"),
    [([], 0, 0, 0), ([2], 0, 0.5, 0), ([0, 2, 3], 1 / 3, 0.5, 0.25), ([1, 2, 3, 4], 0.5, 1, 0.5)],
)
def test_selection_metrics(selected, fdr, recall, null_rate):
    found = measured(selected=selected)
    assert (found["fdr"], found["recall"], found["null_rate"]) == (fdr, recall, null_rate)


def test_what_does_not_apply_is_absent():
    assert set(measured()) == {"n_features", "n_selected", "fit_seconds", "n_train", "n_test"}
    assert "null_rate" not in measured(selected=[0], truth=list(range(7)))
    assert "recall" not in measured(selected=[0], truth=[-1] * 7)
    assert "fdr" not in measured(selected=[0], truth=None)


def test_top_p_breaks_ties_at_random_and_ranks_missing_scores_last():
    ties = [measured(scores=[0] * 7, truth=[0, 1, *[-1] * 5], seed=s)["top_p"] for s in range(400)]
    assert np.mean(ties) == pytest.approx(2 / 7, abs=0.04)
    assert measured(scores=[-2, -1, *[np.nan] * 5])["top_p"] == 1


@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_metrics_match_scikit_learn(n_classes):
    rng = np.random.default_rng(n_classes)
    y, scores = rng.integers(0, n_classes, 80), rng.dirichlet(np.ones(n_classes), 80)
    found = measured(
        task=BINARY if n_classes == 2 else MULTICLASS,
        classes=list("abcd")[:n_classes],
        test_rows=list(range(80)),
        y_test=y.tolist(),
        predictions=scores.argmax(1).tolist(),
        class_scores=scores.tolist(),
    )
    auc = reference.roc_auc_score(y, scores[:, 1] if n_classes == 2 else scores, multi_class="ovr")
    assert found["auc"] == pytest.approx(auc)
    balanced = reference.balanced_accuracy_score(y, scores.argmax(1))
    assert found["balanced_accuracy"] == pytest.approx(balanced)
    assert found["baseline"] == np.mean(y == 0)


def test_regression_metrics():
    found = measured(
        task=REGRESSION, classes=[], test_rows=[0, 1], y_test=[0, 4], predictions=[1, 3]
    )
    assert (found["rmse"], found["r2"], found["baseline"]) == (1, 0.75, -1)
    assert found["spearman"] == pytest.approx(1)
    assert "accuracy" not in found


def test_set_metrics():
    found = measured(selected=[0, 3, 1], sets=[[0, 4], [3, 5, 6], [1]])
    assert (found["set_fdr"], found["set_recall"], found["set_size"]) == (1 / 3, 1, 2)
    assert found["set_power"] == (1 / 2 + 1) / 2
    assert measured(selected=[0, 2])["set_power"] == 0.5
    empty = measured(selected=[])
    assert (empty["set_fdr"], empty["set_power"], "set_size" in empty) == (0, 0, False)


@pytest.mark.parametrize("positive", [0, 1])
def test_probability_metrics_match_scikit_learn(positive):
    rng = np.random.default_rng(positive)
    y, chances = rng.integers(0, 2, 80), rng.dirichlet(np.ones(2), 80)
    rows = {"test_rows": list(range(80)), "y_test": y.tolist(), "predictions": y.tolist()}
    found = measured(**rows, class_scores=chances.tolist(), positive=positive)
    pair = y == positive, chances[:, positive]
    assert found["average_precision"] == pytest.approx(reference.average_precision_score(*pair))
    assert found["brier"] == pytest.approx(reference.brier_score_loss(*pair))
    assert found["log_loss"] == pytest.approx(reference.log_loss(*pair))
    assert "log_loss" not in measured(**rows, class_scores=(chances - 0.5).tolist())
