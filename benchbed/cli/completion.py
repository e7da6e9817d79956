"""Tab completion. Hydra writes the shells' scripts; its answers would lack plugins' parameters."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from benchbed.config.catalogue import JOB_GROUPS
from benchbed.config.composer import open_composer
from benchbed.config.parameters import valid_keys
from benchbed.errors import UserError
from benchbed.results.labels import flatten

_ACTIONS = ("install", "uninstall", "query")
_SHELLS = ("bash", "zsh", "fish")


def complete(words: Sequence[str], subcommands: Sequence[str]) -> int:
    action, _, shell = " ".join(words).partition("=")
    if action not in _ACTIONS or shell not in _SHELLS:
        raise UserError(f"Write -sc install=SHELL or uninstall=SHELL, for {', '.join(_SHELLS)}.")
    if action != "query":
        sys.argv[0] = "benchbed"  # The command to complete, which `python -m` would hide.
        with open_composer(None) as composer:
            composer.print_completion_script(f"{action}={shell}")
        return 0
    line = os.environ.get("COMP_LINE", "")
    *before, word = line[: int(os.environ.get("COMP_POINT") or len(line))].split(" ")
    with suppress(UserError):
        found = [*(subcommands if len(before) == 1 else ()), *_candidates(before, word)]
        # The shell expands what it is given, so only plain words are offered.
        plain = (w for w in found if all(c.isalnum() or c in "_-.,=+" for c in w))
        print(*sorted({w for w in plain if w.startswith(word)}), sep="\n")
    return 0


def _candidates(before: Sequence[str], word: str) -> list[str]:
    flags = dict(pairwise(before))
    folder = flags.get("--config-dir") or flags.get("-cd")
    with open_composer(Path(folder).expanduser() if folder else None) as composer:
        key, equals, text = word.partition("=")
        if equals:
            done = word.removesuffix(text.rpartition(",")[2])
            return [done + name for name in composer.catalogue.get(key.lstrip("+"), ())]
        group, dot, _ = key.partition(".")
        if not dot or group not in JOB_GROUPS:
            return [f"{key}=" for key in (*JOB_GROUPS, "experiment", *flatten(composer.base))]
        chosen = composer.defaults | dict(each.split("=", 1) for each in before if "=" in each)
        options = [composer.option(group, choice) for choice in chosen[group].split(",")]
        keys = [key for option in options for key in valid_keys(group, option)]
        return [f"{group}.{key}=" for key in keys if not key.endswith("_")]
