"""`goal=predict`: the smallest panel of features that predicts about as well as any larger one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.ensemble import ExtraTreesRegressor

from benchbed import progress
from benchbed.model import steps as s
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.targets import Target
from benchbed.plugins.methods.panel.model import (
    Kernel,
    KernelRidge,
    PanelModel,
    Recipe,
    every_prediction,
    fit_trees,
)

FOLDS = 5
#: The search fits on at most this many rows, and judges each fold on at most this many.
MAX_SEARCH_ROWS = 800
SEARCH_TREES, RANKING_TREES, FINAL_TREES = 30, 100, 300
RANKING_KERNEL = Kernel(gamma=0.5, ridge=0.3)
#: A panel is as good as the best if its loss is within this many standard errors of that one's.
TOLERANCE = 0.5
#: Among panels with at most this share of the features, a smaller saves little, so it must come
#: within `TIE` standard errors of the best of them.
SHORT_SHARE, TIE = 0.2, 0.1
#: A loss this share of the target's variance is never worth a further feature.
NEGLIGIBLE = 0.002


@dataclass(frozen=True, eq=False)
class _Candidate:
    size: int
    #: Whether it is the first `size` leads, and not what survives elimination.
    of_leads: bool
    recipe: Recipe | None
    #: The weighted squared error on each held-out row.
    losses: np.ndarray

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


class Panel:
    """Chooses a panel inside the rows of `problem`, and predicts from it alone.

    The candidates are the survivors of recursive elimination, and the first few leads. Covariates
    are in every model, and in no panel.

    Parameters
    ----------
    problem : Problem
    leads : sequence of int
        The lead feature of each finding.
    scores : float array of shape (features,)
        Orders the leads, the highest first.
    offered : bool array of shape (folds + 1, features), optional
        The features that each of the `FOLDS` inner folds may use, and then all rows.

    Attributes
    ----------
    features : list of int
        The panel, the most useful first. It is empty if nothing predicts better than the mean.
    scores : float array of shape (features,)
        Above 1 in the panel, and from 0 to 1 outside it.
    part : PanelPart
        Predicts from the panel and the covariates.
    """

    def __init__(
        self,
        problem: Problem,
        leads: Sequence[int],
        scores: np.ndarray,
        offered: np.ndarray | None = None,
    ) -> None:
        ordered_leads = np.array(sorted(leads, key=lambda lead: -scores[lead]), dtype=int)
        target = Target.of(problem)
        # The data was checked once already; checking it again is much of a small fit's cost.
        with config_context(assume_finite=True, skip_parameter_validation=True):
            search = _Search(problem, target, offered)
            with progress.part(0, 0.7):
                chosen = search.choose(ordered_leads)
            order = search.ranking()
            if chosen.of_leads:
                order = np.concatenate([ordered_leads, order[~np.isin(order, ordered_leads)]])
            self.features: list[int] = order[: chosen.size].tolist()
            part = PanelPart(problem, search.columns(order[: chosen.size]), chosen.recipe)
        rank = np.argsort(order)
        self.part, self.scores = part, 1 / (2 + rank) + (rank < chosen.size)


class PanelPart:
    """Predicts from the columns in a mask. With no `recipe`, it predicts the mean."""

    cross_validated = None

    def __init__(self, problem: Problem, columns: np.ndarray, recipe: Recipe | None) -> None:
        target = Target.of(problem)
        self.columns, self.mean = np.flatnonzero(columns), target.mean
        # Least squares could predict a count or an amount below 0.
        self._range: list[s.Step] = []
        if problem.loss.link == "log":
            self._range.append(s.Clip(float(self.mean[0]) / 100))
        self.model: PanelModel | None = None
        if recipe:
            X = problem.X[:, self.columns]
            self.model = PanelModel(X, target, recipe, FINAL_TREES, problem.seed)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """(1, rows) values or (classes, rows) probabilities, for rows like `Problem.X`."""
        if self.model is None:
            return np.tile(self.mean, (len(X), 1)).T
        return s.run(self._range, self.model.predict(X[:, self.columns])).T

    def steps(self) -> list[s.Step]:
        """`predict` as (rows, outputs), for a saved model."""
        if self.model is None:
            return s.constant(np.ravel(self.mean))
        return [s.Take(self.columns), *self.model.steps(), *self._range]


class _Search:
    def __init__(self, problem: Problem, target: Target, offered: np.ndarray | None = None) -> None:
        self.problem, self.target = problem, target
        self.rng = np.random.default_rng(problem.seed)
        self.folds = [(self._few(train), self._few(test)) for train, test in problem.folds(FOLDS)]
        shape = len(self.folds) + 1, problem.n_features
        self.offered = np.ones(shape, bool) if offered is None else offered
        rows = np.concatenate([test for _, test in self.folds])
        self.held_out = target.rows(rows)
        #: What each held-out row belongs to. Rows of one group are not separate evidence.
        self.units = rows if problem.design.groups is None else problem.design.groups[rows]

    def choose(self, leads: np.ndarray) -> _Candidate:
        """The smallest that is about as good as the best short one, or else as the best of all."""
        empty, *others = self.candidates(leads)
        ranked = sorted([empty, *others], key=lambda each: each.loss)
        best = ranked[0]
        short = next(each for each in ranked if each.size <= SHORT_SHARE * self.problem.n_features)
        given = self.held_out.weights
        weights = np.ones(len(self.units)) if given is None else given
        deviations = best.losses - best.loss * weights / np.mean(weights)
        error = np.linalg.norm(np.bincount(self.units, deviations)) / len(self.units)
        if empty.loss <= best.loss + TOLERANCE * error:
            return empty
        limit = min(short.loss + TIE * error, best.loss + TOLERANCE * error)
        limit = max(limit, best.loss + NEGLIGIBLE * self.target.losses(self.target.mean).mean())
        return min((each for each in ranked if each.loss <= limit), key=lambda each: each.size)

    def candidates(self, leads: np.ndarray) -> Iterator[_Candidate]:
        """The empty panel comes first."""
        if self.problem.adjusted.any():
            yield _Candidate(0, False, *self._judge_fixed(leads[:0]))
        else:
            means = [np.tile(self.target.rows(fit).mean, (len(new), 1)) for fit, new in self.folds]
            yield _Candidate(0, False, None, self.held_out.losses(np.vstack(means)))
        # Each fold eliminates for itself, so its held-out rows have had no say in its features.
        paths = [self._eliminate(train, SEARCH_TREES, k) for k, (train, _) in enumerate(self.folds)]
        count = len([*_sizes(self.problem.n_features)])
        for done, stages in enumerate(zip(*paths, strict=True), 1):
            progress.report(done, count)
            yield _Candidate(len(stages[0][0]), False, *self._judge(stages))
        for size in _sizes(len(leads)):
            recipe, losses = self._judge_fixed(leads[:size])
            # The leads were found on all rows. Choosing each among p features can lower the log
            # of the loss by about 2 log(p) / n by chance alone, which is charged here.
            n_features = self.problem.n_features + self.problem.n_screened_out
            optimism = 2 * size * np.log(n_features) / len(self.problem.y)
            yield _Candidate(size, True, recipe, losses * np.exp(optimism))

    def ranking(self) -> np.ndarray:
        """All features, in reverse order of their elimination on the whole table."""
        order = np.arange(self.problem.n_features)
        for kept, _ in self._eliminate(
            self._few(np.arange(len(self.problem.y))), RANKING_TREES, -1
        ):
            order = np.concatenate([kept, order[~np.isin(order, kept)]])
        return order

    def columns(self, features: np.ndarray) -> np.ndarray:
        """A mask of the columns that a model of `features` reads."""
        feature_of = self.problem.feature_of
        return np.asarray(np.isin(feature_of, features) | self.problem.adjusted[feature_of])

    def _eliminate(
        self, rows: np.ndarray, n_trees: int, part: int
    ) -> Iterator[tuple[np.ndarray, ExtraTreesRegressor]]:
        """At each size, the features that the trees and the kernel of the size before used most."""
        feature_of, count = self.problem.feature_of, self.problem.n_features
        eligible = self.problem.X.any(axis=0) & ~self.problem.adjusted[feature_of]
        kept, merit = np.unique(feature_of[eligible]), np.zeros(count)
        # Every part takes as many stages, though it may start from fewer features.
        most, kept = self.offered[:, kept].sum(axis=1).max(), kept[self.offered[part, kept]]
        for size in _sizes(most):
            kept, trees = self._stage(kept[:size], rows, n_trees)
            yield kept, trees
            gamma, ridge = RANKING_KERNEL
            machine = KernelRidge(self._table(rows, kept), self.target.rows(rows), gamma, [ridge])
            owners = feature_of[self.columns(kept)]
            # A moving average of the importances, with weight 1/3 on the earlier sizes.
            merit[kept] = _shares(merit[kept]) + sum(
                _shares(np.bincount(owners, importances, count)[kept])
                for importances in (trees.feature_importances_, machine.importances())
            )
            kept = kept[np.argsort(-merit[kept], kind="stable")]

    def _stage(
        self, features: np.ndarray, rows: np.ndarray, n_trees: int
    ) -> tuple[np.ndarray, ExtraTreesRegressor]:
        X = self._table(rows, features)
        return features, fit_trees(
            X, self.target.rows(rows), n_trees, int(self.rng.integers(2**31))
        )

    def _judge(
        self, stages: Sequence[tuple[np.ndarray, ExtraTreesRegressor]]
    ) -> tuple[Recipe, np.ndarray]:
        """From each fold's features and trees, the best recipe and its held-out losses."""
        predictions = [
            every_prediction(
                trees, self._table(train, kept), self.target.rows(train), self._table(test, kept)
            )
            for (kept, trees), (train, test) in zip(stages, self.folds, strict=True)
        ]
        return Recipe.tune(self.held_out, np.concatenate(predictions, axis=1))

    def _judge_fixed(self, features: np.ndarray) -> tuple[Recipe, np.ndarray]:
        return self._judge([self._stage(features, fit, SEARCH_TREES) for fit, _ in self.folds])

    def _table(self, rows: np.ndarray, features: np.ndarray) -> np.ndarray:
        return self.problem.X[np.ix_(rows, self.columns(features))]

    def _few(self, rows: np.ndarray) -> np.ndarray:
        return self.rng.permutation(rows)[:MAX_SEARCH_ROWS]


def _sizes(size: int) -> Iterator[int]:
    """Down to 1: by a third at a time, and faster while there are hundreds."""
    while size:
        yield size
        size = max(200, size // 3) if size > 300 else 2 * size // 3


def _shares(values: np.ndarray) -> np.ndarray:
    return values / (values.sum() or 1.0)
