"""How well the test rows were predicted. Each row counts by its `sample_weight`."""

import numpy as np

from benchbed import survival
from benchbed.design import at_rows
from benchbed.outcomes import Weights
from benchbed.outcomes.counts import NegativeBinomial
from benchbed.record import Record
from benchbed.scaling import binary_unit


def _mean(values: np.ndarray, weights: Weights) -> float:
    return float(np.average(values, weights=weights))


def accuracy(y_true: np.ndarray, y_pred: np.ndarray, sample_weight: Weights = None) -> float:
    return _mean(y_true == y_pred, sample_weight)


def balanced_accuracy(
    y_true: np.ndarray, y_pred: np.ndarray, sample_weight: Weights = None
) -> float:
    members = (y_true == c for c in np.unique(y_true))
    shares = [accuracy(y_true[own], y_pred[own], at_rows(sample_weight, own)) for own in members]
    return float(np.mean(shares))


def auc(record: Record, scores_by_code: np.ndarray, sample_weight: Weights = None) -> float | None:
    """By Mann and Whitney's ranks. scikit-learn's checks take a second for fifty classes."""
    # In the record's own codes: probabilities that round to 1 tie, where their complements do not.
    y, each = np.array(record.y_test, dtype=int), []
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    for c in _judged(y, scores_by_code):
        own, ranks = y == c, _mid_ranks(scores_by_code[:, c], weights)
        lead = _mean(ranks[own], weights[own]) - weights[own].sum() / 2
        each.append(np.clip(lead / weights[~own].sum(), 0, 1))
    return float(np.mean(each)) if each else None


def average_precision(
    y_true: np.ndarray, class_scores: np.ndarray, sample_weight: Weights = None
) -> float | None:
    weights, each = np.ones(len(y_true)) if sample_weight is None else sample_weight, []
    for c in _judged(y_true, class_scores):
        place = np.unique(-class_scores[:, c], return_inverse=True)[1]
        hits, called = (np.bincount(place, weights * rows) for rows in (y_true == c, 1))
        each.append(_mean(hits.cumsum() / called.cumsum(), hits))
    return float(np.mean(each)) if each else None


def _judged(y: np.ndarray, class_scores: np.ndarray) -> np.ndarray:
    """The classes that are each set against the rest."""
    present = np.unique(y)
    return present[1:] if class_scores.shape[1] == 2 or len(present) == 1 else present


def log_loss(y_true: np.ndarray, probabilities: np.ndarray, sample_weight: Weights = None) -> float:
    given = probabilities[np.arange(len(y_true)), y_true]
    return _mean(-np.log(np.maximum(given, np.finfo(float).eps)), sample_weight)


def brier(y_true: np.ndarray, probabilities: np.ndarray, sample_weight: Weights = None) -> float:
    errors = probabilities - (y_true[:, None] == np.arange(probabilities.shape[1]))
    return _mean(np.square(errors).sum(axis=1), sample_weight) / (2 if errors.shape[1] == 2 else 1)


def rmse(y_true: np.ndarray, y_pred: np.ndarray, sample_weight: Weights = None) -> float:
    unit = binary_unit(y_true - y_pred)
    return float(unit * np.sqrt(_mean(((y_true - y_pred) / unit) ** 2, sample_weight)))


def r2(y_true: np.ndarray, y_pred: np.ndarray, sample_weight: Weights = None) -> float | None:
    if y_true.min() == y_true.max():
        return None
    unit, weights = binary_unit(y_true), 1.0 if sample_weight is None else sample_weight
    y = y_true / unit
    errors, deviations = y - y_pred / unit, y - _mean(y, sample_weight)
    return float(1 - np.sum(weights * errors**2) / np.sum(weights * deviations**2))


def poisson_deviance(
    y_true: np.ndarray, y_pred: np.ndarray, sample_weight: Weights = None
) -> float:
    return 2 * NegativeBinomial().mean(np.log(y_pred + 1e-100), y_true, sample_weight)


def spearman(
    record: Record,
    y_true: np.ndarray,
    y_pred: np.ndarray,
    probabilities: np.ndarray | None = None,
    sample_weight: Weights = None,
) -> float | None:
    """For ordered levels, with the mean level that the probabilities give."""
    if record.task.is_censored or not record.task.is_ordered or y_true.min() == y_true.max():
        return None
    if probabilities is not None:
        y_pred = probabilities @ np.arange(probabilities.shape[1])
    if y_pred.min() == y_pred.max():
        return 0.0
    ranks = [_mid_ranks(values, sample_weight) for values in (y_true, y_pred)]
    (first, shared), (_, second) = np.cov(ranks, aweights=sample_weight, bias=True)
    return float(np.clip(shared / np.sqrt(first * second), -1, 1))


def _mid_ranks(values: np.ndarray, weights: Weights) -> np.ndarray:
    place = np.unique(values, return_inverse=True)[1]
    totals = np.bincount(place, weights)
    return np.asarray((totals.cumsum() - totals / 2)[place])


def c_index(y_true: np.ndarray, y_pred: np.ndarray, sample_weight: Weights = None) -> float:
    return survival.concordance(y_true, y_pred, sample_weight)


def integrated_brier(
    record: Record, y_true: np.ndarray, y_pred: np.ndarray, sample_weight: Weights = None
) -> float | None:
    if not record.hazard:
        return None
    times, log_hazard = np.transpose(record.hazard)
    return survival.integrated_brier(y_true, y_pred, times, log_hazard, sample_weight)


def baseline(
    record: Record, y_true: np.ndarray, y_guess: np.ndarray, sample_weight: Weights = None
) -> float | None:
    if record.task.is_censored:
        return 0.5
    return (accuracy if record.task.has_classes else r2)(y_true, y_guess, sample_weight)
