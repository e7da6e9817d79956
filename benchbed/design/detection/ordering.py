"""Errors that are correlated in time: along a clock, or along the rows as they stand."""

from collections.abc import Iterator, Mapping

import numpy as np

from benchbed.design.detection.likeness import lag_correlations
from benchbed.design.detection.regression import Exchangeable, Serial, standardised
from benchbed.design.detection.table import FEWEST, GAINS, ROWS, Source, Table, dense, strongest

#: With no clock, a group is a series of its own only if it has this many rows on average.
_LONG_GROUP = 30
#: A few features that correlate so from row to row mark a time series.
_SLOW = 0.85


def by_time(
    table: Table, clocks: Mapping[str, np.ndarray], groups: np.ndarray | None = None
) -> Source | None:
    """A clock, or else the place in the table. With `groups`, along each or across them."""
    sources = [Source("clock", ranks, name) for name, ranks in clocks.items()]
    found = strongest([each for source in sources for each in _tested(table, source, groups)])
    if groups is not None and (found or len(groups) < _LONG_GROUP * (groups.max() + 1)):
        return found
    # Rows of one year may follow one another too, as its quarters do.
    if found and (found.values.max() + 1 == len(table.X) or (np.diff(found.values) < 0).any()):
        return found
    position = Source("position", np.arange(len(table.X)))
    return strongest([found, *_tested(table, position, groups)])


def beyond_order(table: Table, source: Source, ranks: np.ndarray) -> Source | None:
    """`source`, if its groups show beyond the errors' correlation in time."""
    rows = _in_time(table.whole_groups(source.values), ranks)
    regression = table.regression(rows, source)
    whiten = regression.fit(Serial(), regression.output(Serial())).errors.whiten
    evidence = regression.given(whiten).evidence(Exchangeable(dense(source.values[rows])))
    return source if source._replace(evidence=evidence, is_marked=False).is_shown else None


def _tested(table: Table, source: Source, groups: np.ndarray | None) -> Iterator[Source]:
    is_dated = source.basis == "clock"
    if source.values.max() + 1 < FEWEST:
        return
    series = _in_time(table.rows, source.values)
    if (table.is_discrete or not is_dated) and table.is_sorted(series):
        return
    # A run of rows shows a short memory, and evenly spaced rows a slow drift.
    samples = [series[-ROWS:]]
    if groups is None and len(series) > 2 * ROWS:
        samples.append(series[:: len(series) // ROWS])
    # Each group, or each level of a label, may have a series of its own.
    for units in table.absorbed[:1] if groups is None else [groups]:
        along = series[np.argsort(units[series], kind="stable")[-ROWS:]]
        samples = [along, *samples] if is_dated else [along]
    for rows in samples:
        regression = table.regression(rows)
        if groups is not None:
            regression = regression.given(Exchangeable(dense(groups[rows])).demeaned)
        drifts = lag_correlations(regression.filtered(table.beyond_target(rows)))
        targets = standardised(regression.filtered(regression.targets))
        is_plain = groups is None and is_dated
        may_drift = drifts.max() > max(0.3, 4 / np.sqrt(len(rows)))
        if not (is_plain or may_drift or _wanders(targets, table.is_discrete)):
            continue
        if not is_dated and drifts.max() < _SLOW:
            if table.is_discrete:
                continue
            regression = table.beyond_blocks(rows) if groups is None else regression
        evidence = regression.evidence(Serial())
        # A curve that the fit missed, of a slow feature, lasts too. It is seldom as large.
        is_large = evidence.correlation > (0.2 if is_dated else 0.3)
        is_marked = groups is None and np.sum(drifts > _SLOW) >= 3 and is_large
        gain = evidence.direct_gain if is_marked else evidence.gain
        if is_plain or (gain > GAINS["position"] and evidence.correlation > 0.2):
            yield source._replace(evidence=evidence, is_marked=bool(is_marked))


def _wanders(targets: np.ndarray, is_discrete: bool) -> bool:
    """Where no feature drifts. Classes, or a steadily rising number, may be loosely sorted."""
    trends = targets.T @ standardised(np.arange(len(targets), dtype=float)[:, None])
    return not is_discrete and lag_correlations(targets).max() > 0.35 and np.abs(trends).max() < 0.6


def _in_time(rows: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Ties are shuffled, since they may be sorted by the target."""
    if (np.diff(ranks[rows]) > 0).all():
        return rows
    return np.asarray(rows[np.argsort(ranks[rows] + np.random.default_rng(0).random(len(rows)))])
