"""A plain number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from benchbed.errors import UserError
from benchbed.outcomes.family import Family, LeftOut, Measure, WorkingResponse, latent
from benchbed.outcomes.loss import Loss, Weights


@dataclass(frozen=True)
class SquaredError(Loss):
    """(output - y) ** 2."""

    link: ClassVar = "identity"

    def per_row(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        return (outputs.astype(np.float64) - y) ** 2

    def derivatives(
        self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None
    ) -> tuple[np.ndarray, np.ndarray]:
        return 2 * (outputs - y), np.full(len(y), 2.0)

    def best_constant(self, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        return np.full(len(y), np.average(y, weights=weights))

    def expected(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, None]


class Numeric(Family):
    kind, default_metric, model_name = "regression", "r2", "linear"
    measure: ClassVar[Measure] = "difference"

    @property
    def label(self) -> str:
        return str(self)

    def check(self, y: np.ndarray, name: str) -> None:
        if not (y.dtype.kind in "biuf" and np.isfinite(y).all()):
            raise UserError(
                f"Regression needs finite numbers in the target '{name}'. "
                "For labels, use binary or multiclass."
            )

    def encode_target(
        self, y: np.ndarray, levels: Sequence[object] | None = None
    ) -> tuple[np.ndarray, list[str]]:
        return y.astype(np.float64), []

    def strata(self, y: np.ndarray) -> np.ndarray:
        return np.zeros(len(y), dtype=int)

    def effective_size(self, y: np.ndarray) -> int:
        return len(y)

    def guess(self, y: np.ndarray, weights: Weights = None) -> float:
        return float(np.average(y, weights=weights))

    def loss(self, y: np.ndarray, weights: Weights = None) -> Loss:
        return SquaredError()

    @property
    def known_variance(self) -> bool:
        return False

    def working_response(
        self,
        y: np.ndarray,
        predicted: np.ndarray | None = None,
        left_out: LeftOut | None = None,
        *,
        weights: Weights = None,
        offset: np.ndarray | None = None,
    ) -> WorkingResponse:
        return WorkingResponse((y - np.median(y))[None], np.ones(len(y)))

    def plant(
        self, effect: np.ndarray, signal: float, noise: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return latent(effect, signal, noise)


REGRESSION = Numeric("regression")


class NonNegative(Numeric):
    """A number whose mean is above 0, and is modelled by its logarithm."""

    @property
    def plain(self) -> Family:
        return REGRESSION

    def within_range(self, predictions: np.ndarray, guess: float) -> np.ndarray:
        return np.where(predictions > 0, predictions, guess / 100)

    @staticmethod
    def _planted_log(effect: np.ndarray, signal: float, noise: np.ndarray) -> np.ndarray:
        """Clipped, or one far value of a skewed column would hold the whole sum."""
        return latent(effect, signal, noise).clip(-6, 6)
