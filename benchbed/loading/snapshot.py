"""The code of one command. Each file is read once, and no result comes from another version of it.

A plugin file runs from the bytes that were read. Python imports every other module from disk, so
such a file must stay as it was read until it has been imported.
"""

import importlib
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchbed.errors import UserError
from benchbed.loading.dependencies import Dependencies, SourceReader, remove_stale_bytecode
from benchbed.loading.folders import PluginFolder, module_name, split_local
from benchbed.loading.importer import Importer
from benchbed.loading.sources import Source, changed_error


class Snapshot:
    """It is pickled for workers that are not forked, which `resume` it."""

    def __init__(self, is_command: bool) -> None:
        self.is_command, self.reader = is_command, SourceReader()
        self._folders: dict[str, PluginFolder] = {}
        self._dependencies: dict[str, Dependencies] = {}
        self._start_process()

    def _start_process(self) -> None:
        self.importer, self._started = Importer(self.reader, self.is_command), time.time_ns()
        self._active: PluginFolder | None = None
        #: The user's targets that have been imported, and the shared modules that were as read.
        self._loaded: set[str] = set()

    def __getstate__(self) -> dict[str, Any]:
        sent = ("is_command", "reader", "_folders", "_dependencies")
        return {key: vars(self)[key] for key in sent}

    def resume(self) -> None:
        """In a new process. benchbed and the libraries must be those of the command."""
        self._start_process()
        expected, self.reader.shared = self.reader.shared, {}
        others = self.reader.libraries.changed() or [
            name
            for name, source in expected.items()
            if getattr(self.reader.read(name, None), "content", None) != source.content
        ]
        if others:
            raise UserError(
                f"A worker has another version of {others[0]} than the command. If it changed "
                "during the command, run the command again. Otherwise install the same on both."
            )
        for folder in self._folders.values():
            for name, source in folder.sources.items():
                found = source.reread()
                if (found.path, found.content) == (source.path, source.content):
                    folder.sources[name] = found
                    remove_stale_bytecode(found)
                elif name not in folder.plugins:
                    self.importer.from_memory[folder] = []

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
            self._remember(name, self.importer.load(name, folder))
            self._loaded.add(name)
        if folder is not self._active:
            others = (each for each in self._folders.values() if each is not folder)
            self.importer.switch.activate([folder, *others])
            self._active = folder

    def dependencies(self, name: str) -> Dependencies:
        if name not in self._dependencies:
            if self.reader.is_users(name):
                self.activate(name)
            else:
                self._remember(name, self.reader.follow([name], None))
        return self._dependencies[name]

    def sources(self, name: str) -> list[Source]:
        shared = [self.reader.shared[each] for each in self.dependencies(name).shared]
        return [*self.own_sources(name), *shared]

    def own_sources(self, name: str) -> list[Source]:
        """Those of the user's."""
        return [self._folder_of(name).sources[each] for each in self.dependencies(name).own]

    def check_unchanged(self, name: str) -> None:
        """Raises if a module that was imported late may not be as it was read."""
        for each in self.dependencies(name).shared:
            is_late = each in sys.modules and each not in self._loaded
            if is_late and not (source := self.reader.shared[each]).is_on_disk():
                raise changed_error(source.path)
        if name in self._loaded and (own := self.own_sources(name)):
            self.importer.check_unchanged(self._folder_of(name), own)

    def is_stale(self) -> bool:
        sources = (each for folder in self._folders.values() for each in folder.sources.values())
        return not all(source.is_on_disk() for source in sources)

    def _folder_of(self, name: str) -> PluginFolder:
        path = split_local(name)[0]
        return self._folders.setdefault(path, PluginFolder(path))

    def _remember(self, name: str, found: Dependencies) -> None:
        """A shared module may have been imported before it was read, and edited in between."""
        for each in found.shared:
            if each in sys.modules and each not in self._loaded:
                source = self.reader.shared[each].reread()
                if self.is_command and source.is_newer(self._started):
                    raise changed_error(source.path)
                self._loaded.add(each)
        self._dependencies.setdefault(name, found)


_current: Snapshot | None = None


def current() -> Snapshot:
    """The command's snapshot. Outside a command, one that lasts until a user's file is edited."""
    if _current is None or (not _current.is_command and _current.is_stale()):
        return replace_current(Snapshot(is_command=False))
    return _current


def replace_current(snapshot: Snapshot) -> Snapshot:
    global _current
    if _current is not None:
        _current.importer.close()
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
