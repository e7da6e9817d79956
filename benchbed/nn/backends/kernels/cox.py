"""The Cox loss and its derivatives, in two passes over rows sorted by time."""

import math

import numpy as np

from benchbed.compiled import bare_kernel, inline
from benchbed.outcomes.censored import COX_RANGE


@bare_kernel
def sort_latest_first(rows: np.ndarray, y: np.ndarray) -> None:
    """Shell's sort, in place: NumPy's would allocate, which the solvers' loops cannot."""
    gap = 1
    while 9 * gap < len(rows):
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, len(rows)):
            row, at = rows[i], i
            while at >= gap and abs(y[rows[at - gap]]) < abs(y[row]):
                rows[at] = rows[at - gap]
                at -= gap
            rows[at] = row
        gap //= 3


@inline
def _weight(weights: np.ndarray, row: int) -> float:
    return np.float64(weights[row]) if len(weights) else 1.0


@bare_kernel
def cox_slopes(
    y: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    start: int,
    stop: int,
    work: np.ndarray,
    slopes: np.ndarray,
    want_loss: bool,
) -> float:
    """The summed loss of `rows[start:stop]`, which run from the latest time, if `want_loss`.

    `work` is (3, rows), with the outputs in its first line. The sum's derivative by each output is
    left in `slopes`, which is indexed like `y`.
    """
    risks, hazards, own = work[0], work[1], work[2]
    top = -math.inf
    for i in range(start, stop):
        top = max(top, risks[i])

    total, at_risk, first = 0.0, 0.0, start
    while first < stop:
        end, count, tied_risk, tied_weight = first, 0, 0.0, 0.0
        while end == first or (end < stop and abs(y[rows[end]]) == abs(y[rows[first]])):
            log_risk, weight = max(risks[end] - top, -COX_RANGE), _weight(weights, rows[end])
            risks[end], hazards[end], own[end] = weight * math.exp(log_risk), 0.0, 0.0
            at_risk += risks[end]
            if y[rows[end]] > 0 and weight > 0:
                count, tied_risk = count + 1, tied_risk + risks[end]
                tied_weight += weight
                total -= weight * log_risk
                own[end] = weight
            end += 1
        spared = 0.0
        for place in range(count):
            remaining = at_risk - place / count * tied_risk
            hazard = tied_weight / (count * remaining)
            hazards[end - 1] += hazard
            spared += place / count * hazard
            if want_loss:
                total += tied_weight / count * math.log(remaining / (stop - start))
        for i in range(first, end):
            own[i] += risks[i] * spared if own[i] > 0 else 0.0
        first = end

    cumulative = 0.0
    for i in range(stop - 1, start - 1, -1):
        cumulative += hazards[i]
        slopes[rows[i]] = risks[i] * cumulative - own[i]
    return total
