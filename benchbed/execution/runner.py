"""Running cells: load and split, then reuse or compute each step, and score the record."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from benchbed.errors import UnsuitableError, UserError
from benchbed.execution import fit
from benchbed.execution.datasets import Loader
from benchbed.execution.plan import PlannedJob
from benchbed.execution.protocol import Protocol, suited_protocol
from benchbed.execution.spec import Config, PluginSpec
from benchbed.loading.fingerprint import fingerprint, versions
from benchbed.loading.targets import describe, targets_in
from benchbed.metrics import Metric
from benchbed.metrics.scoring import measure
from benchbed.record import Record
from benchbed.results.formats import RECORD_FORMAT
from benchbed.results.labels import present_path
from benchbed.results.store import MemoryStore, StorageError, Store
from benchbed.results.study import Cell, DatasetInfo
from benchbed.seeds import derive_seed, digest

_LEAK = "Its features were chosen on all rows, test rows included: scores are optimistic."


@dataclass(frozen=True)
class CellTask:
    #: The position of the job in the plan.
    job: int
    split: int
    #: The features that the job's source selected, by name.
    source_selected: tuple[str, ...] | None = None


@dataclass
class Runner:
    """Lives for one command, and so do the data and fingerprints that it remembers."""

    plan: Sequence[PlannedJob]
    store: Store | MemoryStore
    data_dir: str | None = None
    #: The user's metrics, by name.
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    #: The cores that one cell may use.
    threads: int = 1

    def __post_init__(self) -> None:
        self.loader = Loader(self.data_dir)
        #: By the label of the data set. Filled by `inspect_data`.
        self.datasets: dict[str, DatasetInfo] = {}
        self._protocols: dict[str, tuple[Protocol, int]] = {}
        self._code: dict[tuple[str, ...], str] = {}
        #: By job, "cpu" or "cuda": where it runs on this machine. The executor fills it.
        self.devices: dict[int, str] = {}

    def inspect_data(self) -> None:
        """Load and split each data set once, so that bad input stops the command before any fit."""
        suited: dict[str, PluginSpec] = {}
        for index, job in enumerate(self.plan):
            self.code(index)
            if (label := job.dataset.label) not in suited:
                Protocol(job.spec)  # Its faults are not the data set's.
                try:
                    suited[label] = suited_protocol(job.spec, self.loader.load(job.spec, 0)[1])
                    protocol = Protocol(spec := replace(job.spec, protocol=suited[label]))
                    self.datasets[label], per_repeat = self.loader.describe(spec, protocol)
                except Exception as error:
                    raise UserError(f"Data set {label}: {describe(error)}") from error
                self._protocols[label] = protocol, per_repeat
        self.plan = [
            replace(job, spec=replace(job.spec, protocol=suited[job.dataset.label]))
            for job in self.plan
        ]

    def n_splits(self, job: int) -> int:
        protocol, per_repeat = self._protocols[self.plan[job].dataset.label]
        return protocol.repeats * per_repeat

    def code(self, job: int) -> str:
        """The fingerprint of all the code behind a job's cells."""
        spec = self.plan[job].spec
        parts = (spec.method, spec.downstream, spec.source)
        return digest([self.fingerprint(part.call) for part in parts if part is not None])

    def versions(self) -> dict[str, str]:
        """Of each library that the plan's code uses."""
        specs = [job.spec for job in self.plan]
        parts = [part for s in specs for part in (s.method, s.dataset, s.protocol, s.downstream)]
        return versions({fit.__name__, *targets_in([part.call for part in parts])})

    def run(self, tasks: Sequence[CellTask]) -> list[Cell]:
        """Several tasks belong to one job, and are fitted as a batch.

        Whatever a plugin raises becomes a failed cell. Only a store that is full stops the run.
        """
        cells: dict[CellTask, Cell] = {}
        try:
            missing = {}
            for task in tasks:
                request, top_k = self.request(task)
                key = self._key(request)
                record = self.store.load(key)
                if record is None or self._lacks_predictions(task, record, top_k):
                    missing[task] = key, request, top_k
                else:
                    cells[task] = self._finish(task, key, request, record, top_k, reused=True)
            fits = fit.fit_methods([request for _, request, _ in missing.values()], self.threads)
            for (task, (key, request, top_k)), (fitted, record) in zip(
                missing.items(), fits, strict=True
            ):
                if self._lacks_predictions(task, record, top_k):
                    record = fitted.predicted(record, empty=record.selected == [])
                elif record.predicts:
                    with suppress(Exception):  # Kept for a later command; this one can do without.
                        record = fitted.predicted(record, empty=record.selected == [])
                self.store.save(key, record)
                cells[task] = self._finish(task, key, request, record, top_k, reused=False)
        except StorageError:
            raise
        except (Exception, SystemExit) as error:
            skipped = isinstance(error, UnsuitableError)
            for task in tasks:
                cell = Cell(task.split, "skipped" if skipped else "failed", describe(error))
                cells.setdefault(task, cell)
        return [cells[task] for task in tasks]

    def request(self, task: CellTask) -> tuple[fit.Request, int | None]:
        """The method's fit, and the number of its features to keep."""
        spec = self.plan[task.job].spec
        protocol, per_repeat = self._protocols[self.plan[task.job].dataset.label]
        repeat, part = divmod(task.split, per_repeat)
        _, data = self.loader.load(spec, repeat)
        seed = derive_seed(spec.seed, spec.dataset.name, "fit", task.split)
        split, device = protocol.split(data, repeat, part), self.devices.get(task.job, spec.device)
        return fit.request_for(spec.method, data, split, seed, device, task.source_selected)

    def _lacks_predictions(self, task: CellTask, record: Record, top_k: int | None) -> bool:
        score_with = self.plan[task.job].spec.score_with
        own = not fit.goes_downstream(replace(record, top_k=top_k), score_with)
        return own and record.predictions is None

    def _finish(
        self,
        task: CellTask,
        key: str,
        request: fit.Request,
        record: Record,
        top_k: int | None,
        reused: bool,
    ) -> Cell:
        """From the method's record to the cell's."""
        spec, record = self.plan[task.job].spec, fit.with_top_k(record, top_k)
        if fit.goes_downstream(record, spec.score_with):
            request = replace(request, call=spec.downstream.call, scale=True, as_predictor=True)
            key = digest(key, top_k, self._key(request))
            stored = self.store.load(key) if reused else None
            record = stored or fit.predict_downstream(record, request, self.threads)
            if not (reused := stored is not None):
                self.store.save(key, record)
        return self._score(task, key, record, reused)

    def _key(self, request: fit.Request) -> str:
        rows = [
            hashlib.sha256(np.ascontiguousarray(part).data).hexdigest() for part in request.split
        ]
        return digest(
            RECORD_FORMAT,
            # As text: the order of a mapping, and the types of its keys, can change a fit.
            repr(request.call),
            self.fingerprint(request.call),
            request.data.digest,
            rows,
            request.seed,
            request.device,
            request.scale,
            request.given,
            request.as_predictor,
        )

    def fingerprint(self, call: Config) -> str:
        """Of the code that fits, and of the targets in `call`."""
        targets = (fit.__name__, *map(present_path, targets_in(call)))
        if targets not in self._code:
            self._code[targets] = fingerprint(targets) if isinstance(self.store, Store) else ""
        return self._code[targets]

    def _score(self, task: CellTask, key: str, record: Record, reused: bool) -> Cell:
        job, names = self.plan[task.job], record.features
        features = self.datasets[job.dataset.label].features
        if set(features) != set(names):
            raise UserError("The data set's column names differ between draws. Keep them the same.")
        # A generator may order its columns anew in each draw.
        position = {name: index for index, name in enumerate(names)}
        order = np.array([position[name] for name in features])
        metrics, faults = measure(record, self.metrics.values())
        return Cell(
            split=task.split,
            status="ok",
            reused=reused,
            metrics=metrics,
            selected=None if record.selected is None else np.isin(order, record.selected),
            scores=None if record.scores is None else np.array(record.scores)[order],
            sets=[[names[j] for j in each] for each in record.sets or ()],
            set_probabilities=record.set_probabilities or (),
            warnings=[*record.warnings, *faults, *[_LEAK] * bool(job.spec.method.leaky_top)],
            interactions=[sorted(names[j] for j in each) for each in record.interactions],
            extras={name: np.array(table) for name, table in record.extras.items()},
            tuned=record.tuned,
            record=key,
        )
