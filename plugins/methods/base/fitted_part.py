"""A predictor whose predictions come from a fitted part of it."""

from typing import Protocol

import numpy as np

from benchbed.model import steps as s
from benchbed.model.predictions import CrossValidated
from benchbed.plugins.methods.base.estimator import Predictor
from benchbed.plugins.methods.base.links import through


class Part(Protocol):
    @property
    def cross_validated(self) -> CrossValidated | None: ...

    def predict(self, X: np.ndarray) -> np.ndarray:
        """(1, rows) means or risks, or (classes, rows) probabilities, for rows like `Problem.X`."""

    def steps(self) -> list[s.Step]:
        """`predict` as (rows, outputs), for a saved model."""


class PredictsByPart(Predictor):
    """`_solve` sets `_part`."""

    _part: Part

    @property
    def cross_validated_(self) -> CrossValidated | None:
        """In the caller's units and order of classes. Rows of zero weight are not counted."""
        if (own := self._part.cross_validated) is None:
            return None
        if self.task_.has_classes:
            return CrossValidated(own.rows, own.expected[:, self._code_of_class])
        return CrossValidated(own.rows, s.run(self._in_user_units, own.expected))

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return through(self._to_logits(), self._part.predict(X).T)

    def _output_steps(self) -> list[s.Step]:
        return self._part.steps() + self._to_logits()

    def _to_logits(self) -> list[s.Step]:
        return s.logits(len(self.classes_) if self.task_.has_classes else 0, 1e-300)
