"""The ellipsoid method with deep cuts, for any function and constraints with subgradients.

The ellipsoid is {centre + factor @ u : |u| <= 1}. Updating the factor, and never the shape matrix
factor @ factor.T, keeps that matrix positive definite whatever the rounding.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from benchbed.compiled import kernel

#: Called with a point and an array to fill with a subgradient. At a feasible point it returns
#: (True, the objective); elsewhere (False, the amount by which one convex constraint is broken),
#: and the subgradient is that constraint's.
Oracle = Callable[[np.ndarray, np.ndarray], tuple[bool, float]]

# A cut may always be shallower than it could be. One near 1 would flatten the factor to nothing.
MAX_DEPTH = 0.9


class Stop(StrEnum):
    CONVERGED = "converged"
    STEP_LIMIT = "step limit"
    #: No feasible point was found.
    INFEASIBLE = "infeasible"
    #: The oracle answered with NaN or infinity.
    NOT_FINITE = "not finite"


@dataclass(frozen=True, eq=False)
class Minimum:
    """The best feasible point seen."""

    point: np.ndarray
    value: float
    stop: Stop
    steps: int


def minimise(
    oracle: Oracle,
    centre: np.ndarray,
    radii: float | np.ndarray,
    *,
    max_steps: int,
    tolerance: float = 1e-6,
    convex: bool = True,
) -> Minimum:
    """Search the ellipsoid with these half-axes, in the precision of `centre`.

    If the objective is `convex`, converging proves the value within `tolerance` (relative) of the
    least in that ellipsoid. If not, cuts on the objective go through the centre, since a deeper
    one would rest on convexity, and converging means only that the ellipsoid has become thin.
    """
    size = len(centre)
    centre = np.array(centre, dtype=np.result_type(centre, np.float32))
    # Rows padded to whole cache lines leave the vectorised loops no remainder.
    factor = _aligned_zeros(size, -(-size // 16) * 16, centre.dtype)
    np.fill_diagonal(factor, radii)
    direction = _aligned_zeros(1, factor.shape[1], centre.dtype)[0]
    slope, best_point = np.zeros_like(centre), centre.copy()
    best, floor, stop, step = math.inf, -math.inf, Stop.STEP_LIMIT, 0
    while step < max_steps:
        step += 1
        feasible, value = oracle(centre, slope)
        if feasible and value < best:
            best, best_point[:] = value, centre
        reach = _reach(factor, slope, direction)
        if not math.isfinite(value + reach):
            return Minimum(best_point, best, Stop.NOT_FINITE, step)
        if feasible:
            floor = max(floor, value - reach) if convex else best - reach
            excess = value - best if convex else 0.0
            finished = best - floor <= tolerance * abs(best)
        else:
            excess, finished = value, value >= reach
        if finished:
            stop = Stop.CONVERGED
            break
        _cut(centre, factor, direction, reach, min(excess / reach, MAX_DEPTH))
    return Minimum(best_point, best, stop if best < math.inf else Stop.INFEASIBLE, step)


def _aligned_zeros(rows: int, columns: int, dtype: np.dtype) -> np.ndarray:
    memory = np.zeros(rows * columns + 16, dtype)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + rows * columns].reshape(rows, columns)


@kernel
def _reach(factor: np.ndarray, slope: np.ndarray, direction: np.ndarray) -> float:
    """Set `direction` to factor.T @ slope. Its norm is how far the tangent falls inside."""
    rows, columns = factor.shape
    direction[:] = 0
    blocked = rows - rows % 4
    for i in range(0, blocked, 4):
        a, b, c, d = slope[i], slope[i + 1], slope[i + 2], slope[i + 3]
        p, q, r, s = factor[i], factor[i + 1], factor[i + 2], factor[i + 3]
        for j in range(columns):
            direction[j] += a * p[j] + b * q[j] + c * r[j] + d * s[j]
    for i in range(blocked, rows):
        a, p = slope[i], factor[i]
        for j in range(columns):
            direction[j] += a * p[j]
    total = 0.0
    for j in range(columns):
        total += np.float64(direction[j]) ** 2
    return math.sqrt(total)


@kernel
def _cut(
    centre: np.ndarray, factor: np.ndarray, direction: np.ndarray, reach: float, depth: float
) -> None:
    """Become the smallest ellipsoid around the part with direction . u <= -depth * reach."""
    n, columns = factor.shape
    number = factor.dtype.type
    shift = (1 + n * depth) / (n + 1)
    along = n * (1 - depth) / (n + 1)
    across = n * math.sqrt((1 - depth * depth) / (n * n - 1)) if n > 1 else along
    for j in range(columns):
        direction[j] /= reach
    # A row's product and its rank-one update share one trip through the cache.
    stretch = number(across)
    for i in range(n):
        row = factor[i]
        product = number(0)
        for j in range(columns):
            product += row[j] * direction[j]
        centre[i] -= shift * product
        squeeze = number((along - across) * product)
        for j in range(columns):
            row[j] = stretch * row[j] + squeeze * direction[j]
