"""Projected gradient descent, with Barzilai and Borwein's step lengths."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from benchbed.nn.solvers.ellipsoid import Minimum, Stop

#: A step must improve on the worst of this many recent values, not on the last alone.
MEMORY = 10
RATE_RANGE = (1e-8, 1e3)


def descend(
    loss: Callable[[np.ndarray, np.ndarray], float],
    project: Callable[[np.ndarray], np.ndarray],
    start: np.ndarray,
    *,
    max_steps: int,
    tolerance: float = 1e-6,
) -> Minimum:
    """Minimise `loss(point, gradient to fill)` over the convex set that `project` maps onto.

    Every point tried is a projection, so the zeros that an L1 bound calls for are exact. It has
    converged when no weight moves by more than `tolerance` per unit of step length.
    """
    point = project(start)
    slope, next_slope = np.empty_like(point), np.empty_like(point)
    best, best_point = loss(point, slope), point
    if not math.isfinite(best):
        return Minimum(point, best, Stop.NOT_FINITE, 0)
    recent, rate = deque([best], MEMORY), 1.0
    for step in range(1, max_steps + 1):
        trial = project(point - rate * slope)
        move = trial - point
        value = loss(trial, next_slope)
        if value <= best:
            best, best_point = value, trial
        if np.abs(move).max() <= tolerance * rate or rate < RATE_RANGE[0]:
            return Minimum(best_point, best, Stop.CONVERGED, step)
        if not value <= max(recent) + 1e-4 * float(slope @ move):
            rate /= 4
            continue
        curvature = float(move @ (next_slope - slope))
        rate = min(float(move @ move) / curvature if curvature > 0 else 4 * rate, RATE_RANGE[1])
        point, slope, next_slope = trial, next_slope, slope
        recent.append(value)
    return Minimum(best_point, best, Stop.STEP_LIMIT, max_steps)
