"""Reaching a plugin through its `_target_`: a dotted name, or `/path/file.py:name`."""

import copy
import functools
import itertools
import pkgutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from benchbed.errors import UserError, unknown
from benchbed.loading.calls import ending_forks
from benchbed.loading.folders import split_local, unescape
from benchbed.loading.snapshot import current
from benchbed.loading.sources import find_module, top_level

#: Keys that say how to call the target, as in Hydra.
DIRECTIVES = ("_target_", "_args_", "_partial_", "_convert_", "_recursive_")
_CONVERSIONS = ("none", "partial", "object", "all")


def locate(target: str) -> Any:
    file, _, name = target.rpartition(":")
    if file.endswith(".py"):
        module = load_file(Path(file))
        if not hasattr(module, name):
            raise unknown(f"name in {file}", name, defined_in(module))
        return getattr(module, name)
    try:
        with ending_forks():
            current().activate(module_of(target))
            return pkgutil.resolve_name(target)
    except UserError:
        raise
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"Cannot load {target}: {error}. Check the name, and that its package is installed."
        ) from error
    except (Exception, SystemExit) as error:
        raise UserError(f"{target} fails on import: {describe(error)}") from error


def module_of(target: str) -> str:
    """A dotted name that starts with the target's module."""
    place = target.rpartition(":")[0] or target
    if place.endswith(".py") and place != target:
        return current().read_file(Path(place).absolute())
    return place


def load_file(path: Path) -> ModuleType:
    """Import a local file once per command. It may import the files beside it."""
    snapshot = current()
    name = snapshot.read_file(path.absolute())
    try:
        with ending_forks():
            snapshot.activate(name)
    except (Exception, SystemExit) as error:
        raise UserError(f"{path.name} fails on import: {describe(error)}") from error
    return sys.modules[name]


def load_files_of(class_names: Iterable[str]) -> None:
    """Make importable the classes, by their full names, that plugin files define."""
    for folder, name in map(split_local, class_names):
        if folder and (file := Path(folder, f"{unescape(top_level(name))}.py")).is_file():
            load_file(file)


def check_helpers(config: Any) -> None:
    """Refuse an estimator whose parts, from two folders, could get each other's helper."""
    snapshot = current()
    modules = [name for name in map(module_of, targets_in(config)) if snapshot.own_sources(name)]
    for one, other in itertools.permutations(modules, 2):
        sources = snapshot.own_sources(one)
        late = {top_level(i.name) for source in sources for i in source.imports if i.deferred}
        snapshot.activate(other)
        for helper in sources:
            is_late = "." not in helper.name and (helper.name in late or "" in late)
            if is_late and getattr(find_module(helper.name), "origin", None) != helper.path:
                raise UserError(
                    f"{helper.path} is imported inside a function, and another part of the same "
                    f"estimator has its own {helper.name}. Import it at the top of the file, or "
                    "rename one of the two."
                )


def warm_up(config: Any, estimator: object) -> None:
    """Import the libraries that a method's functions import, so that no fit's time holds that."""
    snapshot, targets = current(), list(targets_in(config))
    sources = [each for target in targets for each in snapshot.own_sources(module_of(target))]
    for part in (type(estimator), *map(locate, targets)):
        if (module := getattr(part, "__module__", "")).startswith("benchbed.plugins."):
            sources += filter(None, [snapshot.reader.read(module, None)])
    for name in {each.name for source in sources for each in source.imports if each.deferred}:
        if name and not snapshot.reader.is_users(name):
            with suppress(Exception):  # The fit will say so, if it needs it.
                pkgutil.resolve_name(name)


def defined_in(module: ModuleType) -> dict[str, Any]:
    """The public classes and functions that the module itself defines."""
    return {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
    }


def build(config: Any, **extra: Any) -> Any:
    """Call `_target_` with the other keys. Nested targets and the directives are as in Hydra.

    Lists and mappings arrive as Python's own, whichever `_convert_` is given.
    """
    if isinstance(config, list):
        return [build(item) for item in config]
    if not isinstance(config, Mapping):
        return config
    if "_target_" not in config:
        return {key: build(value) for key, value in config.items()}
    if config.get("_convert_", "all") not in _CONVERSIONS:
        raise unknown("_convert_", config["_convert_"], _CONVERSIONS)
    for key in ("_recursive_", "_partial_"):
        if not isinstance(config.get(key, True), bool):
            raise UserError(f"{key} is true or false, not {config[key]!r}.")
    make: Any = build if config.get("_recursive_", True) else copy.deepcopy
    arguments = {k: make(v) for k, v in config.items() if k not in DIRECTIVES}
    target, positional = config["_target_"], make(config.get("_args_", []))
    function = target if callable(target) else locate(target)
    call = functools.partial(function, *positional, **arguments, **extra)
    with ending_forks():
        return call if config.get("_partial_") else call()


def targets_in(config: Any) -> Iterator[str]:
    if isinstance(config, Mapping):
        if isinstance(config.get("_target_"), str):
            yield config["_target_"]
        config = list(config.values())
    if isinstance(config, list):
        for item in config:
            yield from targets_in(item)


def describe(error: BaseException) -> str:
    """One line on what went wrong and, unless it is bad input, where."""
    if isinstance(error, UserError):
        return str(error)
    trace = error.__traceback__
    while trace is not None and trace.tb_next is not None:
        trace = trace.tb_next
    place = ""
    if trace is not None and not isinstance(error, SyntaxError):
        place = f" ({Path(trace.tb_frame.f_code.co_filename).name}, line {trace.tb_lineno})"
    return f"{type(error).__name__}: {' '.join(str(error).split())[:500]}{place}"
