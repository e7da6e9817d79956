"""Ridge regression, a kernel model, extra trees and boosting, stacked inside the training rows."""

from typing import Any, ClassVar

import numpy as np
from sklearn import config_context

from benchbed.plugins.downstream.stack.model import Stack
from benchbed.plugins.methods.base.constraints import COUNT
from benchbed.plugins.methods.base.estimator import Selector
from benchbed.plugins.methods.base.fitted_part import PredictsByPart
from benchbed.plugins.methods.base.problem import Problem


class BestModel(PredictsByPart):
    """For any family. benchbed/explanation/README.md describes it.

    `best_params_` has each member's share, and as "model" the member with the largest.
    """

    _handles: ClassVar = {"families", "weights", "adjust", "sparse"}

    def __init__(self, *, task: str = "auto", random_state: Any = None) -> None:
        self.task = task
        self.random_state = random_state

    def _solve(self, problem: Problem) -> None:
        self._stack(problem, None)

    def _stack(self, problem: Problem, size: int | None) -> Stack:
        # The data was checked once already; checking it again is much of a small fit's cost.
        with config_context(assume_finite=True, skip_parameter_validation=True):
            self._part = stack = Stack(problem, size)
        self.best_params_ = {"model": next(iter(stack.shares)), **stack.shares}
        return stack


class BestPanel(Selector, BestModel):
    """The same on the covariates and the `size` features that extra trees use most."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **BestModel._parameter_constraints,
        "size": [COUNT],
    }

    def __init__(self, *, size: int = 10, task: str = "auto", random_state: Any = None) -> None:
        super().__init__(task=task, random_state=random_state)
        self.size = size

    def _solve(self, problem: Problem) -> None:
        features = self._stack(problem, self.size).features
        self._answer(features, features.astype(np.float64))
