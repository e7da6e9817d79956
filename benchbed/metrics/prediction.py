"""How well the test rows were predicted."""

import numpy as np

from benchbed.record import Record
from benchbed.scaling import binary_unit


def accuracy(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    return float(np.mean(y_true == y_pred))


def balanced_accuracy(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    return float(np.mean([np.mean(y_pred[y_true == c] == c) for c in np.unique(y_true)]))


def auc(record: Record, class_scores: np.ndarray) -> float | None:
    from sklearn.metrics import roc_auc_score

    # In the record's own codes: probabilities that round to 1 tie, where their complements do not.
    y, scores = np.array(record.y_test, dtype=int), np.array(record.class_scores)
    each = [roc_auc_score(y == c, scores[:, c]) for c in _judged(y, class_scores)]
    return float(np.mean(each)) if each else None


def average_precision(y_true: np.ndarray, class_scores: np.ndarray) -> float | None:
    from sklearn.metrics import average_precision_score as score

    each = [score(y_true == c, class_scores[:, c]) for c in _judged(y_true, class_scores)]
    return float(np.mean(each)) if each else None


def _judged(y: np.ndarray, class_scores: np.ndarray) -> np.ndarray:
    """The classes that are each set against the rest."""
    present = np.unique(y)
    return present[1:] if class_scores.shape[1] == 2 or len(present) == 1 else present


def log_loss(y_true: np.ndarray, probabilities: np.ndarray) -> float:
    given = probabilities[np.arange(len(y_true)), y_true]
    return float(-np.log(np.maximum(given, np.finfo(float).eps)).mean())


def brier(y_true: np.ndarray, probabilities: np.ndarray) -> float:
    errors = probabilities - (y_true[:, None] == np.arange(probabilities.shape[1]))
    return float(np.square(errors).sum(axis=1).mean() / (2 if errors.shape[1] == 2 else 1))


def rmse(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    unit = binary_unit(y_true - y_pred)
    return float(unit * np.sqrt(np.mean(((y_true - y_pred) / unit) ** 2)))


def r2(y_true: np.ndarray, y_pred: np.ndarray) -> float | None:
    if y_true.min() == y_true.max():
        return None
    unit = binary_unit(y_true)
    y = y_true / unit
    return float(1 - np.sum((y - y_pred / unit) ** 2) / np.sum((y - y.mean()) ** 2))


def spearman(y_true: np.ndarray, y_pred: np.ndarray) -> float | None:
    from scipy.stats import spearmanr

    if y_true.min() == y_true.max():
        return None
    return float(spearmanr(y_true, y_pred).statistic) if y_pred.min() < y_pred.max() else 0.0


def baseline(record: Record, y_true: np.ndarray, y_guess: np.ndarray) -> float | None:
    return (accuracy if record.task.has_classes else r2)(y_true, y_guess)
