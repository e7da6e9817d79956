"""The parts of a study's design that come with its rows: weights, and an order in time."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from benchbed.errors import UserError


def as_weights(weights: ArrayLike, name: str) -> np.ndarray:
    """With mean 1, so that their scale cannot matter."""
    try:
        values = np.asarray(weights, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(f"{name} must be numbers. Give one per row.") from error
    if not (np.isfinite(values) & (values >= 0)).all():
        raise UserError(f"{name} must be finite and not negative. Correct or drop the other rows.")
    if not values.any():
        raise UserError(f"{name} must not all be zero. Give some rows a weight above zero.")
    values = values / values.max()
    return np.asarray(values / values.mean())


def as_ranks(order: ArrayLike) -> np.ndarray:
    """From 0, with no gaps. Equal values share a rank."""
    if pd.isna(values := np.asarray(order)).any():
        raise UserError("The order has missing values. Drop those rows, or fill them in.")
    try:
        return np.unique(values, return_inverse=True)[1]
    except TypeError as error:
        raise UserError("The order mixes text and numbers. Give dates or numbers.") from error


def at_rows(values: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    """Those rows of an array that a design may lack."""
    return None if values is None else values[rows]
