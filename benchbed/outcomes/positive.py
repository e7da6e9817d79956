"""Skewed amounts above 0, whose noise grows with their mean: the gamma model, with a log link."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import gammaln

from benchbed.errors import UserError
from benchbed.outcomes.family import LeftOut, WorkingResponse
from benchbed.outcomes.loss import LogLinkLoss, Loss, Weights
from benchbed.outcomes.numeric import NonNegative


@dataclass(frozen=True)
class Gamma(LogLinkLoss):
    """The variance is mean ** 2 / `shape`."""

    shape: float = 1.0

    @property
    def _nuisance(self) -> tuple[float, ...]:
        return (self.shape,)

    def _half_deviance(self, eta: np.ndarray, y: np.ndarray) -> np.ndarray:
        log_ratio = np.log(y) - eta
        return np.asarray(self.shape * (np.expm1(log_ratio) - log_ratio))

    def _derivatives(self, eta: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ratio = y * np.exp(-eta)
        return self.shape * (1 - ratio), self.shape * ratio

    def log_likelihood(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> float:
        saturated = self.shape * (np.log(self.shape) - 1) - gammaln(self.shape) - np.log(y)
        return float(np.average(saturated - self.per_row(outputs, y), weights=weights))

    def refitted(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> Self:
        """Minka's closed form, within 1.5% of the shape of highest likelihood."""
        gap = max(self.mean(outputs, y, weights) / self.shape, 1e-12)
        return replace(self, shape=float((3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / 12 / gap))


class Positive(NonNegative):
    measure, stabiliser, model_name = "ratio", "log", "gamma"
    plain_form = "the amounts as plain numbers"

    @property
    def label(self) -> str:
        return "positive amounts"

    def check(self, y: np.ndarray, name: str) -> None:
        if not (y.dtype.kind in "iuf" and np.isfinite(y).all() and (y > 0).all()):
            raise UserError(
                f"The task positive needs numbers above 0, and the target '{name}' has other "
                "values. Use count for whole numbers with zeros, or else regression."
            )

    def loss(self, y: np.ndarray, weights: Weights = None) -> Loss:
        return Gamma().refitted(Gamma().best_constant(y, weights), y, weights)

    def working_response(
        self,
        y: np.ndarray,
        predicted: np.ndarray | None = None,
        left_out: LeftOut | None = None,
        *,
        weights: Weights = None,
        offset: np.ndarray | None = None,
    ) -> WorkingResponse:
        """The logarithm. It is the linear predictor plus noise of one distribution for all rows."""
        return super().working_response(np.log(y))

    def plant(
        self, effect: np.ndarray, signal: float, noise: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Lognormal."""
        return np.asarray(100 * np.exp(self._planted_log(effect, signal, noise)))


POSITIVE = Positive("positive")
