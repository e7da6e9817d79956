"""Each finding's effect on the target, with a band.

A curve starts as the accumulated local effects of held-out models: their mean change across each
interval, for the rows that lie in it. A regression of the held-out residuals on all the curves'
grids then corrects what the models smoothed away. Its sandwich variance gives the band.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.stats import t

from benchbed.explanation.grid import Grid
from benchbed.explanation.importance import Predict
from benchbed.explanation.outputs import Outputs, sum_by_unit
from benchbed.results.explanation import COVERAGE, Direction, Effect

#: A curve is `mixed` if it rises and falls by this many standard errors, and the smaller of the
#: two changes is at least this share of the larger.
_SURE, _SUBSTANTIAL = 3.0, 0.2
#: Rows of a fold on which each level of a text feature is tried.
_LEVEL_ROWS = 100


class Steps(NamedTuple):
    """What the models say of one feature. Sums over rows, so that folds add up."""

    #: (points, outputs): the change from the point before, or for a level from the first.
    changes: np.ndarray
    counts: np.ndarray
    #: (outputs,): how far the rows' own effects lie above the straight lines between the knots.
    curvature: np.ndarray
    rows: np.ndarray


def local_steps(
    predict: Predict, rows: np.ndarray, predicted: np.ndarray, feature: int, grid: Grid
) -> Steps:
    def at(values: np.ndarray | float, which: np.ndarray | slice) -> np.ndarray:
        changed = rows[which].copy()
        changed[:, feature] = values
        return predict(changed) if len(changed) else predicted[:0]

    column, knots = rows[:, feature], grid.knots
    changes, counts = np.zeros((len(grid.codes), predicted.shape[1])), np.zeros(len(grid.codes))
    curvature = np.zeros(predicted.shape[1])
    if grid.is_text:
        some = slice(_LEVEL_ROWS)
        totals = np.array([at(code, some).sum(axis=0) for code in grid.codes])
        return Steps(totals - totals[0], counts + len(rows[some]), curvature, np.array(len(rows)))
    known = ~np.isnan(column)
    if len(knots) > 1:
        upper = np.searchsorted(knots, column[known]).clip(1, len(knots) - 1)
        low, high = at(knots[upper - 1], known), at(knots[upper], known)
        np.add.at(changes, upper, high - low)
        np.add.at(counts, upper, 1)
        along = grid.weights(column)[known][np.arange(len(upper)), upper]
        curvature = (predicted[known] - low - along[:, None] * (high - low)).sum(axis=0)
    if 0 < len(knots) < len(grid.codes):
        changes[-1] = (predicted[~known] - at(knots[len(knots) // 2], ~known)).sum(axis=0)
        counts[-1] = np.sum(~known)
    return Steps(changes, counts, curvature, np.array(len(rows)))


def estimate_effects(
    values: np.ndarray,
    groups: np.ndarray | None,
    outputs: Outputs,
    residuals: np.ndarray,
    grids: Mapping[int, Grid],
    steps: Mapping[int, Steps],
    is_share: bool,
) -> Iterator[tuple[int, Effect, Direction | None]]:
    """Yields each feature. Its direction is None where neither a rise nor a fall is sure."""
    weights = {j: grid.weights(values[:, j]) for j, grid in grids.items()}
    together = sum(each.shape[1] - 1 for each in weights.values()) < len(values) / 2
    for features in [list(grids)] if together and grids else [[j] for j in grids]:
        design = np.hstack([weights[j] for j in features])
        solve = np.linalg.pinv(design.T @ design, rcond=1e-10, hermitian=True) @ design.T
        leverage = np.minimum(np.einsum("ij,ji->i", design, solve), 0.9)
        left = (residuals - design @ (solve @ residuals)) / (1 - leverage)[:, None]
        ends = np.cumsum([weights[j].shape[1] for j in features])
        for j, own in zip(features, np.split(solve, ends[:-1]), strict=True):
            shares = weights[j].mean(axis=0)
            own = own - shares @ own
            curve = _accumulated(steps[j], grids[j], shares) + own @ residuals
            curve += outputs.observed.mean(axis=0)
            influence = (own + 1 / len(values)).T
            sums = [sum_by_unit(influence * each[:, None], groups) for each in left.T]
            covariance = np.array([each.T @ each for each in sums])
            half = t.ppf((1 + COVERAGE) / 2, max(len(sums[0]) - 1, 1)) * np.sqrt(
                np.einsum("oii->oi", covariance)
            )
            bands = np.array([curve.T, curve.T - half, curve.T + half])
            bands = bands.clip(0, 1) if is_share else bands * outputs.unit
            change, direction = _largest_change(curve.T, covariance, grids[j])
            middle, low, high = bands.tolist()
            effect = Effect(grids[j].points, shares.tolist(), middle, low, high, change)
            yield j, effect, direction


def _accumulated(steps: Steps, grid: Grid, shares: np.ndarray) -> np.ndarray:
    """(points, outputs), with a mean of 0 over the rows."""
    curve, n_knots = steps.changes / np.maximum(steps.counts, 1)[:, None], len(grid.knots)
    if not grid.is_text and n_knots:
        curve[:n_knots] = curve[:n_knots].cumsum(axis=0)
        curve[n_knots:] += curve[n_knots // 2]
    return np.asarray(curve - shares @ curve - steps.curvature / steps.rows)


def _largest_change(
    curves: np.ndarray, covariance: np.ndarray, grid: Grid
) -> tuple[list[int], Direction | None]:
    """Largest against its own error, so that a noisy end of the curve does not decide."""
    variances = np.einsum("oii->oi", covariance)
    spread = variances[:, None] + variances[:, :, None] - 2 * covariance
    rises = np.triu(curves[:, None] - curves[:, :, None])
    sure = rises / np.sqrt(np.maximum(spread, 1e-18))
    output, first, last = np.unravel_index(np.abs(sure).argmax(), sure.shape)
    change, n_knots = [int(output), int(first), int(last)], len(grid.knots)
    if grid.is_text:
        return change, ""
    if len(curves) > 1 or n_knots < 2:
        return change, "mixed"
    rises, sure = rises[0, :n_knots, :n_knots], sure[0, :n_knots, :n_knots]
    up, down = (np.max(sign * rises, where=sign * sure > _SURE, initial=0) for sign in (1, -1))
    if min(up, down) > _SUBSTANTIAL * max(up, down):
        return change, "mixed"
    direction: Direction = "up" if sure.max() > -sure.min() else "down"
    if last < n_knots:
        # The widest change that is nearly as sure, which says more of the curve.
        signed = sure if direction == "up" else -sure
        widths = np.where(signed >= 0.75 * signed.max(), np.abs(rises), -1)
        change[1:] = map(int, np.unravel_index(widths.argmax(), widths.shape))
    return change, direction if up or down else None


def pair_totals(
    predict: Predict, rows: np.ndarray, pair: tuple[int, int], grids: Mapping[int, Grid]
) -> np.ndarray:
    """(points, points, outputs): the mean prediction for `rows` at each pair of points."""
    first, second = (grids[j].codes for j in pair)
    changed = np.tile(rows, (len(first), len(second), 1, 1))
    changed[..., pair[0]], changed[..., pair[1]] = first[:, None, None], second[None, :, None]
    predicted = predict(changed.reshape(-1, rows.shape[1]))
    return np.asarray(predicted.reshape(*changed.shape[:3], -1).mean(axis=2))
