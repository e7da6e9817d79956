"""What acting on the predicted probabilities would give, from the test rows of the splits."""

import numpy as np
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from benchbed.results.explanation import Thresholds

_BINS, _POINTS = 10, 100
#: The curve always has these, so that a report can name round thresholds.
ROUND = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


def find_thresholds(
    chances: np.ndarray, is_positive: np.ndarray, weights: np.ndarray | None = None
) -> Thresholds | None:
    if not is_positive.any():
        return None
    order = np.argsort(chances, kind="stable")
    chances, is_positive = chances[order], is_positive[order]
    shares = np.ones(len(order)) if weights is None else weights[order]
    shares = shares / shares.sum()
    positives = shares * is_positive
    steps = np.quantile(chances[is_positive], np.linspace(0, 1, _POINTS), method="nearest")
    cuts = np.union1d(steps, ROUND)
    cuts = cuts[cuts <= chances[-1]]
    start = np.searchsorted(chances, cuts)
    flagged, hits = (np.cumsum(each[::-1])[::-1] for each in (shares, positives))
    curve = np.column_stack([flagged / flagged[0], hits / flagged, hits / hits[0]])[start]
    # Each bin holds an equal sum of sqrt(p(1-p)), since most rows may be near 0 or 1.
    doubt = np.cumsum(np.sqrt(chances * (1 - chances)) + 1e-9)
    count = min(_BINS, 2 + len(chances) // 50)
    edges = chances[np.searchsorted(doubt, doubt[-1] * np.arange(1, count) / count)]
    bins = np.unique(np.searchsorted(edges, chances), return_inverse=True)[1]
    means = [
        np.bincount(bins, each) / np.bincount(bins, shares)
        for each in (shares * chances, positives)
    ]
    calibration = np.column_stack([*means, np.bincount(bins)])
    return Thresholds(
        float(positives.sum()), np.column_stack([cuts, curve]).tolist(), calibration.tolist()
    )


def class_scores(
    chances: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
) -> list[list[float | None]]:
    """For each class: the recall and precision of the likeliest class, and AUC against the rest."""
    codes = np.arange(chances.shape[1])
    precision, recall, *_ = precision_recall_fscore_support(
        y, chances.argmax(axis=1), labels=codes, sample_weight=weights, zero_division=np.nan
    )
    aucs = [
        roc_auc_score(y == k, chances[:, k], sample_weight=weights)
        if 0 < np.mean(y == k) < 1
        else np.nan
        for k in codes
    ]
    return [
        [None if np.isnan(x) else float(x) for x in row]
        for row in zip(recall, precision, aucs, strict=True)
    ]
