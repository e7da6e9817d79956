"""Passemiers and colleagues' problems: a nonlinear rule on a few uniform columns, among decoys."""

import numpy as np

from benchbed.data.dataset import Dataset, Roles
from benchbed.plugins.datasets._generated import check_shape, names, shuffled_table


def decoy_ring(seed: int = 0, n_samples: int = 1000, n_features: int = 256) -> Dataset:
    """A ring in x1 and x2."""
    X, rng = _uniform(seed, n_samples, n_features, n_true=2)
    return _dataset(X, _on_ring(X, 0.1151), rng, n_true=2)


def decoy_xor(seed: int = 0, n_samples: int = 1000, n_features: int = 256) -> Dataset:
    """Exclusive or of x1 and x2."""
    X, rng = _uniform(seed, n_samples, n_features, n_true=2)
    return _dataset(X, _saddle(X[:, 0], X[:, 1]) >= 0, rng, n_true=2)


def decoy_ring_xor(seed: int = 0, n_samples: int = 1000, n_features: int = 256) -> Dataset:
    """A ring in x1 and x2, or the far corners of x3 and x4."""
    X, rng = _uniform(seed, n_samples, n_features, n_true=4)
    y = _on_ring(X, 0.0704) | (_saddle(X[:, 2], X[:, 3]) >= 0.0337)
    return _dataset(X, y, rng, n_true=4)


def decoy_ring_xor_sum(seed: int = 0, n_samples: int = 1000, n_features: int = 256) -> Dataset:
    """A ring in x1 and x2, or the far corners of x3 and x4, or a large noisy sum of x5 and x6."""
    X, rng = _uniform(seed, n_samples, n_features, n_true=6)
    noisy_sum = X[:, 4] + X[:, 5] + rng.normal(0, 0.2, n_samples)
    y = _on_ring(X, 0.0479) | (_saddle(X[:, 2], X[:, 3]) >= 0.0598) | (noisy_sum >= 1.4074)
    return _dataset(X, y, rng, n_true=6)


def _uniform(
    seed: int, n_samples: int, n_features: int, n_true: int
) -> tuple[np.ndarray, np.random.Generator]:
    check_shape(n_samples, n_features, n_true)
    rng = np.random.default_rng(seed)
    return rng.random((n_samples, n_features)), rng


def _on_ring(X: np.ndarray, half_width: float) -> np.ndarray:
    return np.abs(np.hypot(X[:, 0] - 0.5, X[:, 1] - 0.5) - 0.35) <= half_width


def _saddle(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a - 0.5) * (0.5 - b)


def _dataset(X: np.ndarray, y: np.ndarray, rng: np.random.Generator, n_true: int) -> Dataset:
    # Which pairs interact in an "or" of several rules depends on the scale.
    roles = Roles(names(n_true), interactions=[names(2)] if n_true == 2 else None)
    return Dataset(shuffled_table(X, rng), y.astype(int), "binary", roles=roles)
