"""Friedman's test and Nemenyi's post-hoc test, on ranks with a row per data set."""

from dataclasses import dataclass
from itertools import permutations
from math import factorial, inf, sqrt

import numpy as np
from scipy import stats

from benchbed.analysis.statistics.ties import without_rounding_error

#: Past this many data sets Iman and Davenport's approximation decides.
FEW_BLOCKS = 30
N_PERMUTATIONS = 19_999
_MAX_EXACT_STATES = 200_000


@dataclass(frozen=True)
class Friedman:
    #: Chi-square with the tie correction, and its asymptotic p-value.
    statistic: float
    p_value: float
    iman_davenport_statistic: float
    iman_davenport_p_value: float
    #: None past FEW_BLOCKS data sets.
    permutation_p_value: float | None
    #: True when every permutation was counted, not a sample of them.
    exact: bool

    @property
    def deciding_p_value(self) -> float:
        if self.permutation_p_value is None:
            return self.iman_davenport_p_value
        return self.permutation_p_value

    @property
    def deciding_kind(self) -> str:
        if self.permutation_p_value is None:
            return "iman_davenport"
        return "exact" if self.exact else "permutation"


def rank_rows(scores: np.ndarray) -> np.ndarray:
    """Rank 1 is a row's highest score. Ties share their mean rank."""
    scale = np.abs(scores).max(axis=1, keepdims=True)
    return stats.rankdata(-without_rounding_error(scores, scale), axis=1)


def friedman(ranks: np.ndarray) -> Friedman:
    """Test whether the columns of `ranks`, of shape (data sets, methods), differ."""
    n, k = ranks.shape
    # Doubled and centred, mean ranks are whole numbers, so sums compare exactly.
    centred = np.rint(2 * ranks - (k + 1)).astype(np.int64)
    between = int((centred.sum(axis=0) ** 2).sum())
    total = int((centred**2).sum())
    statistic = (k - 1) * between / total if total else 0.0
    residual = n * total - between
    f = (n - 1) * between / residual if residual else (inf if between else 0.0)

    exact = permuted = None
    if n <= FEW_BLOCKS:
        exact = _exact_p_value(centred, between)
        permuted = _sampled_p_value(centred, between) if exact is None else exact
    return Friedman(
        statistic=statistic,
        p_value=float(stats.chi2.sf(statistic, k - 1)),
        iman_davenport_statistic=f,
        iman_davenport_p_value=float(stats.f.sf(f, k - 1, (k - 1) * (n - 1))),
        permutation_p_value=permuted,
        exact=exact is not None,
    )


def _exact_p_value(centred: np.ndarray, observed: int) -> float | None:
    """Follow the distribution of the rank sums row by row; None where it grows too large."""
    n, k = centred.shape
    if factorial(k) > _MAX_EXACT_STATES:
        return None
    orders = np.array(list(permutations(range(k))))
    sums, chances = centred[:1], np.ones(1)
    for row in centred[1:]:
        if len(sums) * len(orders) > _MAX_EXACT_STATES:
            return None
        # The statistic ignores the order of the sums, so sorting merges equal futures.
        reached = np.sort((sums[:, None] + row[orders]).reshape(-1, k), axis=1)
        keys = np.ravel_multi_index(tuple(reached.T[:-1] + n * k), (2 * n * k,) * (k - 1))
        _, first, state = np.unique(keys, return_index=True, return_inverse=True)
        sums = reached[first]
        chances = np.bincount(state, np.repeat(chances, len(orders))) / len(orders)
    return min(1.0, float(chances[(sums**2).sum(axis=1) >= observed].sum()))


def _sampled_p_value(centred: np.ndarray, observed: int) -> float:
    rng = np.random.default_rng(0)
    sums = np.zeros((N_PERMUTATIONS, centred.shape[1]), dtype=np.int64)
    # Sorted, so that the order of the methods and data sets cannot move the p-value.
    for row in sorted(np.sort(centred, axis=1).tolist()):
        sums += rng.permuted(np.broadcast_to(row, sums.shape), axis=1)
    return (1 + int(((sums**2).sum(axis=1) >= observed).sum())) / (1 + N_PERMUTATIONS)


def critical_difference(n: int, k: int, alpha: float) -> float:
    """The gap in mean rank that Nemenyi's test needs, for k methods on n data sets."""
    return float(stats.studentized_range.isf(alpha, k, inf)) * _rank_error(n, k)


def nemenyi_p_values(gaps: np.ndarray, n: int, k: int) -> np.ndarray:
    """The p-value of each gap in mean rank."""
    distinct, position = np.unique(np.abs(gaps).round(12), return_inverse=True)
    return stats.studentized_range.sf(distinct / _rank_error(n, k), k, inf)[position]


def _rank_error(n: int, k: int) -> float:
    return sqrt(k * (k + 1) / (12 * n))
