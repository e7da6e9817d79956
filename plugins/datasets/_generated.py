"""What the generators share: checks of their arguments, and the naming of their columns."""

import math
from numbers import Integral, Real

import numpy as np
import pandas as pd

from benchbed.errors import UserError

#: 4 GB of float64. A slip of the finger should not take the machine's memory.
MAX_CELLS = 500_000_000


def check_count(name: str, value: object, least: int, most: float = math.inf) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise UserError(f"dataset.{name} must be a whole number {bounds}, not {value!r}.")


def check_real(name: str, value: object, below: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < below:
        bounds = "" if below == math.inf else f" and below {below}"
        raise UserError(f"dataset.{name} must be a number of at least 0{bounds}, not {value!r}.")


def check_shape(n_samples: int, n_features: int, least_features: int) -> None:
    check_count("n_samples", n_samples, 10)
    check_count("n_features", n_features, least_features)
    if int(n_samples) * int(n_features) > MAX_CELLS:
        raise UserError(
            f"{n_samples:,} rows by {n_features:,} columns is over the limit of {MAX_CELLS:,} "
            "cells. Lower dataset.n_samples or dataset.n_features."
        )


def names(count: int) -> list[str]:
    return [f"x{number}" for number in range(1, count + 1)]


def table(X: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X, columns=names(X.shape[1]), copy=False)


def shuffled_table(X: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Position tells a method nothing, while a name has the same role in every draw."""
    return table(X).iloc[:, rng.permutation(X.shape[1])]
