"""What acting on a probability would give, from the test rows of the splits."""

import numpy as np

from benchbed.results.explanation import Thresholds

_BINS, _POINTS = 10, 100
#: The curve always has these, so that a report can name round thresholds.
ROUND = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


def find_thresholds(chances: np.ndarray, is_positive: np.ndarray) -> Thresholds | None:
    if not is_positive.any():
        return None
    order = np.argsort(chances, kind="stable")
    chances, is_positive = chances[order], is_positive[order]
    steps = np.quantile(chances[is_positive], np.linspace(0, 1, _POINTS), method="nearest")
    cuts = np.union1d(steps, ROUND)
    cuts = cuts[cuts <= chances[-1]]
    start = np.searchsorted(chances, cuts)
    flagged, hits = len(chances) - start, np.cumsum(is_positive[::-1])[::-1][start]
    curve = np.column_stack(
        [cuts, flagged / len(chances), hits / flagged, hits / is_positive.sum()]
    )
    edges = np.quantile(chances, np.linspace(0, 1, min(_BINS, 2 + len(chances) // 50) + 1)[1:-1])
    bins = np.searchsorted(edges, chances)
    calibration = [
        [chances[bins == k].mean(), is_positive[bins == k].mean(), np.sum(bins == k)]
        for k in np.unique(bins)
    ]
    return Thresholds(float(is_positive.mean()), curve.tolist(), np.array(calibration).tolist())
