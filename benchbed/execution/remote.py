"""Running a task on a machine that has neither the command's files nor its cache."""

import logging
import os
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from benchbed.execution.datasets import Loader
from benchbed.execution.placement import place
from benchbed.execution.runner import Runner
from benchbed.execution.spec import JobSpec
from benchbed.record import Record
from benchbed.results.explanation import Explanation
from benchbed.results.store import MemoryStore, Store


class CarriedStore(MemoryStore):
    """The part of the cache that travels with a task. It keeps what it reads from `source`."""

    outlives_command = True

    def __init__(self, source: Store | MemoryStore | None = None) -> None:
        self.source = source

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), None, None, iter(self.items())

    def load(self, key: str) -> Record | None:
        if key not in self and self.source is not None and (record := self.source.load(key)):
            self[key] = record
        return self.get(key)

    def save_to(self, store: Store | MemoryStore) -> None:
        for key, value in self.items():
            if isinstance(value, Explanation):
                store.save_explanation(key, value)
            else:
                store.save(key, value)


class _SentData(Loader):
    def __init__(self, by_repeat: Mapping[int, Any]) -> None:
        self.by_repeat = by_repeat

    def load(self, spec: JobSpec, repeat: int) -> Any:
        return self.by_repeat[repeat]


@dataclass
class RemoteRunner:
    """The function of a worker process."""

    runner: Runner
    #: Variables for the fits.
    environment: Mapping[str, str]
    #: By name, the data of the last task, which the next one often shares.
    _data: dict[str, Any] = field(default_factory=dict)

    def __call__(self, message: tuple[bytes, Mapping[str, bytes | None]]) -> bytes:
        """The task's result and its new records. Data that it already holds come as None."""
        work, sent = message
        os.environ.update(self.environment)
        self._data = {k: self._data[k] if v is None else pickle.loads(v) for k, v in sent.items()}
        task, names, records = pickle.loads(work)
        if task.job not in self.runner.devices:
            self.runner.devices |= (placement := place(self.runner, [task.job])).devices
            for note in placement.notes:
                logging.getLogger(__name__).warning(note)
        given, runner = dict(records), self.runner.using(records)
        runner.loader = _SentData({repeat: self._data[name] for repeat, name in names.items()})
        [result] = runner.run([task])
        new = CarriedStore()
        new.update({key: value for key, value in records.items() if value is not given.get(key)})
        return pickle.dumps((result, new))
