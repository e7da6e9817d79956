import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from benchbed.data.assembly import to_dataset
from benchbed.design import Design
from benchbed.design.levels import level_effects
from benchbed.model.raw import Model
from benchbed.model.saving import from_bytes, to_bytes


def shops(seed, count=600, spread=2.0):
    rng = np.random.default_rng(seed)
    shop, effects = rng.permutation(6 * count) % count, spread * rng.normal(size=count)
    x, noise = rng.normal(size=(2, len(shop)))
    return np.column_stack([shop, x]), effects[shop] + x + 0.3 * noise, effects


def estimated(values, y, design=None):
    is_label, scores = np.array([True, False]), (y - y.mean())[None]
    return level_effects(values, is_label, np.array([0]), scores, design or Design(), seed=99)


def test_effects_are_those_beyond_the_other_columns_and_a_rare_level_is_shrunk_more():
    values, y, effects = shops(0)
    assert np.corrcoef(estimated(values, y).tables[0, :-1], effects)[0, 1] > 0.99
    values, y, _ = shops(0, spread=0.3)
    values, y = np.vstack([values, [[600, 0]], *[[[601, 0]]] * 20]), np.r_[y, np.ones(21)]
    rare, common = estimated(values, y).tables[0, 600:602]
    assert 0 < rare < 0.7 * common


def test_no_training_row_sees_its_own_target_nor_its_group_nor_its_future():
    values, y, _ = shops(1, count=100)
    rows = np.arange(len(y))
    for design, unseen_by in (
        (Design(), rows == 599),
        (Design(groups=rows // 30), rows >= 570),
        (Design(order=rows), rows >= 0),
    ):
        values[[590, 0], 0] = values[599, 0]
        before, after = (estimated(values, y + step * (rows == 599), design) for step in (0, 2))
        moved = np.abs(after.cross_fitted - before.cross_fitted)[:, 0]
        assert moved[unseen_by].max() < 0.2 * np.abs(after.tables - before.tables).max()


@pytest.mark.parametrize("seed", range(5))
def test_levels_with_no_effect_give_a_constant(seed):
    values, y, _ = shops(seed, count=100, spread=0)
    assert not estimated(values, y).cross_fitted.any()


def test_a_saved_model_knows_every_level_and_gives_a_new_one_no_effect(fit):
    values, y, _ = shops(2)
    names = pd.Series([f"s{int(code)}" for code in values[:, 0]]).mask(values[:, 0] == 3)
    frame = pd.DataFrame({"shop": names, "x": values[:, 1], "y": y + 5 * names.isna()})
    fitted = fit(to_dataset(frame, "y"))
    predicted = from_bytes(to_bytes(fitted)).predict(frame)["prediction"]
    np.testing.assert_allclose(predicted, Model(fitted).predict(frame)["prediction"])
    assert r2_score(frame["y"][::4], predicted[::4]) > 0.93
    assert np.abs(predicted - frame["y"])[names.isna()].mean() < 1
    new = Model(fitted).predict(pd.DataFrame({"shop": ["elsewhere"], "x": [0.0]}))
    assert new["prediction"][0] == pytest.approx(frame["y"].mean(), abs=0.3)
