"""The loaders that a snapshot gives to Python's import system."""

import builtins
import functools
import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any

from benchbed.loading.sources import Source, split_local

if TYPE_CHECKING:
    from benchbed.loading.snapshot import Snapshot


class SourceLoader(SourceFileLoader):
    """Runs the source as it was read. Bytecode can outlive an edit that keeps size and time."""

    def __init__(self, snapshot: "Snapshot", source: Source) -> None:
        super().__init__(source.name, str(source.path))
        self.snapshot, self.source = snapshot, source

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.source.content, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        if split_local(self.name)[0]:
            own_import = functools.partial(_import, self.snapshot, self.name)
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": own_import}
        with self.snapshot.loading(self.name):
            super().exec_module(module)


def _import(
    snapshot: "Snapshot",
    importer: str,
    /,
    name: str,
    globals: Any = None,
    locals: Any = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> ModuleType:
    """The `import` statement of a plugin file, which prefers the files beside it."""
    meant = name if level else snapshot.meaning(name, importer)
    module = builtins.__import__(meant, globals, locals, fromlist, level)
    if meant == name:
        return module
    snapshot.note_import(meant)
    if isinstance(fromlist, list) and not fromlist:
        importlib.import_module(name)  # From C, as by pickle, which then looks in sys.modules.
    return module if fromlist else sys.modules[snapshot.meaning(name.partition(".")[0], importer)]


class AliasLoader:
    """A loader that gives a module a second name."""

    def __init__(self, meant: str) -> None:
        self.meant = meant

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self.meant)
