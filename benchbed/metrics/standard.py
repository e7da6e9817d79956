"""The metrics of a record. One that does not apply is left out."""

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import r2_score, roc_auc_score, root_mean_squared_error

from benchbed.estimators.reading import best_first
from benchbed.results.record import Record


def measure(record: Record) -> dict[str, float]:
    used = record.features if record.selected is None else record.selected
    metrics: dict[str, float] = {
        "n_features": len(record.features),
        "n_selected": len(used),
        "fit_seconds": record.seconds,
        "n_train": record.n_train,
        "n_test": len(record.test_rows),
    }
    if record.top_k is not None:
        metrics["top_k"] = record.top_k
    if record.test_rows:
        metrics |= _regression(record) if record.task == "regression" else _classification(record)
    if record.truth is not None:
        metrics |= _recovery(record, np.array(record.truth))
    return {name: float(value) for name, value in metrics.items()}


def _regression(record: Record) -> dict[str, float]:
    y = np.array(record.y_test)
    metrics = {"rmse": root_mean_squared_error(y, record.predictions)}
    if np.ptp(y) > 0:
        metrics["r2"] = r2_score(y, record.predictions)
        metrics["baseline"] = r2_score(y, np.full(len(y), record.guess))
        ordered = np.ptp(record.predictions) > 0
        metrics["spearman"] = spearmanr(y, record.predictions).statistic if ordered else 0.0
    return metrics


def _classification(record: Record) -> dict[str, float]:
    y = np.array(record.y_test, dtype=int)
    right = y == record.predictions
    present = np.unique(y)
    metrics = {
        "accuracy": right.mean(),
        "balanced_accuracy": np.mean([right[y == label].mean() for label in present]),
        "baseline": np.mean(y == record.guess),
    }
    if record.class_scores is not None and len(present) > 1:
        scores = np.array(record.class_scores)
        each = present[1:] if record.task == "binary" else present
        metrics["auc"] = np.mean([roc_auc_score(y == label, scores[:, label]) for label in each])
    return metrics


def _recovery(record: Record, truth: np.ndarray) -> dict[str, float]:
    n_true, n_noise = len(np.unique(truth[truth >= 0])), np.sum(truth < 0)

    def share_found(features: np.ndarray) -> float:
        """A copy stands in for its original."""
        return len(set(truth[features]) - {-1}) / n_true

    metrics = {}
    if record.selected is not None:
        selected = np.array(record.selected, dtype=int)
        false = np.sum(truth[selected] < 0)
        metrics["fdr"] = false / max(1, len(selected))
        if n_noise:
            metrics["null_rate"] = false / n_noise
        if n_true:
            metrics["recall"] = share_found(selected)
    if record.scores is not None and n_true:
        metrics["top_p"] = share_found(best_first(np.array(record.scores), record.seed)[:n_true])
    return metrics
