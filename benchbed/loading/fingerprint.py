"""What code produces a cell: the source that a plugin reaches by imports, and library versions."""

import platform
from collections.abc import Iterable

from benchbed.loading.libraries import NUMERICAL
from benchbed.loading.snapshot import current
from benchbed.loading.sources import Source, split_local
from benchbed.loading.targets import locate, module_of
from benchbed.seeds import digest


def fingerprint(targets: Iterable[str]) -> str:
    """Changes when any code behind these `_target_` values does, and not when it is moved.

    The source counts for benchbed, for the package of each target, and for local files.
    Any other installed library counts by its version.
    """
    sources, libraries = _code(targets)
    files = [(split_local(each.name)[1], each.checksum) for each in sources if each.path]
    return digest(files, libraries)


def versions(targets: Iterable[str]) -> dict[str, str]:
    """Of Python, benchbed and every library that this code imports, by distribution."""
    ours = current().libraries.versions(["benchbed"]).get("benchbed", "")
    return {"python": platform.python_version(), "benchbed": ours, **_code(targets)[1]}


def _code(targets: Iterable[str]) -> tuple[list[Source], dict[str, str]]:
    targets = list(targets)
    snapshot = current()
    for target in targets:
        locate(target)  # Loading a file may extend the import path, or compute a module's name.
    sources, libraries = snapshot.reach(map(module_of, targets))
    return sources, snapshot.libraries.versions([*NUMERICAL, *libraries])
