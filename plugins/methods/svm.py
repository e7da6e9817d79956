"""An RBF support vector machine, tuned inside the training rows."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn import config_context
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.svm import SVC, SVR
from sklearn.utils import gen_batches

from benchbed.design import at_rows
from benchbed.model import steps as s
from benchbed.model.sklearn_steps import libsvm_steps
from benchbed.plugins.methods.base.constraints import (
    at_least,
)
from benchbed.plugins.methods.base.margins import (
    MarginPredictor,
    drop_single_output,
    signed_targets,
)
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.ridge_glm import fit_ridge_glm
from benchbed.plugins.methods.base.sampling import sample

#: Kernel widths, as multiples of 1 / (number of columns that vary).
GAMMA_FACTORS = (1 / 16, 1 / 4, 1.0, 4.0)
COSTS = (0.25, 1.0, 4.0, 16.0, 64.0, 256.0)
LANDMARKS = 1000
#: More rows than these add little to a model of so many landmarks.
APPROXIMATED_ROWS = 25_000
#: A fit solves one problem per pair of classes, so past the first count tuning takes the second.
MANY_CLASSES, TUNING_CLASSES = 100, 30
_RIDGES = np.logspace(-4, 3, 15)
_BATCH_ROWS = 2000
# Error rates often tie, so a little hinge loss is added to order them.
_HINGE_WEIGHT = 0.05


@dataclass(kw_only=True, eq=False, repr=False)
class TunedSVM(MarginPredictor):
    """RBF support vector classification or regression, with `C_` and `gamma_` cross-validated.

    For censored times it is a ridge-penalised Cox model on the columns, with features of the same
    kernel where inner folds favour them. `best_params_` then says which.

    Parameters
    ----------
    cv : int, default=5
        Inner folds.
    max_tuning_rows : int, default=800
        Tuning uses a random sample of about this many rows. Of over 100 classes it takes 30
        that lie close together.
    max_exact_rows : int, default=5000
        Past this, the final model is a least-squares SVM on a Nystroem approximation of the
        kernel, fitted on at most about 25,000 random rows.
    task : {"auto", "classification", "regression", "survival"}, default="auto"
        "auto" infers it from `y`.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    C_, gamma_ : float
        The chosen cost and kernel coefficient, for standardised columns.
    classes_ : array of shape (classes,)
        For classification only.
    """

    cv: int = 5
    max_tuning_rows: int = 800
    max_exact_rows: int = 5000

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **MarginPredictor._parameter_constraints,
        "cv": [at_least(2)],
        "max_tuning_rows": [at_least(20)],
        "max_exact_rows": [at_least(20)],
    }
    _handles: ClassVar = {"survival", "weights", "adjust"}

    def _solve(self, problem: Problem) -> None:
        self._machine: _ExactMachine | _NystroemMachine | _CoxMachine
        if problem.task.is_censored:
            steps, self.best_params_ = fit_ridge_glm(problem, self.cv, kernel=True)
            self._machine = _CoxMachine(steps)
            return
        # The data was checked once already; checking it again is most of a small fit's cost.
        with config_context(assume_finite=True, skip_parameter_validation=True):
            tuning = sample(_neighbouring_classes(problem), self.max_tuning_rows)
            self.gamma_, self.C_ = _tune(tuning, self.cv)
            if len(problem.y) <= self.max_exact_rows:
                self._machine = _ExactMachine(problem, self.gamma_, self.C_)
            else:
                self._machine = _best_approximation(sample(problem, APPROXIMATED_ROWS), self.gamma_)
                self.gamma_ = self._machine.features.gamma

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return np.concatenate([self._machine(X[rows]) for rows in gen_batches(len(X), _BATCH_ROWS)])

    def _output_steps(self) -> list[s.Step]:
        return self._machine.steps()


@dataclass(frozen=True)
class _CoxMachine:
    fitted: list[s.Step]

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return s.run(self.fitted, X)[:, 0]

    def steps(self) -> list[s.Step]:
        return self.fitted


class _ExactMachine:
    def __init__(self, problem: Problem, gamma: float, cost: float) -> None:
        self.kernel = partial(rbf_kernel, Y=problem.X, gamma=gamma)
        self.model = _libsvm(problem, cost).fit(
            self.kernel(problem.X), problem.y, problem.design.weights
        )

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return _respond(self.model, self.kernel(X))

    def steps(self) -> list[s.Step]:
        rows, gamma = self.kernel.keywords["Y"], self.kernel.keywords["gamma"]
        return [s.Kernel(rows[self.model.support_], gamma), *libsvm_steps(self.model)]


class _NystroemMachine:
    """Ridge regression on kernel features, from sums over batches so that memory stays flat."""

    def __init__(self, problem: Problem, gamma: float) -> None:
        landmarks = min(LANDMARKS, len(problem.y))
        self.features = Nystroem(gamma=gamma, n_components=landmarks, random_state=problem.seed)
        self.features.set_output(transform="default").fit(problem.X)
        targets = signed_targets(problem)
        self.offset = np.average(targets, axis=0, weights=problem.design.weights)

        def moments(rows: np.ndarray) -> tuple[Any, Any]:
            centred = targets[rows] - self.offset
            return self._moments(problem.X[rows], centred, at_rows(problem.design.weights, rows))

        (gram, cross), (held_gram, held_cross) = map(moments, fold := problem.folds(5)[0])
        values, vectors = np.linalg.eigh(gram)
        trials = [(vectors / (values + ridge)) @ (vectors.T @ cross) for ridge in _RIDGES]
        errors = [np.sum(w * (held_gram @ w - 2 * held_cross)) for w in trials]
        #: The held-out squared error, less a constant.
        self.error = min(errors)
        penalty = _RIDGES[np.argmin(errors)] * np.eye(landmarks)
        # Forward folds, and groups within them, leave some rows on neither side.
        rest = np.setdiff1d(np.arange(len(targets)), np.concatenate(fold))
        rest_gram, rest_cross = moments(rest) if len(rest) else (0.0, 0.0)
        gram, cross = gram + held_gram + rest_gram, cross + held_cross + rest_cross
        self.weights = self.features.normalization_.T @ np.linalg.solve(gram + penalty, cross)

    def _moments(
        self, X: np.ndarray, targets: np.ndarray, weights: np.ndarray | None
    ) -> tuple[Any, Any]:
        gram = cross = 0.0
        for rows in gen_batches(len(X), _BATCH_ROWS):
            root = 1.0 if weights is None else np.sqrt(weights[rows, None])
            mapped = root * self.features.transform(X[rows])
            gram, cross = gram + mapped.T @ mapped, cross + mapped.T @ (root * targets[rows])
        return gram, cross

    def __call__(self, X: np.ndarray) -> np.ndarray:
        kernel = rbf_kernel(X, self.features.components_, self.features.gamma)
        return drop_single_output(kernel @ self.weights + self.offset)

    def steps(self) -> list[s.Step]:
        return [
            s.Kernel(self.features.components_, self.features.gamma),
            s.Linear(self.weights, self.offset),
        ]


def _best_approximation(problem: Problem, gamma: float) -> _NystroemMachine:
    """Least squares on all rows often wants a narrower kernel than the tuned one."""
    best = _NystroemMachine(problem, gamma)
    for factor in 4, 16, 64:
        narrower = _NystroemMachine(problem, gamma * factor)
        if narrower.error >= best.error:
            break
        best = narrower
    return best


def _libsvm(problem: Problem, cost: float) -> Any:
    kind = partial(SVC, decision_function_shape="ovo") if problem.task.has_classes else SVR
    model = kind(kernel="precomputed", C=cost)
    # Both would draw an unused seed from NumPy's global generator, and SVR has no parameter for it.
    model.random_state = 0
    return model


def _respond(model: Any, kernel: np.ndarray) -> np.ndarray:
    """Predictions, or scikit-learn's one-against-rest decisions without its loop over all pairs."""
    if isinstance(model, SVR):
        return model.predict(kernel)
    by_pair, count = model.decision_function(kernel), len(model.classes_)
    if count == 2:
        return by_pair
    votes, margins = np.zeros((2, len(kernel), count))
    for k, against_later in enumerate(np.split(by_pair, np.arange(count - 1, 1, -1).cumsum(), 1)):
        votes[:, k] += (against_later >= 0).sum(axis=1)
        votes[:, k + 1 :] += against_later < 0
        # Summed in order, which rounds as scikit-learn does.
        margins[:, k] = np.column_stack([margins[:, k], against_later]).cumsum(axis=1)[:, -1]
        margins[:, k + 1 :] -= against_later
    return votes + margins / (3 * (np.abs(margins) + 1))


