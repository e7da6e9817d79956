"""Reading key=value words. Paths and column names are taken as typed; Hydra parses the rest."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, QuotedString
from hydra.errors import HydraException

from benchbed.config.catalogue import GROUPS, Entry
from benchbed.errors import UserError

#: Keys whose value is a path or a name of the user's, where no character is special.
TEXT_KEYS = frozenset(
    {"out", "cache_dir", "data_dir", "tracking.uri", "tracking.experiment", "method.name"}
    | {"method.features_from", "method.size_from"}
    | {f"dataset.{key}" for key in ("path", "target", "drop", "keep", "groups", "sheet")}
    | {f"dataset.{key}" for key in ("encoding", "decimal", "separator")}
)
#: Of those, the ones where a comma sweeps, unless the whole value names a file.
_SWEPT_BY_COMMA = {"dataset.path", "method.features_from", "method.size_from", *GROUPS}

#: Each key with its values: several in a sweep.
Overrides = dict[str, list[Any]]


def split_word(word: str) -> tuple[str, str]:
    key, equals, text = word.partition("=")
    if not equals or not key or key.startswith("~"):
        raise UserError(
            f"'{word}' is not a setting. Write key=value, with quotes around a value that has "
            "spaces: dataset.path='my file.csv'."
        )
    return key.lstrip("+"), text


def parse_overrides(
    words: Sequence[str], catalogue: Mapping[str, Mapping[str, Entry]], sweeping: bool
) -> Overrides:
    overrides = {}
    for word in words:
        key, text = split_word(word)
        if key in GROUPS and text.startswith("glob("):
            values = _parse(key, text, list(catalogue[key]))
        elif key in GROUPS or key in TEXT_KEYS:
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


def _parse_text(key: str, text: str, sweeping: bool) -> list[Any]:
    if text == "null":
        return [None]
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text[0] not in text[1:-1]:
        return [text[1:-1]]  # Quoted for Hydra, by someone used to it.
    if sweeping and text.startswith("choice(") and text.endswith(")"):
        return [str(value) for value in _parse(key, text)]
    if key in _SWEPT_BY_COMMA and (sweeping or key != "dataset.path") and not _is_file(text):
        return [part.strip() for part in text.split(",")]
    return [text]


def _is_file(text: str) -> bool:
    try:
        return Path(text).expanduser().is_file()
    except (OSError, RuntimeError):  # Too long for a path, or no such home.
        return False


def _parse(key: str, text: str, names: Sequence[str] = ()) -> list[Any]:
    try:
        override = OverridesParser.create().parse_overrides([f"key={text}"])[0]
        value = override.value()
        if isinstance(value, Glob):
            return list(value.filter(list(names)))
        values = list(override.sweep_iterator()) if override.is_sweep_override() else [value]
    except HydraException as error:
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
