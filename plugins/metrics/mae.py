"""The mean absolute error."""

import numpy as np


def mae(y_true: np.ndarray, y_pred: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
    return float(np.average(np.abs(y_true - y_pred), weights=sample_weight))
