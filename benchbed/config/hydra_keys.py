"""What the `hydra.*` keys mean here. Each takes effect or is refused."""

import os
from collections.abc import Mapping
from typing import Any

from benchbed.config.settings import nest
from benchbed.errors import UserError, unknown

#: Launchers that need no plugin of Hydra's, with the classes that those plugins have.
LAUNCHERS = {
    "submitit_slurm": "SlurmLauncher",
    "submitit_local": "LocalLauncher",
    "joblib": "JoblibLauncher",
    "dask": "DaskLauncher",
}
_KEYS = ("hydra.run.dir", "hydra.sweep.dir", "hydra.mode", "hydra.job.name", "hydra.job.env_copy")
_SECTIONS = ("hydra.sweeper.params.", "hydra.launcher.", "hydra.job.env_set.")
#: What benchbed does anyway: it stays in its folder, and keeps no .hydra folder and no log file.
_ALREADY = {"hydra.job.chdir": False, "hydra.output_subdir": None, "hydra.verbose": False} | {
    f"hydra.{log}_logging.{key}": value
    for log in ("job", "hydra")
    for key, value in (("root", None), ("root.level", "ERROR"), ("disable_existing_loggers", True))
}


def _unsupported(keys: Mapping[str, Any]) -> list[str]:
    known = (key for key in keys if key in _KEYS or key.startswith(_SECTIONS))
    return sorted(key for key in keys.keys() - set(known) if _ALREADY.get(key, ...) != keys[key])


def check_keys(keys: Mapping[str, Any]) -> None:
    if refused := _unsupported(keys):
        raise UserError(
            f"benchbed does not support {refused[0]}: one command has one folder, out=DIR, and "
            "runs its own jobs. Remove it. "
            f"Supported: {', '.join(_KEYS)}, {'*, '.join(_SECTIONS)}*."
        )
    if keys.get("hydra.mode") not in (None, "RUN", "MULTIRUN"):
        raise unknown("hydra.mode", keys["hydra.mode"], ("RUN", "MULTIRUN"))


def section(keys: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    return {key.removeprefix(prefix): keys[key] for key in keys if key.startswith(prefix)}


def environment(keys: Mapping[str, Any]) -> dict[str, str]:
    """The variables that every fit must see."""
    copied = keys.get("hydra.job.env_copy", ())
    if missing := [name for name in copied if name not in os.environ]:
        raise UserError(f"hydra.job.env_copy names {missing[0]}, which is not set. Export it.")
    given = {name: str(value) for name, value in section(keys, "hydra.job.env_set.").items()}
    return {name: os.environ[name] for name in copied} | given


def read_launcher(keys: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The launcher's name (its class, for one not in `LAUNCHERS`), and the keys set for it."""
    settings = nest(section(keys, "hydra.launcher."))
    target = settings.pop("_target_", "basic").rpartition(".")[2]
    name = next((name for name in LAUNCHERS if LAUNCHERS[name] == target), target)
    if name == "basic" and settings:
        raise UserError("hydra.launcher.* needs a launcher: add hydra/launcher=submitit_slurm.")
    return name, settings
