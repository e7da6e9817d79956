"""The keys that hold for a whole command, and cannot be swept."""

import copy
import itertools
import os
from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from benchbed.errors import UserError, unknown
from benchbed.results.labels import flatten
from benchbed.results.study import METRICS


def read_settings(
    defaults: Mapping[str, Any], overrides: Mapping[str, list[Any]], others: Collection[str] = ()
) -> dict[str, Any]:
    """`others` are valid keys that are read elsewhere, offered when a key is mistyped."""
    settings = copy.deepcopy(dict(defaults))
    for key, values in overrides.items():
        if key not in flatten(defaults):
            # A mistyped group is matched by its own name, not by its parameter's.
            head, dot, _ = key.partition(".")
            mistyped = head if dot and head not in defaults else key
            raise unknown("key", mistyped, [*others, *flatten(defaults)])
        if len(values) > 1:
            raise UserError(
                f"{key} holds for the whole command and cannot be swept. Give one value."
            )
        section, _, last = key.rpartition(".")
        (settings[section] if section else settings)[last] = values[0]
    _check(settings)
    return settings


def _check(settings: Mapping[str, Any]) -> None:
    n_jobs = settings.get("n_jobs")
    if n_jobs is not None and (type(n_jobs) is not int or not (n_jobs >= 1 or n_jobs == -1)):
        raise UserError(f"n_jobs is a number of cores, or -1 for all, not {n_jobs!r}.")
    if "cache_dir" in settings and not settings["cache_dir"]:
        raise UserError("cache_dir needs a folder. For a run that reuses nothing, name a new one.")
    if stats := settings.get("stats"):
        if stats.get("metric") is not None and stats["metric"] not in METRICS:
            raise unknown("stats.metric", stats["metric"], METRICS)
        if type(stats["alpha"]) is not float or not 0 < stats["alpha"] < 1:
            raise UserError(f"stats.alpha lies between 0 and 1, not {stats['alpha']!r}.")
        if type(stats["margin"]) not in (int, float) or not stats["margin"] > 0:
            raise UserError(f"stats.margin is a number above 0, not {stats['margin']!r}.")


def as_path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises for `~name.csv`)


def make_folder(key: str, text: str | None) -> Path:
    """By default outputs/<date>/<time>, never shared with a command of the same second."""
    try:
        if text:
            folder = as_path(text)
            folder.mkdir(parents=True, exist_ok=True)
            return folder
        stamp = datetime.now().astimezone().strftime("outputs/%Y-%m-%d/%H-%M-%S")
        for attempt in itertools.count(1):
            folder = Path(stamp if attempt == 1 else f"{stamp}-{attempt}")
            folder.parent.mkdir(parents=True, exist_ok=True)
            try:
                folder.mkdir()
            except FileExistsError:
                continue
            break
        return folder
    except OSError as error:
        raise UserError(
            f"Cannot make the folder {error.filename}: {error.strerror}. Set {key}= to another."
        ) from error
