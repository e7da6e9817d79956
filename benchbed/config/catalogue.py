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
#: The names of release 0.1.0. A later built-in gives way to a user's namesake, which may be older.
_RESERVED = {
    "method": "agl boruta convex_gl erm erm_agl forest gcrnet gl lasso lasso_mobj lassonet "
    "mutual_info oracle random sieve svm svm_selected",
    "dataset": "airfoil colon correlated decoy_ring decoy_ring_xor decoy_ring_xor_sum decoy_xor "
    "diabetes divorce file friedman1 glass house ilpd iono leukemia madelon mfeat mice nn pcirc "
    "pen pop prostate sonar wdbc wine xor",
    "protocol": "full holdout kfold official",
    "experiment": "agl_divorce agl_simulation decoys demo leaderboard mobj_tables",
}


@dataclass(frozen=True)
class Entry:
    description: str
    #: A user's YAML file, the `_target_` that an entry point names, or None if built in.
    origin: Path | str | None


Catalogue = dict[str, dict[str, Entry]]


def read_catalogue(config_dir: Path | None) -> Catalogue:
    """By group, then by name. Imports no plugin."""
    expected = (*GROUPS, "hydra", "*.y*ml")
    if config_dir is not None and not any(any(config_dir.glob(each)) for each in expected):
        raise UserError(
            f"--config-dir {config_dir} has none of the folders {', '.join(GROUPS)}. "
            "Put each YAML file in the folder of its kind."
        )
    catalogue: Catalogue = {}
    for group in GROUPS:
        built_in = sorted(Path(str(files("benchbed.conf") / group)).glob("*.yaml"))
        entries = catalogue[group] = {path.stem: _entry(path, None) for path in built_in}
        reserved = _RESERVED.get(group, " ".join(entries)).split()
        for point in entry_points(group=_ENTRY_POINTS[group]) if group in _ENTRY_POINTS else ():
            if point.name not in reserved:  # A package must not break every command by trying.
                entries[point.name] = Entry(f"from {point.module}", point.value)
        if config_dir is None or group == "metric":  # A user's metric is a Python file.
            continue
        for path in sorted((config_dir / group).glob("*.y*ml")):
            if path.stem in reserved or (path.stem in entries and entries[path.stem].origin):
                raise UserError(f"{path} has the name of an existing {group}. Rename the file.")
            entries[path.stem] = _entry(path, path.resolve())
    return catalogue


def header(path: Path) -> list[str]:
    """The comments at the top of a YAML file."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = filter(None, map(str.strip, file.read(4096).splitlines()))
    return [line[1:].strip() for line in takewhile(lambda line: line[0] == "#", lines)]


def _entry(path: Path, origin: Path | None) -> Entry:
    return Entry(next((line for line in header(path) if not line.startswith("@")), ""), origin)
