"""The keys that hold for a whole command, and cannot be swept."""

import itertools
import os
import re
import sys
from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from benchbed.config.overrides import DELETED, Overrides
from benchbed.errors import UserError, unknown
from benchbed.results.labels import flatten, ranking_metrics

MAX_REFERENCES = 1000
MAX_SECONDS = 10_000_000


def read_settings(
    defaults: Mapping[str, Any], overrides: Overrides, others: Collection[str] = ()
) -> dict[str, Any]:
    """`others` are valid keys that are read elsewhere, offered when a key is mistyped."""
    flat = flatten(defaults)
    for key in overrides:
        if key not in flat:
            # A mistyped group is matched by its own name, not by its parameter's.
            head, dot, _ = key.partition(".")
            raise unknown("key", head if dot and head not in defaults else key, [*others, *flat])
    return nest(flat | single_values(overrides))


def single_values(overrides: Overrides) -> dict[str, Any]:
    for key, values in overrides.items():
        if len(values) > 1:
            raise UserError(
                f"{key} holds for the whole command and cannot be swept. Give one value."
            )
    return {key: value for key, (value,) in overrides.items() if value is not DELETED}


def check_settings(settings: dict[str, Any]) -> dict[str, Any]:
    n_jobs = settings.get("n_jobs")
    if n_jobs is not None and (type(n_jobs) is not int or not (n_jobs >= 1 or n_jobs == -1)):
        raise UserError(f"n_jobs is a number of cores, or -1 for all, not {n_jobs!r}.")
    if (limit := settings.get("time_limit")) is not None:
        if type(limit) not in (int, float) or not 0 < limit <= MAX_SECONDS:
            raise UserError(
                f"time_limit is a number of seconds, above 0 and at most {MAX_SECONDS:,}, "
                f"not {limit!r}."
            )
        if sys.platform == "win32":
            raise UserError("time_limit needs a timer that Windows lacks. Remove it.")
    if "cache_dir" in settings and not settings["cache_dir"]:
        raise UserError("cache_dir needs a folder. For a run that reuses nothing, name a new one.")
    for key, value in flatten(settings).items():
        is_text = key.endswith(("out", "_dir", ".uri", ".experiment", ".control"))
        if is_text and not isinstance(value, str | None):
            raise UserError(f"{key} is text, not {value!r}. In a YAML file, put it in quotes.")
    if not isinstance(log_rows := settings.get("tracking", {}).get("log_rows", False), bool):
        raise UserError(f"tracking.log_rows is true or false, not {log_rows!r}.")
    metrics = settings.get("metrics", [])
    if not isinstance(metrics, list) or not all(isinstance(name, str) for name in metrics):
        raise UserError(f"metrics is a list of names and files, not {metrics!r}.")
    if stats := settings.get("stats"):
        if not all(isinstance(name, str) for name in ranking_metrics(stats)):
            raise UserError(f"stats.metric is a name, or a list of them, not {stats['metric']!r}.")
        if type(stats["alpha"]) is not float or not 0 < stats["alpha"] < 1:
            raise UserError(f"stats.alpha lies between 0 and 1, not {stats['alpha']!r}.")
        if type(stats["margin"]) not in (int, float) or not stats["margin"] > 0:
            raise UserError(f"stats.margin is a number above 0, not {stats['margin']!r}.")
        if (rate := stats.get("at_fdr")) is not None and not (type(rate) is float and 0 < rate < 1):
            raise UserError(f"stats.at_fdr lies between 0 and 1, not {rate!r}.")
    return settings


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `flatten`."""
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        node, (*parents, last) = nested, key.split(".")
        for parent in parents:
            node[parent] = dict(node[parent]) if isinstance(node.get(parent), dict) else {}
            node = node[parent]
        node[last] = value
    return nested


def mentioned(value: object) -> set[str]:
    """The names inside any `${...}` of the value."""
    return set(re.findall(r"\w+", " ".join(re.findall(r"\$\{[^}]*", repr(value)))))


def resolve(values: Mapping[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
    """With each `${...}` replaced. It may also name what `context` holds."""
    pending = [key for key in values if "${" in repr(values[key])]
    if not pending:
        return dict(values)
    # OmegaConf is slow, so it gets only the parts that it needs.
    everything = {**context, **values}
    needed = mentioned(everything).union(pending)
    parts = {key: everything[key] for key in everything if key in needed}
    _check_references(flatten(parts))
    try:
        root = OmegaConf.create(parts)
        resolved = {key: root[key] for key in pending}
        return dict(values) | {
            key: OmegaConf.to_container(node, resolve=True) if OmegaConf.is_config(node) else node
            for key, node in resolved.items()
        }
    except (OmegaConfBaseException, RecursionError) as error:
        cause = " ".join(str(error).split())[:300]
        raise UserError(rf"Cannot resolve a ${{...}}: {cause}. For text, write \${{.") from error


def _check_references(flat: Mapping[str, Any]) -> None:
    """A value that names another ten times, nine levels deep, would take hours to resolve."""
    named = {
        key: [".".join([*key.split(".")[: -len(dots)], name]) for dots, name in found]
        for key, value in flat.items()
        if (found := re.findall(r"(?<!\\)\$\{(\.*)([\w.]+)", repr(value)))
    }
    waiting = [name for names in named.values() for name in names]
    for _ in range(MAX_REFERENCES):
        if not waiting:
            return
        name = waiting.pop()
        waiting += [
            each for key in named if f"{key}.".startswith(f"{name}.") for each in named[key]
        ]
    raise UserError(
        f"A ${{...}} names itself, or leads to over the limit of {MAX_REFERENCES:,} others. "
        "Write the value out."
    )


def as_path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises for `~name.csv`)


def out_folder(text: str | None) -> Path:
    """By default a new outputs/<date>/<time>, never shared with a command of the same second."""
    if text:
        return as_path(text)
    stamp = datetime.now().astimezone().strftime("outputs/%Y-%m-%d/%H-%M-%S")
    for attempt in itertools.count(1):
        folder = Path(stamp if attempt == 1 else f"{stamp}-{attempt}")
        try:
            folder.mkdir(parents=True)
        except OSError:
            if folder.exists():
                continue
        break  # `ResultFolder` says what else may be wrong with it.
    return folder
