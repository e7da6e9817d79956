"""Names for jobs: a method or data set, with the settings in which its namesakes differ."""

import functools
import pkgutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from benchbed.results.study import Variant
from benchbed.secrets import hide_secrets
from benchbed.seeds import digest

Config = Mapping[str, Any]


def method_variants(configs: Sequence[Config]) -> list[Variant]:
    return _variants(configs, "method", ("source", "downstream", "score_with", "device", "tuning"))


def dataset_variants(configs: Sequence[Config]) -> list[Variant]:
    """Seed and protocol belong here, since they decide the splits that methods share."""
    return _variants(configs, "dataset", ("protocol", "seed"))


def present_path(target: str) -> str:
    """Where a built-in plugin is defined today. No other code is imported for this."""
    if target.startswith("benchbed."):
        with suppress(ImportError, AttributeError, ValueError):
            found = pkgutil.resolve_name(target)
            return f"{found.__module__}.{found.__qualname__}"
    return target


def flatten(config: Config, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, Mapping) and value:
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _variants(configs: Sequence[Config], group: str, others: Sequence[str]) -> list[Variant]:
    settings = [
        flatten({**config[group], **{key: config[key] for key in others if key in config}})
        for config in configs
    ]
    scopes: dict[str, list[Config]] = defaultdict(list)
    for each in settings:
        each.pop("source.name", None)  # features_from or size_from says the same.
        for scope in {_scope(each, key) for key in each}:
            scopes[scope].append(each)

    @functools.cache
    def varies(scope: str, key: str) -> bool:
        return len({digest(each.get(key)) for each in scopes[scope]}) > 1

    return [
        Variant(
            each["name"],
            {
                key.removesuffix(".name"): _shown(hide_secrets(value))
                for key, value in each.items()
                if varies(_scope(each, key), key)
            },
        )
        for each in settings
    ]


def _scope(settings: Config, key: str) -> str:
    """Among which jobs a key is compared: two protocols differ by name, not key by key."""
    section, _, rest = key.partition(".")
    if section in ("protocol", "downstream") and rest != "name":
        return f"{settings['name']} {section} {settings[f'{section}.name']}"
    if section == "search":  # The budget alone tells a tuned job from one that is not.
        return f"{settings['name']} {section}"
    if section == "source":
        return f"{settings['name']} of {settings.get('features_from') or settings.get('size_from')}"
    return settings["name"]


def _shown(value: Any) -> Any:
    if isinstance(value, list):
        return f"[{','.join(str(item) for item in value)}]"
    return value
