import numpy as np
import pandas as pd
import pytest

from benchbed.model_selection import Split
from benchbed.preprocessing import MAX_LEVELS, prepare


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
