"""Ridge-penalised Cox models, and censored times as rates for the models that fit numbers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from benchbed.design import at_rows
from benchbed.model import steps as s
from benchbed.plugins.methods.base.curves import linear_columns
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.sampling import sample
from benchbed.survival import RiskSets

_PENALTIES = np.logspace(4, -0.5, 10)
_TUNING_ROWS, _FINAL_ROWS = 3000, 30_000
_LANDMARKS = 200
#: Kernel widths, as multiples of 1 / (number of columns that vary).
_GAMMA_FACTORS = (1 / 4, 1.0)
#: The held-out log likelihood by which a kernel must beat the linear model.
_KERNEL_MARGIN = 2.0


class CoxFit(NamedTuple):
    #: From rows laid out like `Problem.X` to their (rows, 1) log hazard ratios.
    steps: list[s.Step]
    #: The model's kind and its chosen parameters.
    chosen: dict[str, str | float]


def fit_cox(problem: Problem, cv: int, kernel: bool) -> CoxFit:
    """Inner folds choose the penalty and, with `kernel`, whether RBF features join the columns."""
    tuning, linear = sample(problem, _TUNING_ROWS), linear_columns(problem)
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
    columns = s.run(candidates[best], final.X)
    [weights] = _path(columns, RiskSets(final.y, final.weights), [penalty])
    steps = [*candidates[best], s.Linear(weights[:, None], -columns.mean(axis=0) @ weights)]
    if best is None:
        return CoxFit(steps, {"model": "a Cox model", "penalty": penalty})
    return CoxFit(steps, {"model": "a kernel Cox model", "penalty": penalty, "gamma": best})


def _kernel_features(problem: Problem, gamma: float) -> list[s.Step]:
    """Nystroem's, scaled so that the ridge weighs them against the plain columns."""
    rows = np.random.default_rng(problem.seed).permutation(len(problem.y))[:_LANDMARKS]
    kernel = s.Kernel(problem.X[rows], gamma)
    values, vectors = np.linalg.eigh(kernel(kernel.centres))
    kept = values > 1e-6 * values[-1]
    return [kernel, s.Linear(vectors[:, kept] * np.sqrt(4 * problem.X.shape[1] / values[kept]))]


def _held_out_losses(columns: np.ndarray, problem: Problem, cv: int) -> np.ndarray:
    """For each penalty, what the validation rows add to the training rows' partial likelihood.

    A fold's own risk sets would be too small (Verweij and van Houwelingen).
    """
    losses = np.zeros(len(_PENALTIES))
    for train, test in problem.folds(cv):
        both = np.concatenate([train, test])
        own, joint = (RiskSets(problem.y[r], at_rows(problem.weights, r)) for r in (train, both))
        for k, weights in enumerate(_path(columns[train], own, _PENALTIES)):
            risk = columns @ weights
            losses[k] += joint.cox_loss(risk[both])[0] - own.cox_loss(risk[train])[0]
    return losses


def _path(
    columns: np.ndarray, sets: RiskSets, penalties: Sequence[float] | np.ndarray
) -> Iterator[np.ndarray]:
    """The coefficients at each penalty. Principal axes make each problem nearly round."""
    left, sizes, right = np.linalg.svd(columns - columns.mean(axis=0), full_matrices=False)
    scores, along = left * sizes, np.zeros(len(sizes))

    def loss(theta: np.ndarray, unit: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
        along = theta * unit
        value, gradient = sets.cox_loss(scores @ along)
        return value + penalty / 2 * along @ along, (gradient @ scores + penalty * along) * unit

    for penalty in penalties:
        unit = 1 / np.sqrt(sizes**2 * sets.events.sum() / len(columns) + penalty)
        options = {"maxiter": 200, "gtol": 1e-3, "ftol": 0.0}
        found = minimize(loss, along / unit, (unit, penalty), "L-BFGS-B", True, options=options)
        along = found.x * unit
        yield along @ right


def as_rates(
    y: np.ndarray, weights: np.ndarray | None, risk: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's events per unit of baseline hazard, and that exposure as its weight.

    Their weighted mean over some rows is those rows' hazard ratio (LeBlanc and Crowley).
    """
    sets = RiskSets(y, weights)
    hazard = np.exp(sets.log_hazard(np.zeros(len(y)) if risk is None else risk, y["time"]))
    exposure = np.maximum(hazard, 1e-9)  # Zero for a row that was censored before any event.
    return y["event"] / exposure, sets.weights * exposure
