"""The parameters of a plugin, read from its signature: defaults live in Python alone."""

import inspect
from collections.abc import Mapping
from typing import Any

from benchbed.errors import UserError, unknown
from benchbed.loading.targets import DATASET_KEYS, METHOD_KEYS, locate

HARNESS_KEYS = {"method": METHOD_KEYS, "dataset": DATASET_KEYS, "protocol": ("name",)}
#: What the harness fills in, from the top-level keys and the data.
_SUPPLIED = {
    "method": ("random_state", "n_jobs", "device", "task"),
    "downstream": ("random_state", "n_jobs", "device", "task"),
    "dataset": ("seed", "data_dir"),
}
_DIRECTIVES = ("_target_", "_args_", "_partial_")


def _signature(config: Mapping[str, Any]) -> Mapping[str, inspect.Parameter]:
    target = locate(config["_target_"])
    if not callable(target):
        raise UserError(f"{config['_target_']} is not a class or function. Check _target_.")
    try:
        return inspect.signature(target).parameters
    except ValueError:  # Compiled, with no signature: let the call decide.
        return {"_": inspect.Parameter("_", inspect.Parameter.VAR_KEYWORD)}


def valid_keys(group: str, config: Mapping[str, Any]) -> list[str]:
    """Dotted, for the parameters of nested targets."""
    keys = [*HARNESS_KEYS.get(group, ())]
    if "_target_" not in config:
        return list(config)
    for name, parameter in _signature(config).items():
        if parameter.kind is parameter.VAR_KEYWORD:
            keys.append("*")
        elif not (group == "dataset" and name in _SUPPLIED[group]):
            keys.append(name)
    for name, value in config.items():
        if isinstance(value, Mapping):
            keys += [f"{name}.{key}" for key in valid_keys("", value)]
    return keys


def accepts(group: str, config: Mapping[str, Any], key: str) -> bool:
    keys = valid_keys(group, config)
    parent = key.rpartition(".")[0]
    return key in keys or key in _DIRECTIVES or (f"{parent}.*" if parent else "*") in keys


def unknown_key(group: str, key: str, configs: list[dict[str, Any]]) -> UserError:
    keys = dict.fromkeys(k for config in configs for k in valid_keys(group, config) if k != "*")
    names = ", ".join(dict.fromkeys(config.get("name", group) for config in configs))
    if group == "dataset" and key in ("path", "target"):
        return UserError(f"{names} has no dataset.{key}. To read your own table, add dataset=file.")
    return unknown(f"setting of {names}:", f"{group}.{key}", (f"{group}.{k}" for k in keys))


def complete(group: str, config: dict[str, Any]) -> dict[str, Any]:
    """Add the defaults, so that one job has one description however it was spelt."""
    for key in config:
        if not accepts(group, config, key):
            raise unknown_key(group, key, [config])
    filled: dict[str, Any] = {key: config[key] for key in ("name", "_target_") if key in config}
    for name, parameter in _signature(config).items():
        variadic = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        if name in config:
            filled[name] = config[name]
        elif variadic or name in _SUPPLIED.get(group, ()):
            continue
        elif parameter.default is parameter.empty and "_args_" not in config:
            raise UserError(f"{config.get('name', group)} needs a value: add {group}.{name}=...")
        elif _is_plain(parameter.default):
            filled[name] = parameter.default
    harness = HARNESS_KEYS.get(group, ())
    return filled | {k: v for k, v in config.items() if not (k in harness and v is None)}


def _is_plain(value: Any) -> bool:
    return value is None or type(value) in (bool, int, float, str)
