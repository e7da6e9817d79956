"""scikit-learn's scorers, applied to recorded predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.utils.metaestimators import available_if

from benchbed.record import Record


@dataclass(frozen=True)
class Scorer:
    name: str

    def __call__(
        self,
        record: Record,
        y_true: np.ndarray,
        y_pred: np.ndarray,
        y_score: np.ndarray | None = None,
        probabilities: np.ndarray | None = None,
        sample_weight: np.ndarray | None = None,
    ) -> float:
        if record.events is not None:
            raise ValueError("scikit-learn's scorers do not take censored times.")
        model: Any = _RecordedRegressor(y_pred)
        if record.task.has_classes:
            model = _RecordedClassifier(y_pred, y_score, probabilities)
            model.classes_ = np.arange(len(record.classes))
        try:
            return float(get_scorer(self.name)(model, y_true[:, None], y_true, sample_weight))
        except AttributeError as error:
            raise ValueError("It needs class probabilities, and the model gives none.") from error


@dataclass
class _RecordedRegressor(RegressorMixin, BaseEstimator):
    predictions: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predictions


@dataclass
class _RecordedClassifier(ClassifierMixin, BaseEstimator):
    predictions: np.ndarray
    scores: np.ndarray | None
    probabilities: np.ndarray | None

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predictions

    @available_if(lambda self: self.scores is not None)
    def decision_function(self, X: np.ndarray) -> np.ndarray | None:
        return self.scores

    @available_if(lambda self: self.probabilities is not None)
    def predict_proba(self, X: np.ndarray) -> np.ndarray | None:
        return self.probabilities
