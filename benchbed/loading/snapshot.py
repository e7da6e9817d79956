"""The code of one command: each file is read once, and both imports and keys use what was read."""

import hashlib
import importlib
import importlib.util
import inspect
import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from benchbed.errors import UserError
from benchbed.loading.libraries import NUMERICAL, Libraries, is_installed
from benchbed.loading.loaders import AliasLoader, SourceLoader
from benchbed.loading.sources import (
    LOCAL,
    Owner,
    Source,
    escape,
    is_standard,
    local_name,
    split_local,
)

#: Environment variables that hold the checksums of the plugin files that the command has read.
_VARIABLES = "BENCHBED_SOURCE_"


class Snapshot:
    """An import finder for plugins, the local modules that they reach, and benchbed itself.

    It is pickled for workers that are not forked.
    """

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self.libraries = Libraries()
        #: By plugin folder: what its files added to `sys.path` as they were loaded.
        self.added_paths: dict[str, list[str]] = {}
        #: By plugin folder: the module that a top-level name means there.
        self.meanings: dict[tuple[str, str], str] = {}
        #: By module: what it imported by a computed name as it was loaded.
        self.computed_imports: dict[str, list[str]] = {}
        self.import_path = list(sys.path)
        self._loading: list[tuple[str, list[str]]] = []
        self._aliases: list[str] = []
        self._hidden: dict[str, ModuleType] = {}
        self._displaced: dict[str, ModuleType] = {}
        self._is_library = dict.fromkeys(NUMERICAL, True)

    def __getstate__(self) -> dict[str, Any]:
        local: dict[str, Any] = {"_loading": [], "_aliases": [], "_hidden": {}, "_displaced": {}}
        return vars(self) | local | {"import_path": list(sys.path)}

    # Reading

    def read(self, name: str) -> Source | None:
        """Like an import, but runs no code. None if there is no such module."""
        if name not in self.sources:
            parent = name.rpartition(".")[0]
            if parent == LOCAL:
                self.sources[name] = Source(name, None, b"", (str(split_local(name)[0]),), "user")
                return self.sources[name]
            within = None
            if parent:
                if (above := self.read(parent)) is None or above.folders is None:
                    return None
                within = list(getattr(sys.modules.get(parent), "__path__", above.folders))
            if (spec := _find_on_disk(name, within)) is None:
                return None
            folders = spec.submodule_search_locations
            self._keep(name, spec.origin, None if folders is None else tuple(folders))
        return self.sources[name]

    def read_file(self, path: Path) -> Source:
        name = local_name(str(path.parent), escape(path.stem))
        if name not in self.sources:
            if not path.is_file():
                raise UserError(f"There is no file {path}. Check the path.")
            self._keep(name, str(path), None)
        return self.sources[name]

    def reach(self, names: Iterable[str]) -> tuple[list[Source], set[str]]:
        """The sources that these dotted names lead to by imports, and the libraries they import."""
        waiting = deque(names)
        by_source = {"benchbed", *(name.partition(".")[0] for name in waiting)} - {*NUMERICAL}
        sources: dict[str, Source] = {}
        libraries = set()
        # Last, so that the order does not depend on which module happened to import one first.
        computed: deque[str] = deque()
        while waiting or computed:
            parts = (waiting or computed).popleft().split(".")
            if not parts[0] or is_standard(parts[0]):
                continue
            if parts[0] != "benchbed" and self.is_library(parts[0]):
                libraries.add(parts[0])
                if parts[0] not in by_source and self.libraries.versions(parts[:1]):
                    continue
            # The packages above a plugin's folder are only how it is loaded.
            first = LOCAL.count(".") + 2 if ".".join(parts).startswith(f"{LOCAL}.") else 1
            for depth in range(first, len(parts) + 1):
                if (source := self.read(".".join(parts[:depth]))) is None:
                    break
                if source.name not in sources:
                    sources[source.name] = source
                    waiting += (self.meaning(name, source.name) for name in source.imports)
                    computed += self.computed_imports.get(source.name, ())
        return list(sources.values()), libraries

    def _keep(self, name: str, path: str | None, folders: tuple[str, ...] | None) -> None:
        path = path if path and Path(path).is_file() else None
        content = Path(path).read_bytes() if path else b""
        top = name.partition(".")[0]
        owner: Owner = "library" if self.is_library(top) else "user"
        if top in ("benchbed", "__main__"):
            owner = "user" if split_local(name)[0] else "benchbed"
        source = Source(name, path, content, folders, owner)
        if path and split_local(name)[0]:
            self.check(source)
        self.sources[name] = source
        if name in sys.modules and owner == "user":
            # Imported before this command, perhaps from another version of the file.
            self._displaced[name] = sys.modules.pop(name)

    def check(self, source: Source) -> None:
        """In a Python process that a plugin has started, as joblib does: refuse an edited file."""
        if os.environ.get(_variable(source), source.checksum) != source.checksum:
            raise UserError(f"{source.path} changed during the command. Run the command again.")

    def is_library(self, top: str) -> bool:
        """Whether a top-level name is an installed package, and so wins over a local file."""
        if top not in self._is_library:
            spec = _find_on_disk(top, None)
            places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
            self._is_library[top] = any(is_installed(top, Path(place).parent) for place in places)
        return self._is_library[top]

    def meaning(self, name: str, importer: str) -> str:
        """The module that `import name` gives in the module `importer`."""
        folder = split_local(importer)[0]
        top, dot, rest = name.partition(".")
        if folder is None or not top or top == "benchbed" or is_standard(top):
            return name
        if (folder, top) not in self.meanings:
            if (found := self._neighbour(folder, top)) is None:
                return name
            self.meanings[folder, top] = found
        return self.meanings[folder, top] + dot + rest

    def _neighbour(self, folder: str, top: str) -> str | None:
        if self.is_library(top):
            return top
        self._note_added_paths()
        for place in (folder, *self.added_paths.get(folder, ())):
            if local_name(place, top) in self.sources:
                return local_name(place, top)
            if (spec := _find_on_disk(top, [place])) is None:
                continue
            if spec.submodule_search_locations is None:
                return local_name(place, top)
            ordinary = _find_on_disk(top, None)
            if spec.origin is None and ordinary is not None and ordinary.origin is not None:
                continue  # As in Python, a folder with no __init__.py comes last.
            # A package that Python finds anyway may be an editable install, which needs its name.
            is_found = spec.origin and ordinary and ordinary.origin == spec.origin
            keeps_name = is_found and place not in self.all_added_paths()
            return top if keeps_name else local_name(place, top)
        return None

    def all_added_paths(self) -> set[str]:
        return {entry for entries in self.added_paths.values() for entry in entries}

    def _note_added_paths(self) -> None:
        for name, before in self._loading:
            if self.sources[name].owner == "user":
                folder = split_local(name)[0] or ""
                new = [Path(entry).resolve() for entry in sys.path if entry not in before]
                added = [str(path) for path in new if "site-packages" not in path.parts]
                known = self.added_paths.get(folder, [])
                self.added_paths[folder] = list(dict.fromkeys(known + added))

    # Importing

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Python's hook. None leaves the module to the ordinary finders."""
        top = name.partition(".")[0]
        if top != "benchbed":
            if is_standard(top) or ("." in name and self._is_library.get(top)):
                return None
            caller = self._calling_plugin()
            meant = self.meaning(name, caller)
            if caller and not self.is_library(top) and self.read(meant):
                self.note_import(meant)
            if meant != name:
                self._aliases.append(name)
                return ModuleSpec(name, AliasLoader(meant))  # type: ignore[arg-type]
            if top not in self.sources or self.is_library(top):
                return None
        if (source := self.read(name)) is None:
            return None
        if source.path is None and split_local(name)[0] is not None:
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = list(source.folders or ())
            return spec
        if not source.is_served:
            return None
        folders = None if source.folders is None else list(source.folders)
        return importlib.util.spec_from_file_location(
            name, source.path, loader=SourceLoader(self, source), submodule_search_locations=folders
        )

    def _calling_plugin(self) -> str:
        """The user's module that an import is for, as by `importlib.import_module` or pickle."""
        frame = inspect.currentframe()
        while frame is not None:
            source = self.sources.get(str(frame.f_globals.get("__name__")))
            if source is not None and source.owner == "user":
                return source.name
            if frame.f_code.co_name == "<module>":  # Another module is asking for itself.
                break
            frame = frame.f_back
        return ""

    def note_import(self, name: str) -> None:
        if self._loading:
            self.computed_imports.setdefault(self._loading[-1][0], []).append(name)

    def turn_to(self, plugin: str = "") -> None:
        """Free the plain names that the last plugin used, and those that this one may need."""
        while self._aliases:
            sys.modules.pop(self._aliases.pop(), None)
        sys.modules.update(self._hidden)
        plain = [name for name, source in self.sources.items() if source.owner == "user"]
        clashing = [name for name in plain if self.meaning(name, plugin) != name]
        self._hidden = {name: sys.modules.pop(name) for name in clashing if name in sys.modules}

    @contextmanager
    def loading(self, name: str) -> Iterator[None]:
        self._loading.append((name, list(sys.path)))
        try:
            yield
        finally:
            self._note_added_paths()
            self._loading.pop()

    # Beginning and ending

    def install(self) -> None:
        """In a new process: carry on with the code that the command has read."""
        sys.path += [entry for entry in self.import_path if entry not in sys.path]
        changed = self.libraries.changed() + [
            str(source.path)
            for name, source in self.sources.items()
            if (name in sys.modules or not source.is_served) and not source.is_on_disk()
        ]
        if changed:
            raise UserError(f"{changed[0]} changed during the command. Run the command again.")
        sys.meta_path.insert(0, self)

    def withdraw(self) -> dict[str, ModuleType]:
        """Stop serving, and take the user's modules out of `sys.modules`. Returns them."""
        sys.meta_path.remove(self)
        self.turn_to()
        names = [name for name, source in self.sources.items() if source.owner == "user"]
        taken = {name: sys.modules.pop(name) for name in names if name in sys.modules}
        sys.modules.update(self._displaced)
        return taken


