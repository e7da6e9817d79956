"""A ridge-penalised generalised linear model, for any family whose loss has one output."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from benchbed.model import steps as s
from benchbed.outcomes import Loss
from benchbed.plugins.methods.base.curves import ridge_columns
from benchbed.plugins.methods.base.links import inverse_link
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.sampling import sample

_PENALTIES = np.logspace(4, -0.5, 10)
_TUNING_ROWS, _FINAL_ROWS = 3000, 30_000
_LANDMARKS = 200
#: Kernel widths, as multiples of 1 / (number of columns that vary).
_GAMMA_FACTORS = (1 / 4, 1.0)
#: The held-out log likelihood by which a kernel must beat the linear model.
_KERNEL_MARGIN = 2.0


class RidgeFit(NamedTuple):
    #: From rows laid out like `Problem.X` to what `Predictor._output_steps` gives.
    steps: list[s.Step]
    #: The model's kind and its chosen parameters.
    chosen: dict[str, str | float]


def fit_ridge_glm(problem: Problem, cv: int, kernel: bool) -> RidgeFit:
    """Inner folds choose the penalty and, with `kernel`, whether RBF features join the columns."""
    tuning, linear = sample(problem, _TUNING_ROWS), ridge_columns(problem)
    candidates: dict[float | None, list[s.Step]] = {None: linear}
    unit = 1 / max(1, int(np.count_nonzero(tuning.X.any(axis=0))))
    for gamma in unit * np.array(_GAMMA_FACTORS) if kernel else ():
        candidates[float(gamma)] = [s.Join([linear, _kernel_features(tuning, gamma)])]
    losses = {
        gamma: _held_out_losses(s.run(steps, tuning.X), tuning, cv) + _KERNEL_MARGIN * bool(gamma)
        for gamma, steps in candidates.items()
    }
    best = min(losses, key=lambda gamma: losses[gamma].min())
    penalty, final = float(_PENALTIES[losses[best].argmin()]), sample(problem, _FINAL_ROWS)
    [last] = _path(s.run(candidates[best], final.X), _Rows.of(final, problem.loss), [penalty])
    steps = [*candidates[best], last]
    steps += inverse_link(problem, lambda X: s.run(steps, X)[:, 0])
    name = f"{'a' if best is None else 'a kernel'} {problem.task.model_name} model"
    chosen: dict[str, str | float] = {"model": name, "penalty": penalty}
    return RidgeFit(steps, chosen if best is None else chosen | {"gamma": best})


def glm_path(columns: np.ndarray, problem: Problem, penalties: np.ndarray) -> Iterator[s.Linear]:
    """The model of `problem.loss` on `columns`, at each penalty."""
    return _path(columns, _Rows.of(problem, problem.loss), penalties)


def _kernel_features(problem: Problem, gamma: float) -> list[s.Step]:
    """Nystroem's, scaled so that the ridge weighs them against the plain columns."""
    rows = np.random.default_rng(problem.seed).permutation(len(problem.y))[:_LANDMARKS]
    kernel = s.Kernel(problem.X[rows], gamma)
    values, vectors = np.linalg.eigh(kernel(kernel.centres))
    kept = values > 1e-6 * values[-1]
    return [kernel, s.Linear(vectors[:, kept] * np.sqrt(4 * problem.X.shape[1] / values[kept]))]


def _held_out_losses(columns: np.ndarray, problem: Problem, cv: int) -> np.ndarray:
    """For each penalty, what the validation rows add to the training rows' summed loss.

    For Cox's loss, a fold's own risk sets would be too small (Verweij and van Houwelingen).
    """
    losses, every = np.zeros(len(_PENALTIES)), _Rows.of(problem, problem.loss)
    for train, test in problem.folds(cv):
        both = np.concatenate([train, test])
        own, joint = every.at(train), every.at(both)
        for k, step in enumerate(_path(columns[train], own, _PENALTIES)):
            outputs = step(columns)[:, 0]
            losses[k] += joint.summed_loss(outputs[both]) - own.summed_loss(outputs[train])
    return losses


class _Rows(NamedTuple):
    loss: Loss
    y: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, problem: Problem, loss: Loss) -> "_Rows":
        return cls(loss, loss.encode(problem.y), problem.design.row_weights(len(problem.y)))

    def at(self, rows: np.ndarray) -> "_Rows":
        return _Rows(self.loss, self.y[rows], self.weights[rows])

    def summed_loss(self, outputs: np.ndarray) -> float:
        return float(self.weights @ self.loss.per_row(outputs, self.y, self.weights))

    def derivatives(self, outputs: np.ndarray) -> np.ndarray:
        return self.weights * np.array(self.loss.derivatives(outputs, self.y, self.weights))


def _path(
    columns: np.ndarray, rows: _Rows, penalties: Sequence[float] | np.ndarray
) -> Iterator[s.Linear]:
    """The model at each penalty. Principal axes make each problem nearly round."""
    left, sizes, right = np.linalg.svd(columns - columns.mean(axis=0), full_matrices=False)
    scores = np.column_stack([np.ones(len(left)), left * sizes])
    along = np.zeros(scores.shape[1])
    curvatures = np.square(scores).sum(axis=0) * rows.derivatives(scores @ along)[1].mean()

    def loss(theta: np.ndarray, unit: np.ndarray, ridge: np.ndarray) -> tuple[float, np.ndarray]:
        outputs = scores @ (along := theta * unit)
        gradient = rows.derivatives(outputs)[0] @ scores + ridge * along
        return rows.summed_loss(outputs) + ridge @ along**2 / 2, gradient * unit

    for penalty in penalties:
        ridge = np.append(1e-9, np.full(len(sizes), penalty))
        unit = 1 / np.sqrt(curvatures + ridge)
        options = {"maxiter": 200, "gtol": 1e-3, "ftol": 0.0}
        found = minimize(loss, along / unit, (unit, ridge), "L-BFGS-B", True, options=options)
        along = found.x * unit
        weights = along[1:] @ right
        yield s.Linear(weights[:, None], along[0] - columns.mean(axis=0) @ weights)
