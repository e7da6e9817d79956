"""How many features to keep from a ranking, chosen by inner folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.metrics import euclidean_distances

from benchbed import progress
from benchbed.design import at_rows
from benchbed.model_selection import Split
from benchbed.plugins.methods.base.constraints import COUNT, at_least
from benchbed.plugins.methods.base.estimator import Selector
from benchbed.plugins.methods.base.margins import signed_targets
from benchbed.plugins.methods.base.penalty_choice import RULES, choose_penalty
from benchbed.plugins.methods.base.problem import Problem
from benchbed.seeds import best_first

#: Every size up to this is tried. Later ones grow by half.
EVERY_SIZE = 8
#: The search ends after this many sizes in a row that do not lower the loss.
PATIENCE = 4
#: Kernel ridge fits and validates on at most this many rows of a fold.
KERNEL_ROWS = 800
#: Over the mean squared difference between two rows in a column.
KERNEL_GAMMAS = (0.1, 1.0)
KERNEL_RIDGES = (0.05, 1.0)

#: From the columns to use and a fold, to the validation loss of each of some models.
Losses = Callable[[Problem, np.ndarray, Split], Sequence[float]]


def sizes_up_to(most: int) -> list[int]:
    """From 0 to `most`."""
    sizes = list(range(min(most, EVERY_SIZE) + 1))
    while sizes[-1] < most:
        sizes.append(min(most, sizes[-1] * 3 // 2))
    return sizes


def top_features(problem: Problem, scores: np.ndarray, size: int) -> np.ndarray:
    """A mask of the `size` best candidates. One that scores 0 is never among them."""
    order = best_first(scores, problem.seed)
    candidates = order[(scores[order] > 0) & ~problem.adjusted[order]]
    return np.isin(np.arange(problem.n_features), candidates[:size])


def columns_with(problem: Problem, features: np.ndarray) -> np.ndarray:
    """The positions of the columns of a mask of features, and of the adjusted ones."""
    return np.flatnonzero((features | problem.adjusted)[problem.feature_of])


def or_constant(X: np.ndarray) -> np.ndarray:
    """Trees need a column, even to predict the mean."""
    return X if X.shape[1] else np.zeros((len(X), 1))


def kernel_losses(problem: Problem, columns: np.ndarray, fold: Split) -> list[float]:
    """Squared errors of Gaussian kernel ridge, which can use curves and interactions."""
    rng = np.random.default_rng(problem.seed)
    fit, held = (rng.permutation(rows)[:KERNEL_ROWS] for rows in fold)
    weights, held_weights = (
        at_rows(problem.design.weights, fit),
        at_rows(problem.design.weights, held),
    )
    targets = signed_targets(problem)
    targets = targets - np.average(targets[fit], axis=0, weights=weights)

    def error(predicted: np.ndarray | float) -> float:
        squares = np.square(targets[held] - predicted).sum(axis=1)
        return float(np.average(squares, weights=held_weights))

    if not len(columns):
        return [error(0.0)] * (len(KERNEL_GAMMAS) * len(KERNEL_RIDGES))
    X = problem.X[np.ix_(np.concatenate([fit, held]), columns)]
    distances = euclidean_distances(X, X[: len(fit)], squared=True) / len(columns)
    errors = []
    for gamma in KERNEL_GAMMAS:
        own, new = np.split(np.exp(-gamma * distances), [len(fit)])
        for ridge in KERNEL_RIDGES:
            diagonal = np.full(len(fit), ridge) / (1 if weights is None else weights)
            errors.append(error(new @ cho_solve(cho_factor(own + np.diag(diagonal)), targets[fit])))
    return errors


@dataclass(kw_only=True, eq=False, repr=False)
class RankedSelector(Selector):
    """Keeps as many of its best features as predict best when each inner fold ranks for itself.

    A subclass gives `_rank`, or a `_solve` that calls `_choose`.
    """

    max_size: int = 100
    cv: int = 5
    rule: str = "one_se"

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Selector._parameter_constraints,
        "max_size": [COUNT],
        "cv": [at_least(2)],
        "rule": [RULES],
    }

    def _rank(self, problem: Problem) -> np.ndarray:
        """A score for each feature: above 0 for those that may be selected."""
        raise NotImplementedError

    def _solve(self, problem: Problem) -> None:
        parts = [problem, *(problem.rows(fold.train) for fold in problem.folds(self.cv))]
        with progress.part(0, 0.6):
            scores, *fold_scores = (self._rank(part) for part in progress.steps(parts))
        self._choose(problem, scores, fold_scores)

    def _choose(
        self,
        problem: Problem,
        scores: np.ndarray,
        fold_scores: Sequence[np.ndarray],
        losses: Losses = kernel_losses,
    ) -> np.ndarray:
        """Answer, and return the selection. `fold_scores` follow `problem.folds(self.cv)`."""
        sizes = sizes_up_to(min(self.max_size, int(np.sum(~problem.adjusted))))
        folds = list(zip(problem.folds(self.cv), fold_scores, strict=True))
        table = np.empty((len(folds), 0))
        for size in sizes:
            by_model = np.array(
                [
                    losses(problem, columns_with(problem, top_features(problem, own, size)), fold)
                    for fold, own in folds
                ]
            )
            table = np.column_stack([table, by_model[:, by_model.mean(axis=0).argmin()]])
            if _past_the_best(table):
                break
        selected = top_features(problem, scores, sizes[choose_penalty(table, self.rule)])
        self._answer(selected, scores)
        return selected


def _past_the_best(table: np.ndarray) -> bool:
    """Whether the last sizes of `table` (folds, sizes) have all done worse than an earlier one.

    While the empty model is the best it goes on, since an interaction helps only once it is whole.
    """
    best = int(table.mean(axis=0).argmin())
    return choose_penalty(table, "one_se") > 0 and table.shape[1] - best > PATIENCE
