"""What `predict` and `validate` share: a model, a file of new rows, and the keys that read it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from benchbed.cli.output import make_console
from benchbed.config.settings import as_path
from benchbed.data.reading import LoadedTable
from benchbed.errors import UserError, unknown
from benchbed.model.files import load
from benchbed.model.raw import Model

_READER_KEYS = ("header", "encoding", "separator", "decimal", "sheet", "transpose")
_FLAGS = ("header", "transpose")


@dataclass(frozen=True)
class ModelCommand:
    model: Model
    new: Path
    #: As typed, but for the flags.
    settings: Mapping[str, Any]

    @classmethod
    def read(cls, name: str, words: Sequence[str], keys: Sequence[str]) -> Self:
        """The reader's keys, and the command's own `keys`, may be spelled as in training."""
        usage = f"benchbed {name} DIR NEW.csv out=FILE.csv"
        known = ("out", *keys, "at", "trusted", *_READER_KEYS)
        paths = [as_path(word) for word in words if "=" not in word or as_path(word).exists()]
        settings: dict[str, Any] = {}
        for word in (word for word in words if as_path(word) not in paths):
            key, _, value = word.removeprefix("dataset.").partition("=")
            if key not in known:
                raise unknown(f"setting of {name}", key, known)
            if not value:
                raise UserError(f"{key} needs a value, as in: {usage}")
            if key in _FLAGS and value.lower() not in ("true", "false"):
                raise unknown(key, value, ["true", "false"])
            settings[key] = value.lower() == "true" if key in _FLAGS else value
        if len(paths) != 2:
            raise UserError(f"Name a result folder or a model, and a file of new rows: {usage}")
        trusted = re.findall(r"""[^\s\[\],'"]+""", settings.get("trusted", ""))
        return cls(load(paths[0], trusted), paths[1], settings)

    @property
    def out(self) -> Path | None:
        return as_path(self.settings["out"]) if "out" in self.settings else None

    @property
    def at(self) -> float | None:
        try:
            return float(self.settings["at"]) if "at" in self.settings else None
        except ValueError as error:
            raise UserError(
                f"at is one time, as a plain number in the units of the training times, such as "
                f"at=12, not '{self.settings['at']}'."
            ) from error

    def load_rows(self, further: Sequence[str]) -> LoadedTable:
        keys = {key: self.settings[key] for key in _READER_KEYS if key in self.settings}
        return self.model.load_rows(self.new, further, **keys)

    def warn(self, notes: Sequence[str]) -> None:
        log = make_console(stderr=True)
        for note in notes:
            log.print(f"Warning: {_with_own_keys(note)}", style="yellow", soft_wrap=True)


@contextmanager
def own_keys() -> Iterator[None]:
    """The reader's errors name keys as training spells them."""
    try:
        yield
    except UserError as error:
        raise UserError(_with_own_keys(str(error))) from error


def _with_own_keys(message: str) -> str:
    return re.sub(rf"\bdataset\.(?={'|'.join(_READER_KEYS)}|event)", "", message)
