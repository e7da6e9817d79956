"""The panel's model as an estimator of its own, for a selection that is already made."""

from typing import ClassVar

from benchbed.plugins.methods.base.fitted_part import PredictsByPart
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.panel.search import refit


class PanelPredictor(PredictsByPart):
    """Predicts from every column that it is given."""

    _handles: ClassVar = {"families", "weights", "adjust"}

    def _solve(self, problem: Problem) -> None:
        self._part = refit(problem)
