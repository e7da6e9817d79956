"""The commands that a study shows, kept true to its statistics."""

import shlex
from collections.abc import Sequence

PROGRAM = ("python", "-m", "benchbed")


def is_report(command: str) -> bool:
    """Whether it only names result folders, and fits nothing."""
    return command.startswith(f"{shlex.join(PROGRAM)} report ")


def statistics_in(command: str) -> list[str]:
    """Its `stats.*` words, which change the verdict and no cell."""
    return sorted(word for word in command.split() if _key(word.strip("'")).startswith("stats"))


def with_statistics(commands: Sequence[str], words: Sequence[str]) -> list[str]:
    """The last command gives the verdict, so it takes these `stats.*` words in place of its own."""
    if not (commands and words):
        return list(commands)
    keys = set(map(_key, words))
    kept = [word for word in shlex.split(commands[-1]) if _key(word) not in keys]
    return [*commands[:-1], shlex.join([*kept, *words])]


def _key(word: str) -> str:
    return word.partition("=")[0].lstrip("+~")
