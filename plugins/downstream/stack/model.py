"""The learners, cross-validated, stacked and fitted again on all rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchbed import sparsity
from benchbed.model import steps as s
from benchbed.model.predictions import CrossValidated
from benchbed.model_selection import Split
from benchbed.plugins.downstream.stack.learners import (
    ExtraTrees,
    Learner,
    Member,
    Sample,
    Trials,
    learners_for,
)
from benchbed.plugins.downstream.stack.weights import Stacked, stack
from benchbed.plugins.methods.base.links import link_steps
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.sampling import validation_folds

#: The learners are judged on as many folds as hold this many rows.
_ENOUGH_ROWS = 700
#: A member with a smaller share is left out.
_LEAST_SHARE = 0.08
_RANKING_TREES = 25
_FINAL_ROWS = 45_000
#: The most features of a sparse table that the learners get.
_SPARSE_FEATURES = 5000


class Stack:
    """Predicts from all features, or from a panel of the `size` most useful and the covariates.

    Each fold chooses its own panel, so `cross_validated` allows for that choice.
    """

    def __init__(self, problem: Problem, size: int | None = None) -> None:
        everything, folds = Sample.of(problem), _folds(problem)
        self.features, final = _panel(everything, size)
        self._columns = np.flatnonzero(self.features[problem.feature_of])
        self._is_sparse, learners = final.problem.is_sparse, learners_for(final)
        rows = np.concatenate([test for _, test in folds])
        validation, loss = everything.rows(rows), problem.loss
        y, weights = validation.problem.y, validation.problem.design.weights

        tried = [_trials(everything, fold, size, learners) for fold in folds]
        constants = np.vstack([constant for constant, _ in tried])
        settings, scores = [], []
        for k, learner in enumerate(learners):
            trials = np.concatenate([each[k].scores for _, each in tried], axis=1)
            settings.append(int(np.argmin([learner.misfit(each, validation) for each in trials])))
            scores.append(trials[settings[-1]])
        kept = np.flatnonzero(_useful(stack(loss, constants, np.array(scores), y, weights)))
        stacked = stack(loss, constants, np.array(scores)[kept], y, weights)
        outputs = stacked.outputs(constants, np.array(scores)[kept])

        single = outputs if loss.n_outputs > 1 else outputs[:, 0]
        link = link_steps(loss.recalibrated(single, y, weights), problem.y)
        link += s.probabilities(problem.n_classes)
        self.cross_validated = CrossValidated(rows, s.run(link, outputs))
        self._last = [s.Scale(1.0, _constant(problem, problem) + stacked.offsets), *link]
        # A fold of a long table has rows enough, unless it lacks the latest or had its own panel.
        is_enough = len(folds[0].train) >= _FINAL_ROWS and problem.design.order is None
        is_enough &= not (size or problem.is_sparse)
        ready = [each.member if is_enough else None for each in tried[0][1]]
        self._members: list[tuple[float, Member]] = [
            (float(weight), ready[k] or learners[k].fit(final, settings[k]))
            for k, weight in zip(kept, stacked.weights, strict=True)
        ]
        #: By the learner's name, the largest first.
        self.shares = {
            learners[kept[k]].name: float(stacked.shares[k]) for k in np.argsort(-stacked.shares)
        }

    def predict(self, X: np.ndarray) -> np.ndarray:
        """(1, rows) means or risks, or (classes, rows) probabilities."""
        X = X[:, self._columns] if self._is_sparse else sparsity.dense(X[:, self._columns])
        total = sum(weight * member.scores(X) for weight, member in self._members)
        return s.run(self._last, np.asarray(total)).T

    def steps(self) -> list[s.Step]:
        branches = [[*member.steps(), s.Scale(weight)] for weight, member in self._members]
        return [s.Take(self._columns), s.Sum(branches), *self._last]


def _folds(problem: Problem) -> list[Split]:
    rows, folds = validation_folds(problem, np.random.default_rng(problem.seed))
    count = 1 + np.searchsorted(np.cumsum([len(test) for _, test in folds]), _ENOUGH_ROWS)
    return [Split(rows[train], rows[test]) for train, test in folds[:count]]


def _trials(
    sample: Sample, fold: Split, size: int | None, learners: Sequence[Learner]
) -> tuple[np.ndarray, list[Trials]]:
    """For the fold's validation rows: the best constant's outputs, and each learner's trials."""
    problem = sample.problem
    features, train = _panel(sample.rows(fold.train), size)
    new = problem.X[fold.test][:, np.flatnonzero(features[problem.feature_of])]
    new = new if train.problem.is_sparse else np.ascontiguousarray(sparsity.dense(new))
    constants = np.tile(_constant(problem, train.problem), (len(fold.test), 1))
    return constants, [learner.trials(train, new) for learner in learners]


def _constant(problem: Problem, train: Problem) -> np.ndarray:
    """(outputs,), on the scale of `problem.loss`. A class that `train` lacks stays possible."""
    outputs = problem.loss.best_constant(train.y, train.design.weights)[0]
    floor = -np.log(2 * len(problem.y)) if problem.task.has_classes else -np.inf
    return np.atleast_1d(outputs).clip(floor, -floor)


def _useful(stacked: Stacked) -> np.ndarray:
    return np.asarray(stacked.shares >= min(_LEAST_SHARE, stacked.shares.max()))


def _panel(sample: Sample, size: int | None) -> tuple[np.ndarray, Sample]:
    """A mask of the features that extra trees use most, and the sample with their columns.

    Of a sparse table they are the most relevant, and a panel is dense.
    """
    problem = sample.problem
    if size is None and not problem.is_sparse:
        return np.ones(problem.n_features, dtype=bool), sample
    if problem.is_sparse:
        by_column = sparsity.relatedness(problem.X, sample.centred.T * sample.weights)
        if size is None:  # A word that is rare cannot show much, and is little needed.
            by_column *= np.sqrt(np.diff(problem.X.indptr))
    else:
        by_column = ExtraTrees().grow(sample, _RANKING_TREES).importances
    merit = np.where(problem.adjusted, -1, np.bincount(problem.feature_of, by_column))
    features = problem.adjusted.copy()
    features[np.argsort(-merit, kind="stable")[: size or _SPARSE_FEATURES]] = True
    narrowed = problem.only(features)
    if size is not None:
        narrowed = replace(narrowed, X=sparsity.dense(narrowed.X))
    return features, sample._replace(problem=narrowed)
