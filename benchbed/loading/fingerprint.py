"""What code produces a cell: the source that a plugin reaches by imports, and library versions."""

import platform
from collections.abc import Iterable

from benchbed.loading.folders import split_local
from benchbed.loading.libraries import NUMERICAL
from benchbed.loading.snapshot import current
from benchbed.loading.targets import locate, module_of
from benchbed.seeds import digest


def fingerprint(targets: Iterable[str]) -> str:
    """Changes when any code behind these `_target_` values does, and not when it is moved.

    The source counts for benchbed, for the package of each target, and for local files.
    Any other installed library counts by its version.
    """
    modules = _modules(targets)
    files = [
        [
            (split_local(each.name)[1], each.checksum)
            for each in current().sources(name)
            if each.path
        ]
        for name in modules
    ]
    return digest(files, _library_versions(modules))


def versions(targets: Iterable[str]) -> dict[str, str]:
    """Of Python, benchbed and every library that this code imports, by distribution."""
    ours = current().reader.libraries.versions(["benchbed"]).get("benchbed", "")
    libraries = _library_versions(_modules(targets))
    return {"python": platform.python_version(), "benchbed": ours, **libraries}


def check_unchanged(targets: Iterable[str]) -> None:
    """Raises UserError if these targets may have run other code than their fingerprint's."""
    for target in targets:
        current().check_unchanged(module_of(target))


def check_helpers_unchanged(targets: Iterable[str]) -> None:
    """The same for the user's targets alone, where no fingerprint is needed."""
    check_unchanged(each for each in targets if current().reader.is_users(module_of(each)))


def _modules(targets: Iterable[str]) -> list[str]:
    modules = []
    for target in targets:
        locate(target)  # Its errors name the target.
        modules.append(module_of(target))
    return modules


def _library_versions(modules: Iterable[str]) -> dict[str, str]:
    libraries = {each for name in modules for each in current().dependencies(name).libraries}
    return current().reader.libraries.versions([*NUMERICAL, *libraries])
