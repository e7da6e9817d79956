"""A module's file as it was read, and what can be told from it without running it."""

import ast
import hashlib
import importlib.util
import sys
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

#: The parent of the packages that stand for folders of plugin files.
LOCAL = "benchbed.loading.local"
#: A process imports benchbed and the libraries once, and a user's module once per command.
Owner = Literal["benchbed", "library", "user"]


@dataclass(frozen=True)
class Source:
    name: str
    #: None for a package with no `__init__.py`.
    path: str | None
    content: bytes
    #: Where its submodules lie. None unless it is a package.
    folders: tuple[str, ...] | None
    owner: Owner

    @property
    def is_served(self) -> bool:
        """Whether an import runs `content`. A library is left to Python, for its bytecode."""
        return self.is_python and self.owner != "library"

    @property
    def is_python(self) -> bool:
        return self.path is not None and self.path.endswith(".py")

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @cached_property
    def imports(self) -> list[str]:
        """Every absolute name that it imports, in functions and by `import_module("name")` too."""
        package = self.name.rpartition(".")[0] if self.folders is None else self.name
        return list(_imports(self.content if self.is_python else b"", package))

    def is_on_disk(self) -> bool:
        """Whether its file still holds what was read."""
        try:
            return self.path is None or Path(self.path).read_bytes() == self.content
        except OSError:
            return False


@lru_cache(maxsize=4096)
def _imports(content: bytes, package: str) -> tuple[str, ...]:
    """Kept, since a notebook runs many commands in one process."""
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):  # Importing it says so, if it is ever imported.
        return ()
    names, may_call = [], b"import_module" in content or b"__import__" in content
    for node in ast.walk(tree) if may_call else _statements(tree):
        match node:
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom() if package and node.level <= package.count(".") + 1:
                relative = "." * node.level + (node.module or "")
                base = importlib.util.resolve_name(relative, package)
                names += [f"{base}.{alias.name}" for alias in node.names]
            case ast.ImportFrom(level=0):
                names += [f"{node.module}.{alias.name}" for alias in node.names]
            case ast.Call(
                func=ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(str(name)), *_],
            ):
                names.append(name)
    return tuple(names)


def _statements(tree: ast.AST) -> list[ast.AST]:
    """As `ast.walk` orders them, without the expressions, which are most of a tree."""
    nodes = [tree]
    for node in nodes:
        nodes += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
    return nodes


def is_standard(name: str) -> bool:
    return name.partition(".")[0] in sys.stdlib_module_names


def local_name(folder: str, name: str) -> str:
    return f"{LOCAL}.{escape(folder)}.{name}"


def escape(text: str) -> str:
    """As one part of a dotted name."""
    return quote(text, safe="", errors="surrogateescape").replace(".", "%2E")


def split_local(name: str) -> tuple[str | None, str]:
    """The folder that a module's name spells, if any, and its name within that folder."""
    if not name.startswith(f"{LOCAL}."):
        return None, name
    folder, _, rest = name.removeprefix(f"{LOCAL}.").partition(".")
    return unquote(folder, errors="surrogateescape"), rest
