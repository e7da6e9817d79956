"""Generators with a numeric target. With one seed, `noise_var` changes only the noise's scale."""

import numpy as np

from benchbed.data.dataset import Dataset, Roles
from benchbed.plugins.datasets._generated import (
    check_count,
    check_real,
    check_shape,
    names,
    shuffled_table,
    table,
)

HIDDEN_UNITS = 10


def nn(
    seed: int = 0,
    n_samples: int = 1000,
    n_features: int = 5,
    n_true: int = 3,
    noise_var: float = 1.0,
) -> Dataset:
    """Dinh and Ho's simulation: a random tanh network of the first `n_true` normal inputs."""
    check_shape(n_samples, n_features, 1)
    check_count("n_true", n_true, 1, n_features)
    rng = np.random.default_rng(seed)
    hidden_weights = rng.normal(1, 1, (n_true, HIDDEN_UNITS))
    output_weights = rng.normal(1, 1, HIDDEN_UNITS)
    hidden_bias, output_bias = rng.normal(size=HIDDEN_UNITS), rng.normal()
    X = rng.normal(size=(n_samples, n_features))
    signal = np.tanh(X[:, :n_true] @ hidden_weights + hidden_bias) @ output_weights + output_bias
    y = _add_noise(signal, noise_var, rng)
    return Dataset(table(X), y, "regression", roles=Roles(names(n_true)))


def friedman1(
    seed: int = 0, n_samples: int = 1000, n_features: int = 256, noise_var: float = 1.0
) -> Dataset:
    """Friedman's first problem: five of the uniform columns matter, two of them together."""
    check_shape(n_samples, n_features, 5)
    rng = np.random.default_rng(seed)
    X = rng.random((n_samples, n_features))
    x1, x2, x3, x4, x5 = X[:, :5].T
    signal = 10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5
    y = _add_noise(signal, noise_var, rng)
    roles = Roles(names(5), interactions=[names(2)])
    return Dataset(shuffled_table(X, rng), y, "regression", roles=roles)


def correlated(
    seed: int = 0,
    n_samples: int = 1000,
    n_features: int = 256,
    n_true: int = 10,
    correlation: float = 0.6,
    noise_var: float = 1.0,
) -> Dataset:
    """A sparse linear model on an AR(1) chain: a true column's neighbours are correlated noise.

    The true columns take random places in the chain, and equal effects of random sign whose
    squares sum to 1.
    """
    check_shape(n_samples, n_features, 1)
    check_count("n_true", n_true, 1, n_features)
    check_real("correlation", correlation, below=1)
    rng = np.random.default_rng(seed)
    chain = rng.normal(size=(n_features, n_samples))
    for link in range(1, n_features):
        chain[link] = correlation * chain[link - 1] + np.sqrt(1 - correlation**2) * chain[link]
    X = chain[rng.permutation(n_features)].T
    effects = rng.choice([-1.0, 1.0], n_true) / np.sqrt(n_true)
    y = _add_noise(X[:, :n_true] @ effects, noise_var, rng)
    roles = Roles(names(n_true), interactions=[])
    return Dataset(shuffled_table(X, rng), y, "regression", roles=roles)


def _add_noise(signal: np.ndarray, noise_var: float, rng: np.random.Generator) -> np.ndarray:
    check_real("noise_var", noise_var)
    return signal + np.sqrt(noise_var) * rng.normal(size=len(signal))
