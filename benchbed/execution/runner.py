"""Running tasks. For a cell: load and split the data, take the steps of a fit, and score it."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from benchbed.data.notes import shareable
from benchbed.errors import UnsuitableError, UserError
from benchbed.execution import fit, tuning
from benchbed.execution.datasets import Loader
from benchbed.execution.plan import PlannedJob
from benchbed.execution.protocol import Protocol, suited_protocol
from benchbed.execution.spec import PluginSpec
from benchbed.execution.steps import Outcome, Steps, Wanted
from benchbed.loading.calls import time_limit
from benchbed.loading.fingerprint import versions
from benchbed.loading.targets import describe, targets_in
from benchbed.metrics import Metric
from benchbed.metrics.scoring import measure
from benchbed.results.store import MemoryStore, StorageError, Store
from benchbed.results.study import Cell, DatasetInfo, Status
from benchbed.seeds import derive_seed, digest

_LEAK = "Its features were chosen on all rows, test rows included: scores are optimistic."


@dataclass(frozen=True)
class JobTask(ABC):
    """Work for one job that an executor can send to any worker. Its result has a `status`."""

    #: The position of the job in the plan.
    job: int

    @classmethod
    @abstractmethod
    def run(cls, runner: "Runner", batch: Sequence[Self]) -> Iterator[tuple[Self, Any]]:
        """Each task of one job's batch with its result, in any order."""

    @abstractmethod
    def unfinished(self, status: Status, reason: str) -> Any:
        """Its result if it raises, or its worker is lost."""

    @property
    @abstractmethod
    def splits(self) -> Sequence[int]:
        """Those of its job whose data it reads."""


@dataclass(frozen=True)
class CellTask(JobTask):
    split: int
    #: The features that the job's source selected, by name.
    source_selected: tuple[str, ...] | None = None

    @classmethod
    def run(cls, runner: "Runner", batch: Sequence[Self]) -> Iterator[tuple[Self, Cell]]:
        spec = runner.plan[batch[0].job].spec
        for at, outcome in runner.steps.run(spec, [runner.request(task) for task in batch]):
            yield batch[at], runner.score(batch[at], outcome)

    def unfinished(self, status: Status, reason: str) -> Cell:
        return Cell(self.split, status, reason)

    @property
    def splits(self) -> Sequence[int]:
        return [self.split]


@dataclass
class Runner:
    """Lives for one command, and so do the data and fingerprints that it remembers."""

    plan: Sequence[PlannedJob]
    store: Store | MemoryStore
    data_dir: str | None = None
    #: The user's metrics, by name.
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    #: Seconds for one fit. A fit past it ends its process, so only workers may run the tasks.
    time_limit: float | None = None

    def __post_init__(self) -> None:
        self.loader, self.steps = Loader(self.data_dir), Steps(self.store)
        #: By the label of the data set. Filled by `inspect_data`.
        self.datasets: dict[str, DatasetInfo] = {}
        #: Their notes in full. Those of `datasets` are stored, so quote no cell.
        self.notes: dict[str, Sequence[str]] = {}
        self._protocols: dict[str, tuple[Protocol, int]] = {}
        #: By job, "cpu" or "cuda": where it runs on this machine. The executor fills it.
        self.devices: dict[int, str] = {}

    def using(self, store: Store | MemoryStore, may_fit: bool = True) -> Self:
        """A copy with another store."""
        other = copy.copy(self)
        other.store, other.steps = store, replace(self.steps, store=store, may_fit=may_fit)
        return other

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
                    info, per_repeat = self.loader.describe(spec, protocol)
                except Exception as error:
                    raise UserError(f"Data set {label}: {describe(error)}") from error
                self.notes[label] = info.notes
                self.datasets[label] = replace(info, notes=list(map(shareable, info.notes)))
                self._protocols[label] = protocol, per_repeat
        self.plan = [
            replace(job, spec=replace(job.spec, protocol=suited[job.dataset.label]))
            for job in self.plan
        ]

    def n_splits(self, job: int) -> int:
        protocol, per_repeat = self._protocols[self.plan[job].dataset.label]
        return protocol.repeats * per_repeat

    def repeat_and_part(self, job: int, split: int) -> tuple[int, int]:
        return divmod(split, self._protocols[self.plan[job].dataset.label][1])

    def n_cells(self) -> int:
        return sum(map(self.n_splits, range(len(self.plan))))

    def code(self, job: int) -> str:
        """The fingerprint of all the code behind a job's cells."""
        spec = self.plan[job].spec
        parts = (spec.method, spec.downstream, spec.source)
        configs = [part.to_config() for part in parts if part is not None]
        configs += [{"_target_": tuning.__name__}] * bool(spec.tuning.budget)
        return digest([self.steps.fingerprint(config) for config in configs])

    def versions(self) -> dict[str, str]:
        """Of each library that the plan's code uses."""
        specs = [job.spec for job in self.plan]
        ours = [fit.__name__, *(tuning.__name__ for spec in specs if spec.tuning.budget)]
        return versions({*ours, *targets_in([spec.to_config() for spec in specs])})

    def run(self, batch: Sequence[JobTask]) -> list[Any]:
        """The results of tasks of one kind and job.

        Whatever a plugin raises fails those tasks alone. Only a store that is full stops the run.
        """
        results = {}
        try:
            with time_limit(self.time_limit and self.time_limit * len(batch)):
                for task, result in batch[0].run(self, batch):
                    results[task] = result
        except StorageError:
            raise
        except (Exception, SystemExit) as error:
            status: Status = "skipped" if isinstance(error, UnsuitableError) else "failed"
            for task in batch:
                results.setdefault(task, task.unfinished(status, describe(error)))
        return [results[task] for task in batch]

    def request(self, task: CellTask) -> Wanted:
        spec = self.plan[task.job].spec
        protocol, _ = self._protocols[self.plan[task.job].dataset.label]
        repeat, part = self.repeat_and_part(task.job, task.split)
        _, data = self.loader.load(spec, repeat)
        seed = derive_seed(spec.seed, spec.dataset.name, "fit", task.split)
        split, device = protocol.split(data, repeat, part), self.devices.get(task.job, spec.device)
        return fit.request_for(spec.method, data, split, seed, device, task.source_selected)

    def score(self, task: CellTask, outcome: Outcome) -> Cell:
        key, record, reused, seconds = outcome
        if self.time_limit is not None and seconds > self.time_limit:
            # Also if it comes from the cache, so that the cache never changes a result.
            return Cell(task.split, "timeout", f"Its fit took {seconds:.3g} s, past time_limit.")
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
