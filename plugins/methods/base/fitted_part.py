"""A predictor whose predictions come from a fitted part of it."""

from typing import Protocol

import numpy as np

from benchbed.model import steps as s
from benchbed.plugins.methods.base.estimator import Predictor
from benchbed.plugins.methods.base.links import through


class Part(Protocol):
    def predict(self, X: np.ndarray) -> np.ndarray:
        """(1, rows) means or risks, or (classes, rows) probabilities, for rows like `Problem.X`."""

    def steps(self) -> list[s.Step]:
        """`predict` as (rows, outputs), for a saved model."""


class PredictsByPart(Predictor):
    """`_solve` sets `_part`."""

    _part: Part

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return through(self._to_logits(), self._part.predict(X).T)

    def _output_steps(self) -> list[s.Step]:
        return self._part.steps() + self._to_logits()

    def _to_logits(self) -> list[s.Step]:
        return s.logits(len(self.classes_) if self.task_.has_classes else 0, 1e-300)
