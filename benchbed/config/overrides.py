"""Reading key=value words. Paths and column names are taken as typed; Hydra parses the rest."""

import itertools
import os
import re
from collections.abc import Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, QuotedString, RangeSweep
from hydra.errors import HydraException

from benchbed.config.catalogue import JOB_GROUPS, Catalogue
from benchbed.errors import UserError
from benchbed.yaml_file import MAX_DEPTH

MAX_JOBS = 100_000
#: Keys that name an option or a file.
_CHOICES = {*JOB_GROUPS, "method.features_from", "method.size_from"}
#: Paths that may hold a `${...}`.
_TEMPLATES = {"hydra.run.dir", "hydra.sweep.dir"}
#: Keys whose value is a path or a name of the user's, where no character is special.
TEXT_KEYS = frozenset(
    {"out", "cache_dir", "data_dir", "tracking.uri", "tracking.experiment", "method.name"}
    | {f"dataset.{key}" for key in ("path", "target", "drop", "keep", "groups", "sheet", "base")}
    | {f"dataset.{key}" for key in ("encoding", "decimal", "separator")}
    | {f"dataset.{key}" for key in ("categorical", "missing", "join")}
    | {f"dataset.{key}" for key in ("event", "event_value", "adjust", "order", "weights")}
)
#: Where a comma sweeps, unless the whole value names a file.
_SWEPT_BY_COMMA = {*_CHOICES, "dataset.path", "dataset.base"}

#: Each key with its values: several in a sweep.
Overrides = dict[str, list[Any]]
#: The value of `~key`, which leaves the key at its default.
DELETED = ...


class Merged(dict[str, Any]):
    """A mapping from a file, which adds to the one in its place. One that is typed replaces it."""


def split_word(word: str) -> tuple[str, str | None]:
    """The key and its text, which is None for `~key`."""
    key, equals, text = word.partition("=")
    if key.startswith("~") and equals:
        raise UserError(f"'{word}' has a value. To remove the key, write {key} alone.")
    if not key.lstrip("+~") or not (equals or key.startswith("~")):
        raise UserError(
            f"'{word}' is not a setting. Write key=value, with quotes around a value that has "
            "spaces: dataset.path='my file.csv'."
        )
    return key.lstrip("+~"), text if equals else None


def parse_overrides(words: Sequence[str], catalogue: Catalogue, sweeping: bool) -> Overrides:
    overrides: Overrides = {}
    for word in words:
        key, text = split_word(word)
        if text is None:
            values: list[Any] = [DELETED]
        elif key == "metrics":  # A list of names and paths.
            names = literal(text).removeprefix("[").removesuffix("]").split(",")
            values = [[name.strip(" '\"") for name in names if name not in ("", "null")]]
        elif key in JOB_GROUPS and text.startswith("glob("):
            values = _parse(key, text, list(catalogue.get(key, ())))
        elif key in TEXT_KEYS:
            values = [value and literal(value) for value in _parse_text(key, text, sweeping)]
        elif key in _CHOICES or key in _TEMPLATES:
            values = _parse_text(key, text, sweeping)
        else:
            values = _parse(key, text)
        if not values:
            raise UserError(f"'{word}' gives no values, so nothing would run. Widen it.")
        if len(values) > 1 and not sweeping:
            raise UserError(
                f"'{word}' has several values. Add -m to run each, or write a list as [a,b]."
            )
        overrides[key] = values
    return overrides


def literal(text: str) -> str:
    """Escaped, so that resolving it gives the text back."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _parse_text(key: str, text: str, sweeping: bool) -> list[Any]:
    if text == "null":
        return [None]
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text[0] not in text[1:-1]:
        return [text[1:-1]]  # Quoted for Hydra, by someone used to it.
    if sweeping and text.startswith("choice(") and text.endswith(")"):
        return [str(value) for value in _parse(key, text)]
    is_file = os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113 (Path's may raise)
    if key in _SWEPT_BY_COMMA and (sweeping or key != "dataset.path") and not is_file:
        return [part.strip() for part in text.split(",")]
    return [text]


def _parse(key: str, text: str, names: Sequence[str] = ()) -> list[Any]:
    depths = itertools.accumulate((sign in "[{(") - (sign in "]})") for sign in text)
    if max(depths, default=0) > MAX_DEPTH:
        raise UserError(f"{key} is nested beyond the limit of {MAX_DEPTH} levels. Flatten it.")
    try:
        override = OverridesParser.create().parse_overrides([f"key={text}"])[0]
        value = override.value()
        if isinstance(value, Glob):
            return list(value.filter(list(names)))
        if isinstance(value, RangeSweep) and any(
            True for _ in itertools.islice(value.range(), MAX_JOBS, MAX_JOBS + 1)
        ):
            raise UserError(f"'{key}={text}' is over the limit of {MAX_JOBS:,} jobs. Narrow it.")
        values = list(override.sweep_iterator()) if override.is_sweep_override() else [value]
    except UserError:
        raise
    except (HydraException, ValueError, ArithmeticError) as error:
        raise UserError(
            f"Cannot read '{key}={text}'. Write a number, a word, a list [a,b] or, with -m, "
            f"a sweep a,b or range(1,5). Put other text in quotes: \"{key}='...'\"."
        ) from error
    return [_plain(value) for value in values]


def _plain(value: Any) -> Any:
    if isinstance(value, QuotedString):
        return value.text
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value
