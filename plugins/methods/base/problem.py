"""The training data as the built-in methods see it, and its inner folds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from benchbed.design import Design
from benchbed.model_selection import Split, inner_folds
from benchbed.outcomes import Family, Loss
from benchbed.outcomes.counts import per_exposure
from benchbed.sparsity import Matrix


@dataclass(frozen=True, eq=False)
class Problem:
    """Standardised training data, in an order that does not depend on the caller's.

    Standardising takes no account of the weights.
    """

    #: (rows, columns), float64. A constant column is all zeros. For a method that handles
    #: "sparse" it may be sparse, and is then scaled and not centred.
    X: Matrix
    #: Class codes from 0, a standardised number, counts, amounts in any unit, or
    #: the fields "event" and "time".
    y: np.ndarray
    task: Family
    #: The feature that each column belongs to: ascending, from 0, with no gaps.
    feature_of: np.ndarray
    #: Its weights and its exposure have mean 1.
    design: Design
    #: What the regression target was divided by; 1 for other tasks.
    target_scale: float
    seed: int
    #: The features that vary and are not in `X`, where that is a working set of a sparse table.
    n_screened_out: int = 0

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.X))

    @property
    def n_features(self) -> int:
        return int(self.feature_of[-1]) + 1

    @property
    def n_classes(self) -> int:
        """0 for a task without classes."""
        return int(self.y.max()) + 1 if self.task.has_classes else 0

    @cached_property
    def adjusted(self) -> np.ndarray:
        """For each feature, whether it is a covariate."""
        return self.design.is_covariate(self.n_features)

    @cached_property
    def loss(self) -> Loss:
        """The family's, for a model with no offset. An output of 0 is near the best constant."""
        assert self.design.exposure is None, "take `as_rates` first"
        weights = self.design.weights
        return self.task.loss(self.y, weights).standardised(self.y, weights)

    def as_rates(self) -> Self:
        """With any exposure moved into the target and the weights."""
        if self.design.exposure is None:
            return self
        y, weights = per_exposure(self.y, self.design.exposure, self.design.weights)
        return replace(self, y=y, design=replace(self.design, weights=weights, exposure=None))

    def folds(self, count: int, repeat: int = 0) -> list[Split]:
        """Up to `count` (training rows, validation rows) pairs: stratified, groups kept whole.

        With an order they train on the past, the latest first, and some rows validate in none.
        """
        return inner_folds(self.y, self.design, count, [self.seed, repeat])

    def only(self, features: np.ndarray) -> Self:
        """The features in a mask, which holds the covariates, numbered anew."""
        columns = np.flatnonzero(features[self.feature_of])
        covariates = tuple(np.flatnonzero(self.adjusted[features]).tolist())
        return replace(
            self,
            X=self.X[:, columns],
            feature_of=(features.cumsum() - 1)[self.feature_of[columns]],
            design=replace(self.design, covariates=covariates),
        )

    def rows(self, rows: np.ndarray) -> Self:
        """Those rows alone. They are not standardised again, and the order keeps its ranks."""
        design = self.design.rows(rows).normalised()
        return replace(self, X=self.X[rows], y=self.y[rows], design=design)
