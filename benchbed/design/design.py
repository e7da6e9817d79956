"""A study's design as one object, and the checks of its parts."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from benchbed.errors import UserError

_BY_ROW = ("groups", "order", "weights", "exposure")


@dataclass(frozen=True, eq=False)
class Design:
    """Each array has an entry for each row, and is None where the study lacks that part."""

    #: Codes from 0. The rows of a group may share their errors, and stay on one side of a split.
    groups: np.ndarray | None = None
    #: Each row's rank in time, from 0. The rows need not be sorted by it.
    order: np.ndarray | None = None
    #: The ranks that are left out between the training and the test rows of a split.
    gap: int = 0
    #: The share of the population that a row stands for: above 0, with mean 1 in the whole table.
    weights: np.ndarray | None = None
    #: What a row's count is per: above 0.
    exposure: np.ndarray | None = None
    #: The positions of the features that are in every model, and are no candidates.
    covariates: tuple[int, ...] = ()
    #: Whether the groups and the order are settled, so that no method need look for others.
    is_checked: bool = False

    def rows(self, rows: np.ndarray) -> Self:
        """Of those rows alone. Codes and ranks may then have gaps, and weights keep their scale."""
        parts: dict[str, Any] = {name: at_rows(getattr(self, name), rows) for name in _BY_ROW}
        return replace(self, **parts)

    def normalised(self) -> Self:
        """With weights of mean 1."""
        weights = self.weights
        return self if weights is None else replace(self, weights=weights / weights.mean())

    def renumbered(self) -> Self:
        """With no gaps in the codes and the ranks."""
        groups, order = (None if x is None else as_ranks(x) for x in (self.groups, self.order))
        return replace(self, groups=groups, order=order)

    def row_weights(self, n_rows: int) -> np.ndarray:
        """With mean 1, also where the study has none."""
        return np.ones(n_rows) if self.weights is None else self.weights / self.weights.mean()

    def effective_rows(self, n_rows: int) -> float:
        """Kish's count: as many rows of equal weight would give a mean of the same precision."""
        weights = self.weights
        return n_rows if weights is None else float(weights.sum() ** 2 / (weights @ weights))

    @property
    def offset(self) -> np.ndarray | None:
        return None if self.exposure is None else np.log(self.exposure)

    @property
    def clusters(self) -> np.ndarray | None:
        """What a robust variance counts as one unit: a group, or a stretch of time. None: a row."""
        if self.groups is not None or self.order is None:
            return self.groups
        place = as_ranks(self.order)
        n_times = place.max() + 1
        # Few long stretches, since errors that are correlated across their ends go uncounted.
        return np.asarray(place * min(n_times, round(1.5 * n_times ** (1 / 3))) // n_times)

    def is_covariate(self, n_features: int) -> np.ndarray:
        return np.isin(np.arange(n_features), self.covariates)

    def fit_arguments(self, feature_of: np.ndarray) -> dict[str, Any]:
        """By the names that a method's `fit` uses, for columns of these features. Copies."""
        columns = np.flatnonzero(np.isin(feature_of, self.covariates))
        arrays = self.groups, self.order, self.weights, self.exposure
        names = "groups", "order", "sample_weight", "exposure"
        copies = {k: None if a is None else a.copy() for k, a in zip(names, arrays, strict=True)}
        return copies | {"gap": self.gap or None, "adjust": columns if len(columns) else None}


def cluster_sums(per_row: np.ndarray, clusters: np.ndarray | None) -> np.ndarray:
    """Along the first of at most two axes, in the order of the clusters' labels."""
    if clusters is None:
        return per_row
    from scipy.sparse import csr_array

    members = csr_array((np.ones(len(clusters)), (as_ranks(clusters), np.arange(len(clusters)))))
    return np.asarray(members @ per_row)


def as_exposure(exposure: ArrayLike, name: str) -> np.ndarray:
    try:
        values = np.asarray(exposure, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(f"{name} must be numbers. Give one per row.") from error
    if not (np.isfinite(values) & (values > 0)).all():
        raise UserError(f"{name} must be finite and above 0. Correct or drop the other rows.")
    return values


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
