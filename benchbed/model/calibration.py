"""What held-out predictions teach: a calibration for each form of prediction."""

import math
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import ClassVar, Self

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from benchbed.data.encoded import Schema
from benchbed.errors import UserError
from benchbed.model.intervals import Intervals
from benchbed.model.predictions import Predictions, counted
from benchbed.outcomes import Weights
from benchbed.outcomes.censored import Cox, censored
from benchbed.survival import survival_curves

#: What may be added to probabilities before their logarithm. Votes need more than a fitted curve.
_FLOORS = (1e-9, 1e-4, 1e-2, 1e-1)
#: Precision of the normal prior on each parameter, which only matters where the rows say nothing.
_PRIOR = 0.01
#: The least and greatest factor of a risk, and the times at which a survival curve is summed.
_SLOPES, _TIMES = (0.05, 5.0), 50
#: The baseline hazard keeps at most so many of its steps.
_JUMPS = 500


@dataclass(frozen=True, eq=False)
class Probabilities:
    """softmax(slope * evidence + offsets): Platt's scaling, for any number of classes."""

    #: The evidence: log(probabilities + floor), `margins` as they are, or 1 at the label.
    source: str
    floor: float
    slope: float
    offsets: np.ndarray

    if_unfitted: ClassVar = "The model had no test rows, so its probabilities are not calibrated."

    @classmethod
    def unfitted(cls, schema: Schema) -> Self:
        return cls("margins", 0.0, 1.0, np.zeros(len(schema.classes)))

    def fit(
        self, held_out: Predictions, y: np.ndarray, n_rows: int, weights: Weights = None
    ) -> Self:
        scores, n_classes, y = held_out.class_scores, len(self.offsets), y.astype(int)
        # A row's target is what Laplace's rule expects of a class that was seen so often, so
        # perfect separation leaves doubt in keeping with the number of rows.
        weight = counted(weights, len(y), n_rows)
        doubt = 1 / (np.bincount(y, minlength=n_classes)[y, None] * n_rows / len(y) + 2)
        targets = np.where(np.eye(n_classes, dtype=bool)[y], 1 - doubt, doubt / (n_classes - 1))
        if scores is None:
            trials = [replace(self, source="labels")]
        elif _are_probabilities(scores, 1e-3).all():
            trials = [replace(self, source="probabilities", floor=floor) for floor in _FLOORS]
        else:
            trials = [replace(self, source="margins")]
            weight = weight * ~_are_probabilities(scores)
        fits = [_fit_softmax(trial._evidence(held_out), targets, weight) for trial in trials]
        best = min(range(len(fits)), key=lambda k: fits[k][0])
        return replace(trials[best], slope=fits[best][1], offsets=fits[best][2])

    def apply(self, predictions: Predictions) -> np.ndarray:
        """(rows, classes), by class code."""
        result = softmax(self.slope * self._evidence(predictions) + self.offsets, axis=1)
        if self.source == "margins" and (scores := predictions.class_scores) is not None:
            # After an empty selection there are no margins, only the classes' shares.
            np.copyto(result, scores, where=_are_probabilities(scores)[:, None])
        return np.asarray(result)

    def columns(self, predictions: Predictions, schema: Schema) -> dict[str, np.ndarray]:
        probabilities, labels = self.apply(predictions), _as_written(schema.classes)
        return {"prediction": labels[probabilities.argmax(axis=1)]} | {
            f"probability.{schema.classes[code]}": probabilities[:, code]
            for code in np.argsort(labels, kind="stable")
        }

    def _evidence(self, predictions: Predictions) -> np.ndarray:
        scores = predictions.class_scores
        if self.source == "labels" or scores is None:
            scores = np.eye(len(self.offsets))[predictions.values.astype(int)]
        return np.log(scores.clip(0, 1) + self.floor) if self.source == "probabilities" else scores