def _neighbouring_classes(problem: Problem) -> Problem:
    """The classes nearest to the largest one. Random ones would be easier to tell apart."""
    if problem.n_classes <= MANY_CLASSES:
        return problem
    centres = np.array([problem.X[problem.y == k].mean(axis=0) for k in range(problem.n_classes)])
    sizes = np.bincount(problem.y)
    distances = np.linalg.norm(centres - centres[sizes.argmax()], axis=1)
    # A class of one row cannot be validated.
    kept = np.lexsort((distances, sizes < 2))[:TUNING_CLASSES]
    near = problem.rows(np.flatnonzero(np.isin(problem.y, kept)))
    return problem if near.design.groups is not None and np.ptp(near.design.groups) == 0 else near


def _tune(problem: Problem, cv: int) -> tuple[float, float]:
    """The (gamma, C) of lowest validation loss."""
    unit = 1 / max(1, int(np.count_nonzero(problem.X.any(axis=0))))
    folds = [(fit, held) for fit, held in problem.folds(cv) if np.ptp(problem.y[fit]) > 0]
    if not folds:
        return unit, 1.0
    distances = euclidean_distances(problem.X, squared=True)
    losses, y = {}, problem.y
    weights = np.ones(len(y)) if problem.design.weights is None else problem.design.weights
    for gamma in unit * np.array(GAMMA_FACTORS):
        kernel = np.exp(-gamma * distances)
        blocks = [(kernel[fit][:, fit].copy(), kernel[held][:, fit].copy()) for fit, held in folds]
        previous = np.inf
        for cost in COSTS:
            loss = sum(
                _loss(
                    _libsvm(problem, cost).fit(
                        within, y[fit], at_rows(problem.design.weights, fit)
                    ),
                    across,
                    y[held],
                    weights[held],
                )
                for (fit, held), (within, across) in zip(folds, blocks, strict=True)
            )
            losses[float(gamma), cost] = loss
            # Large costs are the slow ones: stop once they overfit or change nothing.
            if loss > 1.03 * previous or loss == previous:
                break
            previous = min(previous, loss)
    return min(losses, key=losses.__getitem__)


def _loss(model: Any, kernel: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    decisions = _respond(model, kernel)
    if isinstance(model, SVR):
        return float(np.sum(weights * (decisions - y) ** 2))
    if decisions.ndim == 1:
        decisions = np.column_stack([-decisions, decisions]) / 2
    own = y[:, None] == model.classes_
    margins = (decisions * own).sum(axis=1) - np.where(own, -np.inf, decisions).max(axis=1)
    margins, weights = margins[own.any(axis=1)], weights[own.any(axis=1)]
    return float(np.sum(weights * ((margins <= 0) + _HINGE_WEIGHT * np.maximum(0, 1 - margins))))
