"""An RBF support vector machine, tuned inside the training rows."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn import config_context
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.svm import SVC, SVR
from sklearn.utils import gen_batches

from benchbed.plugins.methods.base.constraints import (
    at_least,
)
from benchbed.plugins.methods.base.margins import (
    MarginPredictor,
    drop_single_output,
    signed_targets,
)
from benchbed.plugins.methods.base.problem import Problem

#: Kernel widths, as multiples of 1 / (number of columns that vary).
GAMMA_FACTORS = (1 / 16, 1 / 4, 1.0, 4.0)
COSTS = (0.25, 1.0, 4.0, 16.0, 64.0, 256.0)
LANDMARKS = 1000
_RIDGES = np.logspace(-4, 3, 15)
_BATCH_ROWS = 2000
_ROWS_KEPT_PER_CLASS = 10
# Error rates often tie, so a little hinge loss is added to order them.
_HINGE_WEIGHT = 0.05


class TunedSVM(MarginPredictor):
    """RBF support vector classification or regression, with `C_` and `gamma_` cross-validated.

    Parameters
    ----------
    cv : number of inner folds.
    max_tuning_rows : tuning uses a random sample of about this many rows.
    max_exact_rows : past this, the final model is a least-squares SVM on a Nystroem
        approximation of the kernel, whose cost is linear in the rows.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **MarginPredictor._parameter_constraints,
        "cv": [at_least(2)],
        "max_tuning_rows": [at_least(20)],
        "max_exact_rows": [at_least(20)],
    }

    def __init__(
        self,
        *,
        cv: int = 5,
        max_tuning_rows: int = 800,
        max_exact_rows: int = 5000,
        task: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.cv = cv
        self.max_tuning_rows = max_tuning_rows
        self.max_exact_rows = max_exact_rows
        self.task = task
        self.random_state = random_state

    def _solve(self, problem: Problem) -> None:
        # The data was checked once already; checking it again is most of a small fit's cost.
        with config_context(assume_finite=True, skip_parameter_validation=True):
            self.gamma_, self.C_ = _tune(_sample(problem, self.max_tuning_rows), self.cv)
            self._machine: _ExactMachine | _NystroemMachine
            if len(problem.y) <= self.max_exact_rows:
                self._machine = _ExactMachine(problem, self.gamma_, self.C_)
            else:
                self._machine = _best_approximation(problem, self.gamma_)
                self.gamma_ = self._machine.features.gamma

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return np.concatenate([self._machine(X[rows]) for rows in gen_batches(len(X), _BATCH_ROWS)])


class _ExactMachine:
    def __init__(self, problem: Problem, gamma: float, cost: float) -> None:
        self.kernel = partial(rbf_kernel, Y=problem.X, gamma=gamma)
        self.model = _libsvm(problem, cost).fit(self.kernel(problem.X), problem.y)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        respond = getattr(self.model, "decision_function", self.model.predict)
        return respond(self.kernel(X))


class _NystroemMachine:
    """Ridge regression on kernel features, from sums over batches so that memory stays flat."""

    def __init__(self, problem: Problem, gamma: float) -> None:
        landmarks = min(LANDMARKS, len(problem.y))
        self.features = Nystroem(gamma=gamma, n_components=landmarks, random_state=problem.seed)
        self.features.set_output(transform="default").fit(problem.X)
        targets = signed_targets(problem)
        self.offset = targets.mean(axis=0)
        (gram, cross), (held_gram, held_cross) = (
            self._moments(problem.X[rows], targets[rows] - self.offset)
            for rows in problem.folds(5)[0]
        )
        values, vectors = np.linalg.eigh(gram)
        trials = [(vectors / (values + ridge)) @ (vectors.T @ cross) for ridge in _RIDGES]
        errors = [np.sum(w * (held_gram @ w - 2 * held_cross)) for w in trials]
        #: The held-out squared error, less a constant.
        self.error = min(errors)
        penalty = _RIDGES[np.argmin(errors)] * np.eye(landmarks)
        self.weights = np.linalg.solve(gram + held_gram + penalty, cross + held_cross)

    def _moments(self, X: np.ndarray, targets: np.ndarray) -> tuple[Any, Any]:
        gram = cross = 0.0
        for rows in gen_batches(len(X), _BATCH_ROWS):
            mapped = self.features.transform(X[rows])
            gram, cross = gram + mapped.T @ mapped, cross + mapped.T @ targets[rows]
        return gram, cross

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return drop_single_output(self.features.transform(X) @ self.weights + self.offset)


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
    model = (SVC if problem.task.has_classes else SVR)(kernel="precomputed", C=cost)
    # Both would draw an unused seed from NumPy's global generator, and SVR has no parameter for it.
    model.random_state = 0
    return model


def _sample(problem: Problem, size: int) -> Problem:
    """About `size` random rows, with a few of every class."""
    if len(problem.y) <= size:
        return problem
    order = np.random.default_rng(problem.seed).permutation(len(problem.y))
    spared = [order[problem.y[order] == code] for code in range(problem.n_classes)]
    if problem.groups is not None:
        spared.append(order[problem.groups[order] != problem.groups[order[0]]])
    rows = np.unique(np.concatenate([order[:size], *(r[:_ROWS_KEPT_PER_CLASS] for r in spared)]))
    groups = None if problem.groups is None else problem.groups[rows]
    return replace(problem, X=problem.X[rows], y=problem.y[rows], groups=groups)


def _tune(problem: Problem, cv: int) -> tuple[float, float]:
    """The (gamma, C) of lowest validation loss."""
    unit = 1 / max(1, int(np.count_nonzero(problem.X.any(axis=0))))
    folds = [(fit, held) for fit, held in problem.folds(cv) if np.ptp(problem.y[fit]) > 0]
    if not folds:
        return unit, 1.0
    distances = euclidean_distances(problem.X, squared=True)
    losses = {}
    for gamma in unit * np.array(GAMMA_FACTORS):
        kernel = np.exp(-gamma * distances)
        blocks = [(kernel[fit][:, fit].copy(), kernel[held][:, fit].copy()) for fit, held in folds]
        previous = np.inf
        for cost in COSTS:
            loss = sum(
                _loss(_libsvm(problem, cost).fit(within, problem.y[fit]), across, problem.y[held])
                for (fit, held), (within, across) in zip(folds, blocks, strict=True)
            )
            losses[float(gamma), cost] = loss
            # Large costs are the slow ones: stop once they overfit or change nothing.
            if loss > 1.03 * previous or loss == previous:
                break
            previous = min(previous, loss)
    return min(losses, key=losses.__getitem__)


def _loss(model: Any, kernel: np.ndarray, y: np.ndarray) -> float:
    if isinstance(model, SVR):
        return float(np.sum((model.predict(kernel) - y) ** 2))
    decisions = model.decision_function(kernel)
    if decisions.ndim == 1:
        decisions = np.column_stack([-decisions, decisions]) / 2
    own = y[:, None] == model.classes_
    margins = (decisions * own).sum(axis=1) - np.where(own, -np.inf, decisions).max(axis=1)
    margins = margins[own.any(axis=1)]
    return float(np.sum((margins <= 0) + _HINGE_WEIGHT * np.maximum(0, 1 - margins)))
