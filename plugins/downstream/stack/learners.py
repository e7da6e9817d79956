"""Four kinds of model. None keeps a training row.

Each fits the family's working response by least squares, or its likelihood, and gives
(rows, outputs) scores on a scale of its own, centred on its training rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import ridge_regression
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils import gen_batches

from benchbed.model import steps as s
from benchbed.model.sklearn_steps import decision_steps, forest_steps
from benchbed.plugins.methods.base.curves import curve_steps, ridge_columns
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.ridge_glm import glm_path
from benchbed.plugins.methods.base.sampling import sample_rows
from benchbed.sparsity import Matrix, dense

#: Prediction takes so many rows at a time, so that the kernel's features fit in memory.
_BATCH_ROWS = 5000


class Sample(NamedTuple):
    """Rows of a problem, with the working response of the model that has no feature."""

    problem: Problem
    #: (rows, outputs)
    values: np.ndarray
    #: The precisions times the design's weights, with mean 1.
    weights: np.ndarray

    @classmethod
    def of(cls, problem: Problem) -> Self:
        values, precisions = problem.task.working_response(
            problem.y, weights=problem.design.weights
        )
        weights = precisions * problem.design.row_weights(len(problem.y))
        return cls(problem, values.T, weights / weights.mean())

    def rows(self, rows: np.ndarray) -> Self:
        weights = self.weights[rows]
        return type(self)(self.problem.rows(rows), self.values[rows], weights / weights.mean())

    def at_most(self, size: int) -> Self:
        return self if len(self.values) <= size else self.rows(sample_rows(self.problem, size))

    @property
    def centred(self) -> np.ndarray:
        return np.asarray(self.values - np.average(self.values, axis=0, weights=self.weights))

    def relevance(self) -> np.ndarray:
        """Each column's squared covariance with the response. A covariate's is infinite."""
        X, response = self.problem.X, self.centred * self.weights[:, None]
        squares = np.square(X.T @ response).sum(axis=1)
        return np.where(self.problem.adjusted[self.problem.feature_of], np.inf, squares)

    def screened(self, count: int) -> s.Take:
        """The `count` most relevant columns."""
        n_columns = self.problem.X.shape[1]
        if n_columns <= count:
            return s.Take(np.arange(n_columns))
        return s.Take(np.sort(np.argsort(-self.relevance(), kind="stable")[:count]))


@dataclass(frozen=True, eq=False)
class Member:
    """A fitted learner. Its steps are what is saved, and trees have a compiled `scores` too."""

    first: Sequence[s.Step]

    def scores(self, X: np.ndarray) -> np.ndarray:
        batches = gen_batches(X.shape[0], _BATCH_ROWS)
        return np.vstack([s.run(self.first, X[rows]) for rows in batches])

    def steps(self) -> list[s.Step]:
        return list(self.first)


class Trials(NamedTuple):
    #: (settings, new rows, outputs)
    scores: np.ndarray
    #: What gave them, if `fit` would make the same of those rows.
    member: Member | None = None


class Learner(ABC):
    name: ClassVar[str]

    def suits(self, sample: Sample) -> bool:
        return True

    @abstractmethod
    def trials(self, train: Sample, new: np.ndarray) -> Trials:
        """Its scores for the `new` rows, at each of its settings."""

    @abstractmethod
    def fit(self, train: Sample, setting: int) -> Member: ...

    def misfit(self, scores: np.ndarray, validation: Sample) -> float:
        """By which its settings are compared."""
        return float(validation.weights @ np.square(scores - validation.centred).sum(axis=1))


class Ridge(Learner):
    """Covariates go unpenalised, and may curve."""

    name = "ridge regression"
    #: The smallest are for nearly collinear columns and little noise, as in a spectrum.
    _penalties = np.logspace(5, -5, 21)
    #: Of a table with more rows and columns than this, the most relevant columns are used.
    _max_rank = 1500
    _max_rows, _max_cells = 100_000, 20_000_000

    def trials(self, train: Sample, new: np.ndarray) -> Trials:
        columns, models = self._fits(train, slice(None))
        inputs = s.run(columns, new)
        return Trials(np.array([model(inputs) for model in models]))

    def fit(self, train: Sample, setting: int) -> Member:
        columns, [model] = self._fits(train, slice(setting, setting + 1))
        return Member([*columns, model])

    def _fits(self, train: Sample, settings: slice) -> tuple[list[s.Step], list[s.Linear]]:
        n_columns = train.problem.X.shape[1]
        train = train.at_most(
            int(np.clip(self._max_cells / n_columns, self._max_rank, self._max_rows))
        )
        columns = ridge_columns(train.problem)
        if len(train.values) > self._max_rank < n_columns:
            curves = np.arange(n_columns, s.run(columns, train.problem.X[:1]).shape[1])
            columns.append(s.Take(np.append(train.screened(self._max_rank).columns, curves)))
        inputs = s.run(columns, train.problem.X)
        return columns, list(self._path(inputs, train, self._penalties[settings]))

    def _path(self, inputs: np.ndarray, train: Sample, penalties: np.ndarray) -> Iterator[s.Linear]:
        return _ridge_path(inputs, train, penalties)


class RidgeGLM(Ridge):
    """By the family's likelihood, where that has one output and is not a sum of squares."""

    _penalties = np.logspace(4, -2, 9)
    _max_rows, _max_cells = 30_000, 2_000_000

    def misfit(self, scores: np.ndarray, validation: Sample) -> float:
        problem, weights = validation.problem, validation.problem.design.weights
        constant = problem.loss.best_constant(problem.y, weights)
        return problem.loss.mean(constant + scores[:, 0], problem.y, weights)

    def _path(self, inputs: np.ndarray, train: Sample, penalties: np.ndarray) -> Iterator[s.Linear]:
        problem = train.problem
        constant = problem.loss.best_constant(problem.y, problem.design.weights)[0]
        for model in glm_path(inputs, problem, penalties):
            yield s.Linear(model.weights, model.offsets - constant)


