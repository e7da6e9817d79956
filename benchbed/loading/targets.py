"""Reaching a plugin through its `_target_`: a dotted name, or `/path/file.py:name`."""

import copy
import functools
import importlib
import pkgutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from benchbed.errors import UserError, unknown
from benchbed.loading.calls import ending_forks
from benchbed.loading.snapshot import active, current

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
    if (snapshot := active()) is not None:
        top = target.replace(":", ".").partition(".")[0]
        if top not in ("", "benchbed") and not snapshot.is_library(top):
            snapshot.turn_to()
            snapshot.reach([module_of(target)])
    try:
        with ending_forks():
            return pkgutil.resolve_name(target)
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
        return current().read_file(Path(place).absolute()).name
    return place


def load_file(path: Path) -> ModuleType:
    """Import a local file once per command. It may import the files beside it."""
    snapshot = current()
    name = snapshot.read_file(path.absolute()).name
    snapshot.turn_to(name)
    if name not in sys.modules:
        snapshot.reach([name])
    try:
        with ending_forks():
            return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise UserError(f"{path.name} fails on import: {describe(error)}") from error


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
