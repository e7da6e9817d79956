"""Counts, whose variance may exceed their mean: the negative binomial, with a log link."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import betaln, xlogy

from benchbed.errors import UserError
from benchbed.outcomes.family import LeftOut, WorkingResponse
from benchbed.outcomes.loss import LogLinkLoss, Loss, Weights
from benchbed.outcomes.numeric import NonNegative

#: The bounds of the dispersion. At the first, the distribution is Poisson's.
POISSON, MAX_DISPERSION = 1e-8, 100.0
#: The dispersion of a longer table is estimated on evenly spaced rows, at least half this many.
_DISPERSION_ROWS = 20_000


@dataclass(frozen=True)
class NegativeBinomial(LogLinkLoss):
    """The variance is mean + `dispersion` * mean ** 2. `y` need not be whole."""

    dispersion: float = POISSON

    @property
    def _nuisance(self) -> tuple[float, ...]:
        return (self.dispersion,)

    def _half_deviance(self, eta: np.ndarray, y: np.ndarray) -> np.ndarray:
        alpha = self.dispersion
        spread = np.log1p(alpha * y) - np.log1p(alpha * np.exp(eta))
        return np.asarray(xlogy(y, y) - y * eta - (y + 1 / alpha) * spread)

    def _derivatives(self, eta: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = np.exp(eta)
        inflation = 1 + self.dispersion * mean
        return (mean - y) / inflation, mean / inflation * (1 + self.dispersion * y) / inflation

    def log_likelihood(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> float:
        size = 1 / self.dispersion
        log_odds = self.linear_predictor(outputs) - np.log(size)
        ways = -betaln(size, y + 1) - np.log(size + y)
        logs = ways + y * log_odds - (y + size) * np.logaddexp(0, log_odds)
        return float(np.average(logs, weights=weights))

    def refitted(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> Self:
        some = slice(None, None, 1 + len(y) // _DISPERSION_ROWS)
        rows = outputs[some], y[some], None if weights is None else weights[some]

        def misfit(log_dispersion: float) -> float:
            return -replace(self, dispersion=float(np.exp(log_dispersion))).log_likelihood(*rows)

        bounds = np.log([POISSON, MAX_DISPERSION])
        best = minimize_scalar(misfit, bounds=bounds, options={"xatol": 1e-4}).x
        return replace(self, dispersion=float(np.exp(best)))


class Counts(NonNegative):
    measure, stabiliser = "rate_ratio", "sqrt"
    is_discrete = takes_exposure = True
    model_name = "negative binomial"
    plain_form = "the counts, per unit of any exposure, as plain numbers"

    @property
    def label(self) -> str:
        return "counts"

    def check(self, y: np.ndarray, name: str) -> None:
        if (
            not (y.dtype.kind in "biuf" and np.isfinite(y).all() and (y >= 0).all())
            or (y % 1).any()
        ):
            raise UserError(
                f"Counts are whole numbers from 0, and the target '{name}' has other values. For "
                "a rate, give its count, and its denominator as the exposure. Or use regression."
            )

    def effective_size(self, y: np.ndarray) -> int:
        return int(min(len(y), y.sum()))

    def loss(self, y: np.ndarray, weights: Weights = None) -> Loss:
        poisson = NegativeBinomial()
        return poisson.refitted(poisson.best_constant(y, weights), y, weights)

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
        """The dispersion is that around `predicted`, so it holds what is not yet explained."""
        offset = np.zeros(len(y)) if offset is None else offset
        if predicted is None:
            exposure = np.average(np.exp(offset), weights=weights)
            predicted = NegativeBinomial().best_constant(y, weights) - np.log(exposure)
        loss = NegativeBinomial().refitted(predicted + offset, y, weights)
        means = loss.expected(predicted + offset)[:, 0]
        inflation = 1 + loss.dispersion * means
        scores, information = (y - means) / inflation, means / inflation
        # Quasi-likelihood: with excess zeros or heavy tails, the scores vary less or more than the
        # dispersion says. They are never taken to vary less than Poisson's.
        unfitted = 1 / (1 + information * left_out.variances) if left_out else 1
        variance = np.average(scores**2, weights=weights)
        scale = variance / np.average(information * unfitted, weights=weights)
        scale = max(scale, 1 / (1 + loss.dispersion * means.mean()))
        # This share of the count in place of its mean makes a score test agree with the likelihood
        # ratio to third order. It is a third for Poisson's, as for censored times.
        share = (2 - 1 / inflation) / 3
        return WorkingResponse.newton(
            predicted, scores / scale, (information + share * scores) / scale
        )

    def plant(
        self, effect: np.ndarray, signal: float, noise: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Poisson around a lognormal rate, whose noise is the overdispersion."""
        return rng.poisson(np.exp(1 + 0.8 * self._planted_log(effect, signal, noise)))


COUNT = Counts("count")


def per_exposure(
    y: np.ndarray, exposure: np.ndarray, weights: Weights
) -> tuple[np.ndarray, np.ndarray]:
    """Counts per unit of `exposure`, and weights in proportion to their precisions, with mean 1.

    For a model with no offset. With no overdispersion its Poisson fit is the same as with one.
    """
    means = exposure * np.average(y, weights=weights) / np.average(exposure, weights=weights)
    dispersion = NegativeBinomial().refitted(np.log(means + 1e-100), y, weights).dispersion
    precisions = exposure / (1 + dispersion * means) * (1 if weights is None else weights)
    return y / exposure, precisions / precisions.mean()
