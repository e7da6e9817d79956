import numpy as np
import pytest
from scipy.special import softmax

from benchbed.model.calibration import Intervals, Predictions, Probabilities


def calibration(held_out, y, n_rows, n_classes=2):
    return Probabilities("margins", 0.0, 1.0, np.zeros(n_classes)).fit(held_out, y, n_rows)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("distort", [lambda z: softmax(3 * z, axis=1), lambda z: 1e6 * z])
def test_overconfident_probabilities_and_margins_become_the_true_ones(n_classes, distort):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(4000, n_classes))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    held_out = Predictions(logits.argmax(axis=1), distort(logits))
    found = calibration(held_out, y, len(y), n_classes).apply(held_out)
    assert np.abs(found - softmax(logits, axis=1)).mean() < 0.02


@pytest.mark.parametrize("repeats", [1, 20])
def test_eight_right_labels_of_each_class_give_nine_in_ten(repeats):
    y = np.tile([0, 1], 8 * repeats)
    found = calibration(Predictions(y, None), y, 16).apply(Predictions(y[:2], None))
    assert found.diagonal() == pytest.approx(0.9, abs=0.005)


def test_intervals_take_the_conformal_rank_and_need_nine_rows():
    def fit(n):
        return Intervals(np.nan).fit(Predictions(np.zeros(n), None), np.arange(1.0, n + 1), n)

    assert (fit(8), fit(9).half_width, fit(99).half_width) == (None, 9, 90)
