"""The manifests in datasets/: where a public data set comes from, and how to recognise it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from benchbed.errors import unknown
from benchbed.yaml_file import read_yaml


@dataclass(frozen=True)
class Source:
    url: str
    #: The file's path inside the archive, if `url` is one.
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.url} ({self.member} inside it)" if self.member else self.url


@dataclass(frozen=True)
class File:
    name: str
    #: More than one where copies differ in bytes but not in values.
    sha256: Sequence[str]
    #: Tried in order.
    sources: Sequence[Source] = ()


@dataclass(frozen=True)
class Manifest:
    name: str
    title: str
    #: The folder that holds its files, in a mirror and in the cache.
    folder: str
    #: Each part of the data set, as its equivalent files: any one will do.
    parts: Sequence[Sequence[File]]
    credit: str
    licence: str
    #: The names of the files' columns. Empty where a header gives them.
    columns: Sequence[str] = ()
    #: Shown on every load.
    warnings: Sequence[str] = ()
    caveats: Sequence[str] = ()


def manifest_names() -> list[str]:
    """The public data sets that can be fetched."""
    return sorted(path.stem for path in _folder().glob("*.yaml"))


def read_manifest(name: str) -> Manifest:
    if name not in manifest_names():
        raise unknown("public data set", name, manifest_names())
    fields = read_yaml(_folder() / f"{name}.yaml")
    fields["parts"] = [[_file(**file) for file in part["any_of"]] for part in fields["parts"]]
    fields["columns"] = [name for entry in fields.get("columns", ()) for name in _expand(entry)]
    return Manifest(name=name, **fields)


def _folder() -> Path:
    # Found from its sibling: before Python 3.12, `files` is unreliable on a namespace package.
    return Path(str(files("benchbed.conf"))).parent / "datasets"


def _file(name: str, sha256: list[str], sources: Sequence[dict[str, str]] = ()) -> File:
    return File(name, sha256, [Source(**source) for source in sources])


def _expand(entry: str) -> list[str]:
    """`band{1..3}` stands for band1, band2 and band3."""
    if match := re.fullmatch(r"(.*)\{(\d+)\.\.(\d+)\}", entry):
        return [f"{match[1]}{number}" for number in range(int(match[2]), int(match[3]) + 1)]
    return [entry]
