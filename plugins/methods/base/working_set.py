"""The features of a sparse table that a dense method is fitted on: iterated sure screening."""

import numpy as np
from scipy import sparse
from scipy.stats import chi2

from benchbed import sparsity
from benchbed.plugins.methods.base.problem import Problem

#: Each round takes in the features that show in the residual of a regression on those before.
_ROUNDS = 4
#: Together they bring at most this many features, or fewer in a long table, as these cells allow.
_MOST, _FEWEST, _CELLS = 600, 100, 2e7
#: Two columns seldom meet unless both are this full, so only such can act together and show
#: nothing alone. So many of them are taken in unasked.
_FULL, _MOST_FULL = 0.1, 50


def working_sets(problem: Problem, n_folds: int, spare: int) -> np.ndarray:
    """(folds + 1, features): that of each inner fold's training rows, and then that of all rows.

    One from all rows would hold the columns that fit the validation rows' noise.
    """
    folds = problem.folds(n_folds) if n_folds else []
    parts = [*(problem.rows(training) for training, _ in folds), problem]
    return np.array([working_set(part, spare) for part in parts])


def working_set(problem: Problem, spare: int) -> np.ndarray:
    """A mask of features: the covariates, the significant ones, and the `spare` next best."""
    X, feature_of, n_rows = problem.X, problem.feature_of, len(problem.y)
    design, family = problem.design, problem.task
    y = family.loss(problem.y).encode(problem.y)
    values, precisions = family.working_response(y, weights=design.weights, offset=design.offset)
    weights = precisions * design.row_weights(n_rows)
    weights /= weights.mean()
    chosen, best_rank = problem.adjusted.copy(), np.full(problem.n_features, np.inf)
    threshold = chi2.isf(1 / problem.n_features, len(values))
    per_round = int(np.clip(_CELLS / n_rows, _FEWEST, _MOST)) // _ROUNDS
    for _ in range(_ROUNDS):
        residuals = _residuals(X[:, np.flatnonzero(chosen[feature_of])], values, weights)
        related = np.zeros(problem.n_features)
        np.maximum.at(related, feature_of, sparsity.relatedness(X, residuals * weights))
        ranked = np.argsort(-related * ~chosen, kind="stable")
        new = ranked[: min(per_round, np.sum((related > threshold) & ~chosen))]
        chosen[new] = True
        # A rival that just missed one round shows nothing in the next, so every round has a say.
        best_rank = np.minimum(best_rank, np.argsort(ranked) - len(new))
        if not len(new):
            break
    chosen[np.argsort(np.where(chosen, np.inf, best_rank), kind="stable")[:spare]] = True
    full = sparsity.fullest(X, _MOST_FULL)
    chosen[feature_of[full[np.diff(X.indptr)[full] >= _FULL * n_rows]]] = True
    return chosen


def _residuals(X: sparsity.Matrix, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of (outputs, rows) `values`, by weighted least squares on a constant and sparse columns."""
    X = sparse.hstack([X, np.ones((len(weights), 1))], "csc")
    weighted = X.multiply(weights[:, None]).T
    gram = (weighted @ X).toarray() + 1e-3 * np.eye(X.shape[1])
    return np.asarray(values - (X @ np.linalg.solve(gram, weighted @ values.T)).T)
