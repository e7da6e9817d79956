"""Minimum redundancy, maximum relevance (Ding and Peng, 2005), in its FCQ form."""

import numpy as np
from scipy.linalg import orth

from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.size_choice import RankedSelector

#: The least that a correlation counts for, so that the quotient stays finite.
MIN_REDUNDANCY = 0.001


class MRMR(RankedSelector):
    """Adds the feature with the highest F statistic over its mean correlation with those before.

    A text feature has one F statistic for all its levels, and its correlation with another feature
    is the largest between their columns.

    Parameters
    ----------
    max_size : int, default 100
        How many are added one by one. The rest follow by their quotient at that point.
    cv : int, default 5
    rule : {"one_se", "lowest"}, default "one_se"
    task : {"auto", "classification", "regression"}, default "auto"
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    support_ : bool array of shape (columns,)
    feature_importances_ : float array of shape (columns,)
        1 / the place in the order, or 0 for a constant.
    """

    def _rank(self, problem: Problem) -> np.ndarray:
        X = _unit_columns(problem.X)
        starts = np.searchsorted(problem.feature_of, np.arange(problem.n_features))
        relevance = _f_statistics(problem, X, starts)
        waiting, quotients = relevance > 0, relevance
        order: list[int] = []
        redundancy = np.zeros(problem.n_features)
        while waiting.any() and len(order) < self.max_size:
            order.append(int(np.where(waiting, quotients, -1).argmax()))
            waiting[order[-1]] = False
            correlations = np.abs(X[:, problem.feature_of == order[-1]].T @ X).max(axis=0)
            redundancy += np.maximum.reduceat(correlations, starts).clip(MIN_REDUNDANCY)
            quotients = relevance / (redundancy / len(order))
        order += sorted(np.flatnonzero(waiting), key=lambda feature: -quotients[feature])
        scores = np.zeros(problem.n_features)
        scores[order] = 1 / np.arange(1, len(order) + 1)
        return scores


def _unit_columns(X: np.ndarray) -> np.ndarray:
    """Centred and of length 1, or 0 where constant."""
    centred = (X - X.mean(axis=0)) * (np.ptp(X, axis=0) > 0)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300))


def _f_statistics(problem: Problem, X: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of regression or of the analysis of variance. Both are cases of Pillai's trace."""
    y = np.eye(problem.n_classes)[problem.y] if problem.task.has_classes else problem.y[:, None]
    target = orth(_unit_columns(y), rcond=1e-9)
    traces, widths = np.square(target.T @ X[:, starts]).sum(axis=0), np.ones(len(starts))
    for feature in np.flatnonzero(np.bincount(problem.feature_of) > 1):
        levels = orth(X[:, problem.feature_of == feature], rcond=1e-9)
        traces[feature], widths[feature] = np.square(target.T @ levels).sum(), levels.shape[1]
    fewer = np.minimum(widths, target.shape[1])
    more = np.maximum(widths, target.shape[1]).clip(1)
    residual_degrees = np.maximum(1, len(X) - 2 - more + fewer)
    return np.asarray(traces / (fewer - traces).clip(1e-12) * residual_degrees / more)
