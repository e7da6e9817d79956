"""A loss and its derivatives, in NumPy. Each back end of the networks has a copy in `nn/`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

#: One per row, on any scale. None is all alike.
Weights = np.ndarray | None


class Loss(ABC):
    """A function of `y` and a model's outputs, which are (rows,), or (rows, outputs) if several."""

    #: The function of the mean that an output is.
    link: ClassVar[str]
    #: The `bounded` error of one row that is plainly wrong. 0 where errors come in any size.
    one_mistake: ClassVar[float] = 0.0

    @property
    def n_outputs(self) -> int:
        return 1

    @property
    def parameters(self) -> np.ndarray:
        """What the back ends need to know beside its type."""
        return np.zeros(0)

    def encode(self, y: np.ndarray) -> np.ndarray:
        """The target as one number a row."""
        return y

    @abstractmethod
    def per_row(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        """Shape (rows,), float64. The loss is their mean under `weights`."""

    @abstractmethod
    def derivatives(
        self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The first and second by each output, before the row's weight multiplies them."""

    @abstractmethod
    def best_constant(self, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        """The outputs, for each row, of the best prediction that uses no input."""

    @abstractmethod
    def expected(self, outputs: np.ndarray) -> np.ndarray:
        """The inverse link: (rows, 1) means or log hazard ratios, or (rows, classes) chances."""

    def mean(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> float:
        return float(np.average(self.per_row(outputs, y, weights), weights=weights))

    def log_likelihood(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> float:
        """Per row, with the terms by which one `refitted` loss differs from another."""
        return -self.mean(outputs, y, weights)

    def refitted(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> Self:
        """With the nuisance parameters, such as a dispersion, that suit these outputs best."""
        return self

    def recalibrated(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> Self:
        """For predicting from a model that was trained with the nuisance parameters held fixed."""
        return self

    def standardised(self, y: np.ndarray, weights: Weights = None) -> Self:
        """With outputs on the scale that the networks' starts and penalties assume."""
        return self

    def scores_and_information(
        self, X: np.ndarray, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For a linear model on `X`: each row's part of minus the gradient, and the Hessian.

        Both are weighted. With several outputs, the coefficients run through each output in turn.
        """
        slopes, curvatures = self.derivatives(outputs, y, weights)
        information = (X.T * (weights * curvatures)) @ X
        return -(weights * slopes)[:, None] * X, information

    def of_best_constant(self, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        """`per_row` for the best prediction that uses no input."""
        return self.per_row(self.best_constant(y, weights), y, weights)

    def residuals(self, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        """Shape (rows, outputs): minus the gradient at the best constant. Their mean is 0."""
        slopes = self.derivatives(self.best_constant(y, weights), y, weights)[0]
        return -slopes.reshape(len(y), -1)

    def at_zero(self, y: np.ndarray) -> float:
        """The mean loss when every output is zero, or a bound above it."""
        return self.mean(np.zeros(len(y)), y)

    def unit(self, y: np.ndarray) -> float | None:
        """What a change in the loss is a share of. None: the loss itself, as it is 0 at best."""
        return None

    def bounded(self, losses: np.ndarray) -> np.ndarray:
        """Errors in the order of `losses`, for comparing models on few held-out rows."""
        return losses


@dataclass(frozen=True, kw_only=True)
class RowLoss(Loss):
    """Half the deviance of a row, whose linear predictor is `origin + scale * output`."""

    origin: float = 0.0
    scale: float = 1.0

    @property
    def parameters(self) -> np.ndarray:
        return np.array([self.origin, self.scale, *self._nuisance])

    @property
    @abstractmethod
    def _nuisance(self) -> tuple[float, ...]: ...

    @abstractmethod
    def _half_deviance(self, eta: np.ndarray, y: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _derivatives(self, eta: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    @abstractmethod
    def _null_predictor(self, y: np.ndarray, weights: Weights) -> float: ...

    def linear_predictor(self, outputs: np.ndarray) -> np.ndarray:
        return self.origin + self.scale * outputs.astype(np.float64)

    def per_row(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        return self._half_deviance(self.linear_predictor(outputs), y.astype(np.float64))

    def derivatives(
        self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None
    ) -> tuple[np.ndarray, np.ndarray]:
        first, second = self._derivatives(self.linear_predictor(outputs), y.astype(np.float64))
        return self.scale * first, self.scale**2 * second

    def best_constant(self, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        return np.full(len(y), (self._null_predictor(y, weights) - self.origin) / self.scale)

    def standardised(self, y: np.ndarray, weights: Weights = None) -> Self:
        """An output of 0 is the best constant, and one of 1 is about a standard deviation of y."""
        origin = self._null_predictor(y, weights)
        information = np.average(self._derivatives(np.full(len(y), origin), y)[1], weights=weights)
        # No larger than that of two equal classes, or one rare event would be a huge step.
        return replace(self, origin=origin, scale=max(float(information), 0.25) ** -0.5)


#: A logarithm of a mean is clipped here, so that the mean and its square stay finite.
MAX_LOG_MEAN = 300.0


@dataclass(frozen=True, kw_only=True)
class LogLinkLoss(RowLoss):
    link: ClassVar = "log"

    def linear_predictor(self, outputs: np.ndarray) -> np.ndarray:
        return super().linear_predictor(outputs).clip(-MAX_LOG_MEAN, MAX_LOG_MEAN)

    def expected(self, outputs: np.ndarray) -> np.ndarray:
        return np.exp(self.linear_predictor(outputs))[:, None]

    def _null_predictor(self, y: np.ndarray, weights: Weights) -> float:
        # Rows with no event at all are given half of one.
        return float(np.log(np.average(y, weights=weights) or 0.5 / len(y)))
