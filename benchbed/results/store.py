"""The cache of finished cells: one gzipped JSON file per record, named by its key."""

import base64
import gzip
import json
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from benchbed.errors import UserError
from benchbed.record import Record
from benchbed.results.atomic import write_atomically
from benchbed.results.explanation import Explanation
from benchbed.results.formats import (
    STUDY_FORMAT,
    read_explanation,
    read_record,
    to_plain,
    write_record,
)

#: What reading a missing, cut or altered file raises. Gzip's checksum finds the last two.
UNREADABLE = (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, AttributeError)


class StorageError(UserError):
    """The cache cannot be written, so further work would be lost."""


def write_packed(path: Path, content: Any) -> None:
    write_atomically(path, gzip.compress(json.dumps(content).encode(), compresslevel=3, mtime=0))


def read_packed(path: Path) -> Any:
    return json.loads(gzip.decompress(path.read_bytes()))


@dataclass(frozen=True)
class Store:
    folder: Path
    #: Whether a later command may read it, so that its keys must cover the code.
    outlives_command: ClassVar[bool] = True

    def path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.json.gz"

    def load(self, key: str) -> Record | None:
        """None if the record is absent or damaged: either way the cell is computed again."""
        try:
            return read_record(read_packed(self.path(key)))
        except UNREADABLE:
            return None

    def save(self, key: str, record: Record) -> None:
        self._write(self.path(key), write_record(record))

    def load_explanation(self, key: str) -> Explanation | None:
        try:
            stored = read_packed(self._explanations.path(key))
            model = stored["model"] and base64.b64decode(stored["model"])
            return replace(read_explanation(stored), model=model)
        except UNREADABLE:
            return None

    def save_explanation(self, key: str, explanation: Explanation) -> None:
        model = explanation.model and base64.b64encode(explanation.model).decode()
        stored = {"format": STUDY_FORMAT, **to_plain(explanation), "model": model}
        self._write(self._explanations.path(key), stored)

    @property
    def _explanations(self) -> "Store":
        return Store(self.folder / "explanations")

    def _write(self, path: Path, content: Any) -> None:
        try:
            write_packed(path, content)
        except OSError as error:
            raise StorageError(
                f"Cannot write to {self.folder}: {error.strerror}. Free some space or set another "
                "cache_dir, then run the same command again. Finished cells are kept."
            ) from error


class MemoryStore(dict[str, Any]):
    """For a comparison that writes nothing."""

    outlives_command: ClassVar[bool] = False
    save = save_explanation = dict.__setitem__

    def load(self, key: str) -> Record | None:
        return self.get(key)

    def load_explanation(self, key: str) -> Explanation | None:
        return self.get(key)
