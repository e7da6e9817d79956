"""The lasso: the generalised linear model of the outcome's family, with an L1 penalty."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.linear_model import lasso_path

from benchbed import sparsity
from benchbed.linalg import orthonormal
from benchbed.model import steps as s
from benchbed.model_selection import Split
from benchbed.outcomes import Loss
from benchbed.outcomes.classes import CrossEntropy
from benchbed.outcomes.numeric import SquaredError
from benchbed.plugins.methods.base.constraints import at_least
from benchbed.plugins.methods.base.curves import curve_steps
from benchbed.plugins.methods.base.estimator import Predictor, Selector
from benchbed.plugins.methods.base.links import inverse_link, through
from benchbed.plugins.methods.base.penalty_choice import RULES, choose_penalty
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import best_column

N_LAMBDAS = 25
#: Newton's method stops at this many steps, or when one lowers the objective by less than that.
_NEWTON_STEPS, _LEAST_GAIN = 30, 1e-6
#: A row's second derivative is raised to this, since its step is divided by it.
_LEAST_CURVATURE = 1e-4
#: A sparse table's path ends this many lambdas after the best, since the last cost the most.
_PATIENCE = 2
#: Columns that are this much longer than the others go all but unpenalised.
_FREE_LENGTH = 1e5


@dataclass(kw_only=True, eq=False, repr=False)
class Lasso(Selector, Predictor):
    """Selects the features with a nonzero coefficient at the cross-validated `lambda_`.

    Each of several classes is fitted against the rest. A covariate gets a spline with no penalty.

    Parameters
    ----------
    cv : int, default=5
        Inner folds.
    rule : {"lowest", "one_se"}, default="lowest"
        The lambda of lowest validation loss, or the largest within one standard error of it.
    """

    cv: int = 5
    rule: str = "lowest"

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Selector._parameter_constraints,
        "cv": [at_least(2)],
        "rule": [RULES],
    }
    _handles: ClassVar = {"families", "weights", "adjust", "sparse"}

    def _solve(self, problem: Problem) -> None:
        X, adjusted = problem.X, problem.adjusted[problem.feature_of]
        curves = curve_steps(problem)
        free = s.Join([s.constant(np.ones(1)), *curves])(X)
        candidates = X * ~adjusted if curves else X
        regressions = _regressions(
            problem, candidates.tocsc() if problem.is_sparse else candidates, free
        )

        emptying = max(each.pulls(each.without_candidates()).max() for each in regressions) or 1.0
        depth = 1e-3 if X.shape[0] > X.shape[1] else 1e-2
        lambdas = 1.01 * emptying * np.geomspace(1, depth, N_LAMBDAS)
        chosen = choose_penalty(self._losses(problem, regressions, lambdas), self.rule)
        self.lambda_ = float(lambdas[chosen])

        fitted = np.array([[*each.path(lambdas[: chosen + 1])][-1] for each in regressions])
        weights, free_weights = np.split(fitted.T, [X.shape[1]])
        steps = s.network([weights], [free_weights[0]])
        if curves:
            steps = [s.Sum([steps, [s.Join(curves), s.Linear(free_weights[1:])]])]
        link = inverse_link(problem, lambda X: through(steps, X))
        self._steps = steps + (link if len(regressions) == 1 else [s.Apply("log_sigmoid")])
        pulls = np.array(list(map(_Regression.pulls, regressions, fitted))).T
        # The gradient equals lambda on selected columns, and orders the others by how nearly
        # they enter.
        scores = np.abs(weights) + np.minimum(pulls, self.lambda_)
        self._answer(
            best_column(problem, np.any(weights, axis=1)),
            best_column(problem, scores.max(axis=1)),
        )

    def _losses(
        self, problem: Problem, regressions: list["_Regression"], lambdas: np.ndarray
    ) -> np.ndarray:
        """(folds, lambdas), or fewer of the last."""

        def paths_of(fold: Split) -> list[Iterator[float]]:
            """The classes' regressions share one copy of the fold's rows."""
            tables = [regressions[0].X[rows] for rows in fold]
            parts = [[*map(each.rows, fold, tables)] for each in regressions]
            return [map(held.mean_loss, fit.path(lambdas)) for fit, held in parts]

        folds = map(paths_of, problem.folds(self.cv))
        if not problem.is_sparse:  # One fold at a time.
            return np.array([np.mean([[*each] for each in fold], axis=0) for fold in folds])
        paths = [*folds]
        losses: list[list[float]] = []
        for count in range(len(lambdas)):
            losses.append([float(np.mean([*map(next, fold)])) for fold in paths])
            if count - np.mean(losses, axis=1).argmin() >= _PATIENCE:
                break
        return np.transpose(losses)

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return through(self._steps, X)

    def _output_steps(self) -> list[s.Step]:
        return self._steps


def _regressions(problem: Problem, X: np.ndarray, free: np.ndarray) -> list["_Regression"]:
    weights, loss = problem.design.row_weights(len(free)), problem.loss
    if loss.n_outputs == 1:
        return [_Regression(X, free, loss.encode(problem.y), weights, loss)]
    indicators = np.eye(problem.n_classes)[:, problem.y]
    return [_Regression(X, free, y, weights, CrossEntropy(2)) for y in indicators]


@dataclass(frozen=True, eq=False)
class _Regression:
    """One output. Its coefficients are those of `X`, then those of `free`, with no penalty."""

    X: sparsity.Matrix
    free: np.ndarray
    y: np.ndarray
    #: With a mean of 1.
    weights: np.ndarray
    loss: Loss

    def rows(self, rows: np.ndarray, X: sparsity.Matrix) -> "_Regression":
        """`X` holds those rows."""
        weights = self.weights[rows] / self.weights[rows].mean()
        return _Regression(X, self.free[rows], self.y[rows], weights, self.loss)

    def pulls(self, coefficients: np.ndarray) -> np.ndarray:
        """The size of the gradient by each coefficient of `X`."""
        slopes = self._derivatives(self._outputs(coefficients))[0]
        return np.asarray(np.abs((self.weights * slopes) @ self.X) / len(self.y))

    def without_candidates(self) -> np.ndarray:
        return self._newton(np.zeros(self.X.shape[1] + self.free.shape[1]), np.inf)

    def path(self, lambdas: np.ndarray) -> Iterator[np.ndarray]:
        """The coefficients at each of the descending `lambdas`."""
        coefficients = self.without_candidates()
        if self.loss == SquaredError() and not sparse.issparse(self.X):
            yield from self._quadratic_path(coefficients, lambdas, np.arange(self.X.shape[1]))
            return
        for penalty in lambdas:
            yield (coefficients := self._newton(coefficients, penalty))

    def _outputs(self, coefficients: np.ndarray) -> np.ndarray:
        count = self.X.shape[1]
        return np.asarray(self.X @ coefficients[:count] + self.free @ coefficients[count:])

    def mean_loss(self, coefficients: np.ndarray) -> float:
        losses = self.loss.per_row(self._outputs(coefficients), self.y, self.weights)
        return float(losses @ self.weights) / len(losses)

    def _derivatives(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and second by each row's output. As is usual, a squared error is halved."""
        first, second = self.loss.derivatives(outputs, self.y, self.weights)
        return (first / 2, second / 2) if self.loss == SquaredError() else (first, second)

    def _newton(self, coefficients: np.ndarray, penalty: float) -> np.ndarray:
        """Proximal Newton steps, on the columns that are in the model or pull hard enough."""
        count = self.X.shape[1]

        def objective(at: np.ndarray) -> float:
            size = np.abs(at[:count]).sum()
            return self.mean_loss(at) + (penalty * size if size else 0.0)

        value = objective(coefficients)
        for _ in range(_NEWTON_STEPS):
            working = (coefficients[:count] != 0) | (self.pulls(coefficients) > penalty)
            [goal] = self._quadratic_path(coefficients, np.array([penalty]), working.nonzero()[0])
            for _ in range(10):
                if (lower := objective(goal)) <= value:
                    break
                goal = (goal + coefficients) / 2
            else:
                break
            coefficients, gain, value = goal, value - lower, lower
            if gain < _LEAST_GAIN:
                break
        return coefficients

    def _quadratic_path(
        self, start: np.ndarray, lambdas: np.ndarray, columns: np.ndarray
    ) -> list[np.ndarray]:
        """The lasso on `columns`, for the loss's quadratic approximation at `start`.

        It is weighted least squares, so the free columns can be projected out first.
        """
        outputs, count = self._outputs(start), self.X.shape[1]
        slopes, curvatures = self._derivatives(outputs)
        curvatures = np.maximum(curvatures, _LEAST_CURVATURE)
        root = np.sqrt(self.weights * curvatures)
        free, response = self.free.T * root, outputs - slopes / curvatures
        if sparse.issparse(self.X) and len(columns):
            weighted = (self.X[:, columns] * root[:, None]).tocsc()
            return [
                self._sparse_step(start, each, columns, weighted, free, response * root)
                for each in lambdas
            ]
        table = np.vstack([sparsity.dense(self.X.T[columns]), response]) * root
        explained = table @ free.T @ np.linalg.pinv(free @ free.T, 1e-10, hermitian=True)
        table -= explained @ free
        path = np.zeros((len(lambdas), len(start)))
        if len(columns):
            gram = len(columns) < len(outputs) and table[:-1] @ table[:-1].T
            with config_context(skip_parameter_validation=True):
                path[:, columns] = lasso_path(
                    table[:-1].T,
                    table[-1],
                    alphas=lambdas,
                    precompute=gram,
                    Xy=None if gram is False else table[:-1] @ table[-1],
                    coef_init=start[columns],
                    max_iter=10_000,
                    check_input=False,
                    random_state=0,  # Unused, but None would draw from the global generator.
                )[1].T
        path[:, count:] = explained[-1] - path[:, columns] @ explained[:-1]
        return list(path)

    def _sparse_step(
        self,
        start: np.ndarray,
        penalty: float,
        columns: np.ndarray,
        weighted: sparsity.Matrix,
        free: np.ndarray,
        response: np.ndarray,
    ) -> np.ndarray:
        """Projecting the free columns out would fill in the zeros, so they join the lasso."""
        axes = orthonormal(free, 1e-10)
        length = _FREE_LENGTH * np.sqrt(len(response))
        # A full column with a large mean would be almost the constant, and has few zeros to lose.
        is_full = 2 * np.diff(weighted.indptr) > len(response)
        along = sparse.csc_array((axes @ weighted) * is_full)
        own = weighted - sparse.csc_array(axes.T) @ along
        first = np.append(start[columns], -axes @ (own @ start[columns]) / length)
        with config_context(skip_parameter_validation=True):
            solved = lasso_path(
                sparsity.canonical(sparse.hstack([own, length * axes.T])),
                response - axes @ response @ axes,
                alphas=[penalty],
                coef_init=first,
                max_iter=10_000,
                random_state=0,
            )[1][: len(columns), 0]
        found = np.zeros(len(start))
        found[columns] = solved
        found[self.X.shape[1] :] = np.linalg.lstsq(free.T, response - weighted @ solved)[0]
        return found
