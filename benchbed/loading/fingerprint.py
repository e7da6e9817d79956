"""What code produces a cell: the source that a plugin reaches by imports, and library versions."""

import ast
import functools
import hashlib
import importlib.metadata
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from benchbed.seeds import digest

#: Known by version alone, and part of every key. By import name, with the distribution's name.
NUMERICAL = {"numpy": "numpy", "scipy": "scipy", "sklearn": "scikit-learn", "pandas": "pandas"}
#: What does the arithmetic for a library, and is released apart from it.
COMPANIONS = {"numba": ("llvmlite",), "cvxpy": ("clarabel", "scs")}


def fingerprint(targets: Iterable[str]) -> str:
    """Changes when any code behind these `_target_` values does.

    The source is read for benchbed, for the package of each target, and for local files.
    Any other installed library counts by its version.
    """
    pending: list[tuple[str, Path]] = []
    by_source = {"benchbed"}
    for target in targets:
        place = target.rpartition(":")[0] or target
        if place.endswith(".py"):
            pending.append(("", Path(place)))
        elif (package := place.partition(".")[0]) not in {*NUMERICAL, *sys.stdlib_module_names}:
            by_source.add(package)
            pending.extend(_files_along(place))
    sources: dict[Path, str] = {}
    libraries = set(NUMERICAL)
    while pending:
        package, path = pending.pop()
        if path in sources:
            continue
        content = path.read_bytes()
        sources[path] = hashlib.sha256(content).hexdigest()
        for name in _imports(content, package) if path.suffix == ".py" else ():
            top = name.partition(".")[0]
            if top in sys.stdlib_module_names:
                continue
            if top in by_source or not _is_library(top):
                pending.extend(_files_along(name))
            else:
                libraries.update((top, *COMPANIONS.get(top, ())))
    return digest(sorted(sources.values()), {name: version(name) for name in libraries})


@functools.cache
def version(name: str) -> str:
    """Of the distribution that provides this import name. Empty if there is none."""
    try:
        return importlib.metadata.version(NUMERICAL.get(name, name))
    except importlib.metadata.PackageNotFoundError:
        providers = importlib.metadata.packages_distributions().get(name, ())
        return ",".join(importlib.metadata.version(provider) for provider in sorted(providers))


def _is_library(top: str) -> bool:
    spec = _find(top, None)
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return any({"site-packages", "dist-packages"} & set(Path(p).parts) for p in places if p)


def _find(name: str, within: list[str] | None) -> ModuleSpec | None:
    """Like an import, but runs no code."""
    if within is not None:
        return getattr(sys.modules.get(name), "__spec__", None) or PathFinder.find_spec(
            name.rpartition(".")[2], within
        )
    try:
        return importlib.util.find_spec(name)
    except ValueError:  # Such as __main__, which may have no spec.
        return None


def _files_along(dotted: str) -> Iterator[tuple[str, Path]]:
    """The file of each module on the way to a dotted name, with the package that it lies in."""
    within = None
    parts = dotted.split(".")
    for depth in range(1, len(parts) + 1):
        name = ".".join(parts[:depth])
        if (spec := _find(name, within)) is None:
            return
        folders = spec.submodule_search_locations
        if spec.origin and Path(spec.origin).is_file():
            yield (name.rpartition(".")[0] if folders is None else name), Path(spec.origin)
        if folders is None:
            return
        within = list(getattr(sys.modules.get(name), "__path__", folders))


@functools.cache
def _imports(source: bytes, package: str) -> list[str]:
    """Every name that the source imports, inside functions too."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{base}.{alias.name}" for alias in node.names]
    return names
