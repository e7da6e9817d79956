"""Small array routines that several layers share."""

import numpy as np
from scipy.linalg import get_blas_funcs


def orthonormal(functions: np.ndarray, floor: float = 1e-4) -> np.ndarray:
    """Unit vectors along the principal directions of (functions, rows), the largest last.

    A direction with a mean square of at most `floor` is dropped.
    """
    variances, directions = np.linalg.eigh(functions @ functions.T)
    kept = variances > floor * functions.shape[1]
    return np.asarray((directions[:, kept] / np.sqrt(variances[kept])).T @ functions)


def subtract_product(matrix: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """`matrix -= left @ right` with no temporary, which would cost more than a thin product."""
    if matrix.size and matrix.flags.c_contiguous:
        gemm = get_blas_funcs("gemm", dtype=matrix.dtype)
        gemm(-1.0, right.T, left.T, 1.0, matrix.T, overwrite_c=True)
    else:
        matrix -= left @ right


def places(widths: np.ndarray) -> np.ndarray:
    """0 to width - 1 for each of `widths`, end to end."""
    return np.arange(widths.sum()) - np.repeat(widths.cumsum() - widths, widths)
