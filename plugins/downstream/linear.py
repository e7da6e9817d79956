"""The generalised linear model of the outcome's family, with a ridge penalty."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from benchbed.errors import UnsuitableError
from benchbed.model import steps as s
from benchbed.plugins.downstream._tuned import Tuned
from benchbed.plugins.methods.base.curves import ridge_columns
from benchbed.plugins.methods.base.links import through
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.ridge_glm import fit_ridge_glm


class Linear(Tuned):
    """Covariates go unpenalised, and may curve."""

    _handles: ClassVar = {"families", "weights", "adjust"}

    def _solve(self, problem: Problem) -> None:
        # scikit-learn has the models for classes and plain numbers.
        self._is_own = problem.task.plain != problem.task
        if self._is_own:
            self._steps, self.best_params_ = fit_ridge_glm(problem, self.cv, kernel=False)
        else:
            self._steps = ridge_columns(problem)
            super()._solve(replace(problem, X=s.run(self._steps, problem.X)))

    def _candidates(self, problem: Problem) -> list[Any]:
        penalties = [10.0**power for power in range(4, -3, -1)]
        if problem.n_classes:
            # Unpenalised columns are on another scale, which only Newton's method does not mind.
            solver = "newton-cg" if problem.adjusted.any() else "lbfgs"
            return [
                LogisticRegression(C=1 / each, solver=solver, max_iter=300) for each in penalties
            ]
        return [Ridge(penalty) for penalty in penalties]

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return through(self._steps, X) if self._is_own else super()._outputs(s.run(self._steps, X))

    def _output_steps(self) -> list[s.Step]:
        return self._steps + ([] if self._is_own else super()._output_steps())


class Cox(Linear):
    """A Cox model whose ridge penalty is cross-validated."""

    def _solve(self, problem: Problem) -> None:
        if not problem.task.is_censored:
            raise UnsuitableError("A Cox model needs censored times, which dataset.event marks.")
        super()._solve(problem)
