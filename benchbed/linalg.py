"""Small array routines that several layers share."""

import numpy as np


def orthonormal(functions: np.ndarray, floor: float = 1e-4) -> np.ndarray:
    """Unit vectors along the principal directions of (functions, rows), the largest last.

    A direction with a mean square of at most `floor` is dropped.
    """
    variances, directions = np.linalg.eigh(functions @ functions.T)
    kept = variances > floor * functions.shape[1]
    return np.asarray((directions[:, kept] / np.sqrt(variances[kept])).T @ functions)


def places(widths: np.ndarray) -> np.ndarray:
    """0 to width - 1 for each of `widths`, end to end."""
    return np.arange(widths.sum()) - np.repeat(widths.cumsum() - widths, widths)
