"""Running jobs on Slurm through submitit, or in submitit's local imitation of it.

Each job reports its cells as files in a shared folder, so progress and failures show at once,
and a job that is killed costs only the cells that it had not finished.
"""

import importlib.util
import itertools
import os
import pickle
import re
import shutil
import subprocess
import time
import uuid
from collections import defaultdict
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchbed.devices import may_have_gpu
from benchbed.errors import UserError, unknown
from benchbed.execution.pool import Event
from benchbed.execution.processes import kill_descendants
from benchbed.execution.runner import JobTask, Runner
from benchbed.execution.slurm_job import REPORTS, WORK, ArrayTask
from benchbed.execution.workers import Notice
from benchbed.loading.transfer import pack

#: The keys of Hydra's submitit launchers, with their types.
_SHARED_KEYS: dict[str, Any] = {
    **dict.fromkeys(("timeout_min", "cpus_per_task", "gpus_per_node", "tasks_per_node"), int),
    **{"nodes": int, "mem_gb": float, "stderr_to_stdout": bool},
    **dict.fromkeys(("name", "submitit_folder"), str),
}
_SLURM_KEYS: dict[str, Any] = {
    **dict.fromkeys(("partition", "qos", "comment", "constraint", "exclude", "gres"), str),
    **dict.fromkeys(("mem_per_gpu", "mem_per_cpu", "account"), str),
    **dict.fromkeys(("cpus_per_gpu", "gpus_per_task", "array_parallelism"), int),
    **{"signal_delay_s": int, "max_num_timeout": int, "additional_parameters": dict, "setup": list},
}
_TYPE_NAMES = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    dict: "a mapping",
    list: "a list of commands",
}
_MAY_BE_ZERO = ("gpus_per_node", "gpus_per_task", "mem_gb", "signal_delay_s", "max_num_timeout")
LAUNCHERS = ("submitit_slurm", "submitit_local")

_POLL_SECONDS = 0.5
_QUEUE_POLL_SECONDS = 10


class Launcher:
    """`settings` holds the `hydra.launcher.*` keys that were set. A bad one is a `UserError`."""

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        if name not in LAUNCHERS:
            raise unknown("launcher", name, ("basic", *LAUNCHERS))
        self.on_slurm = name == "submitit_slurm"
        types = _SHARED_KEYS | (_SLURM_KEYS if self.on_slurm else {})
        self.settings = {k: _checked(k, v, types) for k, v in settings.items()}
        self.settings = {k: v for k, v in self.settings.items() if v is not None}
        if "array" in self.settings.get("additional_parameters", ()):
            raise UserError("benchbed sets sbatch's --array. Use hydra.launcher.array_parallelism.")
        if importlib.util.find_spec("submitit") is None:
            raise UserError('A launcher needs submitit. Run `pip install "benchbed[slurm]"`.')
        if self.on_slurm and shutil.which("sbatch") is None:
            raise UserError(
                "Slurm's sbatch is not on the PATH. Run this on the cluster's login node, or "
                "remove hydra/launcher to use this machine."
            )

    def execute(
        self, runner: Runner, tasks: Sequence[JobTask], out: Path, n_jobs: int | None
    ) -> Generator[Event, None, None]:
        """A job of the plan is a task of an array. If one array cannot hold all, more follow it."""
        name = f"{self.settings.get('name', 'benchbed')}-{uuid.uuid4().hex[:8]}"
        folder = out.resolve() / "launcher" / re.sub(r"[^\w.-]", "_", name)
        logs = Path(self.settings.get("submitit_folder", folder / "logs")).resolve()
        (folder / REPORTS).mkdir(parents=True)
        by_job: dict[int, list[JobTask]] = defaultdict(list)
        for task in tasks:
            by_job[task.job].append(task)
        cores = self.settings.get("cpus_per_task", 1)
        command = None if self.on_slurm else os.getpid()
        cards = {} if self.on_slurm else local_cards(by_job, self.settings.get("gpus_per_node"))
        work = ArrayTask(folder, cores, n_jobs, command, cards)
        (folder / WORK).write_bytes(pack((runner, dict(by_job))))
        jobs = list(by_job)
        size = _max_array_size() if self.on_slurm else len(jobs)
        for part in (jobs[start : start + size] for start in range(0, len(jobs), size)):
            pending = {task for job in part for task in by_job[job]}
            submitted: list[Any] = []
            try:
                submitted = self._submit(work, part, name, logs)
                for _ in self._while_running(submitted):
                    yield from _collect(folder / REPORTS, pending)
                    if not pending:
                        break
                    yield None
            finally:
                if pending:
                    self._cancel(name, submitted)
            reason = f"Its job ended early, perhaps at a time or memory limit. Logs: {logs}"
            lost = (task for job in part for task in by_job[job] if task in pending)
            yield from ((task, task.unfinished("failed", reason)) for task in lost)
        (folder / WORK).unlink()

    def _submit(self, work: ArrayTask, jobs: Sequence[int], name: str, logs: Path) -> list[Any]:
        import submitit

        defaults = {"timeout_min": 60, "tasks_per_node": 1, "signal_delay_s": 120}
        parameters = {
            key if key in _SHARED_KEYS else f"slurm_{key}": value
            for key, value in (defaults | self.settings | {"name": name}).items()
            if key != "submitit_folder"
        }
        retries = parameters.pop("slurm_max_num_timeout", 0)
        cluster = "slurm" if self.on_slurm else "local"
        try:
            executor = submitit.AutoExecutor(logs, cluster, slurm_max_num_timeout=retries)
            executor.update_parameters(**parameters)
            return executor.map_array(work, jobs)
        except (RuntimeError, ValueError) as error:
            cause = " ".join(str(error).split())
            raise UserError(f"The jobs were refused. Check hydra.launcher.*: {cause}") from error

    def _while_running(self, submitted: Sequence[Any]) -> Iterator[None]:
        """Yields now and then, and once more after the last job has ended."""
        asked, ended = time.monotonic(), False
        while not ended:
            time.sleep(_POLL_SECONDS)
            if not self.on_slurm:
                ended = all(job.done() for job in submitted)
            elif time.monotonic() - asked > _QUEUE_POLL_SECONDS:
                # submitit would ask sacct, which knows nothing on a cluster without accounting.
                queue = _slurm("squeue", "--all", "--noheader", f"--user={os.getuid()}", "-o", "%F")
                ended = queue is not None and _array_id(submitted) not in queue.split()
                asked = time.monotonic()
            yield

    def _cancel(self, name: str, submitted: Sequence[Any]) -> None:
        if self.on_slurm:
            # An interrupted submission leaves only the name to go by.
            _slurm("scancel", _array_id(submitted) if submitted else f"--name={name}")
        else:
            for job in submitted:
                if not job.done():
                    kill_descendants(int(job.job_id))


