"""A job's whole procedure on all rows: its selection, and the model that predicts from it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.design import at_rows
from benchbed.estimators.search_space import read_space
from benchbed.execution import fit
from benchbed.execution.spec import JobSpec
from benchbed.execution.steps import Steps
from benchbed.model import FittedModel, Predictions
from benchbed.model_selection import Split, inner_folds
from benchbed.outcomes import Family
from benchbed.record import Record
from benchbed.results.store import MemoryStore
from benchbed.seeds import derive_seed

_FOLDS = 5
#: From this many rows, a model is nearly as good on two thirds of them.
_LONG, _FOLDS_IF_LONG = 3000, 3
#: More rows than this add nothing to a calibration.
ENOUGH_ROWS = 50_000


class HeldOut(NamedTuple):
    predictions: Predictions
    y: np.ndarray
    #: The row of each prediction, since splits share test rows.
    rows: np.ndarray


@dataclass(frozen=True)
class Procedure:
    spec: JobSpec
    device: str
    threads: int

    @property
    def seed(self) -> int:
        return derive_seed(self.spec.seed, self.spec.dataset.name, "fit", "all rows")

    def select(self, data: Encoded) -> tuple[fit.Fit, Record]:
        names = None
        if self.spec.source is not None:
            source = replace(self, spec=replace(self.spec, method=self.spec.source, source=None))
            names = [data.schema.features[j] for j in source.select(data)[1].selected or ()]
        everything = Split.of(np.zeros(len(data.y), dtype=bool))
        request, top_k = fit.request_for(
            self.spec.method, data, everything, self.seed, self.device, names
        )
        search = Steps(MemoryStore(), self.threads).tune(self.spec, request, top_k)
        [(fitted, record)] = fit.fit_methods([replace(request, chosen=search.chosen)], self.threads)
        return fitted, fit.with_top_k(search.added_to(record), top_k)

    def _predictor(self, record: Record, data: Encoded, split: Split) -> FittedModel:
        """What predicts for `record`, fitted on the training rows and every column of `data`."""
        fitted = fit.Fit(self._request(record, data, split), self.threads)
        fitted.run()
        return fitted.model()

    @staticmethod
    def read(record: Record) -> list[int]:
        """The features that predict: the selected and the adjusted ones."""
        if record.selected is None:
            return list(range(len(record.features)))
        return sorted([*record.selected, *record.adjusted])

    def findings_fit(self, fitted: fit.Fit, record: Record) -> fit.Fit:
        """What predicts for the method's fit on all rows, from the features that it reads alone."""
        data, used = fitted.request.data, self.read(record)
        if used and (self._goes_downstream(record) or _reads_others(fitted.model(), data, used)):
            request = replace(self._request(record, data, fitted.request.split), given=used)
            fitted = fit.Fit(request, self.threads)
            fitted.run()
        return fitted

    def cross_validated(self, record: Record, data: Encoded) -> HeldOut:
        """Where the protocol has no test rows. The selection has seen these rows."""
        count = _FOLDS if len(data.y) < _LONG else _FOLDS_IF_LONG
        folds = inner_folds(data.y, data.design, count, self.seed)
        parts = [
            self._predictor(record, data, fold).predict_encoded(
                data.values[fold.test], at_rows(data.design.exposure, fold.test)
            )
            for fold in folds
        ]
        rows = np.concatenate([fold.test for fold in folds])
        return HeldOut(pooled(parts, data.schema.task), data.y[rows], rows)

    def _goes_downstream(self, record: Record) -> bool:
        return record.selected == [] or fit.goes_downstream(record, self.spec.score_with)

    def _request(self, record: Record, data: Encoded, split: Split) -> fit.Request:
        if self._goes_downstream(record):
            call = self.spec.downstream.call
            return fit.Request(data, split, self.seed, call, self.device, as_predictor=True)
        method = self.spec.method
        scale = method.prepare == "standard"
        chosen = {name: record.tuned[name] for name in read_space(method.search or {})}
        return fit.Request(data, split, self.seed, method.call, self.device, scale, chosen=chosen)


def pooled(parts: list[Predictions], task: Family) -> Predictions:
    scores = [part.class_scores for part in parts if part.class_scores is not None]
    # Each model's risks have an origin of their own, which only enough rows can show.
    origins = [task.is_censored and len(p.values) >= 10 and p.values.mean() for p in parts]
    values = np.concatenate([p.values - at for p, at in zip(parts, origins, strict=True)])
    return Predictions(values, np.concatenate(scores) if len(scores) == len(parts) else None)


def _reads_others(model: FittedModel, data: Encoded, used: list[int]) -> bool:
    rows = data.values[:: 1 + len(data.y) // 500]
    is_used = np.isin(np.arange(rows.shape[1]), used)
    blanked = (rows * is_used).tocsc() if data.is_sparse else np.where(is_used, rows, np.nan)
    pairs = zip(model.predict_encoded(rows), model.predict_encoded(blanked), strict=True)
    return any(a is not None and np.abs(a - b).max() > 1e-6 * np.abs(a).max() for a, b in pairs)
