"""A saved model's scores and calibration on new rows, with bootstrap intervals."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import logit

from benchbed.data.encoded import Schema
from benchbed.design import as_ranks, at_rows
from benchbed.metrics.scoring import measure
from benchbed.metrics.standard import STANDARD
from benchbed.model.intervals import COVERAGE
from benchbed.outcomes.classes import BINARY
from benchbed.outcomes.glm import fit_glm
from benchbed.record import Record
from benchbed.scaling import binary_unit
from benchbed.survival import kaplan_meier

#: The stated rate of each interval.
LEVEL = 0.95
#: The bootstrap draws so many times, from at most about so many rows.
_DRAWS, _MAX_ROWS = 400, 3000
#: With fewer independent rows or clusters, there is no interval.
_LEAST_UNITS = 8
#: The calibration table has up to so many groups, of at least so many rows.
_GROUPS, _GROUP_ROWS = 10, 30
#: Each class takes an AUC of its own, so more classes than this get fewer draws, down to a quarter.
_MANY_CLASSES = 4
#: The names of the figures that are no metric, with their labels and ideal values.
CALIBRATION = {
    "calibration_slope": ("calibration slope", 1.0),
    "observed_over_expected": ("observed / expected", 1.0),
    "mean_error": ("observed less predicted", 0.0),
    "coverage": ("share between low and high", COVERAGE),
}


class Figure(NamedTuple):
    #: A metric's name, or a key of `CALIBRATION`.
    name: str
    estimate: float
    #: None where the rows allow no interval.
    low: float | None
    high: float | None

    def excludes(self, value: float) -> bool:
        return self.low is not None and self.high is not None and not self.low <= value <= self.high


class Group(NamedTuple):
    """Rows of like prediction."""

    n_rows: int
    predicted: float
    #: NaN for censored times if no row was followed long enough.
    observed: float


@dataclass(frozen=True, eq=False)
class Scored:
    """New rows' outcomes beside their predictions."""

    schema: Schema
    y: np.ndarray
    #: As `Model.predict` gives them. For censored times they have `probability.event` by `at`.
    predictions: pd.DataFrame
    weights: np.ndarray | None
    at: float | None = None

    def rows(self, rows: np.ndarray) -> Self:
        predictions, weights = self.predictions.iloc[rows], at_rows(self.weights, rows)
        return replace(self, y=self.y[rows], predictions=predictions, weights=weights)

    def figures(self, clusters: np.ndarray | None, seed: int = 0) -> list[Figure]:
        """With percentile intervals, from draws of whole `clusters` or else of rows.

        A long table is drawn from in part, and the deviations are scaled to its length.
        """
        rng, estimates = np.random.default_rng(seed), self._values()
        clusters = np.arange(len(self.y)) if clusters is None else as_ranks(clusters)
        members = np.split(np.argsort(clusters, kind="stable"), np.bincount(clusters).cumsum()[:-1])
        if len(members) < _LEAST_UNITS:
            return [Figure(name, value, None, None) for name, value in estimates.items()]
        size = int(np.clip(_MAX_ROWS * len(members) / len(self.y), 30, None).clip(max=len(members)))
        n_draws = _DRAWS / np.clip(len(self.schema.classes) / _MANY_CLASSES, 1, 4)
        picks = rng.integers(len(members), size=(int(n_draws), size))
        draws = pd.DataFrame(
            self.rows(np.concatenate([members[k] for k in each]))._values() for each in picks
        )
        return [
            Figure(name, value, *_interval(value, draws.get(name), size / len(members)))
            for name, value in estimates.items()
        ]

    def groups(self) -> list[Group]:
        """By rising prediction. Equal predictions share a group."""
        predicted = self._predicted()
        count = int(np.clip(len(predicted) // _GROUP_ROWS, 1, _GROUPS))
        edges = np.quantile(predicted, np.arange(1, count) / count)
        place = np.searchsorted(edges, predicted)
        parts = (self.rows(np.flatnonzero(place == k)) for k in np.unique(place))
        return [
            Group(len(each.y), each._mean(each._predicted()), each._observed()) for each in parts
        ]

    def _values(self) -> dict[str, float]:
        scores = measure(self._record())[0]
        with warnings.catch_warnings(action="ignore"):
            found = {
                k: float(v) for k, v in self._calibration() if v is not None and np.isfinite(v)
            }
        return {k: v for k, v in scores.items() if STANDARD[k].kind == "prediction"} | found

    def _calibration(self) -> Iterator[tuple[str, float | None]]:
        yield "calibration_slope", self._slope()
        observed, expected = self._observed(), self._mean(self._predicted())
        if self.schema.task.measure == "difference":
            yield "mean_error", observed - expected
        else:
            yield "observed_over_expected", observed / expected if expected else None
        if "low" in self.predictions and self.predictions["low"].notna().all():
            low, high = (self.predictions[end].to_numpy() for end in ("low", "high"))
            yield "coverage", self._mean((low <= self.y) & (self.y <= high))

    def _slope(self) -> float | None:
        """Of the outcome on the prediction, in the family's link. Below 1, they are too extreme."""
        family, y = self.schema.task, self.y
        if family.has_classes:
            family, y = BINARY, self._hits().astype(int)
            outputs = logit(self._predicted().clip(1e-9, 1 - 1e-9))
        else:
            outputs = self._point()
        if not np.ptp(outputs) or (family.has_classes and not np.ptp(y)):
            return None
        loss = family.loss(y, self.weights)
        if loss.link == "log":
            outputs = np.log(outputs + 1e-100)
        elif loss.link == "identity":
            y, outputs = y / binary_unit(y), outputs / binary_unit(y)
        spread = outputs.std()
        X = np.column_stack([np.ones(len(y)), (outputs - outputs.mean()) / spread])
        # The ridge keeps the slope finite where the predictions separate the classes.
        fit = fit_glm(loss, X, y, self.weights, ridge=np.array([0, 1e-3]))
        return float(fit.coefficients[1, 0] / spread)

    def _point(self) -> np.ndarray:
        """The predicted number, or the risk."""
        return self.predictions["risk" if self.schema.task.is_censored else "prediction"].to_numpy()

    def _chances(self) -> np.ndarray:
        return self.predictions[[f"probability.{each}" for each in self.schema.classes]].to_numpy()

    def _claimed(self) -> np.ndarray:
        """The class whose probability is checked: the positive one, or each row's likeliest."""
        positive = self.schema.positive
        return (
            self._chances().argmax(axis=1) if positive is None else np.full(len(self.y), positive)
        )

    def _hits(self) -> np.ndarray:
        return np.asarray(self.y == self._claimed())

    def _predicted(self) -> np.ndarray:
        """What `_observed` is the mean of, if the model is calibrated."""
        if self.schema.task.has_classes:
            return np.asarray(self._chances()[np.arange(len(self.y)), self._claimed()])
        name = "probability.event" if self.schema.task.is_censored else "prediction"
        return self.predictions[name].to_numpy()

    def _observed(self) -> float:
        if self.at is None:
            return self._mean(self._hits() if self.schema.task.has_classes else self.y)
        times, shares = kaplan_meier(self.y, self.weights)
        if times[-1] < self.at and shares[-1] > 0:
            return np.nan
        return float(1 - np.append(1, shares)[np.searchsorted(times, self.at, side="right")])

    def _mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))

    def _record(self) -> Record:
        schema, y = self.schema, self.y
        chances = self._chances() if schema.task.has_classes else None
        return Record(
            task=schema.task,
            features=[],
            classes=schema.classes,
            positive=schema.positive,
            truth=None,
            seed=0,
            n_train=0,
            test_rows=[],
            y_test=(y["time"] if schema.task.is_censored else y).tolist(),
            events=y["event"].tolist() if schema.task.is_censored else None,
            weights=None if self.weights is None else self.weights.tolist(),
            guess=0.0,
            selected=None,
            scores=None,
            predictions=(self._point() if chances is None else chances.argmax(axis=1)).tolist(),
            class_scores=None if chances is None else chances.tolist(),
            seconds=0.0,
            warnings=[],
        )


def _interval(
    estimate: float, draws: Sequence[float] | None, share: float
) -> tuple[float, float] | tuple[None, None]:
    """Each draw had this `share` of the rows. Draws that all agree show no uncertainty."""
    values = np.asarray([] if draws is None else draws, dtype=float)
    is_known = np.isfinite(values)
    if 2 * is_known.sum() <= len(values) or not np.ptp(values := values[is_known]):
        return None, None
    ends = np.quantile(values, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    low, high = estimate + (ends - estimate) * np.sqrt(share)
    return float(low), float(high)
