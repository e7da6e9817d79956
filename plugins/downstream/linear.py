"""Ridge, logistic or Cox regression."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from benchbed.errors import UnsuitableError
from benchbed.model import steps as s
from benchbed.plugins.downstream._tuned import Tuned
from benchbed.plugins.methods.base.cox import fit_cox
from benchbed.plugins.methods.base.curves import linear_columns
from benchbed.plugins.methods.base.problem import Problem
from benchbed.tasks import SURVIVAL


class Linear(Tuned):
    """Adjusted columns go unpenalised, and may curve."""

    _handles: ClassVar = {"survival", "weights", "adjust"}

    def _solve(self, problem: Problem) -> None:
        if problem.task == SURVIVAL:
            self._steps, self.best_params_ = fit_cox(problem, self.cv, kernel=False)
        else:
            self._steps = linear_columns(problem)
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
        values = s.run(self._steps, X)
        return values[:, 0] if self.task_ == SURVIVAL else super()._outputs(values)

    def _output_steps(self) -> list[s.Step]:
        return self._steps + ([] if self.task_ == SURVIVAL else super()._output_steps())


class Cox(Linear):
    """A Cox model whose ridge penalty is cross-validated. Tied times follow Breslow."""

    def _solve(self, problem: Problem) -> None:
        if problem.task != SURVIVAL:
            raise UnsuitableError("A Cox model needs censored times, which dataset.event marks.")
        super()._solve(problem)
