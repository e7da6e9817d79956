"""How rows depend on one another: within a group, or along an order in time."""

from typing import NamedTuple, Self

import numpy as np
from scipy.signal import lfilter

from benchbed.data.encoded import Encoded
from benchbed.design import cluster_sums


def variance_inflation(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Of the correlation of each column of `left` with each of `right`, by Bartlett's formula.

    The columns are centred series of unit length, in the order of time.
    """

    def autocorrelations(series: np.ndarray) -> np.ndarray:
        power = np.abs(np.fft.rfft(series, 2 * len(series), axis=0)) ** 2
        return np.fft.irfft(power, axis=0)[1 : 1 + len(series) // 4]

    return np.asarray(np.maximum(1 + 2 * autocorrelations(left).T @ autocorrelations(right), 1))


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
