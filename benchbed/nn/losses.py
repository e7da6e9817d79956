"""The losses, in NumPy.

A new one also needs its derivative in `backends/kernels/losses.py` and `backends/torch_losses.py`.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np


class Loss(ABC):
    """A function of a network's outputs, shaped as `Network.outputs` gives them, and of `y`."""

    #: The `bounded` error of one row that is plainly wrong. 0 where errors come in any size.
    one_mistake: ClassVar[float] = 0.0

    @property
    def n_outputs(self) -> int:
        return 1

    @abstractmethod
    def per_row(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Shape (rows,), float64."""

    @abstractmethod
    def of_best_constant(self, y: np.ndarray) -> np.ndarray:
        """`per_row` for the best prediction that uses no input."""

    @abstractmethod
    def at_zero(self, y: np.ndarray) -> float:
        """The mean loss when every output is zero."""

    def bounded(self, losses: np.ndarray) -> np.ndarray:
        """Errors in the order of `losses`, for comparing models on few held-out rows."""
        return losses


@dataclass(frozen=True)
class SquaredError(Loss):
    """(output - y) ** 2."""

    def per_row(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (outputs.astype(np.float64) - y) ** 2

    def of_best_constant(self, y: np.ndarray) -> np.ndarray:
        return (y - y.mean()) ** 2

    def at_zero(self, y: np.ndarray) -> float:
        return float(y @ y) / len(y)


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """-log(probability of y), for codes from 0. Two classes have one logit, that of code 1."""

    n_classes: int
    one_mistake: ClassVar[float] = 1.0

    @property
    def n_outputs(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    def per_row(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        logits = outputs.astype(np.float64)
        if logits.ndim == 1:
            return np.logaddexp(0, logits) - y * logits
        logits -= logits.max(axis=1, keepdims=True)
        return np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(len(y)), y.astype(int)]

    def of_best_constant(self, y: np.ndarray) -> np.ndarray:
        return -np.log(np.bincount(y)[y] / len(y))

    def at_zero(self, y: np.ndarray) -> float:
        return math.log(self.n_classes)

    def bounded(self, losses: np.ndarray) -> np.ndarray:
        """(1 - probability of y) ** 2, which a few confident mistakes cannot dominate."""
        return np.expm1(-losses) ** 2
