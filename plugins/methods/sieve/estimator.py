"""A selector that finds interactions among many decoys, and chooses its own size."""

from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit
from sklearn.utils._param_validation import Interval

from benchbed.plugins.methods.base.estimator import Predictor, Selector
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.basis import orthonormal
from benchbed.plugins.methods.sieve.blend import Blend
from benchbed.plugins.methods.sieve.interactions import find_interactions
from benchbed.plugins.methods.sieve.model import Model
from benchbed.plugins.methods.sieve.search import Search

#: A column is fine if it has this many distinct values, and one for every two distinct rows.
FINE_VALUES = 20


class Sieve(Selector, Predictor):
    """Grows a set of features by score tests around adaptive group lasso networks.

    Parameters
    ----------
    fdr : the false discovery rate aimed at. docs/sieve.md says how far it is guaranteed.
    task : "auto", "classification" or "regression".
    random_state : seeds the folds and the networks.

    Attributes
    ----------
    support_ : (columns,) the selection, which may be empty.
    feature_importances_ : (columns,) for a chosen feature, about 1 - log10 of its corrected
        p-value. The rest score up to 1: near copies of the chosen and near misses come first.
    interactions_ : tuples of the column indices that act together, the surest first. A feature
        of several columns is named by its first.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Selector._parameter_constraints,
        "fdr": [Interval(Real, 0, 1, closed="neither")],
    }

    def __init__(self, *, fdr: float = 0.1, task: str = "auto", random_state: Any = None) -> None:
        self.fdr = fdr
        self.task = task
        self.random_state = random_state

    def _solve(self, problem: Problem) -> None:
        problem = _with_repeats_grouped(problem)
        model = Model(problem)
        evidence = Search(model, self.fdr).run()
        selected = np.isin(np.arange(problem.n_features), list(model.chosen))
        self._answer(selected, _scores(problem, selected, evidence))

        first_column = np.unique(self._feature_of_input, return_index=True)[1]
        self.interactions_ = [
            tuple(sorted(first_column[list(features)].tolist()))
            for features in find_interactions(model)
        ]
        self._blend = Blend(problem, list(model.chosen))

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        expected = self._blend.predict(X)
        if self.task_ == "regression":
            return np.asarray(expected[0])
        logits = np.log(np.maximum(expected, 1e-300))
        return np.asarray(logits[1] - logits[0] if self.task_ == "binary" else logits.T)


def _with_repeats_grouped(problem: Problem) -> Problem:
    """Rows that agree even in a fine column do so by no chance, and are not fresh evidence."""
    if problem.groups is not None:
        return problem
    X = problem.X
    keys = np.einsum("ij,j->i", X, np.random.default_rng(problem.seed).normal(size=X.shape[1]))
    distinct, groups = np.unique(keys, return_inverse=True)
    needed = max(FINE_VALUES, len(distinct) / 2)
    if len(distinct) < len(X) and any(len(np.unique(column)) >= needed for column in X.T):
        return replace(problem, groups=groups)
    return problem


def _scores(problem: Problem, selected: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Above 1 for the chosen features, and from 0 to 1 for the rest."""
    # A copy adds nothing to the chosen features, so its own evidence would rank it as noise.
    shared = _shared_variance(problem, selected)
    rest = shared + (1 - shared) * expit(evidence - np.log(len(evidence)))
    return np.where(selected, 1 + np.logaddexp(0, evidence) / np.log(10), rest)


def _shared_variance(problem: Problem, selected: np.ndarray) -> np.ndarray:
    """The share of each feature that the chosen ones explain linearly, beyond chance."""
    directions = orthonormal(problem.X[:, selected[problem.feature_of]].T)
    n_rows = len(problem.X)
    unexplained = 1 - np.square(directions @ problem.X).sum(axis=0) / n_rows
    unexplained *= (n_rows - 1) / max(n_rows - 1 - len(directions), 1)
    share = 1 - np.bincount(problem.feature_of, unexplained) / np.bincount(problem.feature_of)
    return np.asarray(np.clip(share, 0, 1))
