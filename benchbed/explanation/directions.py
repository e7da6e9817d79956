"""Which way the target goes with a column whose curve is not estimated."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from benchbed.data.encoded import Encoded
from benchbed.results.explanation import Direction


def trend(data: Encoded, feature: int, values: np.ndarray, held: Sequence[int] = ()) -> Direction:
    """How `values` go with the feature's ranks, beyond what those of the features `held` give."""
    if data.schema.is_text[feature]:
        return ""
    known = ~np.isnan(data.values[:, feature])
    if known.sum() < 2:
        return "mixed"
    numbers = [feature, *(j for j in held if not data.schema.is_text[j])]
    ranks = rankdata(data.values[known][:, numbers], axis=0, nan_policy="omit")
    roots = np.sqrt(data.design.row_weights(len(data.y))[known])
    ranks = np.nan_to_num(ranks / (1 + np.sum(~np.isnan(ranks), axis=0)), nan=0.5)
    design = np.column_stack([ranks, np.ones(len(ranks))]) * roots[:, None]
    slope = np.linalg.lstsq(design, values[known] * roots)[0][0]
    return "up" if slope > 0 else "down" if slope < 0 else "mixed"
