"""A step of the ellipsoid method at 300 weights, against two BLAS level-2 calls and one gradient.

Run: python benchmarks/ellipsoid.py
"""

import numpy as np
from scipy.linalg.blas import sgemv, sger
from table import Row, main, side_by_side
from threadpoolctl import threadpool_limits

from benchbed.nn.network import Data, Network
from benchbed.nn.solvers.ellipsoid import minimise
from benchbed.outcomes.numeric import SquaredError
from benchbed.plugins.methods.lasso_mobj.bounded import BoundedLoss, Bounds, flatten

ROWS, COLUMNS, UNITS = 300, 48, 6
STEPS = 2000


def one_step() -> list[Row]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((ROWS, COLUMNS))
    start = Network.random(COLUMNS, [UNITS], 1, seed=0)
    # The bounds never bind, so every step pays for a gradient.
    data = Data(X, np.sign(X[:, 0]), SquaredError())
    problem = BoundedLoss(data, np.arange(ROWS), start, Bounds(1e9, 1e9))
    point = flatten(start)
    slope, vector = np.empty_like(point), np.full_like(point, 0.01)
    matrix = np.eye(len(point), dtype=np.float32, order="F")

    def ellipsoid() -> None:
        found = minimise(problem.oracle, point, 4, max_steps=STEPS, tolerance=0, convex=False)
        assert found.steps == STEPS

    def blas() -> None:
        for _ in range(STEPS):
            sgemv(1.0, matrix, vector)
            sger(1e-3, vector, vector, a=matrix, overwrite_a=True)

    def gradient() -> None:
        for _ in range(STEPS):
            problem.loss(point, slope)

    with threadpool_limits(1):
        times = side_by_side(ellipsoid, blas, gradient, rounds=9)
    step, level_two, one_gradient = (1e6 * each / STEPS for each in times)
    return [
        (
            f"Ellipsoid step, {len(point)} weights, against SGEMV, SGER and one gradient",
            f"{step / (level_two + one_gradient):.2f} times as long "
            f"({step:.0f} µs; {level_two:.0f} + {one_gradient:.0f} µs)",
            "at most 1.3",
        )
    ]


SECTIONS = {"step": one_step}

if __name__ == "__main__":
    main(SECTIONS)
