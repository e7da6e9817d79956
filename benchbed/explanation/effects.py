"""Each finding's effect on the target, with a band.

A curve starts as the accumulated local effects of held-out models: their mean change across each
interval, for the rows that lie in it. A regression on all the curves' grids then finds what the
models smoothed away. That correction is shrunk by as much as noise would explain of it, and its
variance gives the band.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from benchbed.explanation.grid import Grid
from benchbed.explanation.importance import Predict
from benchbed.explanation.outputs import Outputs
from benchbed.results.explanation import Direction, Effect

#: A curve is `mixed` if it rises and falls by this many standard errors, and the smaller of the
#: two changes is at least this share of the larger.
_SURE, _SUBSTANTIAL = 3.0, 0.2
#: The variance of the models' own curve, as a share of that of the corrected one.
_MODEL_VARIANCE = 0.6


class Steps(NamedTuple):
    """What the models say of one feature: the sums of a least-squares fit of the curve to their
    changes, so that folds add up."""

    #: (points, outputs), and (points, points).
    changes: np.ndarray
    counts: np.ndarray
    #: (outputs,): how far the rows' own effects lie above the straight lines between the knots.
    curvature: np.ndarray
    #: The rows' weight.
    total: np.ndarray


def local_steps(
    predict: Predict,
    rows: np.ndarray,
    weights: np.ndarray,
    predicted: np.ndarray,
    feature: int,
    grid: Grid,
) -> Steps:
    """For a number: each row's change across its interval, or from a middle value to missing."""
    column, knots, points = rows[:, feature], grid.knots, np.eye(len(grid.codes))
    upper = np.searchsorted(knots, column).clip(0, len(knots) - 1).clip(min(1, len(knots) - 1))
    lower, known = np.maximum(upper - 1, 0), ~np.isnan(column)
    lower[~known] = len(knots) // 2
    upper[~known] = len(points) - 1 if len(knots) < len(points) else len(knots) // 2
    changed = np.tile(rows, (2, 1))
    changed[:, feature] = grid.codes[np.concatenate([lower, upper])]
    low, high = np.split(predict(changed), 2)
    along = grid.weights(column)[np.arange(len(rows)), upper]
    curvature = (weights * known) @ (predicted - low - along[:, None] * (high - low))
    moves = points[upper] - points[lower]
    weighted = moves.T * weights
    return Steps(weighted @ (high - low), weighted @ moves, curvature, weights.sum())


def level_steps(
    column: np.ndarray,
    weights: np.ndarray,
    predicted: np.ndarray,
    donated: np.ndarray,
    draws: np.ndarray,
    grid: Grid,
) -> Steps:
    """For text: each row's change on taking the levels of rows that are otherwise like it."""
    own, *others = np.split(grid.weights(np.append(column, donated)), 1 + len(donated))
    moves = np.concatenate([each - own for each in others])
    weighted = moves.T * np.tile(weights, len(donated))
    changes = weighted @ np.concatenate(draws - predicted)
    return Steps(changes, weighted @ moves, np.zeros(predicted.shape[1]), weights.sum())


def estimate_effects(
    outputs: Outputs,
    predicted: np.ndarray,
    grids: Mapping[int, Grid],
    steps: Mapping[int, Steps],
) -> Iterator[tuple[int, Effect, Direction, bool]]:
    """Yields each feature of `steps`, and whether its direction is sure. Other `grids` are held."""
    values = outputs.data.values
    weights = {j: grid.weights(values[:, j]) for j, grid in grids.items()}
    for features in _corrected_together(weights, steps):
        design = np.hstack([weights[j] for j in features])
        fitted = outputs.correct(design, predicted)
        ends = np.cumsum([weights[j].shape[1] for j in features])
        for j, own in zip(features, np.split(np.eye(ends[-1]), ends[:-1]), strict=True):
            if j not in steps:
                continue
            shares = np.average(weights[j], axis=0, weights=outputs.weights)
            centred = own - shares @ own
            correction, covariance = centred @ fitted.coefficients, fitted.covariance(centred)
            variances = np.einsum("oii->oi", covariance).clip(0)
            size = shares @ np.sum(correction**2, axis=1)
            kept = max(1 - shares @ variances.sum(axis=0) / max(size, 1e-300), 0)
            curve = (_accumulated(steps[j], shares) + kept * correction + outputs.means()).T
            part = kept + (1 - kept) * _MODEL_VARIANCE
            half = fitted.reach * np.sqrt(part * variances)
            bands = outputs.in_user_units(np.array([curve, curve - half, curve + half]))
            change, direction, is_sure = _largest_change(curve, part * covariance, shares, grids[j])
            middle, low, high = bands.tolist()
            effect = Effect(grids[j].points, shares.tolist(), middle, low, high, change)
            yield j, effect, direction, is_sure


