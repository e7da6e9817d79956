"""A job's whole procedure on all rows: its selection, and the model that predicts from it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.estimators.search_space import read_space
from benchbed.execution import fit
from benchbed.execution.spec import JobSpec
from benchbed.execution.steps import Steps
from benchbed.model import FittedModel, Predictions
from benchbed.model_selection import Split, inner_folds
from benchbed.record import Record
from benchbed.results.store import MemoryStore
from benchbed.seeds import derive_seed

FOLDS = 5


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

    def predictor(self, record: Record, data: Encoded, split: Split) -> FittedModel:
        """What predicts for `record`, fitted on the training rows and every column of `data`."""
        fitted = fit.Fit(self._request(record, data, split), self.threads)
        fitted.run()
        return fitted.model()

    def final_model(self, fitted: fit.Fit, record: Record, held_out: HeldOut | None) -> FittedModel:
        """It reads the selected features alone. `held_out` calibrates it."""
        data, selected = fitted.request.data, record.selected
        used = list(range(len(data.schema.features))) if selected is None else selected
        if used and (self._goes_downstream(record) or _reads_others(fitted.model(), data, used)):
            request = replace(self._request(record, data, fitted.request.split), given=used)
            fitted = fit.Fit(request, self.threads)
            fitted.run()
        model = fitted.model(empty=not used).reading(used, data.values)
        if not used:
            held_out = HeldOut(model.predict_encoded(data.values), data.y, np.arange(len(data.y)))
        return model.calibrated(*(held_out or self._cross_validated(record, data.only(used))))

    def folds(self, data: Encoded) -> list[Split]:
        return inner_folds(data.y, data.groups, FOLDS, self.seed)

    def _cross_validated(self, record: Record, data: Encoded) -> HeldOut:
        """Where the protocol has no test rows. The selection has seen these rows."""
        folds = self.folds(data)
        parts = [
            self.predictor(record, data, f).predict_encoded(data.values[f.test]) for f in folds
        ]
        rows = np.concatenate([fold.test for fold in folds])
        return HeldOut(pooled(parts), data.y[rows], rows)

    def _goes_downstream(self, record: Record) -> bool:
        return fit.goes_downstream(record, self.spec.score_with)

    def _request(self, record: Record, data: Encoded, split: Split) -> fit.Request:
        if self._goes_downstream(record):
            return fit.Request(data, split, self.seed, self.spec.downstream.call, self.device)
        method = self.spec.method
        scale = method.prepare == "standard"
        chosen = {name: record.tuned[name] for name in read_space(method.search or {})}
        return fit.Request(data, split, self.seed, method.call, self.device, scale, chosen=chosen)


def pooled(parts: list[Predictions]) -> Predictions:
    scores = [part.class_scores for part in parts if part.class_scores is not None]
    values = np.concatenate([part.values for part in parts])
    return Predictions(values, np.concatenate(scores) if len(scores) == len(parts) else None)


def _reads_others(model: FittedModel, data: Encoded, used: list[int]) -> bool:
    rows = data.values[:: 1 + len(data.y) // 500]
    blanked = np.full_like(rows, np.nan)
    blanked[:, used] = rows[:, used]
    pairs = zip(model.predict_encoded(rows), model.predict_encoded(blanked), strict=True)
    return any(a is not None and np.abs(a - b).max() > 1e-6 * np.abs(a).max() for a, b in pairs)
