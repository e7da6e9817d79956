"""Where a command's tasks run: on this machine, on Slurm or on a Dask cluster."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from joblib import cpu_count

from benchbed.config.command import Command
from benchbed.config.hydra_keys import environment, read_launcher
from benchbed.errors import UserError
from benchbed.execution import slurm
from benchbed.execution.dask import DaskLauncher
from benchbed.execution.pool import Executor, run_on_cores


@dataclass(frozen=True)
class Launch:
    n_jobs: int | None
    #: None where benchbed's own workers do the work.
    cluster: slurm.Launcher | DaskLauncher | None = None

    @property
    def cores(self) -> int:
        """Those to use on this machine."""
        return _cores(self.n_jobs)

    @property
    def is_local(self) -> bool:
        return self.cluster is None

    @contextmanager
    def open(self, out: Path) -> Iterator[Executor]:
        if isinstance(self.cluster, DaskLauncher):
            with self.cluster:
                yield self.cluster.execute
        elif self.cluster is not None:
            yield functools.partial(self.cluster.execute, out=out, n_jobs=self.n_jobs)
        else:
            yield functools.partial(run_on_cores, cores=self.cores)


def read_launch(command: Command, note: Callable[[str], None]) -> Launch:
    (name, keys), n_jobs = read_launcher(command.hydra), command.settings["n_jobs"]
    n_jobs = None if n_jobs == -1 else n_jobs
    if name in slurm.LAUNCHERS:
        return Launch(n_jobs, slurm.Launcher(name, keys))
    if name == "dask":
        variables = environment(command.hydra)
        return Launch(n_jobs, DaskLauncher(keys, _cores(n_jobs), n_jobs, variables))
    if name == "joblib" and "n_jobs" in keys:
        if type(asked := keys.pop("n_jobs")) is not int or asked == 0:
            raise UserError(f"hydra.launcher.n_jobs is a number of cores, not {asked!r}.")
        asked = asked if asked > 0 else max(1, cpu_count() + 1 + asked)
        n_jobs = min(asked, n_jobs or asked)
    if keys or name not in ("basic", "joblib"):
        unused = f", without hydra.launcher.{', .'.join(keys)}" if keys else ""
        note(f"Note: benchbed's workers run the jobs on this machine in place of {name}{unused}.")
    return Launch(n_jobs)


def _cores(n_jobs: int | None) -> int:
    return min(cpu_count(), n_jobs or cpu_count())
