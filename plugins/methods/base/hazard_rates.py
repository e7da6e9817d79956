"""Censored times as rates, for the models that fit numbers."""

import numpy as np

from benchbed.survival import RiskSets


def as_rates(
    y: np.ndarray, weights: np.ndarray | None, risk: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's events per unit of baseline hazard, and that exposure as its weight.

    Their weighted mean over some rows is those rows' hazard ratio (LeBlanc and Crowley).
    """
    sets = RiskSets(y, weights)
    hazard = np.exp(sets.log_hazard(np.zeros(len(y)) if risk is None else risk, y["time"]))
    exposure = np.maximum(hazard, 1e-9)  # Zero for a row that was censored before any event.
    return y["event"] / exposure, sets.weights * exposure
