"""What can be named: built-in YAML files, packages' entry points, and the user's folder."""

from dataclasses import dataclass
from importlib.metadata import entry_points
from importlib.resources import files
from itertools import takewhile
from pathlib import Path

from benchbed.errors import UserError

#: The groups of which each job has one option.
JOB_GROUPS = ("method", "dataset", "protocol", "downstream")
GROUPS = (*JOB_GROUPS, "metric", "experiment")
_ENTRY_POINTS = {group: f"benchbed.{group}s" for group in ("method", "dataset", "metric")}


@dataclass(frozen=True)
class Entry:
    description: str
    #: A user's YAML file, the `_target_` that an entry point names, or None if built in.
    origin: Path | str | None
    #: Whether it takes the place of a built-in of its name.
    replaces_built_in: bool = False


Catalogue = dict[str, dict[str, Entry]]


def read_catalogue(config_dir: Path | None) -> Catalogue:
    """By group, then by name. Imports no plugin.

    A user's name outranks a built-in one, so that a new built-in never changes a user's command.
    """
    expected = (*GROUPS, "hydra", "*.y*ml")
    if config_dir is not None and not any(any(config_dir.glob(each)) for each in expected):
        raise UserError(
            f"--config-dir {config_dir} has none of the folders {', '.join(GROUPS)}. "
            "Put each YAML file in the folder of its kind."
        )
    catalogue: Catalogue = {}
    for group in GROUPS:
        paths = sorted(Path(str(files("benchbed.conf") / group)).glob("*.yaml"))
        built_in = {path.stem: Entry(_description(path), None) for path in paths}
        entries = catalogue[group] = dict(built_in)
        for point in entry_points(group=_ENTRY_POINTS[group]) if group in _ENTRY_POINTS else ():
            entries[point.name] = Entry(f"from {point.module}", point.value, point.name in built_in)
        if config_dir is None or group == "metric":  # A user's metric is a Python file.
            continue
        for path in sorted((config_dir / group).glob("*.y*ml")):
            if path.stem in entries and entries[path.stem].origin:
                raise UserError(f"{path} has the name of an existing {group}. Rename the file.")
            entries[path.stem] = Entry(_description(path), path.resolve(), path.stem in built_in)
    return catalogue


def header(path: Path) -> list[str]:
    """The comments at the top of a YAML file."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = filter(None, map(str.strip, file.read(4096).splitlines()))
    return [line[1:].strip() for line in takewhile(lambda line: line[0] == "#", lines)]


def _description(path: Path) -> str:
    return next((line for line in header(path) if not line.startswith("@")), "")
