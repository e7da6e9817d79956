"""A fitted model: its preparation, its selection and its predictor."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchbed.data.encoded import Schema
from benchbed.errors import UserError
from benchbed.estimators.reading import as_numbers
from benchbed.preprocessing import Preprocessor


class Predictions(NamedTuple):
    #: (rows,) class codes, or numbers.
    values: np.ndarray
    #: (rows, classes), higher meaning likelier. None when the predictor gives none.
    class_scores: np.ndarray | None


@dataclass(frozen=True, eq=False)
class FittedModel:
    schema: Schema
    #: Gives the predictor's columns, and so names the features that it reads.
    preprocessor: Preprocessor
    #: None after an empty selection.
    predictor: Any
    #: The best prediction from no feature, and the training rows' share of each class.
    guess: float
    class_shares: np.ndarray

    @property
    def features(self) -> list[str]:
        """The columns that a new table must have."""
        return [self.schema.features[j] for j in np.unique(self.preprocessor.feature_of)]

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """The class label or the number, for each row of a raw table."""
        values = self.predict_encoded(self.schema.encode(frame, self.features)).values
        return np.array(self.schema.classes)[values.astype(int)] if self.schema.classes else values

    def predict_encoded(self, values: np.ndarray) -> Predictions:
        """For rows laid out like `Encoded.values`. What the predictor returns is checked here."""
        n_rows, n_classes = len(values), len(self.class_shares)
        if self.predictor is None or not n_rows:
            shares = np.tile(self.class_shares, (n_rows, 1)) if n_classes else None
            return Predictions(np.full(n_rows, self.guess), shares)
        X = self.preprocessor.transform(values)
        answer = self.predictor.predict(X.copy())
        column = np.asarray(answer, dtype=object).shape == (n_rows, 1)
        predictions = as_numbers(np.ravel(answer) if column else answer, "predict()", (n_rows,))
        if not np.isfinite(predictions).all():
            raise UserError("Its predictions are not all finite numbers.")
        if not n_classes:
            return Predictions(predictions, None)
        if len(strange := np.setdiff1d(predictions, np.flatnonzero(self.class_shares))):
            raise UserError(
                f"predict() gave {strange[0]:g}, which is not a class of the training rows. "
                "Return the codes that fit was given, and probabilities from predict_proba."
            )
        return Predictions(predictions, self._class_scores(X))

    def _class_scores(self, X: np.ndarray) -> np.ndarray | None:
        names = [n for n in ("predict_proba", "decision_function") if hasattr(self.predictor, n)]
        if not names:
            return None
        seen, name = np.flatnonzero(self.class_shares), f"{names[0]}()"
        answer = getattr(self.predictor, names[0])(X)
        if names[0] == "decision_function" and len(seen) == 2 and np.ndim(answer) == 1:
            answer = np.outer(as_numbers(answer, name, (len(X),)), [-1, 1])
        scores = as_numbers(answer, name, (len(X), len(seen)))
        if np.isnan(scores).any():
            raise UserError(f"{name} gave NaN.")
        sums_to_one = scores.min() >= -1e-6 and np.allclose(scores.sum(axis=1), 1, atol=1e-4)
        if names[0] == "predict_proba" and not sums_to_one:
            raise UserError(f"Each row of {name} must hold probabilities that add up to 1.")
        # A class that is absent from the training rows scores the same in every row.
        complete = np.zeros((len(X), len(self.class_shares)))
        complete[:, seen] = np.clip(scores, -1e150, 1e150)
        return complete
