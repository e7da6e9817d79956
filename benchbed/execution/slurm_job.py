"""What runs on a node: one job of the plan, which reports to the command through files."""

import os
import pickle
import signal
import time
import uuid
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
from joblib import cpu_count

from benchbed.errors import UserError
from benchbed.execution.pool import run_on_cores
from benchbed.execution.workers import Notice
from benchbed.loading.transfer import unpack
from benchbed.results.atomic import write_atomically

#: In the launch's folder: the runner with each job's tasks, and what the jobs send back.
WORK, REPORTS = "work.pickle", "reports"
#: A failure is held this long in case its cause was Slurm's SIGTERM, which reaches every process.
_HOLD_SECONDS = 2.0


@dataclass(frozen=True)
class ArrayTask:
    folder: Path
    cores: int
    n_jobs: int | None
    #: The id of the command's process, if it is on the same machine.
    command: int | None
    #: On that machine, each job's CUDA_VISIBLE_DEVICES, or None to unset it. submitit sets its own.
    cards: Mapping[int, str | None] = field(default_factory=dict)

    def __call__(self, job: int) -> None:
        import submitit

        if job in self.cards:
            os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        if (cards := self.cards.get(job)) is not None:
            os.environ["CUDA_VISIBLE_DEVICES"] = cards
        place = submitit.JobEnvironment()
        cores = min(int(os.environ.get("SLURM_CPUS_PER_TASK", self.cores)), cpu_count())
        if self.n_jobs is not None and self.n_jobs > 0:
            cores = min(cores, self.n_jobs)
        try:
            runner, by_job = unpack((self.folder / WORK).read_bytes())
            tasks = by_job[job][place.global_rank :: place.num_tasks]
            while tasks:
                tasks = self._run_until_terminated(runner, tasks, cores)
        except UserError as error:
            self._report(error)

    def checkpoint(self, job: int) -> Any:
        """submitit's hook for requeueing. The cache holds all the state."""
        import submitit

        return submitit.helpers.DelayedSubmission(self, job)

    def _run_until_terminated(self, runner: Any, tasks: list[Any], cores: int) -> list[Any]:
        """Returns the tasks that SIGTERM cut short.

        It comes at pre-emption, and the job must live on until Slurm requeues it.
        """
        signals: list[int] = []
        signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
        pending = dict.fromkeys(tasks)
        held: list[tuple[float, Any]] = []

        def release() -> None:
            held.sort(key=lambda entry: entry[0])
            while held and held[0][0] <= time.monotonic() and not signals:
                event = held.pop(0)[1]
                self._report(event)
                del pending[event[0]]

        with closing(run_on_cores(runner, tasks, cores)) as events:
            for event in events:
                if self.command is not None and not psutil.pid_exists(self.command):
                    return []
                if signals:
                    break
                if isinstance(event, tuple):
                    delay = _HOLD_SECONDS if event[1].status == "failed" else 0
                    held.append((time.monotonic() + delay, event))
                elif isinstance(event, Notice):  # Progress inside a fit is not worth a file.
                    self._report(event)
                release()
        while held and not signals:
            time.sleep(0.1)
            release()
        return list(pending)

    def _report(self, report: object) -> None:
        name = f"{time.time_ns()}-{uuid.uuid4().hex}.pickle"
        write_atomically(self.folder / REPORTS / name, pickle.dumps(report))
