"""Reading a YAML file, within limits that keep it quick and small."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from benchbed.errors import UserError

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
#: Keys and values, an alias counting as all that it stands for.
MAX_VALUES = 20_000


def read_yaml(path: Path, parse: Callable[[str], Any] = yaml.safe_load) -> dict[str, Any]:
    """The mapping in the file. `parse` gets the text once it is known to be within the limits."""
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES:,} bytes for YAML. Shorten it.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        _check_shape(text, path)
        return {str(key): value for key, value in (parse(text) or {}).items()}
    except UserError:
        raise
    except yaml.MarkedYAMLError as error:  # Its own text quotes the line, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(
            f"{path} is not valid YAML: {error.problem}. Correct line {line}."
        ) from None
    except Exception as error:  # A tag such as !!int raises whatever its constructor does.
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error


def _check_shape(text: str, path: Path) -> None:
    """From the parser's events, so that nothing is built and no alias is expanded."""
    count = 0
    #: For each collection that is open: its anchor, the count before it, and its height so far.
    opened: list[list[Any]] = []
    sizes: dict[str | None, tuple[int, int]] = {}
    for event in yaml.parse(text):
        size, height = 1, 0
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, before, height = opened.pop()
            size, sizes[anchor] = 0, (count - before, height)
        elif not isinstance(event, yaml.NodeEvent):
            continue
        elif not opened and not isinstance(event, yaml.MappingStartEvent):
            raise UserError(f"{path} must hold lines of `key: value`, not a list or a word.")
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append([event.anchor, count, 1])
        elif isinstance(event, yaml.AliasEvent):
            if any(event.anchor == each[0] for each in opened):
                raise UserError(f"In {path}, *{event.anchor} includes itself. Remove that alias.")
            size, height = sizes.get(event.anchor, (1, 0))
        count += size
        if opened:
            opened[-1][2] = max(opened[-1][2], height + 1)
        if len(opened) + height > MAX_DEPTH:
            raise UserError(f"{path} is nested beyond the limit of {MAX_DEPTH} levels. Flatten it.")
        if count > MAX_VALUES:
            raise UserError(
                f"With its aliases written out, {path} is over the limit of {MAX_VALUES:,} keys "
                "and values. Shorten it."
            )