class SparseRidge(Learner):
    """Each column's cells that are not 0 get a mean square of 1, so a rare one is shrunk most."""

    name = Ridge.name
    _penalties = np.logspace(3, -1, 5)
    #: The scale of the covariates' curves, which leaves them all but unpenalised.
    _free = 30.0

    def trials(self, train: Sample, new: Matrix) -> Trials:
        return Trials(np.array([each.scores(new) for each in self._fits(train, self._penalties)]))

    def fit(self, train: Sample, setting: int) -> Member:
        return next(self._fits(train, self._penalties[[setting]]))

    def _fits(self, train: Sample, penalties: np.ndarray) -> Iterator[Member]:
        X, curves = train.problem.X, curve_steps(train.problem, self._free)
        scales = np.sqrt(np.diff(X.indptr) / X.power(2).sum(axis=0).clip(1e-12))
        free = s.Join([s.constant(np.array([self._free])), *curves])
        inputs = sparse.hstack([X * scales, free(X)], "csr")
        for penalty in penalties:
            weights = ridge_regression(
                inputs, train.centred, penalty, sample_weight=train.weights, solver="lsqr", tol=1e-5
            ).reshape(-1, inputs.shape[1])
            own, rest = np.split(weights.T, [len(scales)])
            yield Member([s.Sum([[s.Linear(own * scales[:, None])], [free, s.Linear(rest)]])])


class RandomFeatures(Learner):
    """Kernel ridge regression, with a linear kernel and a Gaussian one.

    The Gaussian is approximated by Rahimi and Recht's random Fourier features.
    """

    name = "a kernel model"
    #: Gaussian kernels' coefficients, in units of 1 / (number of columns).
    _gammas = (0.04, 0.2, 1.0)
    _penalties = np.logspace(1.5, -3, 10)
    _n_features = 600
    #: In more dimensions a Gaussian kernel is nearly linear.
    _max_columns = 300
    _tuning_rows, _final_rows = 1500, 20_000
    #: In standard deviations. A row farther out would be like no other.
    _clip = 4.0

    def suits(self, sample: Sample) -> bool:
        return sample.problem.X.shape[1] <= self._max_columns

    def trials(self, train: Sample, new: np.ndarray) -> Trials:
        train = train.at_most(self._tuning_rows)
        scores = []
        for gamma in self._gammas:
            features = self._features(train.problem, gamma)
            inputs = s.run(features, new)
            models = _ridge_path(s.run(features, train.problem.X), train, self._penalties)
            scores += [model(inputs) for model in models]
        return Trials(np.array(scores))

    def fit(self, train: Sample, setting: int) -> Member:
        train, (width, penalty) = (
            train.at_most(self._final_rows),
            divmod(setting, len(self._penalties)),
        )
        features = self._features(train.problem, self._gammas[width])
        [model] = _ridge_path(s.run(features, train.problem.X), train, self._penalties[[penalty]])
        return Member([*features, model])

    def _features(self, problem: Problem, gamma: float) -> list[s.Step]:
        rng, n_columns = np.random.default_rng(problem.seed), problem.X.shape[1]
        frequencies = rng.normal(0, np.sqrt(2 * gamma / n_columns), (n_columns, self._n_features))
        phases = rng.uniform(0, 2 * np.pi, self._n_features)
        waves = [
            s.Clip(-self._clip, self._clip),
            s.Linear(frequencies, phases),
            s.Apply("cos"),
            s.Scale(np.sqrt(2 / self._n_features)),
        ]
        # Without the columns themselves, a trend would fall back to the mean beyond the rows.
        return [s.Join([waves, [s.Scale(1 / np.sqrt(n_columns))]])]


@dataclass(frozen=True, eq=False)
class _Forest(Member):
    trees: Sequence[ExtraTreeRegressor]

    def scores(self, X: np.ndarray) -> np.ndarray:
        X = np.ascontiguousarray(X, dtype=np.float32)
        total = sum(tree.predict(X, check_input=False) for tree in self.trees)
        return np.reshape(total, (len(X), -1)) / len(self.trees)

    def steps(self) -> list[s.Step]:
        return forest_steps(self.trees)

    @property
    def importances(self) -> np.ndarray:
        return np.asarray(np.mean([tree.feature_importances_ for tree in self.trees], axis=0))


