"""How far a method selects the same features on every split."""

import numpy as np


def nogueira(frequencies: np.ndarray, n_splits: int) -> float | None:
    """Nogueira's index from the share of splits that selected each feature.

    It is 1 for identical selections and 0 in expectation for random ones. It is undefined
    (None) for one split, and when every split selects nothing, or everything.
    """
    share = float(frequencies.mean())
    if n_splits < 2 or share in (0.0, 1.0):
        return None
    variance = n_splits / (n_splits - 1) * float((frequencies * (1 - frequencies)).mean())
    return 1 - variance / (share * (1 - share))
