"""What is worth saying of an effect: which of its points a sentence should name."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import hypot

import numpy as np

from benchbed.results.explanation import Effect, Finding, PairEffect

#: A curve turns if the smaller of its rise and its fall is this share of its range.
_TURN = 0.15


@dataclass(frozen=True)
class Shape:
    #: The position in `Explanation.outputs` of the output that changes most.
    output: int
    #: Positions in `Effect.points`: the two ends of a change, with a turning point between them
    #: if there is one. Empty if only being missing has an effect.
    path: Sequence[int]
    #: Whether each step of the path is larger than the band's uncertainty.
    clear: bool
    #: Whether rows that lack the feature clearly differ, and the mean of those that have it.
    missing: bool = False
    known_mean: float = 0.0


@dataclass(frozen=True)
class Contrast:
    """Two points of each feature of a pair, at which the two act together most."""

    first: tuple[int, int]
    second: tuple[int, int]


def is_numeric(points: Sequence[float | str | None]) -> bool:
    return not any(isinstance(point, str) for point in points)


def find_shape(finding: Finding) -> Shape | None:
    if (effect := finding.effect) is None or len(effect.points) < 2:
        return None
    output, *path = effect.change
    values = np.array(effect.values[output])
    n_known = len(values) - (effect.points[-1] is None)
    known, missing, known_mean = values[:n_known], False, 0.0
    if n_known < len(values):
        known_mean = float(np.average(known, weights=np.add(effect.shares[:n_known], 1e-12)))
        missing = n_known in path or abs(values[-1] - known_mean) > 2 * _error(effect, output, -1)
    if not is_numeric(effect.points):
        # Among levels, name the extremes of those that are known well enough.
        lows, highs = effect.low[output][:n_known], effect.high[output][:n_known]
        ends = [int(np.argmin(highs)), int(np.argmax(lows))]
        if ends[0] == ends[1]:
            ends = [int(known.argmin()), int(known.argmax())]
        path = sorted(ends, key=lambda at: values[at])
    elif finding.direction == "mixed" and (turn := _turn(known)) and _clear(effect, output, turn):
        path = turn
    elif n_known in path or path[0] == path[1]:
        path = [0, n_known - 1]
    clear = _clear(effect, output, path)
    if path[0] == path[-1] or (missing and not clear):
        path = []
    return Shape(output, path, clear, missing, known_mean) if path or missing else None


def find_contrast(pair: PairEffect) -> Contrast | None:
    """None if the table has no rows at the four corners of any rectangle."""
    values = np.array(pair.values, dtype=float)
    changes = values[None] - values[:, None]
    sizes = np.nan_to_num(np.abs(changes[..., None, :] - changes[..., :, None]))
    if not sizes.any():
        return None
    a, b, c, d = map(int, np.unravel_index(sizes.argmax(), sizes.shape))
    return Contrast((min(a, b), max(a, b)), (min(c, d), max(c, d)))


def _turn(values: np.ndarray) -> list[int]:
    """The highest peak or the deepest trough, between the points that it stands out from."""
    best, depth = [], _TURN * np.ptp(values)
    for signed in (values, -values):
        for at in range(1, len(values) - 1):
            left, right = int(signed[:at].argmin()), at + 1 + int(signed[at + 1 :].argmin())
            if (own := signed[at] - max(signed[left], signed[right])) > depth:
                best, depth = [left, at, right], own
    return best


def _error(effect: Effect, output: int, at: int) -> float:
    return (effect.high[output][at] - effect.low[output][at]) / 2


def _clear(effect: Effect, output: int, path: Sequence[int]) -> bool:
    values = effect.values[output]
    return all(
        abs(values[b] - values[a]) > hypot(_error(effect, output, a), _error(effect, output, b))
        for a, b in pairwise(path)
    )