class ExtraTrees(Learner):
    name = "extra trees"
    _tuning_trees, _final_trees = 25, 120
    _max_rows = 15_000

    def trials(self, train: Sample, new: np.ndarray) -> Trials:
        return Trials(self.grow(train, self._tuning_trees).scores(new)[None])

    def fit(self, train: Sample, setting: int) -> Member:
        # On many rows few trees are steady, and each is large.
        return self.grow(train, int(np.clip(200_000 / len(train.values), 30, self._final_trees)))

    def grow(self, train: Sample, count: int) -> _Forest:
        """Tree by tree, since scikit-learn's forest spends most of a small fit on copying them."""
        train = train.at_most(self._max_rows)
        X, values = np.asfortranarray(train.problem.X, dtype=np.float32), train.centred
        settings = {
            "max_features": min(X.shape[1], round(2 * np.sqrt(X.shape[1]))),
            # A leaf of one row would hold that row's outcome.
            "min_samples_leaf": 2 + len(X) // 5000,
            "random_state": np.random.RandomState(train.problem.seed),
        }
        trees = [ExtraTreeRegressor(**settings) for _ in range(count)]
        return _Forest(
            (), [each.fit(X, values, train.weights, check_input=False) for each in trees]
        )


@dataclass(frozen=True, eq=False)
class _Boosted(Member):
    #: One for each output.
    models: Sequence[HistGradientBoostingRegressor]

    def scores(self, X: np.ndarray) -> np.ndarray:
        inputs = dense(s.run(self.first, X))
        return np.column_stack([model.predict(inputs) for model in self.models])

    def steps(self) -> list[s.Step]:
        return [*self.first, s.Join([decision_steps(model) for model in self.models])]


class Boosting(Learner):
    name = "boosting"
    _max_columns, _max_rows = 300, 200_000

    def suits(self, sample: Sample) -> bool:
        """Each class takes a model of its own, which only many rows repay."""
        n_rows, n_outputs = sample.values.shape
        return n_outputs <= min(4 + n_rows / 2000, 10)

    def trials(self, train: Sample, new: np.ndarray) -> Trials:
        member = self.fit(train, 0)
        return Trials(member.scores(new)[None], member)

    def fit(self, train: Sample, setting: int) -> Member:
        train = train.at_most(self._max_rows)
        columns, n_rows = train.screened(self._max_columns), len(train.values)
        settings: dict[str, Any] = {
            "max_iter": int(np.clip(n_rows / 8, 30, 120)),
            "learning_rate": 0.15,
            "max_leaf_nodes": int(np.clip(n_rows / 50, 4, 31)),
            "min_samples_leaf": int(np.clip(n_rows / 30, 2, 20)),
            "max_bins": 64 if n_rows < 5000 else 255,
            "early_stopping": False,  # It would hold out rows without regard to groups.
            "random_state": train.problem.seed,
        }
        inputs = _snapped(dense(columns(train.problem.X)), settings["max_bins"])
        weights = train.weights if np.ptp(train.weights) else None
        models = [
            HistGradientBoostingRegressor(**settings).fit(inputs, values, weights)
            for values in train.centred.T
        ]
        return _Boosted([columns], models)


def _snapped(X: np.ndarray, count: int) -> np.ndarray:
    """In place, each value becomes the nearest of `count` quantiles of its column.

    Boosting then splits halfway between those. Its own binning of weighted rows is very slow.
    """
    ordered = np.sort(X[:: 1 + len(X) // 50_000], axis=0)
    places = np.linspace(0, len(ordered) - 1, count).astype(int)
    for column, sample in zip(X.T, ordered.T, strict=True):
        if len(centres := np.unique(sample)) > count:
            centres = np.unique(sample[places])
        column[:] = centres[np.searchsorted((centres[1:] + centres[:-1]) / 2, column)]
    return X


def learners_for(sample: Sample) -> list[Learner]:
    if sample.problem.is_sparse:  # Extra trees would split off a few rows at a time.
        return [each for each in (SparseRidge(), Boosting()) if each.suits(sample)]
    loss = sample.problem.loss
    linear = RidgeGLM() if loss.n_outputs == 1 and loss.link != "identity" else Ridge()
    every = linear, RandomFeatures(), ExtraTrees(), Boosting()
    return [each for each in every if each.suits(sample)]


def _ridge_path(inputs: np.ndarray, train: Sample, penalties: np.ndarray) -> Iterator[s.Linear]:
    """Weighted least squares at each penalty, from the smaller of the two Gram matrices."""
    means, roots = (
        np.average(inputs, axis=0, weights=train.weights),
        np.sqrt(train.weights)[:, None],
    )
    X, y = (inputs - means) * roots, train.centred * roots
    is_wide = X.shape[1] > len(X)
    sizes, axes = np.linalg.eigh(X @ X.T if is_wide else X.T @ X)
    along = axes.T @ (y if is_wide else X.T @ y)
    for penalty in penalties:
        solved = axes @ (along / (sizes.clip(0) + penalty)[:, None])
        weights = X.T @ solved if is_wide else solved
        yield s.Linear(weights, -means @ weights)