class _Command(Snapshot):
    """The snapshot of a running command, which no edit ends."""

    def check(self, source: Source) -> None:
        os.environ[_variable(source)] = source.checksum


def _variable(source: Source) -> str:
    return _VARIABLES + hashlib.sha256(os.fsencode(str(source.path))).hexdigest()[:16].upper()


@contextmanager
def read_once() -> Iterator[Snapshot]:
    """The scope of one command. The next one in this process reads its plugins anew."""
    outer = active()
    suspended = {} if outer is None else outer.withdraw()
    importlib.invalidate_caches()
    snapshot = _Command()
    sys.meta_path.insert(0, snapshot)
    try:
        yield snapshot
    finally:
        snapshot.withdraw()
        for name in [name for name in os.environ if name.startswith(_VARIABLES)]:
            del os.environ[name]
        added = snapshot.all_added_paths() - set(snapshot.import_path)
        sys.path[:] = [entry for entry in sys.path if str(Path(entry).resolve()) not in added]
        if outer is not None:
            sys.meta_path.insert(0, outer)
            sys.modules.update(suspended)


def active() -> Snapshot | None:
    return next((finder for finder in sys.meta_path if isinstance(finder, Snapshot)), None)


def current() -> Snapshot:
    """The command's snapshot. Outside a command, one that lasts until a user's file is edited."""
    snapshot = active()
    if snapshot is not None and not isinstance(snapshot, _Command):
        sources = (source for source in snapshot.sources.values() if source.owner == "user")
        if not snapshot._loading and not all(source.is_on_disk() for source in sources):
            snapshot.withdraw()
            snapshot = None
    if snapshot is None:
        snapshot = Snapshot()
        sys.meta_path.insert(0, snapshot)
    return snapshot


def _find_on_disk(name: str, within: Sequence[str] | None) -> ModuleSpec | None:
    if name.partition(".")[0] == "benchbed" and not split_local(name)[0] and name in sys.modules:
        return sys.modules[name].__spec__
    if within is not None:
        # By its last part: a namespace package would look for its parent in sys.modules.
        return PathFinder.find_spec(name.rpartition(".")[2], within)
    finders = (finder for finder in sys.meta_path if not isinstance(finder, Snapshot))
    return next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)
