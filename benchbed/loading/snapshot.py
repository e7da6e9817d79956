"""The code of one command. Each file is read once, and no result comes from another version of it.

A plugin file runs from the bytes that were read. Python imports every other module from disk, so
such a file must stay as it was read until it has been imported.
"""

import importlib
import logging
import pkgutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from benchbed.errors import UserError
from benchbed.loading.dependencies import Dependencies, SourceReader, remove_stale_bytecode
from benchbed.loading.folders import (
    LOCAL,
    FolderSwitch,
    PluginFolder,
    import_lazily,
    module_name,
    run_source,
    split_local,
)
from benchbed.loading.sources import Source, find_module, top_level

# A plugin's logger lies below benchbed's only by its name, and keeps Python's default level.
logging.getLogger(LOCAL).setLevel(logging.WARNING)


class Snapshot:
    """It is pickled for workers that are not forked, which `resume` it."""

    def __init__(self, is_command: bool) -> None:
        #: Outside a command, the caller's own modules stay in `sys.modules`.
        self.is_command = is_command
        self.reader = SourceReader()
        self.folders: dict[str, PluginFolder] = {}
        self._dependencies: dict[str, Dependencies] = {}
        self._start_process()

    def _start_process(self) -> None:
        self._started, self._switch = time.time_ns(), FolderSwitch()
        self._active: PluginFolder | None = None
        self._loaded: set[str] = set()
        #: By folder and name, the modules that are in memory as they were read.
        self._imported: set[tuple[PluginFolder | None, str]] = set()
        self._by_value: list[ModuleType] = []
        #: The folders whose files this process lacks or finds edited, with their import errors.
        self._from_memory: dict[PluginFolder, list[str]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {
            key: vars(self)[key] for key in ("is_command", "reader", "folders", "_dependencies")
        }

    def resume(self) -> None:
        """In a new process. benchbed and the libraries must be those of the command."""
        self._start_process()
        for library in self.reader.libraries.changed():
            raise _changed(library)
        expected, self.reader.shared = self.reader.shared, {}
        for name, source in expected.items():
            if (found := self.reader.read(name, None)) is None or found.content != source.content:
                raise _changed(source.path)
        for folder in self.folders.values():
            for name, source in folder.sources.items():
                if (
                    found := source.reread()
                ).path == source.path and found.content == source.content:
                    folder.sources[name] = found
                    remove_stale_bytecode(found)
                elif name not in folder.plugins:
                    self._from_memory[folder] = []

    def close(self) -> None:
        """Take the user's modules and folders out of `sys.modules` and `sys.path`."""
        self._switch.activate([])
        for module in self._by_value:
            with suppress(ValueError):  # Two folders had its name.
                cloudpickle.unregister_pickle_by_value(module)
        for name in [name for name in sys.modules if name.startswith(f"{LOCAL}.")]:
            del sys.modules[name]

    def read_file(self, file: Path) -> str:
        """The module name of a plugin file."""
        folder = self._folder_of(name := module_name(file))
        if name not in folder.plugins:
            if not file.is_file():
                raise UserError(f"There is no file {file}. Check the path.")
            folder.sources.setdefault(name, Source.read(name, str(file)))
            folder.plugins.add(name)
        return name

    def activate(self, name: str) -> None:
        """If a dotted name is the user's: import it once, and make its folder the active one."""
        if not self.reader.is_users(name):
            return
        folder = self._folder_of(name)
        if name not in self._loaded:
            self._active = None
            self._load(name, folder)
            self._loaded.add(name)
        if folder is not self._active:
            self._switch.activate([folder, *(f for f in self.folders.values() if f is not folder)])
            self._active = folder

    def dependencies(self, name: str) -> Dependencies:
        if name not in self._dependencies:
            self.activate(name)
        if name not in self._dependencies:
            self._dependencies[name] = self._checked_if_imported(self.reader.follow([name], None))
        return self._dependencies[name]

    def sources(self, name: str) -> list[Source]:
        return [
            *self.own_sources(name),
            *map(self.reader.shared.__getitem__, self.dependencies(name).shared),
        ]

    def own_sources(self, name: str) -> list[Source]:
        """Those of the user's."""
        return [self._folder_of(name).sources[each] for each in self.dependencies(name).own]

    def check_unchanged(self, name: str) -> None:
        """Raises if a module that was imported late may not be as it was read."""
        found = self.dependencies(name)
        late: list[tuple[PluginFolder | None, Source]] = [
            (None, self.reader.shared[each]) for each in found.shared if each in sys.modules
        ]
        if found.own:
            # A process that a plugin starts may have imported a helper, unseen by this one.
            late += [(self._folder_of(name), source) for source in self.own_sources(name)]
            for failure in self._from_memory.get(self._folder_of(name), ()):
                raise UserError(failure)
        for folder, source in late:
            if (folder, source.name) not in self._imported and source.reread() != source:
                raise _changed(source.path)

    def import_path(self) -> list[str]:
        return self._switch.base_path()

    def is_stale(self) -> bool:
        sources = (each for folder in self.folders.values() for each in folder.sources.values())
        return any(source.reread() != source for source in sources)

    def _folder_of(self, name: str) -> PluginFolder:
        path = split_local(name)[0]
        return self.folders.setdefault(path, PluginFolder(path))

    def _load(self, name: str, folder: PluginFolder) -> None:
        """No other folder is active meanwhile, so a plugin cannot find another's helper."""
        self._switch.activate([folder])
        self.reader.follow([name], folder)
        beside = (each.name for each in pkgutil.iter_modules(folder.search_path))
        folder.names.update(filter(self.reader.is_users, beside))
        self._claim_names(folder)
        if folder in self._from_memory:
            self._serve_from_memory(folder)
        read, modules, began = set(folder.sources), set(sys.modules), time.time_ns()
        try:
            with self._switch.noting_added_paths(folder):
                self._import(name, folder)
        finally:
            for failure in self._from_memory.get(folder, ()):
                raise UserError(failure)
        # Only running it shows what it imports by a computed name or from a folder that it adds.
        new = [each for each in sorted(sys.modules.keys() - modules) if self._is_on_path(each)]
        self._switch.adopt(folder, new)
        found = self.reader.follow([name, *new], folder)
        if any(not each.name for own in found.own for each in folder.sources[own].imports):
            earlier = sorted(each for home, each in self._imported if home is folder)
            found = self.reader.follow([name, *new, *earlier], folder)
        for each in found.own:
            source, module = folder.sources[each], sys.modules.get(each)
            if type(module) is ModuleType and (folder, each) not in self._imported:
                from_disk = each not in folder.plugins and folder not in self._from_memory
                edited = source.reread() != source if each in read else _edited_since(source, began)
                if from_disk and edited:
                    raise _changed(source.path)
                self._keep(folder, source, module)
        self._claim_names(folder)
        self._dependencies.setdefault(name, self._checked_if_imported(found))

    def _import(self, name: str, folder: PluginFolder) -> None:
        if name not in folder.plugins:
            pkgutil.resolve_name(name)
        elif name not in sys.modules:
            if (package := name.rpartition(".")[0]) not in sys.modules:
                run_source(folder.sources[package])
            source = folder.sources[name]
            # A helper that imports the plugin gets this copy.
            twin = folder.sources.get(Path(str(source.path)).stem)
            is_free = twin and twin.content == source.content and twin.name not in sys.modules
            run_source(source, alias=twin.name if twin and is_free else None)

    def _claim_names(self, folder: PluginFolder) -> None:
        if not self.is_command:
            folder.names -= {name for name in sys.modules if not self._switch.holds(name)}
        self._switch.activate([folder])

    def _serve_from_memory(self, folder: PluginFolder) -> None:
        for name, source in sorted(folder.sources.items()):
            if name not in sys.modules and name not in folder.plugins and not source.is_compiled:
                import_lazily(source, self._from_memory[folder])
                if source.reread().path is None:  # No other version of it can be imported here.
                    self._imported.add((folder, name))

    def _is_on_path(self, name: str) -> bool:
        """Compiled libraries also put modules that no import finds in `sys.modules`."""
        return self.reader.is_users(name) and find_module(top_level(name)) is not None

    def _keep(self, folder: PluginFolder, source: Source, module: ModuleType) -> None:
        self._imported.add((folder, source.name))
        if not source.is_python:
            return
        remove_stale_bytecode(source)
        if source.folders is None and "." not in split_local(source.name)[1]:
            # A process that joblib starts then gets its code, and does not import it.
            cloudpickle.register_pickle_by_value(module)
            self._by_value.append(module)

    def _checked_if_imported(self, found: Dependencies) -> Dependencies:
        """A shared module may have been imported before it was read."""
        for name in found.shared:
            if name in sys.modules and (None, name) not in self._imported:
                source = self.reader.shared[name]
                if self.is_command and _edited_since(source.reread(), self._started):
                    raise _changed(source.path)
                self._imported.add((None, name))
        return found


def _edited_since(source: Source, nanoseconds: int) -> bool:
    """A time in the future is that of another machine's clock."""
    return nanoseconds < source.modified <= time.time_ns()


def _changed(what: object) -> UserError:
    return UserError(f"{what} changed during the command. Run the command again.")


_current: Snapshot | None = None


def current() -> Snapshot:
    """The command's snapshot. Outside a command, one that lasts until a user's file is edited."""
    if _current is None or (not _current.is_command and _current.is_stale()):
        return replace_current(Snapshot(is_command=False))
    return _current


def replace_current(snapshot: Snapshot) -> Snapshot:
    global _current
    if _current is not None:
        _current.close()
    importlib.invalidate_caches()
    _current = snapshot
    return snapshot


@contextmanager
def read_once() -> Iterator[Snapshot]:
    """The scope of one command. The next one in this process reads its plugins anew."""
    try:
        yield replace_current(Snapshot(is_command=True))
    finally:
        replace_current(Snapshot(is_command=False))
