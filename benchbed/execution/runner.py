"""Running cells: load, split, then reuse the record or fit and store it, and score it."""

import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from benchbed.data.dataset import Dataset
from benchbed.data.encoded import Encoded, encode
from benchbed.errors import UnsuitableError, UserError
from benchbed.execution import fit
from benchbed.execution.plan import PlannedJob
from benchbed.loading.fingerprint import fingerprint
from benchbed.loading.targets import (
    DATASET_KEYS,
    METHOD_KEYS,
    build,
    describe,
    locate,
    targets_in,
)
from benchbed.metrics.standard import measure
from benchbed.model_selection import Protocol
from benchbed.results.record import RECORD_FORMAT, Record
from benchbed.results.store import StorageError, Store
from benchbed.results.study import Cell, DatasetInfo
from benchbed.seeds import derive_seed, digest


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
    store: Store | None
    data_dir: str | None = None
    #: The cores that one cell may use.
    threads: int = 1
    #: By the label of the data set. Filled by `inspect_data`.
    datasets: dict[str, DatasetInfo] = field(default_factory=dict)
    _tables: dict[str, tuple[Dataset, Encoded]] = field(default_factory=dict)
    _last_draw: dict[str, tuple[Dataset, Encoded]] = field(default_factory=dict)
    _code: dict[int, str] = field(default_factory=dict)
    _fingerprints: dict[tuple[str, ...], str] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        """A process that imports and loads for itself must also take its own fingerprints."""
        return {name: {} if name.startswith("_") else value for name, value in vars(self).items()}

    def protocol(self, job: int) -> Protocol:
        return build(self.plan[job].config["protocol"], skip=("name",))

    def inspect_data(self) -> None:
        """Load and split each data set once, so that bad input stops the command before any fit."""
        for index, job in enumerate(self.plan):
            if self.store is not None:
                self._fingerprint(index)
            if job.dataset.label in self.datasets:
                continue
            protocol = self.protocol(index)
            try:
                dataset, data = self.load(index, repeat=0)
                protocol.split(data, seed=0, part=0)
            except Exception as error:
                raise UserError(f"Data set {job.dataset.label}: {describe(error)}") from error
            self.datasets[job.dataset.label] = DatasetInfo(
                task=dataset.task,
                n_rows=len(data.y),
                features=data.features,
                target=str(dataset.target),
                roles=dataset.roles,
                notes=list(dataset.notes),
                fresh_draws="seed" in _parameters(job.config["dataset"])
                and protocol.splits_per_repeat == 1,
                digest=data.digest,
            )

    def load(self, job: int, repeat: int) -> tuple[Dataset, Encoded]:
        config = self.plan[job].config
        source, parameters = config["dataset"], _parameters(config["dataset"])
        extra: dict[str, Any] = {"data_dir": self.data_dir} if "data_dir" in parameters else {}
        memory = self._tables
        if "seed" in parameters:
            extra["seed"] = derive_seed(config["seed"], source["name"], "draw", repeat)
            memory = self._last_draw
        key = digest(source, extra)
        if key not in memory:
            dataset = build(source, skip=DATASET_KEYS, **extra)
            if not isinstance(dataset, Dataset):
                raise UserError(
                    f"Its function returned {type(dataset).__name__}. "
                    "It must return a benchbed.data.Dataset."
                )
            self._last_draw.clear()
            memory[key] = dataset, encode(dataset)
        return memory[key]

    def run(self, tasks: Sequence[CellTask]) -> list[Cell]:
        """Several tasks belong to one job, and are fitted as a batch.

        Whatever a plugin raises becomes a failed cell. Only a store that is full stops the run.
        """
        cells: dict[CellTask, Cell] = {}
        try:
            missing = {}
            for task in tasks:
                request = self._request(task)
                key = self._key(task, request)
                if self.store is not None and (record := self.store.load(key)):
                    cells[task] = self._score(task, key, record, reused=True)
                else:
                    missing[task] = key, request
            requests = [request for _, request in missing.values()]
            records = fit.fit_cells(requests, self.threads) if requests else []
            for (task, (key, _)), record in zip(missing.items(), records, strict=True):
                if self.store is not None:
                    self.store.save(key, record)
                cells[task] = self._score(task, key, record, reused=False)
        except StorageError:
            raise
        except (Exception, SystemExit) as error:
            skipped = isinstance(error, UnsuitableError)
            for task in tasks:
                cell = Cell(task.split, "skipped" if skipped else "failed", describe(error))
                cells.setdefault(task, cell)
        return [cells[task] for task in tasks]

    def _request(self, task: CellTask) -> fit.Request:
        config, protocol = self.plan[task.job].config, self.protocol(task.job)
        repeat, part = divmod(task.split, protocol.splits_per_repeat)
        _, data = self.load(task.job, repeat)
        method, names = config["method"], (config["seed"], config["dataset"]["name"])
        given, top_k = None, method.get("top_k")
        if method.get("features_from") == "truth":
            if data.roles is None:
                raise UnsuitableError("The true features of this data set are not known.")
            given = sorted(data.roles.true)
        elif task.source_selected is not None and method.get("size_from"):
            top_k = len(task.source_selected)
        elif task.source_selected is not None:
            given = sorted(task.source_selected)
        return fit.Request(
            data=data,
            split=protocol.split(data, derive_seed(*names, "split", repeat), part),
            seed=derive_seed(*names, "fit", task.split),
            method=method,
            downstream=config["downstream"],
            device=config["device"],
            top_k=top_k,
            given=given,
        )

    def _key(self, task: CellTask, request: fit.Request) -> str:
        if self.store is None:
            return ""
        return digest(
            RECORD_FORMAT,
            self._fingerprint(task.job),
            request.data.digest,
            request.split.test.tolist(),
            request.seed,
            request.device,
            request.top_k,
            request.given,
        )

    def _fingerprint(self, job: int) -> str:
        """Of the job's estimators: their parameters and their code."""
        if job not in self._code:
            config = self.plan[job].config
            method = config["method"]
            models = [{key: method[key] for key in method if key not in METHOD_KEYS}]
            ranks_only = method.get("top_k") or method.get("size_from")
            if ranks_only or not hasattr(build(models[0]), "predict"):
                models.append(config["downstream"])
            targets = (fit.__name__, *targets_in(models))
            if targets not in self._fingerprints:
                self._fingerprints[targets] = fingerprint(targets)
            self._code[job] = digest(models, self._fingerprints[targets])
        return self._code[job]

    def _score(self, task: CellTask, key: str, record: Record, reused: bool) -> Cell:
        job = self.plan[task.job]
        features = self.datasets[job.dataset.label].features
        if set(features) != set(record.features):
            raise UserError("The data set's column names differ between draws. Keep them the same.")
        # A generator may order its columns anew in each draw.
        position = {name: index for index, name in enumerate(record.features)}
        order = np.array([position[name] for name in features])
        cell = Cell(
            split=task.split,
            status="ok",
            reused=reused,
            metrics=measure(record),
            selected=None if record.selected is None else np.isin(order, record.selected),
            scores=None if record.scores is None else np.array(record.scores)[order],
            warnings=record.warnings,
            interactions=[sorted(record.features[j] for j in each) for each in record.interactions],
            pareto_front=None if record.pareto_front is None else np.array(record.pareto_front),
            record=key,
        )
        if job.config["method"].get("leaky_top"):
            leak = (
                "Its features were chosen on all rows, test rows included: scores are optimistic."
            )
            return dataclasses.replace(cell, warnings=[*cell.warnings, leak])
        return cell


def _parameters(dataset: Mapping[str, Any]) -> Mapping[str, inspect.Parameter]:
    target = dataset["_target_"]
    return inspect.signature(target if callable(target) else locate(target)).parameters
