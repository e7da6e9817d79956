"""What a predictor says of some rows, before any calibration."""

from typing import NamedTuple

import numpy as np

from benchbed.outcomes import Weights


class Predictions(NamedTuple):
    #: (rows,) class codes, or numbers.
    values: np.ndarray
    #: (rows, classes), higher meaning likelier. None when the predictor gives none.
    class_scores: np.ndarray | None


class CrossValidated(NamedTuple):
    """Cross-validated predictions of some of the training rows."""

    rows: np.ndarray
    #: (rows, 1) means or risks, or (rows, classes) probabilities.
    expected: np.ndarray


def counted(weights: Weights, n_predictions: int, n_rows: int) -> np.ndarray:
    """What each held-out prediction counts for, so that all add up to the different rows."""
    weights = np.ones(n_predictions) if weights is None else weights
    return np.asarray(weights * n_rows / weights.sum())
