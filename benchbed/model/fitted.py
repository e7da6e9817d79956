"""A fitted model: its preparation, its selection and its predictor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from benchbed import sparsity
from benchbed.data.encoded import Encoded, Schema
from benchbed.errors import UserError
from benchbed.estimators.reading import as_numbers
from benchbed.model.calibration import CALIBRATIONS, Calibration, Predictions, Risks
from benchbed.model.outcome_columns import OutcomeColumns
from benchbed.model.steps import first_columns
from benchbed.preprocessing import Preprocessor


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
    #: None until `calibrated`.
    calibration: Calibration | None = None
    #: The features that it needs, by position, with the least and greatest training value of each
    #: (NaN if it had none). None until `reading`.
    ranges: Mapping[int, tuple[float, float]] | None = None
    #: None in a model of format 1.
    target: OutcomeColumns | None = None

    @property
    def needed(self) -> list[int]:
        """The positions of the features that a new table must have."""
        given = self.preprocessor.feature_of if self.ranges is None else list(self.ranges)
        return [int(j) for j in np.unique(given)]

    @property
    def taken(self) -> list[int]:
        """The features that the predictor's steps begin by taking, or else all that it is given."""
        given = self.preprocessor.feature_of
        if hasattr(self.predictor, "to_steps"):
            given = given[first_columns(self.predictor.to_steps(), len(given))[0]]
        return [int(j) for j in np.unique(given)]

    @property
    def output(self) -> Calibration:
        """The calibration, or one that has learnt nothing."""
        unfitted = CALIBRATIONS[self.schema.task.kind].unfitted(self.schema)
        # The classes' shares need no calibration, whatever the splits' predictors did.
        is_shares = self.predictor is None and self.schema.task.has_classes
        return unfitted if self.calibration is None or is_shares else self.calibration

    def calibrated(
        self,
        held_out: Predictions,
        y: np.ndarray,
        rows: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> Self:
        """Learn from the same procedure's predictions of rows that it was not fitted on.

        `y` holds their encoded targets. `rows` numbers them, so that a repeated row counts once.
        """
        if not len(y):
            return self
        n_rows = len(y if rows is None else np.unique(rows))
        if weights is not None:  # Uneven weights leave less evidence, by Kish's formula.
            n_rows = max(round(n_rows * weights.mean() ** 2 / np.mean(weights**2)), 1)
        unfitted = replace(self, calibration=None).output
        return replace(self, calibration=unfitted.fit(held_out, np.asarray(y), n_rows, weights))

    def with_baseline(self, data: Encoded, rows: np.ndarray, held_out: np.ndarray | None) -> Self:
        """For censored times, learn from these training rows what a risk means in time.

        `held_out` are their risks by models that had not seen them, at this one's level. A flexible
        model's own would be too sure. A row may come several times, and counts once.
        """
        if not isinstance(risks := self.output, Risks):
            return self
        predicted = self.predict_encoded(data.values[rows]).values if held_out is None else held_out
        weights = data.design.row_weights(len(data.y))[rows] / np.bincount(rows)[rows]
        return replace(self, calibration=risks.with_baseline(predicted, data.y[rows], weights))

    def reading(self, features: Sequence[int], values: sparsity.Matrix) -> Self:
        """Need only `features`, since the predictor ignores the others. `values` trained it."""
        columns = ((int(j), sparsity.column(values, j)) for j in features)
        ranges = {j: (float(np.fmin.reduce(c)), float(np.fmax.reduce(c))) for j, c in columns}
        return replace(self, ranges=ranges)

    def expected(self, values: np.ndarray) -> np.ndarray:
        """(rows, classes) calibrated probabilities by class code, or (rows, 1) values or risks."""
        return self.output.apply(self.predict_encoded(values))

    def predict_encoded(
        self, values: sparsity.Matrix, exposure: np.ndarray | None = None
    ) -> Predictions:
        """For rows laid out like `Encoded.values`. Without their exposure, a count is per unit."""
        numbers, class_scores = self._per_unit(values)
        return Predictions(numbers if exposure is None else numbers * exposure, class_scores)

    def _per_unit(self, values: sparsity.Matrix) -> Predictions:
        """What the predictor returns is checked here."""
        n_rows, n_classes = values.shape[0], len(self.class_shares)
        if self.predictor is None or not n_rows:
            shares = np.tile(self.class_shares, (n_rows, 1)) if n_classes else None
            return Predictions(np.full(n_rows, self.guess), shares)
        X = self.preprocessor.transform(values)
        answer = self.predictor.predict(X.copy())
        array = answer if isinstance(answer, np.ndarray) else np.asarray(answer, dtype=object)
        column = array.shape == (n_rows, 1)
        predictions = as_numbers(np.ravel(answer) if column else answer, "predict()", (n_rows,))
        if not np.isfinite(predictions).all():
            raise UserError("Its predictions are not all finite numbers.")
        if not n_classes:
            return Predictions(self.schema.task.within_range(predictions, self.guess), None)
        if len(strange := np.setdiff1d(predictions, np.flatnonzero(self.class_shares))):
            raise UserError(
                f"predict() gave {strange[0]:g}, which is not a class of the training rows. "
                "Return the codes that fit was given, and probabilities from predict_proba."
            )
        return Predictions(predictions, self._class_scores(X))

    def _class_scores(self, X: sparsity.Matrix) -> np.ndarray | None:
        n_rows = X.shape[0]
        names = [n for n in ("predict_proba", "decision_function") if hasattr(self.predictor, n)]
        if not names:
            return None
        seen, name = np.flatnonzero(self.class_shares), f"{names[0]}()"
        answer = getattr(self.predictor, names[0])(X)
        if names[0] == "decision_function" and len(seen) == 2 and np.ndim(answer) == 1:
            answer = np.outer(as_numbers(answer, name, (n_rows,)), [-1, 1])
        scores = as_numbers(answer, name, (n_rows, len(seen)))
        if np.isnan(scores).any():
            raise UserError(f"{name} gave NaN.")
        sums_to_one = scores.min() >= -1e-6 and np.allclose(scores.sum(axis=1), 1, atol=1e-4)
        if names[0] == "predict_proba" and not sums_to_one:
            raise UserError(f"Each row of {name} must hold probabilities that add up to 1.")
        # A class that is absent from the training rows scores the same in every row.
        complete = np.zeros((n_rows, len(self.class_shares)))
        complete[:, seen] = np.clip(scores, -1e150, 1e150)
        return complete
