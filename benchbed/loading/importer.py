"""Importing the user's code into this process, each folder's apart from the others'."""

import logging
import pkgutil
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from types import ModuleType

import cloudpickle

from benchbed.errors import UserError
from benchbed.loading.dependencies import Dependencies, SourceReader, remove_stale_bytecode
from benchbed.loading.folders import (
    LOCAL,
    FolderSwitch,
    PluginFolder,
    import_lazily,
    run_source,
    split_local,
)
from benchbed.loading.sources import Source, changed_error, find_module, top_level

# A plugin's logger lies below benchbed's only by its name, and keeps Python's default level.
logging.getLogger(LOCAL).setLevel(logging.WARNING)


class Importer:
    def __init__(self, reader: SourceReader, is_command: bool) -> None:
        #: Outside a command, the caller's own modules stay in `sys.modules`.
        self.reader, self.is_command = reader, is_command
        self.switch = FolderSwitch()
        #: The folders whose files this process lacks or finds edited, with their import errors.
        self.from_memory: dict[PluginFolder, list[str]] = {}
        #: By folder and name, the modules that no later edit can reach.
        self._fixed: set[tuple[PluginFolder, str]] = set()
        self._by_value: list[ModuleType] = []

    def load(self, name: str, folder: PluginFolder) -> Dependencies:
        """No other folder is active meanwhile, so a plugin cannot find another's helper."""
        self._prepare(name, folder)
        read, modules, began = set(folder.sources), set(sys.modules), time.time_ns()
        try:
            with self.switch.noting_added_paths(folder):
                _import(name, folder)
        finally:
            self._raise_hidden_errors(folder)
        found = self._dependencies(name, folder, sorted(sys.modules.keys() - modules))
        for source in (folder.sources[each] for each in found.own):
            module = sys.modules.get(source.name)
            # A lazy module has a type of its own until it has run.
            if type(module) is ModuleType and (folder, source.name) not in self._fixed:
                from_disk = source.name not in folder.plugins and folder not in self.from_memory
                edited = not source.is_on_disk() if source.name in read else source.is_newer(began)
                if from_disk and edited:
                    raise changed_error(source.path)
                self._fix(folder, source, module)
        self._claim_names(folder)
        return found

    def check_unchanged(self, folder: PluginFolder, sources: Sequence[Source]) -> None:
        """A helper that a function imports is read from disk, perhaps by a child process."""
        self._raise_hidden_errors(folder)
        for source in sources:
            if (folder, source.name) not in self._fixed and not source.is_on_disk():
                raise changed_error(source.path)

    def close(self) -> None:
        """Take the user's modules and folders out of `sys.modules` and `sys.path`."""
        self.switch.activate([])
        for module in self._by_value:
            with suppress(ValueError):  # Two folders had its name.
                cloudpickle.unregister_pickle_by_value(module)
        for name in [name for name in sys.modules if name.startswith(f"{LOCAL}.")]:
            del sys.modules[name]

    def _prepare(self, name: str, folder: PluginFolder) -> None:
        """Read the helpers that its source names, and clear their names in `sys.modules`."""
        self.switch.activate([folder])
        self.reader.follow([name], folder)
        beside = (each.name for each in pkgutil.iter_modules(folder.search_path))
        folder.names.update(filter(self.reader.is_users, beside))
        self._claim_names(folder)
        for helper, source in sorted(folder.sources.items()) if folder in self.from_memory else ():
            if not (helper in sys.modules or helper in folder.plugins or source.is_compiled):
                import_lazily(source, self.from_memory[folder])
                if source.reread().path is None:  # No other version of it can be imported here.
                    self._fixed.add((folder, helper))

    def _dependencies(self, name: str, folder: PluginFolder, new: list[str]) -> Dependencies:
        """Only running it shows what it imports by a computed name, or from an added folder."""
        # Compiled libraries also put modules that no import finds in `sys.modules`.
        new = [each for each in new if self.reader.is_users(each) and find_module(top_level(each))]
        self.switch.adopt(folder, new)
        found = self.reader.follow([name, *new], folder)
        if all(each.name for own in found.own for each in folder.sources[own].imports):
            return found
        # A computed name may also mean a module that another plugin had imported.
        earlier = sorted(each for home, each in self._fixed if home is folder)
        return self.reader.follow([name, *new, *earlier], folder)

    def _claim_names(self, folder: PluginFolder) -> None:
        if not self.is_command:
            folder.names -= {name for name in sys.modules if not self.switch.holds(name)}
        self.switch.activate([folder])

    def _fix(self, folder: PluginFolder, source: Source, module: ModuleType) -> None:
        self._fixed.add((folder, source.name))
        remove_stale_bytecode(source)
        if source.is_python and source.folders is None and "." not in split_local(source.name)[1]:
            # A process that joblib starts then gets its code, and does not import it.
            cloudpickle.register_pickle_by_value(module)
            self._by_value.append(module)

    def _raise_hidden_errors(self, folder: PluginFolder) -> None:
        for failure in self.from_memory.get(folder, ()):
            raise UserError(failure)


def _import(name: str, folder: PluginFolder) -> None:
    if name not in folder.plugins:
        pkgutil.resolve_name(name)
    elif name not in sys.modules:
        if (package := name.rpartition(".")[0]) not in sys.modules:
            run_source(folder.sources[package])
        run_source(folder.sources[name])
