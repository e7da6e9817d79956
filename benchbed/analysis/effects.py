"""Reading an explanation's effects: which leads a column, and where a pair acts most."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchbed.results.explanation import Effect, Explanation, PairEffect, Point

#: The columns of effects.csv, each with its field of `Effect`.
EFFECT_COLUMNS = {
    "feature": "feature",
    "role": "role",
    "from": "start",
    "to": "end",
    "measure": "measure",
    "estimate": "estimate",
    "low": "low",
    "high": "high",
    "p_value": "p_value",
    "scope": "scope",
    "class": "label",
}


@dataclass(frozen=True)
class Corners:
    """Two points of each feature of a pair, at which the two act together most."""

    first: tuple[int, int]
    second: tuple[int, int]


def is_numeric(points: Sequence[Point]) -> bool:
    return not any(isinstance(point, str) for point in points)


def leading_effect(explanation: Explanation, feature: str) -> Effect | None:
    return next((e for e in explanation.effects if e.feature == feature and e.leads), None)


def between_groups(explanation: Explanation, within: Effect) -> Effect | None:
    """The same contrast between groups, if that was estimated too."""
    wanted = within.feature, within.start, within.end, within.label, "between"
    found = (
        e for e in explanation.effects if (e.feature, e.start, e.end, e.label, e.scope) == wanted
    )
    return next(found, None) if within.scope == "within" else None


def find_corners(pair: PairEffect) -> Corners | None:
    """None if the table has no rows at the four corners of any rectangle."""
    values = np.array(pair.values, dtype=float)
    changes = values[None] - values[:, None]
    sizes = np.nan_to_num(np.abs(changes[..., None, :] - changes[..., :, None]))
    if not sizes.any():
        return None
    a, b, c, d = map(int, np.unravel_index(sizes.argmax(), sizes.shape))
    return Corners((min(a, b), max(a, b)), (min(c, d), max(c, d)))
