"""Tests of two methods on the same data sets."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from benchbed.analysis.statistics.ties import without_rounding_error

#: Past this many untied data sets, the normal approximation is used.
MAX_EXACT = 100


def wilcoxon_p_value(a: np.ndarray, b: np.ndarray) -> float:
    """Two-sided signed-rank test. Data sets where the two tie are dropped."""
    return min(1.0, 2 * min(_tails(a, b)))


def equivalence_p_value(a: np.ndarray, b: np.ndarray, margin: float) -> float:
    """Two one-sided signed-rank tests. A small value puts a - b inside (-margin, margin)."""
    below_upper, _ = _tails(a, b + margin)
    _, above_lower = _tails(a, b - margin)
    return max(below_upper, above_lower)


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Adjust a family of p-values, so that alpha bounds the chance of any false claim."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    stepped = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(1.0, np.maximum.accumulate(stepped))
    return adjusted


def _tails(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """The one-sided p-values for a < b and for a > b."""
    differences = without_rounding_error(a - b, max(np.abs(a).max(), np.abs(b).max()))
    differences = differences[differences != 0]
    if len(differences) > MAX_EXACT:
        less = stats.wilcoxon(differences, alternative="less").pvalue
        greater = stats.wilcoxon(differences, alternative="greater").pvalue
        return float(less), float(greater)
    # With ties scipy enumerates every sign, or approximates. A convolution is exact and quick.
    ranks = np.rint(2 * stats.rankdata(np.abs(differences))).astype(int)
    chances = np.zeros(ranks.sum() + 1)
    chances[0] = 1.0
    for rank in ranks:
        chances[rank:] += chances[:-rank].copy()
        chances /= 2
    observed = ranks[differences > 0].sum()
    return float(chances[: observed + 1].sum()), float(chances[observed:].sum())
