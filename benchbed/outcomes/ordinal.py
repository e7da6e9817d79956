"""Ordered levels, by cumulative odds: logit P(y > k) = output - threshold k."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.special import expit, log_expit, logit

from benchbed.errors import UserError
from benchbed.outcomes.classes import MULTICLASS, Classes, factorize, squared_miss
from benchbed.outcomes.family import Family, LeftOut, WorkingResponse
from benchbed.outcomes.glm import fit_glm
from benchbed.outcomes.loss import Loss, RowLoss, Weights

#: The least distance between two thresholds, which a level with no row would close.
_LEAST_GAP = 1e-6
_NEWTON_STEPS = 30
#: Past this many, thresholds are so many and so thin that the target is better taken as a number.
MAX_LEVELS = 100


@dataclass(frozen=True)
class CumulativeLogit(RowLoss):
    """-log(probability of y), for codes from 0 in the order of the levels."""

    thresholds: tuple[float, ...]
    link: ClassVar = "cumulative_logit"
    one_mistake: ClassVar[float] = 1.0

    @classmethod
    def of_shares(cls, y: np.ndarray, weights: Weights = None) -> Self:
        """At an output of 0, each level has its share of the rows."""
        totals = np.bincount(y.astype(int), weights, 2)
        totals = totals / totals.sum() + _LEAST_GAP
        return cls(tuple(logit(totals.cumsum()[:-1] / totals.sum()).tolist()))

    @property
    def _nuisance(self) -> tuple[float, ...]:
        return self.thresholds

    def _edges(self, eta: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The thresholds below and above each row's level, less its linear predictor."""
        edges, codes = np.array([-np.inf, *self.thresholds, np.inf]), y.astype(int)
        return edges[codes] - eta, edges[codes + 1] - eta

    def _half_deviance(self, eta: np.ndarray, y: np.ndarray) -> np.ndarray:
        low, high = self._edges(eta, y)
        # expit(high) - expit(low) as a product, which keeps its digits far out in either tail.
        return np.asarray(-log_expit(high) - log_expit(-low) - np.log(-np.expm1(low - high)))

    def _derivatives(self, eta: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high = self._edges(eta, y)
        below, above = expit(low), expit(-high)
        return above - below, below * (1 - below) + above * (1 - above)

    def _null_predictor(self, y: np.ndarray, weights: Weights) -> float:
        """Exact for the rows and weights that gave the thresholds."""
        own = self.of_shares(y, weights).thresholds
        return float(np.median(np.subtract(self.thresholds[: len(own)], own)))

    def expected(self, outputs: np.ndarray) -> np.ndarray:
        at_most = expit(np.array(self.thresholds) - self.linear_predictor(outputs)[:, None])
        return np.diff(at_most, axis=1, prepend=0, append=1)

    def bounded(self, losses: np.ndarray) -> np.ndarray:
        return squared_miss(losses)

    def _by_thresholds(
        self, eta: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's derivatives by its two thresholds, those again by `eta`, and their Hessian.

        The first two are (2, rows), and all are weighted. An infinite threshold has zeros.
        """
        (low, high), codes, size = self._edges(eta, y), y.astype(int), len(self.thresholds) + 2
        below, above = expit(low), expit(-high)
        repulsion = np.exp(low - high) / -np.expm1(low - high)
        slopes = weights * np.array([below + repulsion, -above - repulsion])
        mixed = -weights * np.array([below * (1 - below), above * (1 - above)])
        coupling = np.bincount(codes, weights * repulsion * (1 + repulsion), size - 1)
        own = self._per_threshold(-mixed, y) + coupling[:-1] + coupling[1:]
        return (
            slopes,
            mixed,
            np.diag(own) - np.diag(coupling[1:-1], 1) - np.diag(coupling[1:-1], -1),
        )

    def _per_threshold(self, sides: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Sums (2, rows) values at the thresholds below and above each row."""
        below, above = (np.bincount(y.astype(int), s, len(self.thresholds) + 1) for s in sides)
        return np.asarray(below[1:] + above[:-1])

    def refitted(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> Self:
        weights = np.ones(len(y)) if weights is None else weights
        eta, loss, value = self.linear_predictor(outputs), self, self.mean(outputs, y, weights)
        for _ in range(_NEWTON_STEPS):
            slopes, _, hessian = loss._by_thresholds(eta, y, weights)
            gradient = self._per_threshold(slopes, y)
            step = np.linalg.solve(hessian + 1e-9 * np.eye(len(hessian)), gradient).clip(-5, 5)
            if gradient @ step < 1e-12 * weights.sum():
                break
            for halvings in range(20):
                trial = replace(loss, thresholds=_ascending(loss.thresholds - step / 2**halvings))
                if (lower := trial.mean(outputs, y, weights)) < value:
                    loss, value = trial, lower
                    break
            else:
                break
        return loss

    def scores_and_information(
        self, X: np.ndarray, outputs: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """With the thresholds profiled out, so that a variance allows for their estimation."""
        scores, information = super().scores_and_information(X, outputs, y, weights)
        slopes, mixed, hessian = self._by_thresholds(self.linear_predictor(outputs), y, weights)
        cross = self.scale * np.array([self._per_threshold(mixed * each, y) for each in X.T]).T
        shifts = np.linalg.solve(hessian + 1e-9 * np.eye(len(hessian)), cross)
        padded, codes = np.pad(shifts, ((1, 1), (0, 0))), y.astype(int)
        scores += slopes[0][:, None] * padded[codes] + slopes[1][:, None] * padded[codes + 1]
        return scores, information - cross.T @ shifts

    def recalibrated(self, outputs: np.ndarray, y: np.ndarray, weights: Weights = None) -> Self:
        """The thresholds lie further apart the more is explained, and the outputs must follow."""
        X = np.column_stack([np.ones(len(y)), self.scale * outputs])
        # The ridge keeps the slope finite where the outputs separate the levels.
        fit = fit_glm(replace(self, origin=0.0, scale=1.0), X, y, weights, ridge=np.array([0, 0.1]))
        origin, slope = fit.coefficients[:, 0].tolist()
        thresholds = tuple(fit.loss.parameters[2:].tolist())
        return replace(self, thresholds=thresholds, origin=origin, scale=slope * self.scale)


def _ascending(thresholds: np.ndarray) -> tuple[float, ...]:
    gaps = _LEAST_GAP * np.arange(len(thresholds))
    return tuple((np.maximum.accumulate(thresholds - gaps) + gaps).tolist())


class Ordinal(Classes):
    model_name, is_ordered = "proportional odds", True
    plain_form = "the levels as classes with no order"
    _planted_cuts = (0.15, 0.4, 0.7, 0.9)

    @property
    def plain(self) -> Family:
        return MULTICLASS

    @property
    def label(self) -> str:
        return "ordered levels"

    def check(self, y: np.ndarray, name: str) -> None:
        if (distinct := len(factorize(y)[1])) > MAX_LEVELS:
            raise UserError(
                f"The target '{name}' has {distinct:,} values, and an ordinal one has at most "
                f"{MAX_LEVELS}. Use regression."
            )

    def encode_target(
        self, y: np.ndarray, levels: Sequence[object] | None = None
    ) -> tuple[np.ndarray, list[str]]:
        codes, labels = factorize(y)
        order = np.argsort(_ranks(labels, levels))
        return np.argsort(order)[codes], [str(label) for label in labels[order]]

    def loss(self, y: np.ndarray, weights: Weights = None) -> Loss:
        return CumulativeLogit.of_shares(y, weights)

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
        """Newton's step, at the thresholds that suit `predicted`."""
        predicted = np.zeros(len(y)) if predicted is None else predicted
        loss = CumulativeLogit.of_shares(y, weights).refitted(predicted, y, weights)
        slopes, curvatures = loss.derivatives(predicted, y)
        # A row far from its level has no curvature, and would get a huge value.
        precisions = np.maximum(curvatures, np.abs(slopes) / 4)
        return WorkingResponse.newton(predicted, -slopes, precisions)


ORDINAL = Ordinal("ordinal")


def _ranks(labels: np.ndarray, levels: Sequence[object] | None) -> np.ndarray:
    """What sorts the labels: their place in `levels`, or else their value."""
    if levels is None:
        try:
            return labels.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise UserError(
                "The order of an ordinal target's labels is not known. Name them from the lowest "
                "to the highest, as in 'dataset.levels=[low,mid,high]', or give numbers."
            ) from error
    place = {_spelling(level): rank for rank, level in enumerate(levels)}
    if len(place) < len(levels):
        raise UserError("dataset.levels names a level twice. Name each once, the lowest first.")
    if unnamed := [str(label) for label in labels if _spelling(label) not in place]:
        raise UserError(
            f"The target has the label '{unnamed[0]}', which dataset.levels does not name. Name "
            "every label, from the lowest to the highest."
        )
    return np.array([place[_spelling(label)] for label in labels])


def _spelling(label: object) -> str:
    """So that the level 2 names the label 2.0."""
    return str(label).removesuffix(".0")
