"""Which model to save: that of the findings, of a panel, or of all columns. See README.md."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.design import cluster_sums
from benchbed.execution.fit import Fit, Request
from benchbed.execution.spec import Config, built_in_config
from benchbed.record import Record
from benchbed.results.explanation import ModelKind
from benchbed.scaling import binary_unit

#: A smaller model is clearly worse if its loss is higher by a standard error, kept between these
#: shares of the loss of guessing. Without the second, few rows would excuse any model.
_MARGINS = (0.01, 0.02)
#: Where little is left to explain, it is clearly worse once it adds this share to the larger's
#: loss, unless that is under the second share of the loss of guessing.
_MOST_ADDED, _NEGLIGIBLE = 0.25, 0.004
#: A finding whose probability is this far below 1 is charged in full for its luck.
_FULL_DOUBT = 0.05
#: The parameters by which a stack's cross-validated loss flatters it against guessing.
_STACK_PARAMETERS = 2
#: A panel has a third of the candidates up to this many, or else twice as many as the findings.
_PANEL_SIZE = 50


class Candidate(NamedTuple):
    kind: ModelKind
    #: It selects the features that the model needs, and predicts the split's test rows.
    record: Record
    #: None if only its record is at hand.
    fit: Fit | None = None


@dataclass(frozen=True, eq=False)
class ModelChoice:
    """Decides from the training rows of `request` alone."""

    #: Its data, split and seed are those of the method's fit, so that all share their folds.
    request: Request
    threads: int = 1

    def choose(self, method: Candidate, is_own: bool, reference: Record | None = None) -> Candidate:
        """The smallest that is not clearly worse than the reference, which is fitted if not given.

        `is_own` says whether the method's own model may stand for its findings.
        """
        everything = (
            self._fitted("all_columns", built_in_config("reference"))
            if reference is None
            else Candidate("all_columns", reference)
        )
        for candidate, luck in self._smaller(method, is_own):
            if not is_clearly_worse(self.request.data, candidate.record, everything.record, luck):
                return candidate
        return everything

    def _smaller(self, method: Candidate, is_own: bool) -> Iterator[tuple[Candidate, float]]:
        """Each with the deviance by which its folds flatter it. One is fitted only when needed."""
        record = method.record
        n_candidates = len(record.features) - len(record.adjusted)
        if record.selected is not None:
            if not (is_own and record.cv_rows):
                method = self._fitted("findings", built_in_config("reference"), record.selected)
            yield method, _selection_luck(record, n_candidates)
        size = max(min(n_candidates // 3, _PANEL_SIZE), 2 * len(record.selected or ()))
        if 0 < size <= 2 * n_candidates / 3:
            yield self._fitted("panel", built_in_config("reference_panel") | {"size": size}), 0.0

    def _fitted(self, kind: ModelKind, call: Config, given: list[int] | None = None) -> Candidate:
        data, split, seed = self.request.data, self.request.split, self.request.seed
        request = Request(data, split, seed, call, "cpu", given=given, as_predictor=True)
        fit = Fit(request, self.threads)
        return Candidate(kind, fit.predicted(fit.record(fit.run())), fit)


def _selection_luck(record: Record, n_candidates: int) -> float:
    """The selection saw every fold. Each of k features, picked from p, gains up to 2 log(p / k).

    A finding that is all but certain owes less to luck, apart from the pick of its lead.
    """
    if not (k := len(record.selected or ())):
        return 0.0 if record.adjusted else -2.0 * _STACK_PARAMETERS
    doubts, sizes = np.ones(k), np.ones(k)
    if record.sets and record.set_probabilities and len(record.sets) == k:
        doubts = np.minimum((1 - np.array(record.set_probabilities)) / _FULL_DOUBT, 1)
        sizes = np.array([len(each) for each in record.sets])
    return float(2 * np.sum(doubts * np.log(n_candidates / k) + np.log(sizes)))


def is_clearly_worse(data: Encoded, smaller: Record, larger: Record, luck: float) -> bool:
    """By their cross-validated predictions, row by row. A record that has none guesses."""
    rows = np.array(larger.cv_rows or [], dtype=int)
    rows = np.intersect1d(rows, smaller.cv_rows) if smaller.cv_rows else np.sort(rows)
    if not len(rows):
        return False
    tested = data.only([]).rows(rows)
    weights = tested.design.row_weights(len(rows))
    own, other, guessed = (
        _losses(tested, _expected(record, rows)) for record in (smaller, larger, None)
    )
    # Cox's loss has no natural 0, and is half a deviance.
    unit = data.schema.task.loss(tested.y).unit(tested.y)
    noise = float(np.mean(weights * own)) if unit is None else 0.5
    gap = np.mean(weights * (own - other))
    deviations = cluster_sums(weights * (own - other - gap), tested.design.clusters)
    error = np.linalg.norm(deviations) / len(rows)
    gap += noise * np.expm1(min(luck / larger.n_train, 50))
    baseline = np.mean(weights * guessed) if unit is None else unit
    margin = np.clip(error, *np.multiply(_MARGINS, baseline))
    if unit is None:
        margin = min(margin, max(_MOST_ADDED * np.mean(weights * other), _NEGLIGIBLE * baseline))
    return bool(gap > margin)


def _expected(record: Record | None, rows: np.ndarray) -> np.ndarray | None:
    if record is None or not record.cv_rows:
        return None
    order = np.argsort(record.cv_rows)
    return np.array(record.cv_predictions)[
        order[np.searchsorted(record.cv_rows, rows, sorter=order)]
    ]


def _losses(data: Encoded, expected: np.ndarray | None) -> np.ndarray:
    """Of each row: the Brier score for classes, else the family's loss. None guesses."""
    family, y, weights = data.schema.task, data.y, data.design.weights
    if family.has_classes:
        seen = np.eye(len(data.schema.classes))[y]
        expected = np.average(seen, axis=0, weights=weights) if expected is None else expected
        return np.asarray(np.square(expected - seen).sum(axis=1))
    exposure = np.ones(len(y)) if data.design.exposure is None else data.design.exposure
    guess = family.guess(y, weights) / np.average(exposure, weights=weights)
    means = exposure * (guess if expected is None else expected[:, 0])
    loss = family.loss(y, weights)
    if loss.link == "identity":  # So that no square overflows or vanishes.
        unit = binary_unit(y)
        means, y = means / unit, y / unit
    return loss.per_row(np.log(means + 1e-100) if loss.link == "log" else means, y, weights)
