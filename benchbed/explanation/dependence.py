"""How rows depend on one another: within a group, or along an order in time."""

from typing import NamedTuple, Self

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.signal import lfilter

from benchbed.data.encoded import Encoded
from benchbed.design import Design, as_ranks, cluster_sums


def stretches(design: Design, residuals: np.ndarray) -> np.ndarray:
    """Each row's stretch of time, long enough for the autocorrelation of (outputs, rows) residuals.

    It is twice Andrews's bandwidth for an autoregression, and at most that of `Design.clusters`.
    """
    assert design.order is not None
    place, sums = as_ranks(design.order), cluster_sums(residuals.T, design.order)
    n_times, sums = len(sums), sums - sums.mean(axis=0)
    sums /= np.linalg.norm(sums, axis=0) + 1e-300
    lagged = [np.sum(sums[lag:] * sums[:-lag], axis=0).max() for lag in range(1, 5)]
    # Noise on top of a slow process hides it at the first lag.
    shown = [r ** (1 / lag) for lag, r in enumerate(lagged, 1) if r > 2 / np.sqrt(n_times)]
    rho = float(np.clip(max([lagged[0], *shown]), 0, 0.99))
    length = max(2.3 * (4 * rho**2 * n_times / (1 - rho**2) ** 2) ** (1 / 3), 1)
    fewest = len(cluster_sums(place, design.clusters))
    return np.asarray(place * max(int(n_times / length), fewest) // n_times)


def likeliest_period(order: np.ndarray, residuals: np.ndarray) -> float | None:
    """In ranks of the order: the peak of the periodogram, among periods that come round thrice."""
    sums = np.array([np.bincount(order, each) for each in residuals])
    size = next_fast_len(16 * sums.shape[1])
    power, first = np.sum(np.abs(rfft(sums, size)) ** 2, axis=0), 3 * size // sums.shape[1]
    if first >= len(power):
        return None
    period = size / (first + int(power[first:].argmax()))
    is_whole = abs(1 / round(period) - 1 / period) * sums.shape[1] < 0.15
    return float(round(period) if is_whole else period)


class Noise(NamedTuple):
    """How errors depend on one another, so that others like them can be drawn."""

    #: The share of their variance that the rows of a group have in common, and those of a time.
    by_group: float = 0.0
    by_time: float = 0.0
    #: The correlation of one time's common part with the next's.
    persistence: float = 0.0

    @classmethod
    def like(cls, errors: np.ndarray, data: Encoded) -> Self:
        errors = (errors - errors.mean()) / (errors.std() or 1)
        by_group = (
            0.0 if data.design.groups is None else _common_share(errors, data.design.groups, 0.0)
        )
        if data.design.order is None:
            return cls(by_group)
        means = cluster_sums(errors, data.design.order) / cluster_sums(
            np.ones(len(errors)), data.design.order
        )
        by_time = min(_common_share(errors, data.design.order, 1.0), 1 - by_group)
        lagged = means[1:] @ means[:-1] / len(means) / max(by_time, 1e-9)
        return cls(by_group, by_time, float(np.clip(lagged, 0, 0.99)))

    def draw(self, data: Encoded, rng: np.random.Generator) -> np.ndarray:
        """Standard normal, for each row."""
        noise = np.sqrt(max(1 - self.by_group - self.by_time, 0)) * rng.normal(size=len(data.y))
        if data.design.groups is not None:
            noise += (
                np.sqrt(self.by_group)
                * rng.normal(size=data.design.groups.max() + 1)[data.design.groups]
            )
        if data.design.order is not None:
            shocks = rng.normal(size=data.design.order.max() + 1)
            shocks[1:] *= np.sqrt(1 - self.persistence**2)
            series = lfilter([1], [1, -self.persistence], shocks)
            noise += np.sqrt(self.by_time) * series[data.design.order]
        return np.asarray(noise)


def _common_share(errors: np.ndarray, units: np.ndarray, if_single: float) -> float:
    """The mean product of two standard errors of one unit; `if_single` if no unit has two."""
    sizes, sums = cluster_sums(np.column_stack([np.ones(len(errors)), errors]), units).T
    pairs = sizes @ (sizes - 1)
    return float(np.clip((sums @ sums - errors @ errors) / pairs, 0, 1)) if pairs else if_single
