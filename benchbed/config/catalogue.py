"""What can be named: built-in YAML files, packages' entry points, and the user's folder."""

from dataclasses import dataclass
from importlib.metadata import entry_points
from importlib.resources import files
from pathlib import Path

from benchbed.errors import UserError

GROUPS = ("method", "dataset", "protocol", "experiment")
ENTRY_POINT_GROUPS = {"method": "benchbed.methods", "dataset": "benchbed.datasets"}


@dataclass(frozen=True)
class Entry:
    description: str
    #: A YAML file, or the `_target_` that an entry point names.
    origin: Path | str
    built_in: bool = False


def read_catalogue(config_dir: Path | None) -> dict[str, dict[str, Entry]]:
    """By group, then by name. Imports no plugin."""
    if config_dir is not None and not any((config_dir / group).is_dir() for group in GROUPS):
        raise UserError(
            f"--config-dir {config_dir} has none of the folders {', '.join(GROUPS)}. "
            "Put each YAML file in the folder of its kind."
        )
    built_in = Path(str(files("benchbed.conf")))
    catalogue = {}
    for group in GROUPS:
        entries = {
            path.stem: Entry(_description(path), path, built_in=True)
            for path in sorted((built_in / group).glob("*.yaml"))
        }
        if group in ENTRY_POINT_GROUPS:
            # A package cannot replace a built-in name, nor break every command by trying.
            for point in entry_points(group=ENTRY_POINT_GROUPS[group]):
                entries.setdefault(point.name, Entry(f"from {point.module}", point.value))
        for path in sorted((config_dir / group).glob("*.y*ml")) if config_dir else ():
            if path.stem in entries:
                raise UserError(f"{path} has the name of an existing {group}. Rename the file.")
            entries[path.stem] = Entry(_description(path), path.resolve())
        catalogue[group] = entries
    return catalogue


def _description(path: Path) -> str:
    """The first comment that is not a directive to Hydra."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    comments = (line[1:].strip() for line in lines if line.startswith("#"))
    return next((comment for comment in comments if not comment.startswith("@")), "")
