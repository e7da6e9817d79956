"""Two classes, or several with no order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit, log_ndtr, ndtri, softmax

from benchbed.errors import UserError
from benchbed.outcomes.family import LOWEST_PRECISION, Family, LeftOut, WorkingResponse, latent
from benchbed.outcomes.loss import Loss, Weights

_TINY = 1e-300
_POSITIVE_LABELS = ("1", "1.0", "true", "yes")


def factorize(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes by first appearance, and their labels."""
    import pandas as pd  # The networks' engine imports this module, and runs without pandas.

    return pd.factorize(y)


def squared_miss(losses: np.ndarray) -> np.ndarray:
    """(1 - probability of y) ** 2, which a few confident mistakes cannot dominate."""
    return np.expm1(-losses) ** 2


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """-log(probability of y), for codes from 0. Two classes have one logit, that of code 1."""

    n_classes: int
    link: ClassVar = "logit"
    one_mistake: ClassVar[float] = 1.0

    @property
    def n_outputs(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    def per_row(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        logits = outputs.astype(np.float64)
        if logits.ndim == 1:
            return np.logaddexp(0, logits) - y * logits
        logits -= logits.max(axis=1, keepdims=True)
        return np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(len(y)), y.astype(int)]

    def derivatives(
        self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None
    ) -> tuple[np.ndarray, np.ndarray]:
        if outputs.ndim == 1:
            chances, seen = expit(outputs), y
        else:
            chances, seen = softmax(outputs, axis=1), y[:, None] == np.arange(self.n_classes)
        return chances - seen, chances * (1 - chances)

    def scores_and_information(
        self, X: np.ndarray, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        if outputs.ndim == 1:
            return super().scores_and_information(X, outputs, y, weights)
        chances, slopes = softmax(outputs, axis=1), self.derivatives(outputs, y)[0]
        scores, shared = (
            (a[:, :, None] * X[:, None]).reshape(len(X), -1) for a in (slopes, chances)
        )
        own = block_diag(*((X.T * (weights * each)) @ X for each in chances.T))
        return -weights[:, None] * scores, own - (shared.T * weights) @ shared

    def best_constant(self, y: np.ndarray, weights: Weights = None) -> np.ndarray:
        totals = np.bincount(y.astype(int), weights, self.n_classes)
        logs = np.log(np.maximum(totals / totals.sum(), _TINY))
        if self.n_outputs == 1:
            return np.full(len(y), logs[1] - logs[0])
        return np.tile(logs, (len(y), 1))

    def expected(self, outputs: np.ndarray) -> np.ndarray:
        if outputs.ndim == 1:
            return np.column_stack([expit(-outputs), expit(outputs)])
        return np.asarray(softmax(outputs, axis=1))

    def at_zero(self, y: np.ndarray) -> float:
        return math.log(self.n_classes)

    def bounded(self, losses: np.ndarray) -> np.ndarray:
        return squared_miss(losses)


class Classes(Family):
    kind, default_metric, measure = "classification", "accuracy", "odds_ratio"
    model_name, is_ordered = "logistic", False
    #: A planted outcome is cut at these quantiles of its latent number.
    _planted_cuts: ClassVar[tuple[float, ...]] = (1 / 3, 2 / 3)

    @property
    def label(self) -> str:
        return f"{self} classification"

    def check(self, y: np.ndarray, name: str) -> None:
        """Any values can be labels."""

    def encode_target(
        self, y: np.ndarray, levels: Sequence[object] | None = None
    ) -> tuple[np.ndarray, list[str]]:
        # Codes follow first appearance, so the spelling of the labels cannot matter.
        codes, labels = factorize(y)
        return codes, [str(label) for label in labels]

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def effective_size(self, y: np.ndarray) -> int:
        return len(y) - int(np.bincount(y).max())

    def guess(self, y: np.ndarray, weights: Weights = None) -> float:
        return float(np.bincount(y, weights).argmax())

    def loss(self, y: np.ndarray, weights: Weights = None) -> Loss:
        return CrossEntropy(max(int(y.max()) + 1, 2))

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
        """The classes' centred indicators, of which one is a sum of the others."""
        indicators = np.eye(y.max() + 1)[:, y]
        return WorkingResponse(indicators - indicators.mean(axis=1, keepdims=True), np.ones(len(y)))

    def plant(
        self, effect: np.ndarray, signal: float, noise: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        from scipy.stats import rankdata

        ranks = rankdata(latent(effect, signal, noise)) - 0.5
        return np.searchsorted(np.multiply(self._planted_cuts, len(ranks)), ranks, side="right")


class TwoClasses(Classes):
    _planted_cuts = (0.5,)

    def check(self, y: np.ndarray, name: str) -> None:
        if (distinct := len(factorize(y)[1])) > 2:
            raise UserError(
                f"The target '{name}' has {distinct} values, so the task is not binary. "
                "Use multiclass or regression."
            )

    @property
    def known_variance(self) -> bool:
        return True

    def working_response(
        self,
        y: np.ndarray,
        predicted: np.ndarray | None = None,
        left_out: LeftOut | None = None,
        *,
        weights: Weights = None,
        offset: np.ndarray | None = None,
    ) -> WorkingResponse:
        """Of a probit model: by expectation propagation with `left_out`, else by Newton's step."""
        signs = 2.0 * y - 1
        means = np.full(len(y), ndtri(y.mean())) if predicted is None else predicted
        means, variances = left_out or (means, np.zeros(len(y)))
        spread = np.sqrt(1 + variances)
        margins = signs * means / spread
        hazard = np.exp(-(margins**2) / 2 - np.log(2 * np.pi) / 2 - log_ndtr(margins))
        curvature = np.maximum(hazard * (hazard + margins), LOWEST_PRECISION) / spread**2
        if left_out is None:
            return WorkingResponse.newton(means, signs * hazard, curvature)
        values = means + signs * hazard / spread / curvature
        return WorkingResponse(values[None], curvature / (1 - variances * curvature))


BINARY = TwoClasses("binary")
MULTICLASS = Classes("multiclass")


def positive_class(classes: Sequence[str], codes: np.ndarray) -> int:
    """The code of the class that two-class scores are about: 1, true or yes, else the rarer."""
    for code, label in enumerate(classes):
        if label.lower() in _POSITIVE_LABELS:
            return code
    counts = np.bincount(codes, minlength=len(classes))
    return max(range(len(classes)), key=lambda code: (-counts[code], classes[code]))
