"""`sieve`'s test and scans, against slow and plain ways to get the same answer."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from benchbed.plugins.methods.sieve import scan
from benchbed.plugins.methods.sieve.basis import Basis, Term
from benchbed.plugins.methods.sieve.score import Residual, Span


def test_the_basis_is_orthonormal_and_stops_at_a_column_s_distinct_values():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(size=200), rng.integers(3, size=200), np.zeros(200)])
    basis = Basis(X, np.arange(3))
    assert basis.widths[-1].tolist() == [6, 2, 0]
    for feature in (0, 1):
        block = np.vstack([np.ones(200), basis.block(feature, 6)])
        assert np.allclose(block @ block.T / 200, np.eye(len(block)), atol=1e-5)


def test_a_shrunken_span_leaves_the_least_squares_residual():
    rng = np.random.default_rng(0)
    functions, target = rng.normal(size=(6, 50)), rng.normal(size=(1, 50))
    functions[5] = functions[0]
    used = np.array([False, True, True, False, True, True])
    kept = functions[used].T
    expected = target[0] - kept @ np.linalg.lstsq(kept, target[0])[0]
    assert np.allclose(Span.of(functions).only(used).remove(target)[0], expected, atol=1e-5)


@pytest.mark.parametrize("classes", [False, True])
def test_p_values_of_noise_are_uniform_or_a_little_larger(classes):
    rng = np.random.default_rng(0)
    span, p_values = Span.of(np.ones((1, 200))), []
    for _ in range(1000):
        target = np.eye(3)[:, rng.integers(3, size=200)] if classes else rng.normal(size=(1, 200))
        p_values.append(np.exp(-Residual(target, span, None).surprise(rng.normal(size=(2, 200)))))
    assert stats.kstest(p_values, "uniform", alternative="greater").pvalue > 0.01
    assert 0.06 < np.mean(np.array(p_values) < 0.1) < 0.13


@pytest.mark.parametrize("tiles", [(2, 3), (128, 2048)])
def test_the_scans_find_each_pair_and_triple_whatever_the_tiles(tiles, monkeypatch):
    monkeypatch.setattr(scan, "LEFT_TILE", tiles[0])
    monkeypatch.setattr(scan, "RIGHT_TILE", tiles[1])
    basis = Basis(np.random.default_rng(0).normal(size=(200, 7)), np.arange(7))
    for features in (*combinations(range(7), 2), *combinations(range(7), 3)):
        term = Term(features, 1)
        signal = basis.expand(term) / np.linalg.norm(basis.expand(term))
        anchors = np.array(features[1:])
        assert term in scan.scan_strangers(basis, signal, anchors[:0])
        assert term in scan.scan_partners(basis, signal, anchors, basis.candidates)
