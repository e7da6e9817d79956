"""Group lasso on a spline expansion of each feature: an additive model, solved to optimality.

minimise  |targets - basis @ W|^2 / (2 rows) + lambda * sum over features k of sqrt(size_k) |W_k|
"""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.interpolate import BSpline

from benchbed.errors import UnsuitableError
from benchbed.model import steps as s
from benchbed.plugins.methods.base.constraints import (
    at_least,
)
from benchbed.plugins.methods.base.estimator import Selector
from benchbed.plugins.methods.base.margins import (
    MarginPredictor,
    drop_single_output,
    signed_targets,
)
from benchbed.plugins.methods.base.penalty_choice import RULES, choose_penalty
from benchbed.plugins.methods.base.problem import Problem

#: Basis functions times outputs. An interior-point step costs the cube of this.
MAX_COEFFICIENTS = 1200
LAMBDA_SHARES = np.geomspace(1.01, 0.003, 16)
_DEGREE = 3
# The path ends this many lambdas after its lowest validation loss.
_PATIENCE = 2


@dataclass(kw_only=True, eq=False, repr=False)
class ConvexGroupLasso(Selector, MarginPredictor):
    """What a model without interactions can find. Classes are fitted as -1 and 1.

    Parameters
    ----------
    n_knots : int, default=4
        Knots of each column's cubic spline, at its quantiles, the ends included.
    cv : int, default=5
        Inner folds.
    rule : {"one_se", "lowest"}, default="one_se"
        The largest lambda within one standard error of the lowest validation loss, or the lowest.
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" infers it from `y`.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    support_ : bool array of shape (columns,)
        The selection, as `get_support` gives it.
    feature_importances_ : array of shape (columns,)
        The strength of each feature's splines before shrinkage. Those above `lambda_` are selected.
    lambda_ : float
        The chosen penalty.
    duality_gap_ : float
        A bound on how far the returned model's objective is from the least possible.
    classes_ : array of shape (classes,)
        For classification only.
    """

    n_knots: int = 4
    cv: int = 5
    rule: str = "one_se"

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Selector._parameter_constraints,
        "n_knots": [at_least(2)],
        "cv": [at_least(2)],
        "rule": [RULES],
    }

    def _solve(self, problem: Problem) -> None:
        targets = signed_targets(problem)
        self._expansions, size = [], 0
        for feature in range(problem.n_features):
            columns = np.flatnonzero(problem.feature_of == feature)
            self._expansions.append(_Expansion(problem.X, columns, self.n_knots))
            size += self._expansions[-1].size * targets.shape[1]
            if size > MAX_COEFFICIENTS:
                raise UnsuitableError(
                    f"The splines of {problem.X.shape[1]} columns need more than the "
                    f"{MAX_COEFFICIENTS} coefficients that convex_gl takes. Use method=lasso, "
                    "or fewer columns through method.features_from."
                )
        basis = self._expand(problem.X)
        sizes = np.array([expansion.size for expansion in self._expansions])
        whole = _GroupLasso(basis, targets, sizes)
        lambdas = (whole.emptying_lambda or 1.0) * LAMBDA_SHARES
        folds = [
            (_GroupLasso(basis[fit], targets[fit], sizes), basis[held], targets[held])
            for fit, held in problem.folds(self.cv)
        ]
        losses: list[list[float]] = []
        for step, penalty in enumerate(lambdas):
            losses.append([fold.validation_loss(penalty, *held) for fold, *held in folds])
            if step - np.mean(losses, axis=1).argmin() >= _PATIENCE and step > 2 * _PATIENCE:
                break
        self.lambda_ = float(lambdas[choose_penalty(np.transpose(losses), self.rule)])
        weights = whole.solve(self.lambda_)
        # With orthonormal blocks this is a proximal step. It leaves the optimum where it is, and
        # makes exact the zeros that an interior-point solver only approaches.
        scores = whole.strengths(weights + whole.descent(weights))
        selected = scores > self.lambda_
        self._weights = weights * np.repeat(selected, sizes)[:, None]
        self._offsets = whole.offsets(self._weights)
        self.duality_gap_ = whole.duality_gap(self._weights, self.lambda_)
        self._answer(selected, scores)

    def _expand(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([expansion(X) for expansion in self._expansions])

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return drop_single_output(self._expand(X) @ self._weights + self._offsets)

    def _output_steps(self) -> list[s.Step]:
        branches, offsets = list[list[s.Step]](), self._offsets
        ends = np.cumsum([expansion.size for expansion in self._expansions])
        for expansion, weights in zip(
            self._expansions, np.split(self._weights, ends[:-1]), strict=True
        ):
            if weights.any():
                coefficients = expansion.rotation @ weights
                branches += expansion.steps(coefficients)
                offsets = offsets - expansion.mean @ coefficients
        return [s.Sum([s.constant(offsets), *branches])]


class _Expansion:
    """One feature's splines: centred, orthonormal on the training rows, and flat beyond them."""

    def __init__(self, X: np.ndarray, columns: np.ndarray, n_knots: int) -> None:
        shares = np.linspace(0, 1, n_knots)
        self.knots = {
            column: np.unique(np.quantile(X[:, column], shares, method="nearest"))
            for column in columns
            if X[:, column].any()
        }
        splines = self._splines(X)
        self.mean = splines.mean(axis=0)
        _, spreads, axes = np.linalg.svd((splines - self.mean) / len(X) ** 0.5, full_matrices=False)
        self.rotation = axes[spreads > 1e-6].T / spreads[spreads > 1e-6]
        self.size = self.rotation.shape[1]

    def _splines(self, X: np.ndarray) -> np.ndarray:
        blocks = [np.zeros((len(X), 1))]
        for column, knots in self.knots.items():
            values = X[:, column].clip(knots[0], knots[-1])
            padded = np.pad(knots, _DEGREE, mode="edge")
            blocks.append(BSpline.design_matrix(values, padded, _DEGREE).toarray())
        return np.hstack(blocks)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return (self._splines(X) - self.mean) @ self.rotation

    def steps(self, coefficients: np.ndarray) -> list[list[s.Step]]:
        """The curve of each column, given a row of `coefficients` for each of `_splines`."""
        starts = np.cumsum([1, *(len(knots) + _DEGREE - 1 for knots in self.knots.values())])
        parts = zip(self.knots.items(), np.split(coefficients, starts)[1:-1], strict=True)
        return [[s.Spline(column, knots, _DEGREE, part)] for (column, knots), part in parts]


class _GroupLasso:
    """The problem on some rows. It holds only their moments, so its size is free of theirs."""

    def __init__(self, basis: np.ndarray, targets: np.ndarray, sizes: np.ndarray) -> None:
        self.basis_mean, self.target_mean = basis.mean(axis=0), targets.mean(axis=0)
        basis, targets = basis - self.basis_mean, targets - self.target_mean
        self.gram, self.cross = basis.T @ basis / len(basis), basis.T @ targets / len(basis)
        self.variance = float(np.sum(targets**2)) / len(basis)
        self.sizes, self.feature_of = sizes, np.repeat(np.arange(len(sizes)), sizes)
        self.emptying_lambda = float(self.strengths(self.cross).max())
        self._program: Any = None

    def strengths(self, values: np.ndarray) -> np.ndarray:
        """Each feature's norm, over the root of its size."""
        squares = np.bincount(self.feature_of, np.sum(values**2, axis=1), len(self.sizes))
        return np.sqrt(squares / np.maximum(self.sizes, 1))

    def descent(self, weights: np.ndarray) -> np.ndarray:
        return self.cross - self.gram @ weights

    def offsets(self, weights: np.ndarray) -> np.ndarray:
        return self.target_mean - self.basis_mean @ weights

    def validation_loss(self, penalty: float, basis: np.ndarray, targets: np.ndarray) -> float:
        weights = self.solve(penalty)
        return float(np.mean((basis @ weights + self.offsets(weights) - targets) ** 2))

    def duality_gap(self, weights: np.ndarray, penalty: float) -> float:
        """The objective, less the dual's value at the residual shrunk until it is feasible."""
        descent = self.descent(weights)
        unexplained = self.variance - np.sum(self.cross * weights)
        residual = unexplained - np.sum(descent * weights)
        shrink = penalty / max(penalty, self.strengths(descent).max())
        primal = residual / 2 + penalty * self.sizes @ self.strengths(weights)
        return float(primal - (shrink * unexplained - shrink**2 * residual / 2))

    def solve(self, penalty: float) -> np.ndarray:
        """The optimal (basis functions, outputs) weights."""
        if penalty >= self.emptying_lambda:
            return np.zeros_like(self.cross)
        import cvxpy as cp

        program = self._program = self._program or self._formulate()
        program.param_dict["penalty"].value = penalty
        # A warm start would keep the scaling of the first lambda, which loses accuracy.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            program.solve(cp.CLARABEL, warm_start=False, max_threads=1)
        weights = np.asarray(program.var_dict["weights"].value)
        # Where the solver doubts its last digits, the duality gap decides.
        nearly = program.status == cp.OPTIMAL_INACCURATE
        if program.status == cp.OPTIMAL or (nearly and self.duality_gap(weights, penalty) < 1e-4):
            return weights
        raise ArithmeticError(f"The solver certified no optimum: it is {program.status}.")

    def _formulate(self) -> Any:
        import cvxpy as cp

        weights = cp.Variable(self.cross.shape, name="weights")
        loss = sum(
            cp.quad_form(weights[:, output], self.gram, assume_PSD=True) / 2
            - self.cross[:, output] @ weights[:, output]
            for output in range(self.cross.shape[1])
        )
        norms = [
            size**0.5 * cp.norm(weights[end - size : end], "fro")
            for size, end in zip(self.sizes, np.cumsum(self.sizes), strict=True)
            if size
        ]
        penalty = cp.Parameter(nonneg=True, name="penalty")
        return cp.Problem(cp.Minimize(loss + penalty * cp.sum(cp.hstack(norms))))
