"""Reaching a plugin through its `_target_`: a dotted name, or `/path/file.py:name`."""

import functools
import importlib.util
import pkgutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from benchbed.errors import UserError, unknown
from benchbed.seeds import digest

#: Keys that the harness reads, and does not pass to the plugin.
METHOD_KEYS = ("name", "top_k", "features_from", "size_from", "leaky_top")
DATASET_KEYS = ("name", "explain")


def locate(target: str) -> Any:
    file, _, name = target.rpartition(":")
    try:
        if not file.endswith(".py"):
            return pkgutil.resolve_name(target)
        module = load_file(Path(file))
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"Cannot load {target}: {error}. Check the name, and that its package is installed."
        ) from error
    if not hasattr(module, name):
        raise unknown(f"name in {file}", name, defined_in(module))
    return getattr(module, name)


def load_file(path: Path) -> ModuleType:
    """Import a local file once per content. It may import the files beside it."""
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check the path.")
    name = f"benchbed_local_{digest(str(path), path.read_bytes())[:16]}"
    if name not in sys.modules:
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            # From source: bytecode can outlive an edit that keeps the file's size and time.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except Exception as error:
            del sys.modules[name]
            raise UserError(f"{path.name} fails on import: {describe(error)}") from error
    return sys.modules[name]


def defined_in(module: ModuleType) -> dict[str, Any]:
    """The public classes and functions that the module itself defines."""
    return {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
    }


def build(config: Any, skip: tuple[str, ...] = (), **extra: Any) -> Any:
    """Call `_target_` with the other keys. Nested targets, `_args_` and `_partial_` as in Hydra."""
    if isinstance(config, list):
        return [build(item) for item in config]
    if not isinstance(config, Mapping):
        return config
    arguments = {key: build(value) for key, value in config.items() if key not in skip}
    if "_target_" not in arguments:
        return arguments
    target = arguments.pop("_target_")
    function = target if callable(target) else locate(target)
    positional, partial = arguments.pop("_args_", ()), arguments.pop("_partial_", False)
    call = functools.partial(function, *positional, **arguments, **extra)
    return call if partial else call()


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
