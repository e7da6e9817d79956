"""Following imports through source files, without running them."""

import importlib.util
import sys
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchbed.loading.folders import LOCAL, PluginFolder, split_local
from benchbed.loading.libraries import NUMERICAL, Libraries
from benchbed.loading.sources import Source, find_module, top_level


@dataclass(frozen=True)
class Dependencies:
    """What some modules lead to by imports. Each is given by its name."""

    #: The user's modules.
    own: list[str]
    shared: list[str]
    #: Those that count by their version.
    libraries: set[str]


class SourceReader:
    """Reads each module once. The user's are looked for in the active folder, and kept there."""

    def __init__(self) -> None:
        self.libraries = Libraries()
        #: benchbed's modules, and those of a library that a target names. A process has one copy.
        self.shared: dict[str, Source] = {}

    def is_users(self, name: str) -> bool:
        top = top_level(name)
        if top in ("", "benchbed", "__main__") or top in sys.stdlib_module_names:
            return name.startswith(f"{LOCAL}.")
        return top not in self.shared and not self.libraries.is_installed(top)

    def follow(self, names: Iterable[str], folder: PluginFolder | None) -> Dependencies:
        """Each name starts with a module's. The package of each counts by its source."""
        waiting = deque((name, folder) for name in names)
        by_source = {"benchbed", *(top_level(name) for name, _ in waiting)} - {*NUMERICAL}
        found, seen = Dependencies([], [], set()), set()
        while waiting:
            name, home = waiting.popleft()
            if (top := top_level(name)) in sys.stdlib_module_names or not top:
                continue
            if top != "benchbed" and self.libraries.is_installed(top):
                found.libraries.add(top)
                if top not in by_source and self.libraries.versions([top]):
                    continue
            home = home if self.is_users(name) else None
            parts = name.split(".")
            # The packages above a plugin's folder are only how it is named.
            first = LOCAL.count(".") + 2 if name.startswith(f"{LOCAL}.") else 1
            for depth in range(first, len(parts) + 1):
                if (source := self.read(".".join(parts[:depth]), home)) is None:
                    break
                if source.name not in seen:
                    seen.add(source.name)
                    (found.own if home else found.shared).append(source.name)
                    waiting += ((each.name, home) for each in source.imports)
        return found

    def read(self, name: str, folder: PluginFolder | None) -> Source | None:
        """None if there is no such module."""
        known = folder.sources if folder else self.shared
        if name in known:
            return known[name]
        parent, within = name.rpartition(".")[0], None
        if parent == LOCAL:
            return known.setdefault(name, Source(name, None, (split_local(name)[0],)))
        if parent:
            if (above := self.read(parent, folder)) is None or above.folders is None:
                return None
            # A package may extend its path as it loads, as benchbed does in a clone.
            package = None if folder else sys.modules.get(parent)
            within = list(getattr(package, "__path__", above.folders))
        elif folder:
            folder.names.add(name)
        imported = None if folder else getattr(sys.modules.get(name), "__spec__", None)
        if (spec := imported or find_module(name, within)) is None:
            return None
        known[name] = Source.read(name, spec.origin, spec.submodule_search_locations)
        if folder:
            remove_stale_bytecode(known[name])
        return known[name]


def remove_stale_bytecode(source: Source) -> None:
    """Python trusts bytecode after an edit that keeps a file's size and second."""
    if source.is_python:
        bytecode = Path(importlib.util.cache_from_source(str(source.path)))
        with suppress(OSError):
            if bytecode.stat().st_mtime_ns <= Path(str(source.path)).stat().st_ctime_ns:
                bytecode.unlink()
