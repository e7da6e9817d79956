"""The lasso: L1-penalised linear or logistic regression."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, log_expit
from sklearn.linear_model import LogisticRegression, lasso_path

from benchbed.model import steps as s
from benchbed.plugins.methods.base.constraints import at_least
from benchbed.plugins.methods.base.estimator import Predictor, Selector
from benchbed.plugins.methods.base.margins import drop_single_output, signed_targets
from benchbed.plugins.methods.base.penalty_choice import RULES, choose_penalty
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import best_column
from benchbed.tasks import MULTICLASS

N_LAMBDAS = 25
# scikit-learn 1.8 replaced `penalty` by `l1_ratio`.
_L1 = {"penalty": "l1"} if LogisticRegression().l1_ratio is None else {"l1_ratio": 1.0}


@dataclass(kw_only=True, eq=False, repr=False)
class Lasso(Selector, Predictor):
    """Selects the features with a nonzero coefficient at the cross-validated `lambda_`.

    Parameters
    ----------
    cv : number of inner folds.
    rule : "lowest" for the lowest validation loss, "one_se" for the largest lambda within one
        standard error of it.
    """

    cv: int = 5
    rule: str = "lowest"

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Selector._parameter_constraints,
        "cv": [at_least(2)],
        "rule": [RULES],
    }

    def _solve(self, problem: Problem) -> None:
        X, targets = problem.X, signed_targets(problem)
        linear = not problem.task.has_classes
        means = targets if linear else (targets + 1) / 2
        emptying = np.abs(X.T @ (means - means.mean(axis=0))).max() / len(X) or 1.0
        depth = 1e-3 if len(X) > X.shape[1] else 1e-2
        lambdas = 1.01 * emptying * np.geomspace(1, depth, N_LAMBDAS)
        losses = []
        for fit, held in problem.folds(self.cv):
            weights, offsets = _paths(X[fit], targets[fit], lambdas, linear, problem.seed)
            outputs = X[held] @ weights + offsets[:, None]
            loss = (outputs - targets[held]) ** 2 if linear else -log_expit(outputs * targets[held])
            losses.append(loss.mean(axis=(1, 2)))
        self.lambda_ = float(lambdas[choose_penalty(np.array(losses), self.rule)])
        (self._weights,), (self._offsets,) = _paths(
            X, targets, np.array([self.lambda_]), linear, problem.seed
        )
        outputs = X @ self._weights + self._offsets
        pull = np.abs(X.T @ (means - (outputs if linear else expit(outputs)))) / len(X)
        # The gradient equals lambda on selected columns, and orders the others by how nearly
        # they enter.
        scores = np.abs(self._weights) + np.minimum(pull, self.lambda_)
        self._answer(
            best_column(problem, self._weights.any(axis=1)),
            best_column(problem, scores.max(axis=1)),
        )

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        outputs = X @ self._weights + self._offsets
        return log_expit(outputs) if self.task_ == MULTICLASS else drop_single_output(outputs)

    def _output_steps(self) -> list[s.Step]:
        steps = s.network([self._weights], [self._offsets])
        return [*steps, s.Apply("log_sigmoid")] if self.task_ == MULTICLASS else steps


def _paths(
    X: np.ndarray, targets: np.ndarray, lambdas: np.ndarray, linear: bool, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (lambdas, columns, outputs) and offsets (lambdas, outputs)."""
    if linear:
        centre, y = X.mean(axis=0), targets[:, 0]
        weights = lasso_path(
            X - centre, y - y.mean(), alphas=lambdas, max_iter=10_000, random_state=seed
        )[1].T
        return weights[:, :, None], (y.mean() - weights @ centre)[:, None]
    weights = np.zeros((len(lambdas), X.shape[1], targets.shape[1]))
    offsets = np.zeros((len(lambdas), targets.shape[1]))
    for output, signs in enumerate(targets.T):
        if np.ptp(signs) == 0:
            offsets[:, output] = signs[0] * np.log(len(X) + 1)
            continue
        for step, penalty in enumerate(lambdas):
            # liblinear penalises the intercept; a large constant column makes that negligible.
            model = LogisticRegression(
                C=1 / (penalty * len(X)),
                solver="liblinear",
                intercept_scaling=30,
                max_iter=1000,
                random_state=seed,
                **_L1,
            ).fit(X, signs)
            weights[step, :, output], offsets[step, output] = model.coef_[0], model.intercept_[0]
    return weights, offsets
