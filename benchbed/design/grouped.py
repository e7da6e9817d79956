"""Errors that the rows of a group share."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from benchbed.design.design import as_ranks, cluster_sums

#: With `exact`, at least this share of the errors' variance is taken to lie within groups.
LOWEST_WITHIN = 0.01
#: Otherwise a difference within a group has this share of its weight in a random-intercept model,
#: but at least that of one between independent rows, and at most this many times that.
WITHIN_TRUST, HIGHEST_WITHIN_WEIGHT = 0.5, 10.0
#: That weight fades where the outcome varies within groups by less than this share of the errors.
FULLY_VARYING = 0.15
#: A column's effects are opposed if the one within groups has this t, and the one between that.
WITHIN_T, BETWEEN_T = 3.0, 1.0
#: There are at least this many groups for each such column.
GROUPS_PER_MEAN = 8


def opposed_means(groups: np.ndarray, X: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """(functions, rows): the group means of columns that act one way within groups and the other
    way between them. Beside these, the two effects cannot cancel (Mundlak, 1978).

    `scores` are (outputs, rows), and the t statistics are robust to the groups.
    """
    sizes = np.bincount(groups := as_ranks(groups))[:, None]
    if len(sizes) < GROUPS_PER_MEAN or sizes.max() < 2:
        return np.empty((0, len(X)))
    means, strengths = cluster_sums(X, groups) / sizes, np.zeros(X.shape[1])
    for own in scores:
        totals = cluster_sums(own[:, None], groups)
        within = cluster_sums(X * (own - (totals / sizes)[groups, 0])[:, None], groups)
        inner, outer = _t(within), _t((means - X.mean(axis=0)) * totals / sizes)
        is_opposed = (np.abs(inner) > WITHIN_T) & (-np.sign(inner) * outer > BETWEEN_T)
        strengths = np.maximum(strengths, np.abs(inner) * is_opposed)
    strongest = np.argsort(-strengths)[
        : min(np.count_nonzero(strengths), len(sizes) // GROUPS_PER_MEAN)
    ]
    return np.asarray(means[:, strongest][groups].T)


def _t(by_group: np.ndarray) -> np.ndarray:
    return np.asarray(
        by_group.mean(axis=0) * np.sqrt(len(by_group) - 1) / (by_group.std(axis=0) + 1e-9)
    )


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
