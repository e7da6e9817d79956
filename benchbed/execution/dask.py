"""Running tasks on a Dask cluster, whose workers share nothing with the command but benchbed.

The command answers what it can from its cache. Any other task travels with its data and the
records that it builds on, and its new records come back. Dask schedules, and retries.
"""

import importlib.util
import logging
import math
import pickle
import queue
import time
import uuid
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any, Self

from benchbed.errors import UserError, unknown
from benchbed.execution import dask_worker
from benchbed.execution.placement import possible_devices
from benchbed.execution.pool import Event
from benchbed.execution.remote import CarriedStore, RemoteRunner
from benchbed.execution.runner import CellTask, JobTask, Runner
from benchbed.execution.steps import NotCached
from benchbed.execution.workers import Died, Notice
from benchbed.loading.snapshot import current
from benchbed.loading.transfer import pack
from benchbed.secrets import hide_in_address

_HEARTBEAT_SECONDS, _CONNECT_SECONDS = 0.25, 10
#: Tasks are submitted this far ahead for each thread of the cluster, which bounds the memory of
#: the scheduler and the command whatever the size of the sweep.
_TASKS_PER_THREAD = 8
#: Cells that are expected to take this long together share one of Dask's tasks, up to this many.
_BATCH_SECONDS, _BATCH_CELLS = 0.2, 50
#: A smaller draw travels inside the task that needs it, which spares Dask a task.
_INLINE_BYTES = 50_000
_LOST = "The connection to its scheduler was lost"
_Pending = dict[Any, list[JobTask]]
_Finished = queue.SimpleQueue[Any]


@dataclass
class _Batch:
    """Our tasks that make one of Dask's, whose cost to the scheduler exceeds a short fit's."""

    tasks: list[JobTask] = field(default_factory=list)
    #: Each task, pickled, with the names of its data.
    work: list[tuple[bytes, list[str]]] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0


