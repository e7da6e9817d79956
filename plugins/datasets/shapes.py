"""Coelho et al.'s two synthetic problems: two true columns, noise, then a noisy copy of each.

The paper only pictures the classes, so the constants here are ours.
"""

import numpy as np

from benchbed.data.dataset import Dataset, Roles
from benchbed.plugins.datasets._generated import check_shape, names, table

#: A copy's noise, as a share of its original's spread. The two correlate at 0.96.
COPY_NOISE = 0.3


def xor(seed: int = 0, n_samples: int = 2000, n_features: int = 7) -> Dataset:
    """Four normal clusters at the corners of a square. Opposite corners share a class."""
    check_shape(n_samples, n_features, 4)
    rng = np.random.default_rng(seed)
    corners = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]])
    corner = rng.permutation(n_samples) % 4
    points = corners[corner] + rng.normal(0, 0.3, (n_samples, 2))
    return _with_noise_and_copies(points, corner % 2, n_features, rng)


def pcirc(seed: int = 0, n_samples: int = 2277, n_features: int = 10) -> Dataset:
    """A normal cluster inside a ring."""
    check_shape(n_samples, n_features, 4)
    rng = np.random.default_rng(seed)
    y = rng.permutation(n_samples) % 2
    angle = rng.uniform(0, 2 * np.pi, n_samples)
    ring = rng.normal(2, 0.15, (n_samples, 1)) * np.column_stack([np.cos(angle), np.sin(angle)])
    centre = rng.normal(0, 0.3, (n_samples, 2))
    return _with_noise_and_copies(np.where(y[:, None] == 1, ring, centre), y, n_features, rng)


def _with_noise_and_copies(
    points: np.ndarray, y: np.ndarray, n_features: int, rng: np.random.Generator
) -> Dataset:
    copies = points + COPY_NOISE * points.std(axis=0) * rng.normal(size=points.shape)
    noise = rng.normal(size=(len(y), n_features - 4))
    columns = names(n_features)
    roles = Roles(columns[:2], dict(zip(columns[-2:], columns[:2], strict=True)), [columns[:2]])
    return Dataset(table(np.hstack([points, noise, copies])), y, "binary", roles=roles)
