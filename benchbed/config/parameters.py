"""The parameters of a plugin, read from its signature: defaults live in Python alone."""

import inspect
from collections.abc import Mapping
from typing import Any

from benchbed.errors import UserError, unknown
from benchbed.execution.spec import DECOY_KEYS, DatasetSpec, MethodSpec, PluginSpec
from benchbed.loading.targets import DIRECTIVES, locate

_HARNESS_KEYS = {
    "method": MethodSpec.harness_keys(),
    "dataset": (*DatasetSpec.harness_keys(), *DECOY_KEYS),
    **dict.fromkeys(("protocol", "downstream"), PluginSpec.harness_keys()),
}
#: What the harness fills in, from the top-level keys and the data.
_SUPPLIED = {
    **dict.fromkeys(("method", "downstream"), ("random_state", "n_jobs", "device", "task")),
    "dataset": ("seed", "data_dir"),
    "protocol": ("random_state", "test_rows"),
}


def _signature(group: str, config: Mapping[str, Any]) -> Mapping[str, inspect.Parameter]:
    target = locate(str(config["_target_"]))
    if not callable(target):
        raise UserError(f"{config['_target_']} is not a class or function. Check _target_.")
    try:
        parameters = inspect.signature(target).parameters
    except ValueError:  # Compiled, with no signature: let the call decide.
        return {"_": inspect.Parameter("_", inspect.Parameter.VAR_KEYWORD)}
    if group == "method" and not inspect.isclass(target):
        from benchbed.estimators.building import is_function
        from benchbed.estimators.functions import DESIGN

        if is_function(target):  # The harness gives it X and y, and these if it asks.
            rest = list(parameters.values())[2:]
            given = [each for each in rest if each.name in ("seed", *DESIGN)]
            optional = {each.name: each.replace(default=...) for each in given}
            return {each.name: each for each in rest} | optional
    return parameters


def valid_keys(group: str, config: Mapping[str, Any]) -> list[str]:
    """Dotted, for the parameters of nested targets. `*` stands for any name."""
    keys = [*_HARNESS_KEYS.get(group, ())]
    if "_target_" not in config:
        keys += map(str, config)
    else:
        for name, parameter in _signature(group, config).items():
            if parameter.kind is parameter.VAR_KEYWORD:
                keys.append("*")
            elif not (group == "dataset" and name in _SUPPLIED[group]):
                keys.append(name)
        keys += DIRECTIVES
    for name, value in config.items():
        if isinstance(value, Mapping):
            keys += [f"{name}.{key}" for key in valid_keys("", value)]
    if group == "method":
        fixed = (*_HARNESS_KEYS[group], *_SUPPLIED[group], *DIRECTIVES)
        names = [key.replace(".", "__") for key in keys if key.split(".")[0] not in fixed]
        if "steps" in keys:  # A pipeline's steps name their own parameters.
            names.append("*")
        keys += [f"search.{name}{rest}" for name in names for rest in ("", ".*")]
    return keys


def accepts(keys: list[str], key: str) -> bool:
    parent = key.rpartition(".")[0]
    return key in keys or (f"{parent}.*" if parent else "*") in keys


def unknown_key(group: str, key: str, configs: list[dict[str, Any]]) -> UserError:
    keys = (f"{group}.{key}" for config in configs for key in valid_keys(group, config))
    names = ", ".join(dict.fromkeys(config["name"] for config in configs))
    if group == "dataset" and key in ("path", "target"):
        return UserError(f"{names} has no dataset.{key}. To read your own table, add dataset=file.")
    hidden = () if key.startswith("search.") else "method.search."
    offered = dict.fromkeys(k for k in keys if not (k.endswith(("*", "_")) or k.startswith(hidden)))
    return unknown(f"setting of {names}:", f"{group}.{key}", offered)


def complete(group: str, config: dict[str, Any]) -> dict[str, Any]:
    """Add the defaults, so that one job has one description however it was spelt."""
    if not isinstance(config.get("_target_"), str):
        raise UserError(f"The {group} {config['name']} needs `_target_: package.module.Name`.")
    keys = valid_keys(group, config)
    for key in config:
        if not accepts(keys, key):
            raise unknown_key(group, key, [config])
    filled = {"name": config["name"], "_target_": config["_target_"]}
    for name, parameter in _signature(group, config).items():
        variadic = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        if name in config and (config[name] != "???" or group == "dataset"):
            filled[name] = config[name]
        elif variadic or name in _SUPPLIED[group]:
            continue
        elif name in config or (parameter.default is parameter.empty and "_args_" not in config):
            raise UserError(f"{config['name']} needs a value: add {group}.{name}=...")
        elif parameter.default is None or type(parameter.default) in (bool, int, float, str):
            filled[name] = parameter.default
    # A default that depends on other settings is None in the signature.
    implied = getattr(locate(config["_target_"]), "implied_settings", None)
    return filled | config | (implied(filled | config) if implied else {})