class DaskLauncher:
    """`settings` holds the `hydra.launcher.*` keys that were set. A bad one is a `UserError`."""

    def __init__(
        self,
        settings: Mapping[str, Any],
        cores: int,
        n_jobs: int | None,
        environment: dict[str, str],
    ) -> None:
        for key in settings.keys() - {"address"}:
            raise unknown("setting", f"hydra.launcher.{key}", ["hydra.launcher.address"])
        self.address = settings.get("address")
        if not isinstance(self.address, str | None) or self.address == "":
            raise UserError(
                f"hydra.launcher.address is like tcp://HOST:8786, not {self.address!r}."
            )
        if importlib.util.find_spec("distributed") is None:
            raise UserError('This launcher needs Dask. Run `pip install "benchbed[dask]"`.')
        self.cores, self.environment = cores, environment
        self.most_tasks = n_jobs if self.address else None
        self._stack, self._name = ExitStack(), f"benchbed-{uuid.uuid4().hex[:12]}"
        self._client: Any = None
        self._threads, self._counted = 0, -math.inf
        #: By method: the seconds of its latest cell, and the rows times features of that table.
        self._costs: dict[str, tuple[float, int]] = {}
        #: The data that were sent, as futures or bytes: every table, and the latest draws.
        self._tables: dict[str, Any] = {}
        self._draws: dict[str, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def execute(self, runner: Runner, tasks: Sequence[JobTask]) -> Generator[Event, None, None]:
        # In the order of their data, so that each draw is made and sent once.
        ordered = sorted(tasks, key=lambda t: (runner.plan[t.job].dataset.label, t.splits[0]))
        finished: _Finished = queue.SimpleQueue()
        pending: _Pending = {}
        code, batch = None, _Batch()
        try:
            for task in ordered:
                result, records = _from_cache(runner, task)
                if result is not None:
                    yield task, result
                    continue
                if code is None:
                    code = self._send_code(runner)
                    if not self._room():
                        yield Notice("Waiting for the Dask cluster's first worker.")
                seconds = self._expected_seconds(runner, task)
                if batch.seconds + seconds > _BATCH_SECONDS or len(batch.tasks) == _BATCH_CELLS:
                    batch = self._submit(batch, code, pending, finished)
                while not finished.empty() or len(pending) >= max(self._room(), 1):
                    yield from self._next_events(runner, finished, pending)
                self._add(batch, runner, task, records, seconds)
            self._submit(batch, code, pending, finished)
            while pending:
                yield from self._next_events(runner, finished, pending)
        except Exception as error:
            if self._client is None or self._client.status == "running":
                raise
            raise _cluster_error(_LOST) from error
        finally:
            if code is not None:
                with suppress(Exception):  # A cluster that is gone runs nothing.
                    self._client.cancel(list(pending))
                    self._client.run(dask_worker.end_session, code.key, on_error="ignore")

    def _connect(self) -> Any:
        import dask
        from distributed import Client, LocalCluster

        # Dask logs a traceback for each fault, and we say in a line what went wrong.
        logger = logging.getLogger("distributed")
        logger.handlers, logger.propagate = [logging.NullHandler()], False
        self._stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"})
        )
        cluster = self.address
        if cluster is None:
            # Nothing is served over HTTP, and only this command has the key to the loopback ports.
            routes = (f"distributed.{part}.http.routes" for part in ("scheduler", "worker"))
            self._stack.enter_context(dask.config.set({key: [] for key in routes}))
            local = LocalCluster(
                n_workers=self.cores,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                security=True,
                silence_logs=logging.CRITICAL,
            )
            cluster = self._stack.enter_context(local)
        try:
            client = Client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise UserError(
                f"No Dask scheduler answers at {hide_in_address(str(self.address))}: {error}. "
                "Check hydra.launcher.address, or remove it to use this machine."
            ) from error
        self._stack.callback(client.close)
        return client

    def _send_code(self, runner: Runner) -> Any:
        """Its future, whose key names the session in which workers keep their processes."""
        self._client = self._client or self._connect()
        current().dependencies(RemoteRunner.__module__)  # So that workers compare these files too.
        packed = pack(RemoteRunner(runner, self.environment))
        return self._send(packed, f"code-{uuid.uuid4().hex}")

    def _send(self, content: bytes, name: str) -> Any:
        """As a task's result and not scattered, so that it outlives the workers that hold it."""
        return self._client.submit(bytes, content, key=f"{self._name}-{name}")

    def _room(self) -> int:
        """How many tasks may be submitted and unfinished. 0 if the cluster has no worker."""
        if time.monotonic() - self._counted > _HEARTBEAT_SECONDS:  # Workers come and go.
            self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        return self._threads and (self.most_tasks or _TASKS_PER_THREAD * self._threads)

    def _expected_seconds(self, runner: Runner, task: JobTask) -> float:
        """Infinite until a cell of its method has come back."""
        method = runner.plan[task.job].method.label
        if method not in self._costs or not isinstance(task, CellTask):
            return math.inf
        seconds, size = self._costs[method]
        return seconds * max(1, _table_size(runner, task) / size)

    def _add(
        self, batch: _Batch, runner: Runner, task: JobTask, records: CarriedStore, seconds: float
    ) -> None:
        spec, names, data = runner.plan[task.job].spec, {}, {}
        is_drawn = runner.loader.is_generator(spec)
        for repeat in {runner.repeat_and_part(task.job, split)[0] for split in task.splits}:
            name = names[repeat] = runner.loader.name(spec, repeat)
            sent = self._draws if is_drawn else self._tables
            if name not in sent:
                dataset, encoded = runner.loader.load(spec, repeat)
                # Only an explanation reads the table as it was before encoding.
                sent[name] = pickle.dumps((dataset if spec.dataset.explain else None, encoded))
                if not is_drawn or len(sent[name]) > _INLINE_BYTES:
                    sent[name] = self._send(sent[name], f"data-{uuid.uuid4().hex}")
            data[name] = sent[name]
        self._draws = data if is_drawn else {}
        batch.tasks.append(task)
        batch.work.append((pickle.dumps((task, names, records)), list(data)))
        batch.data |= data
        batch.seconds += seconds

    def _submit(self, batch: _Batch, code: Any, pending: _Pending, finished: _Finished) -> _Batch:
        """Returns an empty one."""
        if batch.tasks:
            key, work = f"{self._name}-task-{uuid.uuid4().hex}", pickle.dumps(batch.work)
            future = self._client.submit(dask_worker.run, code.key, code, work, batch.data, key=key)
            pending[future] = batch.tasks
            future.add_done_callback(finished.put)
        return _Batch()

    def _next_events(self, runner: Runner, finished: _Finished, pending: _Pending) -> list[Event]:
        """Of the next batch to finish, or a heartbeat."""
        from distributed import KilledWorker

        try:
            future = finished.get(timeout=_HEARTBEAT_SECONDS)
        except queue.Empty:
            if self._client.status != "running":
                raise _cluster_error(_LOST) from None
            return [None]
        tasks = pending.pop(future)
        try:
            replies = future.result()
        except KilledWorker:
            lost = "Each Dask worker that took it was lost."
            return [(task, task.unfinished("failed", lost)) for task in tasks]
        except UserError:
            raise
        except Exception as error:
            raise _cluster_error(f"{type(error).__name__}: {error}") from error
        events: list[Event] = []
        for task, (*notices, answer, seconds) in zip(tasks, replies, strict=True):
            self._costs[runner.plan[task.job].method.label] = seconds, _table_size(runner, task)
            if isinstance(answer, Died):
                result = task.unfinished(answer.status, answer.cause)
            else:
                result, records = pickle.loads(answer)
                records.save_to(runner.store)
            events += [*notices, (task, result)]
        return events


def _table_size(runner: Runner, task: JobTask) -> int:
    info = runner.datasets[runner.plan[task.job].dataset.label]
    return info.n_rows * len(info.features)


def _from_cache(runner: Runner, task: JobTask) -> tuple[Any, CarriedStore]:
    """The task's result if it needs no fit, and the stored records that it reads."""
    records = CarriedStore(runner.store)
    if isinstance(task, CellTask):
        reader = runner.using(records, may_fit=False)
        for device in possible_devices(runner.plan[task.job].spec):
            reader.devices = {task.job: device}
            with suppress(NotCached):
                return reader.run([task])[0], records
    return None, records


def _cluster_error(cause: str) -> UserError:
    return UserError(
        f"The Dask cluster failed. {cause}. Check that it is running and that its workers have "
        "this version of benchbed, then run the same command again. Finished cells are kept."
    )