def local_cards(jobs: Collection[int], per_job: int | None) -> dict[int, str | None]:
    """Each job's CUDA_VISIBLE_DEVICES: the user's, or `per_job` of those cards in turn."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if per_job is None:
        return dict.fromkeys(jobs, visible)
    cards = visible.split(",") if visible else []
    if visible is None and may_have_gpu():
        import torch

        cards = list(map(str, range(torch.cuda.device_count())))
    turns = itertools.cycle(cards)
    return {job: ",".join(itertools.islice(turns, min(per_job, len(cards)))) for job in jobs}


def _array_id(submitted: Sequence[Any]) -> str:
    return submitted[0].job_id.partition("_")[0]


def _checked(key: str, value: Any, types: Mapping[str, Any]) -> Any:
    if key not in types:
        raise unknown("setting", f"hydra.launcher.{key}", (f"hydra.launcher.{k}" for k in types))
    kind = types[key]
    if kind is str and type(value) in (int, float):
        value = str(value)
    fits = type(value) is kind or (kind is float and type(value) is int)
    if fits and kind is list:
        fits = all(isinstance(line, str) for line in value)
    if value is not None and not fits:
        raise UserError(f"hydra.launcher.{key} is {_TYPE_NAMES[kind]}, not {value!r}.")
    least = 0 if key in _MAY_BE_ZERO else 1
    if fits and kind in (int, float) and value < least:
        raise UserError(f"hydra.launcher.{key} is at least {least}, not {value!r}.")
    return value


def _slurm(*command: str) -> str | None:
    """What one of Slurm's commands prints, or None if it fails."""
    # These variables are a user's own filters, which could hide our jobs.
    plain = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        answer = subprocess.run(command, capture_output=True, text=True, env=plain, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return answer.stdout.strip() if answer.returncode == 0 else None


def _max_array_size() -> int:
    config = _slurm("scontrol", "show", "config") or ""
    limits = re.findall(r"(?:MaxArraySize *= *|max_array_tasks=)(\d+)", config)
    return max(1, min(map(int, limits), default=1001))  # Slurm's default.


def _collect(folder: Path, pending: set[JobTask]) -> Iterator[Event]:
    for path in sorted(folder.glob("*.pickle")):
        report = pickle.loads(path.read_bytes())
        path.unlink()
        if isinstance(report, UserError):
            raise report
        if isinstance(report, Notice):
            yield report
        elif report[0] in pending:  # A requeued job reports its cells again.
            pending.remove(report[0])
            yield report
