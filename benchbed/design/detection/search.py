"""The groups and the order that a table's rows show. ../README.md gives the rules."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, issparse
from scipy.sparse.csgraph import connected_components

from benchbed import sparsity
from benchbed.design.detection import grouping, ordering
from benchbed.design.detection.copies import copies, sparse_copies
from benchbed.design.detection.table import Source, Table, strongest

#: A shorter table shows nothing but copies.
FEWEST_ROWS = 24
#: Of a sparse table, the fullest columns are looked at: this many, or as fill these cells.
_SPARSE_COLUMNS, _SPARSE_CELLS = 200, 20_000_000


@dataclass(frozen=True, eq=False)
class Dependence:
    copied: Source | None = None
    grouped: Source | None = None
    ordered: Source | None = None
    #: Columns of many labels whose rows are alike, and which serve as features all the same.
    levels: Sequence[Source] = ()

    @property
    def groups(self) -> np.ndarray | None:
        """Codes from 0. Two groups are one if a row has a copy in each."""
        if self.grouped is None or self.copied is None:
            return next((each.values for each in (self.grouped, self.copied) if each), None)
        groups, rows = self.grouped.values, self.copied.values + self.grouped.values.max() + 1
        links = coo_array((np.ones(len(rows)), (groups, rows)), (rows.max() + 1,) * 2)
        joined = connected_components(links, directed=False)[1][groups]
        return np.asarray(joined if np.bincount(joined).max() <= len(rows) / 2 else groups)

    @property
    def order(self) -> np.ndarray | None:
        """Ranks from 0."""
        return None if self.ordered is None else self.ordered.values


def find_dependence(
    X: np.ndarray,
    y: np.ndarray,
    scores: np.ndarray,
    *,
    is_label: np.ndarray | None = None,
    whole: sparsity.Matrix | None = None,
    covariates: Collection[int] = (),
    identifiers: Mapping[str, np.ndarray] | None = None,
    clocks: Mapping[str, np.ndarray] | None = None,
    groups: np.ndarray | bool = True,
    order: np.ndarray | bool = True,
) -> Dependence:
    """Look for copies, groups and an order in time.

    `X` is (rows, columns) and may hold NaN. Where `is_label`, a column holds codes of labels. `y`
    is numbers or fields of numbers, and `scores` (outputs, rows) are the residuals of a model with
    no feature. `identifiers` are codes and `clocks` are ranks, both from 0, that may describe the
    rows. `groups` and `order` are what is known already, or whether to look for it. Labels among
    the `covariates` have their effects in every model, and so are no groups. If `X` is some columns
    of a sparse table, `whole` is all of it, since rows often agree in a few.
    """
    outcome = np.column_stack([y[name] for name in y.dtype.names] if y.dtype.names else [y])
    codes = None
    if groups is True:
        codes = copies(X, outcome) if whole is None else sparse_copies(whole, outcome)
    copied = None if codes is None else Source("copies", codes)
    if (len(X) if codes is None else codes.max() + 1) < FEWEST_ROWS:
        return Dependence(copied)
    is_label = np.zeros(X.shape[1], bool) if is_label is None else is_label
    clocks, identifiers = clocks or {}, identifiers or {}
    keys = [
        *clocks.values(),
        *identifiers.values(),
        *([] if isinstance(groups, bool) else [groups]),
    ]
    table = Table(X, is_label, outcome.astype(float), scores.T, codes, keys)
    named = grouping.by_identifier(table, identifiers) if groups is True else None
    is_open = groups is True and named is None
    grouped, levels = grouping.by_column(table, is_open, covariates)
    if is_open:
        grouped = strongest([grouped, grouping.by_likeness(table)])
    ordered = ordering.by_time(table, clocks) if order is True and grouped else None
    if grouped and ordered and _explains(table, grouped, ordered):
        ordered = None
    ranks = ordered.values if ordered else order
    if grouped and isinstance(ranks, np.ndarray):
        # Any series can be cut into runs.
        is_cut = grouped.basis == "runs" and not grouping.are_separate(table, grouped)
        grouped = None if is_cut else ordering.beyond_order(table, grouped, ranks)
    grouped = named or grouped
    known = grouped.values if grouped else groups if isinstance(groups, np.ndarray) else None
    if order is True and ordered is None:
        ordered = ordering.by_time(table, clocks, known)
    levels = [each for each in levels if known is None or grouping.spans_groups(table, each, known)]
    return Dependence(copied, grouped, ordered, levels)


def dependence_in_columns(
    X: sparsity.Matrix, y: np.ndarray, scores: np.ndarray, feature_of: np.ndarray
) -> Dependence:
    """`find_dependence` for an estimator's columns, where a label is a feature's indicators."""
    if issparse(X):
        some = sparsity.fullest(X, min(_SPARSE_COLUMNS, 1 + _SPARSE_CELLS // len(y)))
        return find_dependence(sparsity.dense(X[:, some]), y, scores, whole=X)
    starts = np.searchsorted(feature_of, np.arange(feature_of[-1] + 2))
    labels = {}
    for feature in np.flatnonzero(np.diff(starts) > 2):
        block = X[:, starts[feature] : starts[feature + 1]]
        marked = block > block.min(axis=0)
        if marked.sum(axis=1).max() == 1:
            labels[feature] = marked @ np.arange(1, block.shape[1] + 1)
    if not labels:
        return find_dependence(X, y, scores)
    values = np.column_stack([*labels.values(), X[:, ~np.isin(feature_of, list(labels))]])
    return find_dependence(values, y, scores, is_label=np.arange(values.shape[1]) < len(labels))


def _explains(table: Table, grouped: Source, ordered: Source) -> bool:
    """Groups that lie one after another also make neighbouring rows alike."""
    if strongest([grouped, ordered]) is grouped:
        return True
    is_label = isinstance(grouped.name, int) and table.is_label[grouped.name]
    return ordered.basis == "position" and (is_label or grouping.are_separate(table, grouped))
