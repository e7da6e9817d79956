"""Folders of plugin files, each with its own modules, so that two may each have a `utils.py`.

Python has one `sys.modules` and one `sys.path`. Activating a folder puts its entries in both.
"""

import importlib.util
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from urllib.parse import quote, unquote

from benchbed.loading.libraries import holds_libraries
from benchbed.loading.sources import Source, top_level

#: A plugin file is the module `LOCAL.FOLDER.STEM`. Saved models name its classes so.
LOCAL = "benchbed.loading.local"


@dataclass(eq=False)
class PluginFolder:
    #: Empty for the user's modules that a dotted `_target_` names, which lie on `sys.path`.
    path: str
    #: The user's modules that its plugins lead to, by name, as they were first read.
    sources: dict[str, Source] = field(default_factory=dict)
    #: The names of its plugin files' modules.
    plugins: set[str] = field(default_factory=set)
    #: The top-level names that have a meaning of their own here.
    names: set[str] = field(default_factory=set)
    #: What its plugins added to `sys.path` as they loaded.
    added_paths: list[str] = field(default_factory=list)

    @property
    def search_path(self) -> list[str]:
        return [entry for entry in (self.path, *self.added_paths) if entry]


class FolderSwitch:
    """Owns the changes to `sys.modules` and `sys.path`."""

    def __init__(self) -> None:
        #: By top-level name, the folder whose module is in `sys.modules`.
        self._holders: dict[str, PluginFolder] = {}
        #: Modules that are out of `sys.modules`. None stands for the rest of the program.
        self._parked: dict[tuple[PluginFolder | None, str], dict[str, ModuleType]] = {}
        self._inserted: list[str] = []

    def holds(self, name: str) -> bool:
        return top_level(name) in self._holders

    def activate(self, folders: Sequence[PluginFolder]) -> None:
        """Where several have a name, the first wins. With none, all is as it was before."""
        holders = {name: folder for folder in reversed(folders) for name in folder.names}
        moved = {top for top, _ in holders.items() ^ self._holders.items()}
        for name in [name for name in sys.modules if top_level(name) in moved] if moved else ():
            place = self._holders.get(top_level(name)), top_level(name)
            self._parked.setdefault(place, {})[name] = sys.modules.pop(name)
        for top in moved:
            sys.modules.update(self._parked.pop((holders.get(top), top), {}))
        self._holders = holders
        self._set_path(folders)

    def adopt(self, folder: PluginFolder, modules: Iterable[str]) -> None:
        """Leave the modules that the active folder has just imported where they are."""
        tops = set(map(top_level, modules)) - {"benchbed"}
        folder.names |= tops
        self._holders |= dict.fromkeys(tops, folder)

    @contextmanager
    def noting_added_paths(self, folder: PluginFolder) -> Iterator[None]:
        """What the block adds to `sys.path` is for this folder alone, unless it holds libraries."""
        before = list(sys.path)
        try:
            yield
        finally:
            added = [str(Path(entry).resolve()) for entry in sys.path if entry not in before]
            own = [entry for entry in added if not holds_libraries(Path(entry))]
            folder.added_paths = list(dict.fromkeys([*folder.added_paths, *own]))
            sys.path[:] = [*before, *(entry for entry in added if entry not in own)]
            self._set_path([folder])

    def base_path(self) -> list[str]:
        """`sys.path` without the folders."""
        return [entry for entry in sys.path if entry not in self._inserted]

    def _set_path(self, folders: Sequence[PluginFolder]) -> None:
        """Libraries come before a folder, and the folder before others that have its names."""
        base = self.base_path()
        known = {str(Path(entry).resolve()) for entry in base}
        entries = dict.fromkeys(entry for folder in folders for entry in folder.search_path)
        self._inserted = [entry for entry in entries if entry not in known]
        own = folders[0].search_path if folders else []
        names = [name for name in folders[0].names if _has(own, name)] if own else []
        rivals = [
            entry
            for entry in base
            if any(_has([entry], name) for name in names) and str(Path(entry).resolve()) not in own
        ]
        sys.path[:] = [
            *(entry for entry in base if entry not in rivals),
            *(entry for entry in self._inserted if entry in own),
            *rivals,
            *(entry for entry in self._inserted if entry not in own),
        ]


def _has(entries: Sequence[str], name: str) -> bool:
    return PathFinder.find_spec(name, entries) is not None


class _ReadSourceLoader(SourceFileLoader):
    """Runs the source as it was read, whatever its file and its bytecode now hold."""

    def __init__(self, source: Source, failures: list[str]) -> None:
        super().__init__(source.name, str(source.path))
        self.source, self.failures = source, failures

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.source.content, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        try:
            super().exec_module(module)
        except Exception as error:
            self.failures.append(f"{self.path} fails on import: {type(error).__name__}: {error}")
            raise


def run_source(source: Source) -> None:
    loader = _ReadSourceLoader(source, [])
    sys.modules[source.name] = module = _empty_module(source, loader)
    try:
        loader.exec_module(module)
    except BaseException:
        del sys.modules[source.name]
        raise


def import_lazily(source: Source, failures: list[str]) -> None:
    """It runs when it is first imported. Python then hides its errors, so they go to `failures`."""
    loader = importlib.util.LazyLoader(_ReadSourceLoader(source, failures))
    module = _empty_module(source, loader)
    loader.exec_module(module)
    sys.modules[source.name] = module
    parent, _, last = source.name.rpartition(".")
    if parent in sys.modules:
        setattr(sys.modules[parent], last, module)


def _empty_module(source: Source, loader: Loader) -> ModuleType:
    spec = ModuleSpec(source.name, loader, origin=source.path)
    spec.has_location = source.path is not None
    spec.submodule_search_locations = None if source.folders is None else list(source.folders)
    return importlib.util.module_from_spec(spec)


def module_name(file: Path) -> str:
    return f"{LOCAL}.{_escape(str(file.parent))}.{_escape(file.stem)}"


def split_local(name: str) -> tuple[str, str]:
    """The folder that a module's name spells, or "", and its name within that folder."""
    if not name.startswith(f"{LOCAL}."):
        return "", name
    folder, _, rest = name.removeprefix(f"{LOCAL}.").partition(".")
    return unescape(folder), rest


def _escape(text: str) -> str:
    """As one part of a dotted name."""
    return quote(text, safe="", errors="surrogateescape").replace(".", "%2E")


def unescape(part: str) -> str:
    return unquote(part, errors="surrogateescape")
