"""From a request to its record: tuning, the method's fit and the downstream model, each cached."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from benchbed import progress
from benchbed.estimators.building import make_estimator, parameters_of
from benchbed.execution import fit, tuning
from benchbed.execution.spec import JobSpec
from benchbed.loading.fingerprint import check_unchanged, fingerprint
from benchbed.loading.targets import targets_in, warm_up
from benchbed.model_selection import Split, inner_folds
from benchbed.record import Record
from benchbed.results.formats import RECORD_FORMAT
from benchbed.results.store import MemoryStore, Store
from benchbed.seeds import digest

#: A method's fit, and the number of its features to keep.
Wanted = tuple[fit.Request, int | None]


class Outcome(NamedTuple):
    key: str
    record: Record
    reused: bool
    #: Of the longest of its fits, tuning's included.
    longest_seconds: float = 0.0


class NotCached(BaseException):
    """A fit is needed where none may be made. It is no error, so no handler of errors takes it."""


class _Cost(NamedTuple):
    seconds: float
    cpu_seconds: float | None
    peak_memory_mb: float | None

    @classmethod
    def of(cls, record: Record) -> "_Cost":
        return cls(record.seconds, record.cpu_seconds, record.peak_memory_mb)


@dataclass
class Steps:
    store: Store | MemoryStore
    #: The cores that one fit may use.
    threads: int = 1
    #: If not, a record that the store lacks raises `NotCached`.
    may_fit: bool = True
    _code: dict[tuple[str, ...], str] = field(default_factory=dict)

    def run(self, spec: JobSpec, wanted: Sequence[Wanted]) -> Iterator[tuple[int, Outcome]]:
        """Each outcome with its position in `wanted`, the stored ones first."""
        trial_fits = tuning.FOLDS * spec.tuning.budget if spec.method.search else 0
        with progress.part(0, share := trial_fits / (trial_fits + 1)):
            searches = [self._search(spec, *each) for each in progress.steps(wanted)]
        tuned = [
            (replace(request, chosen=search.chosen), top_k)
            for (request, top_k), (search, _) in zip(wanted, searches, strict=True)
        ]
        with progress.part(share, 1):
            for at, outcome in self._outcomes(spec, tuned):
                yield at, _with_tuning(outcome, *searches[at])

    def tune(self, spec: JobSpec, request: fit.Request, top_k: int | None) -> tuning.Search:
        """On folds of the training rows, each scored as the request itself will be."""
        return self._search(spec, request, top_k)[0]

    def _search(
        self, spec: JobSpec, request: fit.Request, top_k: int | None
    ) -> tuple[tuning.Search, list[_Cost]]:
        costs: list[_Cost] = []
        if not spec.method.search:
            return tuning.Search(), costs
        data, rows = request.data, request.split.train
        folds = inner_folds(data.y[rows], data.design.rows(rows), tuning.FOLDS, request.seed)

        def evaluate(chosen: Mapping[str, Any], fold: Split) -> Record:
            inner = Split(rows[fold.train], rows[fold.test])
            trial = replace(request, split=inner, chosen=chosen)
            [(_, outcome)] = self._outcomes(spec, [(trial, top_k)])
            costs.append(_Cost.of(outcome.record))
            return outcome.record

        defaults, budget = parameters_of(request.call), spec.tuning.budget
        search = tuning.search(spec.method.search, budget, defaults, folds, evaluate, request.seed)
        return search, costs

    def fingerprint(self, config: object) -> str:
        """Of the code that fits, and of the targets in `config`."""
        targets = (fit.__name__, *targets_in(config))
        if targets not in self._code:
            self._code[targets] = fingerprint(targets) if self.store.outlives_command else ""
        return self._code[targets]

    def check_code(self, config: object) -> None:
        """Before a result is stored under `fingerprint(config)`."""
        if self.store.outlives_command:
            check_unchanged([fit.__name__, *targets_in(config)])

    def _outcomes(self, spec: JobSpec, wanted: Sequence[Wanted]) -> Iterator[tuple[int, Outcome]]:
        missing = {}
        for at, (request, top_k) in enumerate(wanted):
            record = self.store.load(key := self._key(request))
            if record is None or _lacks_predictions(spec, record, top_k):
                missing[at] = key
            else:
                yield at, self._finish(spec, wanted[at], Outcome(key, record, reused=True))
        if missing:
            if not self.may_fit:
                raise NotCached
            call = wanted[0][0].call
            warm_up(call, make_estimator(call))
        fits = fit.fit_methods([wanted[at][0] for at in missing], self.threads)
        for (at, key), (fitted, record) in zip(missing.items(), fits, strict=True):
            if _lacks_predictions(spec, record, wanted[at][1]):
                record = fitted.predicted(record, empty=record.selected == [])
            elif record.predicts:
                with suppress(Exception):  # Kept for a later command; this one can do without.
                    record = fitted.predicted(record, empty=record.selected == [])
            self.check_code([wanted[at][0].call, wanted[at][0].chosen])
            self.store.save(key, record)
            yield at, self._finish(spec, wanted[at], Outcome(key, record, reused=False))

    def _finish(self, spec: JobSpec, wanted: Wanted, method: Outcome) -> Outcome:
        """From the method's record to the cell's."""
        request, top_k = wanted
        record = fit.with_top_k(fit.at_level(method.record, request), top_k)
        if not fit.goes_downstream(record, spec.score_with):
            return method._replace(record=record)
        call = spec.downstream.call
        request = replace(request, call=call, chosen={}, scale=True, as_predictor=True)
        key = digest(method.key, top_k, record.selected, self._key(request))
        if method.reused and (stored := self.store.load(key)) is not None:
            return Outcome(key, stored, reused=True)
        if not self.may_fit:
            raise NotCached
        record = fit.predict_downstream(record, request, self.threads)
        self.check_code(call)
        self.store.save(key, record)
        return Outcome(key, record, reused=False)

    def _key(self, request: fit.Request) -> str:
        rows = [
            hashlib.sha256(np.ascontiguousarray(part).data).hexdigest() for part in request.split
        ]
        config = [fit.deciding_part(request.call), request.chosen]
        return digest(
            RECORD_FORMAT,
            # As text: the order of a mapping, and the types of its keys, can change a fit.
            repr(config),
            self.fingerprint(config),
            request.data.digest,
            request.data.true_pairs,
            request.data.schema.positive,
            rows,
            request.seed,
            request.device,
            request.scale,
            request.given,
            request.as_predictor,
        )


def _with_tuning(outcome: Outcome, search: tuning.Search, trials: Sequence[_Cost]) -> Outcome:
    seconds, cpu_seconds, memory = zip(_Cost.of(outcome.record), *trials, strict=True)
    record = replace(
        search.added_to(outcome.record),
        cpu_seconds=None if None in cpu_seconds else sum(cpu_seconds),
        peak_memory_mb=None if None in memory else max(memory),
    )
    return outcome._replace(record=record, longest_seconds=max(seconds))


def _lacks_predictions(spec: JobSpec, record: Record, top_k: int | None) -> bool:
    own = not fit.goes_downstream(replace(record, top_k=top_k), spec.score_with)
    return own and record.predictions is None
