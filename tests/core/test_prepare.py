from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from benchbed.model_selection import Split
from benchbed.preprocessing import MAX_LEVELS, Preprocessor
from benchbed.scaling import Standardiser, wild_cells


def prepare(data, split):
    fitted = Preprocessor.fit(data.values[split.train], data.schema.is_text)
    train, test = (fitted.transform(data.values[rows]) for rows in split)
    return SimpleNamespace(train=train, test=test, feature_of=fitted.feature_of)


def messy_table(rng, rows):
    table = pd.DataFrame(
        {
            "number": rng.normal(size=rows),
            "text": rng.choice(list("abcde"), rows),
            "flag": rng.random(rows) < 0.5,
            "constant": 0.1,
        }
    )
    return table.mask(rng.random(table.shape) < [0.2, 0.2, 0, 0])


@pytest.mark.parametrize("seed", range(10))
def test_nothing_in_the_test_rows_reaches_the_training_rows(encoded, seed):
    rng = np.random.default_rng(seed)
    table, split = messy_table(rng, 40), Split(np.arange(10, 40), np.arange(10))
    changed = table.copy()
    changed.loc[:9, ["number", "text", "constant"]] = [1e6, "unseen", np.nan]
    before, after = prepare(encoded(table), split), prepare(encoded(changed), split)
    np.testing.assert_array_equal(before.train, after.train)
    assert np.isfinite(after.test).all()


def test_gaps_take_the_training_median_and_columns_are_standardised(encoded):
    data = encoded({"a": [1, 2, 9, np.nan, 100, np.inf], "b": [5, 5, 5, 5, 7, 7], "c": np.nan})
    prepared = prepare(data, Split(np.arange(4), np.array([4, 5])))
    filled = np.array([1, 2, 9, 2])
    np.testing.assert_allclose(prepared.train[:, 0], (filled - 3.5) / filled.std())
    assert prepared.test[1, 0] == prepared.train[1, 0]
    assert not np.vstack([prepared.train, prepared.test])[:, 1:].any()


def test_a_text_column_is_one_feature_of_bounded_width(encoded):
    rows = np.arange(300)
    data = encoded(
        {"two": (rows % 2).astype(str), "n": rows, "three": (rows % 3).astype(str)}
        | {"many": rows.astype(str)}
    )
    assert np.bincount(prepare(data, Split(rows, rows[:0])).feature_of).tolist() == [
        *(1, 1, 3, MAX_LEVELS)
    ]


@pytest.mark.parametrize("seed", range(8))
def test_ordinary_columns_are_standardised_as_usual_in_any_units(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(5, 2, 200), rng.lognormal(size=200), rng.random(200) < 0.02])
    X[0, 2] = 1
    assert not wild_cells(X).any()
    for unit in (1, 1e-300, 1e300, -1e306):
        scaler = Standardiser.fit(X * unit)
        scaled = scaler.transform(X * unit)
        np.testing.assert_allclose(scaled * np.sign(unit), (X - X.mean(0)) / X.std(0), atol=1e-9)
        restored = (scaled * scaler.spread + scaler.mean) * scaler.unit
        np.testing.assert_allclose(restored / unit, X, atol=1e-9)


@pytest.mark.parametrize("wild", [[99999999], [-1e300], [-9999] * 5, [1e4, -1e9]])
def test_wild_cells_leave_the_other_rows_their_spread(wild):
    X = np.random.default_rng(0).normal(size=(100, 1))
    X[: len(wild), 0] = wild
    assert np.flatnonzero(wild_cells(X)).tolist() == list(range(len(wild)))
    scaler = Standardiser.fit(X)
    assert scaler.transform(X)[len(wild) :].std() > 0.8
    assert abs(scaler.transform(np.array([[1e200]]))) < 4


@pytest.mark.parametrize("rows", [300, 50_000])
def test_a_long_tail_is_not_wild_but_a_cell_far_beyond_it_is(rows):
    X = np.random.default_rng(0).lognormal(sigma=2.5, size=(rows, 20))
    assert wild_cells(X).any(axis=0).sum() <= 1
    X[0] = 1e12
    assert wild_cells(X)[0].all()
