"""Quick linear fits, for the checks of a table."""

import numpy as np

from benchbed.scaling import binary_unit


def standardised(values: np.ndarray) -> np.ndarray:
    """Columns of length 1 or 0 about their mean, where a missing cell is put."""
    known = ~np.isnan(values)
    scaled = np.nan_to_num(values)
    scaled /= binary_unit(scaled)
    scaled -= known * scaled.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    return np.asarray(scaled / np.maximum(np.linalg.norm(scaled, axis=0), 1e-12))


def forward_selection(
    columns: np.ndarray, target: np.ndarray, count: int, least_share: float = 0
) -> list[int]:
    """Each next column adds most to the fit: at least that share of what is left to explain."""
    chosen: list[int] = []
    unexplained = np.ones(columns.shape[1])
    for _ in range(min(count, columns.shape[1])):
        gains = (target @ columns) ** 2 / np.maximum(unexplained, 1e-9)
        gains[chosen] = -1
        if chosen and gains.max() < least_share * (target @ target):
            break
        chosen.append(int(gains.argmax()))
        basis = np.linalg.qr(columns[:, chosen])[0]
        unexplained -= (basis[:, -1] @ columns) ** 2
        target = target - basis @ (basis.T @ target)
    return chosen
