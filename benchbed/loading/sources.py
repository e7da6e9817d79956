"""A module's file as it was read, and what can be told from it without running it."""

import ast
import hashlib
import importlib.util
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NamedTuple, Self

from benchbed.errors import UserError


class Import(NamedTuple):
    #: Absolute and dotted. Empty if the name is computed.
    name: str
    #: Whether it stands in a function, and so does not run as the module loads.
    deferred: bool


@dataclass(frozen=True)
class Source:
    name: str
    #: None for a package with no `__init__.py`.
    path: str | None
    #: Where its submodules lie. None unless it is a package.
    folders: tuple[str, ...] | None
    #: The file's modification time, in nanoseconds.
    modified: int = 0
    content: bytes = b""

    @classmethod
    def read(cls, name: str, path: str | None, folders: Sequence[str] | None = None) -> Self:
        within = None if folders is None else tuple(folders)
        if path is None or not (file := Path(path)).is_file():
            return cls(name, None, within)
        return cls(name, path, within, file.stat().st_mtime_ns, file.read_bytes())

    @property
    def is_python(self) -> bool:
        return self.path is not None and self.path.endswith(".py")

    @property
    def is_compiled(self) -> bool:
        return self.path is not None and not self.is_python

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def imports(self) -> Sequence[Import]:
        """By statements and by `import_module`."""
        package = self.name.rpartition(".")[0] if self.folders is None else self.name
        return _imports(self.content, package) if self.is_python else ()

    def reread(self) -> Self:
        return self.read(self.name, self.path, self.folders)

    def is_on_disk(self) -> bool:
        """Whether its file is untouched. An edit that was undone counts as an edit."""
        return self.reread() == self

    def is_newer(self, nanoseconds: int) -> bool:
        """A time in the future is that of another machine's clock."""
        return nanoseconds < self.modified <= time.time_ns()


def changed_error(path: str | None) -> UserError:
    return UserError(f"{path} changed during the command. Run the command again.")


def find_module(name: str, within: Sequence[str] | None = None) -> ModuleSpec | None:
    """Where an import would find it. `importlib.util.find_spec` would run its parent packages."""
    if within is not None:
        # By its last part: a namespace package would look for its parent in sys.modules.
        return PathFinder.find_spec(name.rpartition(".")[2], within)
    return next(filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None)


def top_level(name: str) -> str:
    return name.partition(".")[0]


@lru_cache(maxsize=4096)
def _imports(content: bytes, package: str) -> tuple[Import, ...]:
    """Cached, since a notebook runs many commands in one process."""
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):  # Importing it says so, if it is ever imported.
        return ()
    # Expressions are most of a tree, and only these two calls import.
    expressions = b"import_module" in content or b"__import__" in content
    nodes: list[tuple[ast.AST, bool]] = [(tree, False)]
    for node, deferred in nodes:
        inside = deferred or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
        children = ast.iter_child_nodes(node)
        nodes += [(c, inside) for c in children if expressions or not isinstance(c, ast.expr)]
    return tuple(Import(name, later) for node, later in nodes for name in _names(node, package))


def _names(node: ast.AST, package: str) -> Iterator[str]:
    match node:
        case ast.Import():
            yield from (alias.name for alias in node.names)
        case ast.ImportFrom(level=0):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        case ast.ImportFrom() if package and node.level <= package.count(".") + 1:
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)
        case ast.Call(
            func=ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module")
        ):
            match node.args:
                case [ast.Constant(str(name)), *_] if not name.startswith("."):
                    yield name
                case _:
                    yield ""
