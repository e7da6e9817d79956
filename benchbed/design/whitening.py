"""The linear map that makes the rows' errors independent, and then weighs the rows."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from benchbed.design.design import Design
from benchbed.design.grouped import GroupEffect
from benchbed.design.serial import SerialFilter, Series

#: Some rows, and what weighs (functions, those rows).
Block = tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]


class Whitener:
    """In turn: the precisions, the groups' effect, correlation in time, and the rows' weights.

    With both groups and an order, each group has a series of errors, and all share one more.
    `fixed` are the (functions, rows) in every model. Of `y` it only asks which rows are equal.
    """

    def __init__(self, design: Design, y: np.ndarray, fixed: np.ndarray) -> None:
        self._fixed, self._weights = fixed, design.weights
        groups, order = design.groups, design.order
        if groups is None and order is not None and _is_same_at_each_time(y, order):
            groups = order
        self._groups = groups if groups is not None and np.bincount(groups).max() > 1 else None
        series = []
        if order is not None:
            series = [] if self._groups is None else [Series.of(order, groups)]
            series.append(Series.of(order))
        self._series = [each for each in series if each.moves]
        #: Whether a group has rows at several times.
        self._followed = len(self._series) > 1
        self._filters: list[SerialFilter] = []

    def fit(
        self,
        values: np.ndarray,
        precisions: np.ndarray,
        errors: Sequence[tuple[np.ndarray, np.ndarray]],
        robust: bool,
    ) -> None:
        """Estimate the map from some fits' residuals, each with its leverage.

        `values` (outputs, rows) have those `precisions`. If these are `robust` weights, they are
        applied to the innovations of a series, since a row is an outlier by how far it jumps.
        """
        late = bool(self._series) and robust
        early = np.ones_like(precisions) if late else precisions
        self._before, self._after = np.sqrt(early), np.sqrt(precisions) if late else None
        self._effect = None
        #: The number of independent rows that these are worth, before their weights.
        self.units = float(len(early))
        if self._groups is not None:
            own = [(self._less_shared(self._groups, r, early), h) for r, h in errors]
            self._effect = GroupEffect(self._groups, values, early, own, bool(self._series))
            self.units = self._effect.units
        earlier, self._filters = iter(self._filters), []
        #: Each row's factor, apart from its bearing on other rows.
        self.scale = np.sqrt(precisions) if late else self._before
        if not self._series and self._weights is None:
            return
        residuals = np.mean([each for each, _ in errors], axis=0)
        for series in self._series:
            left, fixed = self._independent(residuals), self._independent(self._fixed)
            # A group at one time takes a shock as a whole, so its loading is that of the constant.
            loadings = self._before if self._followed else fixed[0]
            self._filters.append(SerialFilter(series, left, fixed, loadings, next(earlier, None)))
        if self._weights is not None:
            scores = np.square(self(residuals) * self.scale).sum(axis=0) + 1e-100
            # Weights over their design effect, so that a weighted score has the variance assumed.
            relative = self._weights * (self._weights @ scores) / (self._weights**2 @ scores)
            self._after = np.sqrt(relative * (precisions if late else 1))
            self.scale = self.scale * np.sqrt(relative)
            self.units *= relative.mean()

    def __call__(self, functions: np.ndarray) -> np.ndarray:
        """A copy of (any, rows), in the same type."""
        return self._weighed(self._independent(functions), slice(None))

    def innovations(self, errors: np.ndarray) -> np.ndarray:
        return self._independent(errors) if self._series else errors

    def adjoint(self, residuals: np.ndarray) -> np.ndarray:
        if self._after is not None or self._filters:
            residuals = self._weighed(residuals.copy(), slice(None))
        for each in reversed(self._filters):
            residuals = each.adjoint(residuals)
        return self._effect.adjoint(residuals) if self._effect else residuals * self._before

    @property
    def is_sequential(self) -> bool:
        """Whether `blocks` must be taken one after another."""
        return bool(self._series)

    def blocks(self, size: int) -> Iterator[Block]:
        """All rows, about `size` at a time. Weigh the same functions once in each, in turn."""
        n_rows = len(self._before)
        if size >= n_rows or (self._series and self._groups is not None):
            yield np.arange(n_rows), self
            return
        rows, starts = np.arange(n_rows), np.arange(0, n_rows, size)
        if self._series:
            rows = self._series[0].rows
        elif self._groups is not None:
            rows = np.argsort(self._groups, kind="stable")
            starts = np.unique(np.searchsorted(self._groups[rows], self._groups[rows[starts]]))
        states: list[np.ndarray] = []

        def weigh(part: slice, functions: np.ndarray) -> np.ndarray:
            weighted = self._scaled(functions, rows[part])
            if self._filters:
                states[:] = states or [np.zeros((len(functions), 2))]
                self._filters[0].advance(weighted, part, states[0])
            return self._weighed(weighted, rows[part])

        for part in map(slice, starts, [*starts[1:], n_rows]):
            yield rows[part], partial(weigh, part)

    def _less_shared(
        self, groups: np.ndarray, residuals: np.ndarray, precisions: np.ndarray
    ) -> np.ndarray:
        """Without what the filters allow for, which would otherwise pass for the groups' effect."""
        if not self._series:
            return residuals
        if self._followed:
            return np.asarray(residuals - (residuals @ precisions / precisions.sum())[:, None])
        totals = np.array([np.bincount(groups, each * precisions) for each in residuals])
        means = totals / np.maximum(np.bincount(groups, precisions), 1e-300)
        # Groups that follow each other in time share all but their own effects.
        in_turn = pd.unique(groups[self._series[0].rows])
        own = np.zeros_like(means)
        own[:, in_turn[1:]] = np.diff(means[:, in_turn]) / np.sqrt(2)
        return np.asarray(residuals + (own - means)[:, groups])

    def _scaled(self, functions: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        if self._effect:
            return self._effect(functions, rows)
        return np.asarray(functions * self._before[rows].astype(functions.dtype))

    def _independent(self, functions: np.ndarray) -> np.ndarray:
        weighted = self._scaled(functions, slice(None))
        for each in self._filters:
            weighted = each(np.ascontiguousarray(weighted))
        return weighted

    def _weighed(self, functions: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        if self._after is not None:
            functions *= self._after[rows].astype(functions.dtype)
        return functions


def _is_same_at_each_time(y: np.ndarray, order: np.ndarray) -> bool:
    """Rows that tie then hold one outcome between them, as those of a group may."""
    _, first, time = np.unique(order, return_index=True, return_inverse=True)
    return bool((y == y[first][time]).all())