def _corrected_together(
    weights: Mapping[int, np.ndarray], wanted: Collection[int]
) -> list[list[int]]:
    """All the features, unless that leaves under two rows for each coefficient."""
    n_rows = len(next(iter(weights.values())))
    if sum(each.shape[1] - 1 for each in weights.values()) < n_rows / 2:
        return [list(weights)]
    return [[j] for j in wanted]


def _accumulated(steps: Steps, shares: np.ndarray) -> np.ndarray:
    """(points, outputs), with a mean of 0 over the rows. It is flat where no row has a say."""
    n_points = len(shares)
    differences = np.diff(np.eye(n_points), axis=0)
    curve = np.linalg.solve(steps.counts + 1e-6 * differences.T @ differences + 1, steps.changes)
    return np.asarray(curve - shares @ curve - steps.curvature / steps.total)


def _largest_change(
    curves: np.ndarray, covariance: np.ndarray, shares: np.ndarray, grid: Grid
) -> tuple[list[int], Direction, bool]:
    """Largest against its own error, so that a noisy end of the curve does not decide."""
    variances = np.einsum("oii->oi", covariance)
    spread = variances[:, None] + variances[:, :, None] - 2 * covariance
    rises = np.triu(curves[:, None] - curves[:, :, None])
    sure = rises / np.sqrt(np.maximum(spread, 1e-18))
    output, first, last = np.unravel_index(np.abs(sure).argmax(), sure.shape)
    change, n_knots = [int(output), int(first), int(last)], len(grid.knots)
    if grid.is_text:
        return change, "", True
    if len(curves) > 1 or n_knots < 2:
        return change, "mixed", True
    rises, sure = rises[0, :n_knots, :n_knots], sure[0, :n_knots, :n_knots]
    up, down = (np.max(sign * rises, where=sign * sure > _SURE, initial=0) for sign in (1, -1))
    if min(up, down) > _SUBSTANTIAL * max(up, down):
        return change, "mixed", True
    # With no sure change, the mean change between two rows decides.
    lead = up - down or shares[:n_knots] @ rises @ shares[:n_knots]
    if last < n_knots and (signed := np.sign(lead) * sure).max() > 0:
        # The widest change that is nearly as sure, which says more of the curve.
        widths = np.where(signed >= 0.75 * signed.max(), np.abs(rises), -1)
        change[1:] = map(int, np.unravel_index(widths.argmax(), widths.shape))
    return change, "up" if lead > 0 else "down" if lead < 0 else "mixed", bool(up or down)


def pair_totals(
    predict: Predict,
    rows: np.ndarray,
    weights: np.ndarray,
    pair: tuple[int, int],
    grids: Mapping[int, Grid],
) -> np.ndarray:
    """(points, points, outputs): the mean prediction for `rows` at each pair of points."""
    first, second = (grids[j].codes for j in pair)
    changed = np.tile(rows, (len(first), len(second), 1, 1))
    changed[..., pair[0]], changed[..., pair[1]] = first[:, None, None], second[None, :, None]
    predicted = predict(changed.reshape(-1, rows.shape[1]))
    return np.asarray(np.average(predicted.reshape(*changed.shape[:3], -1), 2, weights))
