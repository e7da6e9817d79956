"""Running jobs through one of Hydra's launchers, such as submitit on Slurm.

Each job reports its cells as files in a shared folder, so progress and failures show at once,
and a job that is killed costs only the cells that it had not finished.
"""

import functools
import os
import shutil
import subprocess
import sys
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from typing import Any

from hydra import initialize_config_module
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext, RunMode
from joblib import cpu_count
from omegaconf import DictConfig

from benchbed.config.composer import compose_with_hydra
from benchbed.errors import UserError
from benchbed.execution.pool import Event, run_on_cores
from benchbed.execution.runner import CellTask, Runner
from benchbed.loading.targets import describe
from benchbed.results.archive import cell_from_plain, to_plain
from benchbed.results.store import read_packed, write_packed
from benchbed.results.study import Cell

_POLL_SECONDS = 0.5
_QUEUE_POLL_SECONDS = 10
_QUIET = ("hydra/job_logging=none", "hydra/hydra_logging=none", "hydra.output_subdir=null")


def make_launcher(overrides: Sequence[str]) -> "Launcher | None":
    """None for Hydra's basic launcher, which benchbed's own workers replace."""
    if not overrides:
        return None
    try:
        hydra = compose_with_hydra(overrides).hydra
    except UserError as error:
        hint = ' For Slurm, run `pip install ".[slurm]"` in a clone of benchbed.'
        raise UserError(f"{error}{hint if 'find' in str(error) else ''}") from error
    target = hydra.launcher._target_
    if target.endswith("BasicLauncher"):
        if not all(word.startswith("hydra/launcher=") for word in overrides):
            raise UserError(
                "hydra.* settings apply to a launcher: add hydra/launcher=submitit_slurm. "
                "The folder for results is out=DIR."
            )
        return None
    on_slurm = target.endswith("SlurmLauncher")
    if on_slurm and shutil.which("sbatch") is None:
        raise UserError(
            "Slurm's sbatch is not on the PATH. Run this on the cluster's login node, or remove "
            "hydra/launcher to use this machine."
        )
    return Launcher(overrides, on_slurm)


@dataclass(frozen=True)
class Launcher:
    overrides: Sequence[str]
    on_slurm: bool

    def execute(
        self, runner: Runner, tasks: Sequence[CellTask], out: Path, n_jobs: int | None
    ) -> Iterator[Event]:
        name = f"benchbed-{uuid.uuid4().hex[:8]}"
        folder = out.resolve() / "launcher" / name
        (folder / "cells").mkdir(parents=True)
        by_job: dict[int, list[CellTask]] = defaultdict(list)
        for task in tasks:
            by_job[task.job].append(task)
        work = functools.partial(_work, runner, dict(by_job), folder, list(sys.path), n_jobs)
        launch: Future[Any] = Future()
        Thread(target=self._launch, args=(work, list(by_job), folder, launch), daemon=True).start()
        pending = {_file_name(task): task for task in tasks}
        try:
            for _ in self._while_running(folder, launch, pending):
                for path in (folder / "cells").glob("*.json.gz"):
                    cell = cell_from_plain(read_packed(path))
                    path.unlink()
                    if path.name in pending:  # A requeued job reports its cells again.
                        yield pending.pop(path.name), cell
                yield None
        finally:
            if self.on_slurm and pending:
                subprocess.run(["scancel", f"--name={name}"], check=False, timeout=30)
        error = launch.exception() if launch.done() else None
        if error is not None and self.on_slurm and not _submitted(folder):
            raise UserError(f"Slurm refused the jobs. Check hydra.launcher.*: {describe(error)}")
        for task in pending.values():
            reason = f"Its job ended early, perhaps at a time or memory limit. Logs: {folder}"
            yield task, Cell(task.split, "failed", reason)

    def _while_running(self, folder: Path, launch: Future[Any], pending: Any) -> Iterator[None]:
        """Yields now and then, and once more after the last job has ended."""
        asked = time.monotonic()
        while pending:
            time.sleep(_POLL_SECONDS)
            ended = launch.done()
            # The launcher returns at the first lost job, and without accounting never notices one.
            if self.on_slurm and _submitted(folder):
                ended = False
                if time.monotonic() - asked > _QUEUE_POLL_SECONDS:
                    asked, ended = time.monotonic(), _queue_is_empty(folder.name)
            yield
            if ended:
                return

    def _launch(self, work: Any, jobs: Sequence[int], folder: Path, result: Future[Any]) -> None:
        try:
            with initialize_config_module("benchbed.conf", version_base="1.3", job_name="benchbed"):
                loader = GlobalHydra.instance().config_loader()
            config = loader.load_configuration(
                "config", [*_QUIET, *self.overrides], RunMode.MULTIRUN
            )
            config.hydra.sweep.dir = str(folder).replace("${", r"\${")
            if self.on_slurm:
                config.hydra.launcher.name = folder.name
                config.hydra.launcher.submitit_folder = f"{config.hydra.sweep.dir}/logs"
            context = HydraContext(config_loader=loader, callbacks=Callbacks(config))
            launcher = Plugins.instance().instantiate_launcher(context, work, config)
            result.set_result(launcher.launch([[f"+job={job}"] for job in jobs], 0))
        except Exception as error:
            result.set_exception(error)


def _work(
    runner: Runner,
    by_job: dict[int, list[CellTask]],
    folder: Path,
    import_path: Sequence[str],
    n_jobs: int | None,
    config: DictConfig,
) -> None:
    """Runs where the launcher puts it."""
    sys.path += [entry for entry in import_path if entry not in sys.path]
    cores = int(os.environ.get("SLURM_CPUS_PER_TASK", 1))
    cores = min(cores, cpu_count(), n_jobs if n_jobs and n_jobs > 0 else cores)
    for event in run_on_cores(runner, by_job[config.job], cores):
        if isinstance(event, tuple):
            write_packed(folder / "cells" / _file_name(event[0]), to_plain(event[1]))


def _file_name(task: CellTask) -> str:
    return f"{task.job}-{task.split}.json.gz"


def _submitted(folder: Path) -> bool:
    return any((folder / "logs").glob("*_submitted.pkl"))


def _queue_is_empty(name: str) -> bool:
    command = ["squeue", "--noheader", f"--name={name}"]
    answer = subprocess.run(command, capture_output=True, check=False)
    return answer.returncode == 0 and not answer.stdout.strip()
