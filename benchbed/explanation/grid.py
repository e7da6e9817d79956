"""The values of a feature at which its effect is estimated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.preprocessing import MIN_MISSING

#: The share of the rows beyond each end of a numeric grid.
_TAIL = 0.025
_MAX_LEVELS, _MAX_INTERVALS = 24, 10


@dataclass(frozen=True, eq=False)
class Grid:
    #: Rising numbers, or the codes of levels. NaN, if it is last, stands for missing.
    codes: np.ndarray
    #: The same in the user's terms.
    points: list[float | str | None]
    is_text: bool

    @classmethod
    def of(cls, data: Encoded, feature: int, intervals: int) -> Self:
        column = data.values[:, feature]
        known = column[~np.isnan(column)]
        levels = data.schema.levels.get(data.schema.features[feature])
        points: list[float | str | None]
        if levels is None:
            codes = _knots(known, intervals)
            points = codes.tolist()
        else:
            found, counts = np.unique(known, return_counts=True)
            codes = found[np.argsort(-counts, kind="stable")[:_MAX_LEVELS]]
            codes = np.array(sorted(codes, key=lambda code: levels[int(code)]))
            points = [levels[int(code)] for code in codes]
        if len(column) - len(known) >= (MIN_MISSING if levels is None else 1) or not len(known):
            codes, points = np.append(codes, np.nan), [*points, None]
        return cls(codes, points, levels is not None)

    @property
    def knots(self) -> np.ndarray:
        return self.codes[~np.isnan(self.codes)]

    def weights(self, column: np.ndarray) -> np.ndarray:
        """(rows, points): how each row's effect follows from the points'. Each row adds up to 1."""
        knots, missing = self.knots, np.isnan(column)
        weights = np.zeros((len(column), len(self.codes)))
        for k, unit in enumerate(np.eye(len(knots))):
            weights[:, k] = column == knots[k] if self.is_text else self._between(column, unit)
        weights[missing] = np.isnan(self.codes)
        # Rare levels, and a few missing cells, count as an average row.
        placed = weights.any(axis=1)
        weights[~placed] = weights[placed].mean(axis=0) if placed.any() else 1 / len(self.codes)
        return weights

    def _between(self, column: np.ndarray, heights: np.ndarray) -> np.ndarray:
        scale = np.abs(self.knots).max() or 1.0  # A slope in extreme units would overflow.
        inside = np.clip(column, self.knots[0], self.knots[-1])
        return np.asarray(np.interp(inside / scale, self.knots / scale, heights))


def grids_for(data: Encoded, features: Sequence[int]) -> dict[int, Grid]:
    """As fine as the rows allow, for so many features."""
    rows = data.y["event"].sum() if data.schema.task.is_censored else len(data.y)
    units = rows if data.design.groups is None else min(rows, len(np.unique(data.design.groups)))
    intervals = min(np.sqrt(units) / 2.5, rows / (4 * max(len(features), 1)))
    return {j: Grid.of(data, j, int(np.clip(intervals, 2, _MAX_INTERVALS))) for j in features}


def _knots(known: np.ndarray, intervals: int) -> np.ndarray:
    values, counts = np.unique(known, return_counts=True)
    if len(values) <= min(intervals + 1, 2) or (len(values) <= intervals + 1 and counts.min() >= 5):
        return values
    # A value that most rows share, such as 0, takes one knot and leaves the rest to the others.
    common = values[counts > len(known) / 4]
    rest = known[~np.isin(known, common)]
    count = max(2, min(intervals + 1 - len(common), len(rest) // 10))
    spread = (
        np.quantile(rest, np.linspace(_TAIL, 1 - _TAIL, count), method="nearest")
        if len(rest)
        else []
    )
    return np.union1d(common, spread)
