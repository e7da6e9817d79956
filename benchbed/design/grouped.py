"""Errors that the rows of a group share."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

#: With `exact`, at least this share of the errors' variance is taken to lie within groups.
LOWEST_WITHIN = 0.01
#: Otherwise a difference within a group has this share of its weight in a random-intercept model,
#: but at least that of one between independent rows, and at most this many times that.
WITHIN_TRUST, HIGHEST_WITHIN_WEIGHT = 0.5, 3.0
#: That weight fades where the outcome varies within groups by less than this share of the errors.
FULLY_VARYING = 0.15


class GroupEffect:
    """Scales the rows, and lets a group's mean count for less by the design effect.

    `errors` are (outputs, rows) residuals, each with its (rows,) leverage. Differences within a
    group count for less than in a random-intercept model, since its rows may share more than a
    level. With `exact` they count in full, for a later step that allows for the rest.
    """

    def __init__(
        self,
        groups: np.ndarray,
        values: np.ndarray,
        precisions: np.ndarray,
        errors: Sequence[tuple[np.ndarray, np.ndarray]],
        exact: bool,
    ) -> None:
        sizes, n_rows, scale = np.bincount(groups), len(groups), np.sqrt(precisions)
        rows = np.flatnonzero(sizes[groups] > 1)
        _, codes, counts = np.unique(groups[rows], return_inverse=True, return_counts=True)
        unit = scale[rows] / np.sqrt(np.bincount(codes, precisions[rows]))[codes]
        members = sparse.csr_array((unit, (codes, rows)), (len(counts), n_rows))

        def within(values: np.ndarray) -> float:
            total = np.square(values[:, rows]).sum() - np.square(members @ values.T).sum()
            return max(float(total), 0) / (len(rows) - len(counts))

        totals, withins = [], []
        for residuals, leverage in errors:
            weighted = residuals * scale
            withins.append(within(weighted))
            # Any function may have been spent on fitting the groups' means.
            left = max(len(sizes) - leverage.sum() - 2, len(sizes) / 8)
            between = (np.square(weighted).sum() - withins[-1] * (n_rows - len(sizes))) / left
            totals.append(withins[-1] + max(between - withins[-1], 0) / sizes.mean() + 1e-300)
        correlation = 1 - np.mean(withins) / np.mean(totals)
        share = max(1 - correlation, LOWEST_WITHIN)
        # An outcome that is the same throughout a group says nothing about differences within it.
        varying = within(values * scale) / np.mean(totals)
        if exact:
            inside = np.sqrt(min(1, varying / share) / share)
        else:
            weight = np.clip(WITHIN_TRUST / share, 1, HIGHEST_WITHIN_WEIGHT)
            inside = min(1, varying / FULLY_VARYING) * np.sqrt(weight)
        change = 1 / np.sqrt(1 + (counts - 1) * correlation) - inside
        #: (groups, rows) what takes each group's mean, and what adds it to the group's rows.
        self._gather = sparse.csc_array(members * scale)
        self._spread = sparse.csc_array(members * change[:, None])
        self._scale = scale * np.where(sizes[groups] > 1, inside, 1)
        #: The number of independent rows that these are worth.
        self.units = float(len(sizes) + inside**2 * (1 - correlation) * (n_rows - len(sizes)))

    def __call__(self, functions: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """`functions` are (any, `rows`), which hold whole groups."""
        gather, spread = self._gather, self._spread
        if not isinstance(rows, slice):
            gather, spread = gather[:, rows], spread[:, rows]
            present = np.unique(gather.indices)
            gather, spread = gather[present], spread[present]
        weighted = functions * self._scale[rows].astype(functions.dtype)
        weighted += (spread.T @ (gather @ functions.T)).T
        return weighted

    def adjoint(self, residuals: np.ndarray) -> np.ndarray:
        shared = self._gather.T @ (self._spread @ residuals.T)
        return np.asarray(residuals * self._scale + shared.T)
