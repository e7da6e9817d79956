"""Conformal prediction intervals for a number, which follow its spread and its range."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from benchbed.data.encoded import Schema
from benchbed.model.predictions import Predictions, counted
from benchbed.outcomes import Weights
from benchbed.outcomes.glm import fit_glm
from benchbed.outcomes.positive import Gamma
from benchbed.scaling import binary_unit

#: The share of new targets that lie between `low` and `high`.
COVERAGE = 0.9
#: With fewer rows, an interval is symmetric and of one width.
_SHAPED_ROWS = 40
#: The spread is constant, or is a broken line with knots at one set of these quantiles.
_KNOTS = ((0.01, 0.99), (0.01, 0.5, 0.99), (0.01, 0.25, 0.5, 0.75, 0.9, 0.99))
#: The log likelihood that a knot must gain.
_KNOT_PRICE = 2.0
#: An extreme value is a floor or a ceiling if this share of the rows, and so many, sit on it.
_PILED_SHARE, _PILED_ROWS = 0.02, 3

_Function = Callable[[np.ndarray], np.ndarray]
#: By `Family.stabiliser`: the transform and its inverse.
_STABILISERS: dict[str, tuple[_Function, _Function]] = {
    "identity": (np.asarray, np.asarray),
    "sqrt": (np.sqrt, lambda z: np.square(np.maximum(z, 0))),
    "log": (np.log, np.exp),
}


@dataclass(frozen=True, eq=False)
class Intervals:
    """prediction + spread(prediction) * (centre ± half_width), in the family's stabilised scale.

    `half_width` is the conformal quantile of the held-out errors, each divided by its spread.
    """

    half_width: float
    centre: float = 0.0
    #: The logarithm of the spread joins these points, and is flat beyond them.
    knots: np.ndarray = field(default_factory=lambda: np.zeros(1))
    log_spreads: np.ndarray = field(default_factory=lambda: np.zeros(1))
    stabiliser: str = "identity"
    is_discrete: bool = False
    lowest: float = -math.inf
    highest: float = math.inf

    if_unfitted: ClassVar = "The model had under 9 test rows, too few for `low` and `high`."

    @classmethod
    def unfitted(cls, schema: Schema) -> Self:
        family = schema.task
        unfitted = cls(math.nan, stabiliser=family.stabiliser, is_discrete=family.is_discrete)
        # A new row's exposure may be any, so the training counts show no limit but 0.
        return replace(unfitted, lowest=0.0) if schema.table.exposure else unfitted

    def fit(
        self, held_out: Predictions, y: np.ndarray, n_rows: int, weights: Weights = None
    ) -> Self | None:
        level = math.ceil(round(COVERAGE * (n_rows + 1), 9)) / n_rows
        if level > 1:
            return None

        def quantile(values: np.ndarray, share: float) -> float:
            return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))

        is_known = math.isfinite(self.lowest)
        lowest, highest = (self.lowest, self.highest) if is_known else _limits(y, len(y) / n_rows)
        forward = _STABILISERS[self.stabiliser][0]
        places = forward(held_out.values.clip(lowest, highest))
        errors, fitted = forward(y) - places, replace(self, lowest=lowest, highest=highest)
        if n_rows >= _SHAPED_ROWS:
            knots, log_spreads = _fit_spread(places, errors, counted(weights, len(y), n_rows))
            errors = errors / np.exp(np.interp(places, knots, log_spreads))
            tail = (1 - COVERAGE) / 2
            centre = quantile(errors, tail) / 2 + quantile(errors, 1 - tail) / 2
            fitted = replace(fitted, centre=centre, knots=knots, log_spreads=log_spreads)
        return replace(fitted, half_width=quantile(np.abs(errors - fitted.centre), level))

    def apply(self, predictions: Predictions) -> np.ndarray:
        """(rows, 1)."""
        return predictions.values.clip(self.lowest, self.highest)[:, None]

    def columns(self, predictions: Predictions, schema: Schema) -> dict[str, np.ndarray]:
        forward, back = _STABILISERS[self.stabiliser]
        places = forward(values := self.apply(predictions)[:, 0])
        spreads = np.exp(np.interp(places, self.knots, self.log_spreads))
        low, high = (back(places + spreads * (self.centre + s * self.half_width)) for s in (-1, 1))
        if self.is_discrete:  # Rounding inwards loses no whole number.
            low = np.minimum(np.ceil(low - 1e-9), np.floor(values))
            high = np.maximum(np.floor(high + 1e-9), np.ceil(values))
        low, high = low.clip(self.lowest, values), high.clip(values, self.highest)
        return {"prediction": values, "low": low, "high": high}


def _limits(y: np.ndarray, repeats: float) -> tuple[float, float]:
    """The floor and the ceiling that the values show. Each row is among them `repeats` times.

    Other extremes are no limit, since new rows may lie further out, as along a trend.
    """
    least, most = float(y.min()), float(y.max())
    enough = max(_PILED_SHARE * len(y), _PILED_ROWS * repeats)
    # Of a few rounded values, the extremes are common without being limits.
    common = len(y) / len(np.unique(y)) / 2
    floor, ceiling = (np.sum(y == each) >= max(enough, common) for each in (least, most))
    return (
        least if floor else 0.0 if least >= 0 else -math.inf,
        most if ceiling else 1.0 if least >= 0 and 0.95 < most <= 1 else math.inf,
    )


def _fit_spread(
    places: np.ndarray, errors: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The knots and log spreads of the best gamma regression of the errors' sizes on `places`."""
    sizes = np.abs(errors - np.median(errors))
    if not (ceiling := np.quantile(sizes, 0.995)) > 0:
        return np.zeros(1), np.zeros(1)
    # Neither an exact hit nor one outlier may decide a gamma fit.
    sizes = (sizes / ceiling).clip(0.1 * np.mean(np.minimum(sizes / ceiling, 1)), 1)
    unit, trials = binary_unit(places), []
    for shares in ((0.5,), *_KNOTS):
        knots = np.unique(np.quantile(places / unit, shares))
        hats = [np.interp(places / unit, knots, each) for each in np.eye(len(knots))]
        X = np.column_stack([np.ones(len(places)), *hats])
        fit = fit_glm(Gamma(), X, sizes, weights, ridge=np.append(0, np.ones(len(knots))))
        worth = fit.log_likelihood - _KNOT_PRICE * len(knots)
        trials.append((worth, knots * unit, fit.coefficients[1:, 0]))
    return max(trials, key=lambda trial: trial[0])[1:]
