"""What a paper on censored times reports: hazard ratios, and Kaplan-Meier curves by risk."""

from collections.abc import Mapping, Sequence

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.design import at_rows
from benchbed.explanation.grid import Grid
from benchbed.explanation.regression import cox
from benchbed.results.explanation import HazardRatio, RiskGroup
from benchbed.scaling import binary_unit
from benchbed.survival import kaplan_meier

#: A Cox model with fewer events for each coefficient is not fitted.
_EVENTS_EACH = 2
#: Three groups of risk need this many events, or else there are two.
_EVENTS_FOR_THREE = 30
_CURVE_POINTS = 200
#: Beyond this, a log hazard ratio or its interval says only that the events are all on one side.
_UNBOUNDED = 20.0


def hazard_ratios(
    data: Encoded, grids: Mapping[int, Grid], straight: Sequence[int]
) -> dict[int, list[HazardRatio]]:
    """For the features `straight`, from one Cox model in which the other `grids` are curves."""
    blocks, terms = [], []
    for j, grid in grids.items():
        column = data.values[:, j]
        if j in straight and len(grid.knots) > 2 and not grid.is_text:
            block, named = _per_deviation(column, grid)
        else:
            shares = (block := grid.weights(column)).mean(axis=0)
            base = int(shares.argmax()) if grid.is_text else 0
            block = np.delete(block, base, axis=1)
            named = [(point, grid.points[base], None) for point in grid.points]
            del named[base]
        blocks.append(block)
        terms += [(j, *each) for each in named]
    if not terms or data.y["event"].sum() < _EVENTS_EACH * len(terms):
        return {}
    fitted = cox(
        np.hstack(blocks), data.y, data.design.row_weights(len(data.y)), data.design.clusters
    )
    logs = fitted.coefficients[:, 0]
    halves = fitted.reach * np.sqrt(np.abs(fitted.covariance(np.eye(len(terms)))[0].diagonal()))
    found: dict[int, list[HazardRatio]] = {j: [] for j in straight}
    for (j, point, origin, step), log, half in zip(terms, logs, halves, strict=True):
        if j in found and 2 * abs(log) + half < _UNBOUNDED:
            ratio, low, high = np.exp([log, log - half, log + half]).tolist()
            found[j].append(HazardRatio(ratio, low, high, point, origin, step))
    return found


def _per_deviation(
    column: np.ndarray, grid: Grid
) -> tuple[np.ndarray, list[tuple[float | str | None, float | str | None, float | None]]]:
    """The standardised column, and whether it is missing if the grid has a point for that."""
    known = ~np.isnan(column)
    unit = float(binary_unit(column[known]))
    mean, spread = (column[known] / unit).mean(), (column[known] / unit).std()
    standard = np.where(known, (column / unit - mean) / spread, 0)
    slope = None, None, float(spread * unit)
    if grid.points[-1] is not None:
        return standard[:, None], [slope]
    return np.column_stack([standard, ~known]), [slope, (None, float(mean * unit), None)]


def risk_groups(data: Encoded, rows: np.ndarray, risks: np.ndarray) -> list[RiskGroup]:
    """By rising risk. `risks` are held-out predictions of `rows`, of which some may repeat."""
    rows, place = np.unique(rows, return_inverse=True)
    risks, y = np.bincount(place, risks) / np.bincount(place), data.y[rows]
    weights, count = at_rows(data.design.weights, rows), 2 + (y["event"].sum() >= _EVENTS_FOR_THREE)
    cuts = np.quantile(risks, np.arange(1, count) / count, weights=weights, method="inverted_cdf")
    group, groups = np.searchsorted(cuts, risks), []
    for members in (np.flatnonzero(group == k) for k in np.unique(group)):
        times, shares = kaplan_meier(y[members], at_rows(weights, members))
        halved = times[shares <= 0.5]
        kept = np.unique(np.linspace(0, len(times) - 1, _CURVE_POINTS).round().astype(int))
        groups.append(
            RiskGroup(
                len(members),
                int(y["event"][members].sum()),
                float(halved[0]) if len(halved) else None,
                times[kept].tolist(),
                shares[kept].tolist(),
            )
        )
    return groups if len(groups) > 1 else []
