"""For models that fit classes as -1 and 1, and answer with margins."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from benchbed.plugins.methods.base.estimator import Predictor
from benchbed.plugins.methods.base.problem import Problem
from benchbed.tasks import BINARY


class MarginPredictor(Predictor):
    """Offers `decision_function` in place of `predict_proba`."""

    @available_if(Predictor._classifies)
    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Shape (rows,), for the second of two classes, or (rows, classes)."""
        return self._logits(X)

    @available_if(lambda _: False)
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Not offered: margins are not calibrated probabilities."""
        raise AttributeError("predict_proba")


def signed_targets(problem: Problem) -> np.ndarray:
    """Shape (rows, outputs): the standardised target, or -1 and 1 for a class against the rest."""
    if not problem.task.has_classes:
        return problem.y[:, None]
    signs = 2 * np.eye(problem.n_classes)[problem.y] - 1
    return signs[:, 1:] if problem.task == BINARY else signs


def drop_single_output(outputs: np.ndarray) -> np.ndarray:
    """From (rows, outputs) to the shape that `Predictor._outputs` returns."""
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs
