"""Ties that survive floating point."""

import numpy as np


def without_rounding_error(values: np.ndarray | float, scale: np.ndarray | float) -> np.ndarray:
    """Keep 12 digits of `scale`, so that 0.3 - 0.2 ties with 0.2 - 0.1."""
    unit = 10.0 ** np.ceil(np.log10(np.where(np.asarray(scale) > 0, scale, 1.0)))
    return np.round(values / unit, 12) * unit
