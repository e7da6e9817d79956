"""What a model predicts of the target, and all in an explanation that depends on its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.explanation.regression import Regression, cox, least_squares
from benchbed.outcomes.censored import Cox
from benchbed.scaling import binary_unit
from benchbed.survival import concordance


@dataclass(frozen=True, eq=False)
class Outputs(ABC):
    """Of the rows of `data`. Predictions are (rows, outputs)."""

    data: Encoded
    names: list[str]
    #: The columns of `FittedModel.expected` that they are.
    columns: list[int]
    #: Numbers are divided by it, so that squares stay finite.
    unit: float = 1.0

    #: The rows that one term of the score involves.
    degree: ClassVar[int] = 1

    @staticmethod
    def of(data: Encoded, target: str) -> "Outputs":
        schema = data.schema
        if schema.task.is_censored:
            return LogHazards(data, [target], [0])
        if not schema.task.has_classes:
            return Means(data, [target], [0], float(binary_unit(data.y)))
        codes = [schema.positive] if schema.positive is not None else np.argsort(schema.classes)
        return Means(data, [schema.classes[code] for code in codes], [int(code) for code in codes])

    def rows(self, rows: np.ndarray) -> Self:
        return replace(self, data=self.data.rows(rows))

    @property
    def weights(self) -> np.ndarray:
        return self.data.design.row_weights(len(self.data.y))

    def pick(self, expected: np.ndarray) -> np.ndarray:
        return expected[:, self.columns] / self.unit

    def in_user_units(self, values: np.ndarray) -> np.ndarray:
        return values.clip(0, 1) if self.data.schema.task.has_classes else values * self.unit

    @abstractmethod
    def means(self) -> np.ndarray:
        """The prediction from no feature."""

    @abstractmethod
    def residuals(self, predicted: np.ndarray) -> np.ndarray:
        """What was observed, less what `predicted` expects. It may be one row for all."""

    @abstractmethod
    def score(self, predicted: np.ndarray) -> float:
        """That of which importances are parts."""

    @abstractmethod
    def signal(self, score: float) -> float:
        """The share of an underlying number's variance that is explained, at this score."""

    @abstractmethod
    def lost(self, predicted: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """Each row's part of the score lost by predicting with the mean of `draws` instead."""

    @abstractmethod
    def stakes(self, whole: Self) -> np.ndarray:
        """Each row's part of what `lost` is a share of. These rows are some of `whole`'s."""

    @abstractmethod
    def correct(self, design: np.ndarray, predicted: np.ndarray) -> Regression:
        """What to add to the predictions, as a sum of the columns of `design`."""


class Means(Outputs):
    """The target itself, or indicators of its classes. The score is R²."""

    @property
    def observed(self) -> np.ndarray:
        y = self.data.y[:, None]
        return (y == self.columns) * 1.0 if self.data.schema.task.has_classes else y / self.unit

    def means(self) -> np.ndarray:
        return np.asarray(np.average(self.observed, axis=0, weights=self.weights))

    def residuals(self, predicted: np.ndarray) -> np.ndarray:
        return np.asarray(self.observed - predicted)

    def score(self, predicted: np.ndarray) -> float:
        return 1 - self._error(predicted) / self._error(self.means())

    def signal(self, score: float) -> float:
        # Cutting a number into classes hides some of it: R² becomes about 2 asin(signal) / pi.
        return float(np.sin(np.pi / 2 * score)) if self.data.schema.task.has_classes else score

    def lost(self, predicted: np.ndarray, draws: np.ndarray) -> np.ndarray:
        # The mean of a few draws is itself noisy, which would count as a loss.
        noise = draws.var(axis=0, ddof=1) / len(draws)
        more = self.residuals(draws.mean(axis=0)) ** 2 - noise - self.residuals(predicted) ** 2
        return np.asarray(_as_given(self.data) * more.sum(axis=1))

    def stakes(self, whole: Self) -> np.ndarray:
        return _as_given(self.data) * whole._error(whole.means())

    def correct(self, design: np.ndarray, predicted: np.ndarray) -> Regression:
        units = self.data.design.clusters
        return least_squares(design, self.residuals(predicted), self.weights, units)

    def _error(self, predicted: np.ndarray) -> float:
        squares = np.sum(self.residuals(predicted) ** 2, axis=1)
        return max(float(np.average(squares, weights=self.weights)), 1e-300)


class LogHazards(Outputs):
    """For censored times: the log hazard ratio to an average row. The score is the concordance."""

    degree = 2

    def means(self) -> np.ndarray:
        return np.zeros(1)

    def residuals(self, predicted: np.ndarray) -> np.ndarray:
        """Martingale residuals."""
        risk, weights = np.ravel(predicted) + np.zeros(len(self.data.y)), self.weights
        return -Cox().derivatives(risk, self.data.y, weights)[0][:, None]

    def score(self, predicted: np.ndarray) -> float:
        found = concordance(self.data.y, predicted[:, 0], self.weights)
        return float(np.nan_to_num(found, nan=0.5))

    def signal(self, score: float) -> float:
        # Two normal numbers with a correlation r have a concordance of 1/2 + asin(r) / pi.
        return float(np.sin(np.pi * max(score - 0.5, 0)) ** 2)

    def lost(self, predicted: np.ndarray, draws: np.ndarray) -> np.ndarray:
        earlier = self._pairs()

        def concordant(risk: np.ndarray) -> np.ndarray:
            agree = earlier * np.sign(risk - risk.T) / 2
            return np.asarray(agree.sum(axis=0) + agree.sum(axis=1))

        # The mean of a few draws is itself noisy. Half as many lose twice as much to that.
        halves = sum(concordant(half.mean(axis=0)) for half in np.array_split(draws, 2)) / 2
        return np.asarray(concordant(predicted) - 2 * concordant(draws.mean(axis=0)) + halves)

    def stakes(self, whole: Self) -> np.ndarray:
        earlier = self._pairs()
        return np.asarray(earlier.sum(axis=0) + earlier.sum(axis=1))

    def correct(self, design: np.ndarray, predicted: np.ndarray) -> Regression:
        # The ridge keeps finite the correction at a point near which no event happened.
        units = self.data.design.clusters
        return cox(design, self.data.y, self.weights, units, predicted[:, 0], ridge=0.1)

    def _pairs(self) -> np.ndarray:
        """(rows, rows): the weight of each pair in which the first is known to end earlier."""
        time, event, weights = self.data.y["time"], self.data.y["event"], _as_given(self.data)
        outlived = (time > time[:, None]) | ((time == time[:, None]) & ~event)
        return np.asarray(outlived * np.outer(weights * event, weights))


def _as_given(data: Encoded) -> np.ndarray:
    """The weights on the whole table's scale, so that the sums of several folds add up."""
    return np.ones(len(data.y)) if data.design.weights is None else data.design.weights
