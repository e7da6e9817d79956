from itertools import pairwise

import numpy as np
import pytest
from scipy.special import softmax

from benchbed.data.encoded import Schema
from benchbed.model.calibration import Intervals, Predictions, Probabilities
from benchbed.tasks import as_task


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

    assert (fit(8), fit(9).half_width, fit(39).half_width) == (None, 9, 36)


def noisy(means, rng):
    return means * rng.gamma(2, 0.5, len(means))


#: The task, how a target varies around its mean, and the range that it keeps.
NUMBERS = {
    "amounts": ("positive", noisy, 1e-9, np.inf),
    "amounts as plain numbers": ("regression", noisy, 0, np.inf),
    "counts": ("count", lambda means, rng: rng.poisson(noisy(means, rng)), 0, np.inf),
    "even noise": ("regression", lambda means, rng: rng.normal(means, 30), -np.inf, np.inf),
    "a ceiling": ("regression", lambda means, rng: rng.normal(means, 30).clip(max=60), -np.inf, 60),
}


@pytest.mark.parametrize("name", NUMBERS)
def test_intervals_follow_the_spread_and_the_range(name):
    task, draw, lowest, highest = NUMBERS[name]
    rng, schema, shares = np.random.default_rng(0), Schema(as_task(task), [], {}, [], None), []
    for _ in range(5):
        means, fresh = rng.lognormal(3, 1, 400), np.sort(rng.lognormal(3, 1, 3000))
        fitted = Intervals.unfitted(schema).fit(Predictions(means, None), draw(means, rng), 400)
        found, y = fitted.columns(Predictions(fresh, None), schema), draw(fresh, rng)
        ends = [lowest, found["low"], found["prediction"], found["high"], highest]
        assert all(np.all(low <= high) for low, high in pairwise(ends))
        covered = (found["low"] <= y) & (y <= found["high"])
        shares.append([*covered.reshape(3, -1).mean(axis=1), covered[-300:].mean()])
    assert np.mean(shares, axis=0).min() > 0.84
    assert np.mean(shares, axis=0)[:3].mean() == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_intervals_do_not_depend_on_the_unit(unit):
    means = np.random.default_rng(0).lognormal(size=200)
    y = noisy(means, np.random.default_rng(1))

    def high(unit):
        held_out = Predictions(means * unit, None)
        return Intervals(np.nan).fit(held_out, y * unit, 200).columns(held_out, None)["high"] / unit

    np.testing.assert_allclose(high(unit), high(1), 1e-6)