@dataclass(frozen=True, eq=False)
class Risks:
    """slope * (prediction - origin): the log hazard ratio to an average training row."""

    slope: float
    origin: float
    #: The training rows' last time, and the log cumulative hazard of a risk of 0 in the middle of
    #: equal steps up to it.
    horizon: float
    log_hazard: np.ndarray
    #: The same as a step function: the times at which it rises, and its value from each on.
    jump_times: np.ndarray = field(default_factory=lambda: np.zeros(0))
    jump_log_hazards: np.ndarray = field(default_factory=lambda: np.zeros(0))

    if_unfitted: ClassVar = "The model had no test rows, so its risks are not calibrated."

    @classmethod
    def unfitted(cls, schema: Schema) -> Self:
        return cls(1.0, 0.0, math.nan, np.zeros(1))

    def fit(
        self, held_out: Predictions, y: np.ndarray, n_rows: int, weights: Weights = None
    ) -> Self:
        """Cox's slope, with a normal prior. It is never negative, so no ranking is reversed."""
        ranks, spread = Cox().encode(y), held_out.values.std()
        if not spread > 0:
            return self
        # A third party's risks may be on any scale.
        unit = 1.0 if 0.05 < spread < 5 else spread

        def loss(slope: float) -> float:
            return (
                n_rows * Cox().mean(slope * held_out.values / unit, ranks, weights)
                + (slope - 1) ** 2 / 2
            )

        return replace(self, slope=float(minimize_scalar(loss, bounds=_SLOPES).x / unit))

    def with_baseline(self, predicted: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        """From the values `predicted` for the rows of `y`."""
        origin = float(np.average(predicted, weights=weights))
        horizon, risks = float(y["time"].max()), self.slope * (predicted - origin)
        # With a first step at 0, rows that hold no event still give a baseline.
        jumps = np.unique(np.append(0, y["time"][y["event"]]))
        jumps = np.unique(jumps[np.linspace(0, len(jumps) - 1, _JUMPS).round().astype(int)])
        return replace(
            self,
            origin=origin,
            horizon=horizon,
            log_hazard=_log_baseline(risks, y, weights, _middles(horizon, _TIMES)),
            jump_times=jumps,
            jump_log_hazards=_log_baseline(risks, y, weights, jumps),
        )

    def event_chances(self, risks: np.ndarray, at: float, notes: list[str]) -> np.ndarray:
        """Of the event up to and including the time `at`, for calibrated `risks`."""
        if not (isinstance(at, Real) and 0 <= at <= self.horizon):
            raise UserError(
                f"at is a time from 0 to {self.horizon:g}, the longest follow-up that the model "
                f"learnt from, in the units of its training times. It cannot tell about {at}."
            )
        if len(self.jump_times):
            passed = np.searchsorted(self.jump_times, at, side="right")
            log_hazard = np.append(-np.inf, self.jump_log_hazards)[passed]
        else:
            times = _middles(self.horizon, len(self.log_hazard))
            notes.append(
                "The model is of an earlier format, which keeps its baseline hazard at times "
                f"{2 * times[0]:g} apart. probability.event is interpolated between those."
            )
            hazard = np.interp(at, np.append(0, times), np.append(0, np.exp(self.log_hazard)))
            log_hazard = math.log(hazard) if hazard else -np.inf
        return np.asarray(1 - survival_curves(risks, log_hazard))

    def apply(self, predictions: Predictions) -> np.ndarray:
        """(rows, 1)."""
        return self.slope * (predictions.values[:, None] - self.origin)

    def columns(self, predictions: Predictions, schema: Schema) -> dict[str, np.ndarray]:
        """The prediction is the mean time without the event, counted up to the horizon."""
        risks = self.apply(predictions)[:, 0]
        mean_time = self.horizon * survival_curves(risks, self.log_hazard).mean(axis=1)
        return {"prediction": mean_time, "risk": risks}


Calibration = Probabilities | Intervals | Risks
#: By `Family.kind`.
CALIBRATIONS: dict[str, type[Calibration]] = {
    "classification": Probabilities,
    "regression": Intervals,
    "survival": Risks,
}


def _log_baseline(
    risks: np.ndarray, y: np.ndarray, weights: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Efron's cumulative hazard at `times`, since Breslow's is too low where many times are tied.

    It is the events expected of a row of no weight and a risk of 0 that is censored then.
    """
    zeros = np.zeros(len(times))
    rows = np.append(risks, zeros), np.append(y, censored(times, zeros)), np.append(weights, zeros)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(Cox().derivatives(*rows)[1][len(y) :]))


def _middles(horizon: float, count: int) -> np.ndarray:
    return np.asarray((np.arange(count) + 0.5) / count * horizon)


def _are_probabilities(scores: np.ndarray, tolerance: float = 1e-12) -> np.ndarray:
    return (scores.min(axis=1) >= -tolerance) & (np.abs(scores.sum(axis=1) - 1) <= tolerance)


def _fit_softmax(
    evidence: np.ndarray, targets: np.ndarray, weight: np.ndarray
) -> tuple[float, float, np.ndarray]:
    """The loss, slope and offsets. The slope is never negative, so no ranking is reversed."""
    evidence = evidence - evidence.mean(axis=1, keepdims=True)
    unit = float(np.abs(evidence).mean()) or 1.0
    evidence, weights = evidence / unit, np.reshape(weight, (-1, 1))

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(theta[0] * evidence + theta[1:], axis=1)
        excess = weights * (np.exp(logs) - targets)
        gradient = np.append((excess * evidence).sum(), excess.sum(axis=0))
        value = _PRIOR / 2 * theta @ theta - (weights * targets * logs).sum()
        return value, gradient + _PRIOR * theta

    start = np.zeros(1 + targets.shape[1])
    bounds = [(0, None)] + [(None, None)] * targets.shape[1]
    best = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B")
    return float(best.fun), float(best.x[0] / unit), best.x[1:]


def _as_written(classes: list[str]) -> np.ndarray:
    """Numbers or booleans, where each label is the plain spelling of one. So 007 stays text."""
    labels = np.array(classes)
    if set(classes) == {"True", "False"}:
        return np.asarray(labels == "True")
    for kind in (np.int64, np.float64):
        try:
            numbers = labels.astype(kind)
        except (ValueError, OverflowError):
            continue
        if np.isfinite(numbers).all() and [str(number) for number in numbers] == classes:
            return numbers
    return labels
