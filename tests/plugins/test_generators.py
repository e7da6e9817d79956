import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchbed.errors import UserError
from benchbed.plugins.datasets.bundled import wdbc, wine
from benchbed.plugins.datasets.decoys import (
    decoy_ring,
    decoy_ring_xor,
    decoy_ring_xor_sum,
    decoy_xor,
)
from benchbed.plugins.datasets.regressions import correlated, friedman1, nn
from benchbed.plugins.datasets.shapes import pcirc, xor

DECOYS = [decoy_ring, decoy_xor, decoy_ring_xor, decoy_ring_xor_sum]
GENERATORS = [nn, friedman1, correlated, xor, pcirc, *DECOYS]


@pytest.mark.parametrize("generator", GENERATORS)
def test_the_seed_alone_decides_the_draw(generator):
    first, again, other = (generator(seed, n_samples=50, n_features=12) for seed in (1, 1, 2))
    assert first.X.shape == (50, 12)
    assert first.X.equals(again.X)
    assert np.array_equal(first.y, again.y)
    assert not np.array_equal(first.y, other.y)
    assert first.roles == other.roles


@pytest.mark.parametrize("generator", [nn, friedman1, correlated])
def test_noise_var_only_scales_the_noise(generator):
    clean, unit, loud = (generator(3, n_features=12, noise_var=v) for v in (0, 1, 4))
    assert clean.X.equals(loud.X)
    np.testing.assert_allclose(loud.y - clean.y, 2 * (unit.y - clean.y), atol=1e-12)
    assert np.var(unit.y - clean.y) == pytest.approx(1, abs=0.15)


def test_nn_depends_on_its_true_input_only():
    data = nn(0, n_samples=5000, n_features=2, n_true=1, noise_var=0)
    jumps = {name: np.abs(np.diff(data.y[np.argsort(data.X[name])])).mean() for name in data.X}
    assert data.roles.true == ["x1"]
    assert jumps["x1"] < 0.01 * jumps["x2"]


def test_friedman1_matches_scikit_learn():
    data = friedman1(0, n_samples=20_000, n_features=6, noise_var=0)
    X, y = make_friedman1(20_000, 6, random_state=0)
    for column in range(6):
        ours, theirs = data.X[f"x{column + 1}"], X[:, column]
        for low in (0, 0.4, 0.8):
            assert data.y[ours.between(low, low + 0.2)].mean() == pytest.approx(
                y[(low <= theirs) & (theirs <= low + 0.2)].mean(), abs=0.4
            )


def test_correlated_is_linear_in_its_true_columns_which_have_correlated_neighbours():
    data = correlated(0, n_samples=4000, n_features=40, noise_var=0)
    effects = np.linalg.lstsq(data.X, data.y)[0]
    is_true = data.X.columns.isin(data.roles.true)
    np.testing.assert_allclose(np.abs(effects), is_true / np.sqrt(10), atol=1e-9)
    nearest = np.sort(np.corrcoef(data.X.T), axis=1)[:, -2]
    np.testing.assert_allclose(nearest, 0.6, atol=0.05)


@pytest.mark.parametrize("generator", DECOYS)
def test_decoy_classes_are_balanced_and_names_follow_their_columns(generator):
    data = generator(0, n_samples=20_000, n_features=8)
    assert data.y.mean() == pytest.approx(0.5, abs=0.03)
    assert list(data.X) != sorted(data.X)
    fifths = (data.X * 5).astype(int)
    for first, second in zip(*[iter(sorted(data.X))] * 2, strict=True):
        cell = fifths[first] * 5 + fifths[second]
        spread = np.std(np.bincount(cell, data.y) / np.bincount(cell))
        assert (spread > 0.05) == (first in data.roles.true)


@pytest.mark.parametrize(("generator", "shape"), [(xor, (2000, 7)), (pcirc, (2277, 10))])
def test_shapes_are_nearly_separable_and_have_noisy_copies(generator, shape):
    data = generator(0)
    assert data.X.shape == shape
    for copy, original in data.roles.copies.items():
        assert 0.9 < data.X[copy].corr(data.X[original]) < 0.98
    svm = make_pipeline(StandardScaler(), GridSearchCV(SVC(), {"C": [1, 10]}, cv=2))
    assert svm.fit(data.X[:1400], data.y[:1400]).score(data.X[1400:], data.y[1400:]) > 0.99


@pytest.mark.parametrize(
    ("generator", "arguments", "named"),
    [
        (nn, {"n_true": 6}, "n_true"),
        (nn, {"noise_var": -1}, "noise_var"),
        (nn, {"noise_var": float("nan")}, "noise_var"),
        (nn, {"noise_var": "loud"}, "noise_var"),
        (xor, {"n_samples": 2.5}, "n_samples"),
        (xor, {"n_features": 3}, "n_features"),
        (decoy_ring_xor_sum, {"n_features": 4}, "n_features"),
        (decoy_xor, {"n_features": 10**9}, "limit"),
        (correlated, {"correlation": 1}, "correlation"),
    ],
)
def test_bad_parameters_are_named(generator, arguments, named):
    with pytest.raises(UserError, match=named):
        generator(**arguments)


def test_bundled_sets():
    assert wdbc().X.shape == (569, 30)
    assert (wdbc().y == "malignant").sum() == 212
    assert wine().X.shape == (178, 13)
    assert list(np.unique(wine().y, return_counts=True)[1]) == [59, 71, 48]
