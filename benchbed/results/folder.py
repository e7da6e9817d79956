"""A result folder: one writer at a time, and one command's files at a time.

A command writes into a draft. Renaming the draft commits it. Then all the earlier files go before
any new one comes, so the folder never holds a mix. These last steps can be repeated, so whoever
opens the folder next finishes them for a process that was killed.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import Self

from filelock import FileLock, Timeout

from benchbed.errors import UserError

_STUDY = "study.json.gz"
#: What each kind of command may write, as far as that is known before it runs.
REPORT_FILES = ("summary.json", "report.html")
_TABLES = ("results.csv", "features.csv")
STUDY_FILES = (_STUDY, *_TABLES, *REPORT_FILES, "findings.csv", "effects.csv", "model.zip")

#: The checksum of each file written. Every other file in the folder is the user's.
MANIFEST = ".report-files.json"
_LOCK, _DRAFT, _COMMITTED = ".benchbed.lock", ".benchbed-draft", ".benchbed-committed"
_SUBFOLDERS = ("figures", "tables")


class ResultFolder:
    """The right to write a folder, held from before the work starts until the `with` ends.

    Entering raises UserError if the folder cannot be written, if another command holds it, or if
    writing `names` would replace one of `inputs` or a file of the user's. Anything in `inputs`
    that is not the path of a file is ignored.
    """

    def __init__(
        self, path: Path, inputs: Iterable[object] = (), names: Collection[str] = STUDY_FILES
    ) -> None:
        self.path, self._names = path, names
        paths = (os.path.expanduser(each) for each in inputs if isinstance(each, str | Path))  # noqa: PTH111
        self._inputs = [Path(each) for each in set(paths) if os.path.isfile(each)]  # noqa: PTH113
        self._lock = FileLock(path / _LOCK, timeout=0)

    def __enter__(self) -> Self:
        check_writable(self.path, "out")
        try:
            self._lock.acquire()
        except Timeout:
            raise UserError(
                f"Another benchbed command is writing to {self.path}. Wait until it has finished, "
                "or set out= to another folder."
            ) from None
        try:
            _put_in_place(self.path)
            shutil.rmtree(self.path / _DRAFT, ignore_errors=True)
            self._check(self._names, _SUBFOLDERS)
        except BaseException:
            self._lock.release()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty folder, whose files replace the earlier command's if the block succeeds."""
        draft = self.path / _DRAFT
        draft.mkdir()
        try:
            yield draft
            checksums = {name: _checksum(draft / name) for name in _files(draft)}
            self._check(checksums, {str(each) for n in checksums for each in PurePath(n).parents})
            (draft / MANIFEST).write_text(json.dumps(checksums, indent=1))
            for name in _files(draft):
                with (draft / name).open("rb+") as file:
                    os.fsync(file.fileno())
            draft.rename(self.path / _COMMITTED)
            _put_in_place(self.path)
        finally:
            _put_in_place(self.path)  # Again, in case Ctrl-C stopped it halfway.
            shutil.rmtree(draft, ignore_errors=True)

    def _check(self, names: Collection[str], subfolders: Iterable[str]) -> None:
        earlier = _earlier_files(self.path)
        # A result folder that was copied without its hidden files can still be rebuilt.
        ours = earlier if (self.path / MANIFEST).exists() or not earlier else names
        for name in sorted({*names, *earlier}):
            path = self.path / name
            if path.exists() and any(map(path.samefile, filter(Path.exists, self._inputs))):
                raise UserError(
                    f"{path} is an input of this command, and the results would replace it. "
                    "Set out= to another folder."
                )
            if name in names and os.path.lexists(path) and (name not in ours or path.is_dir()):
                raise UserError(
                    f"{path} is not one of benchbed's files, and the results would replace it. "
                    "Move it, or set out= to another folder."
                )
        for name in subfolders:
            if os.path.lexists(self.path / name):
                check_writable(self.path / name, "out")


def check_writable(folder: Path, key: str) -> None:
    """Make the folder, and try to write in it. `key` is the setting that names it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        cause = "It is a file" if isinstance(error, FileExistsError) else error.strerror
        raise UserError(
            f"Cannot write in the folder {folder}: {cause}. Set {key}= to another folder."
        ) from error


def result_files(folder: Path) -> list[str]:
    """The paths, within the folder, of the files that are benchbed's and not the user's."""
    return [name for name in _earlier_files(folder) if (folder / name).is_file()]


def finish_interrupted_write(folder: Path) -> None:
    """For a reader of more than one file: complete the folder if its writer was killed."""
    if (folder / _COMMITTED).exists():
        with ResultFolder(folder, names=()):
            pass


def _put_in_place(folder: Path) -> None:
    committed = folder / _COMMITTED
    if not committed.exists():
        return
    if (committed / MANIFEST).exists():
        new = dict.fromkeys(set(_files(committed)) - {MANIFEST})
        for name, checksum in (_earlier_files(folder) | new).items():
            path = folder / name
            # The study is replaced in one step, so `benchbed report` always has one to work from.
            if name == _STUDY and name in new:
                continue
            # A file that the user has edited stays, unless a new one takes its name.
            if path.is_file() and (checksum is None or checksum == _checksum(path)):
                path.unlink()
                for parent in PurePath(name).parents[:-1]:
                    with suppress(OSError):
                        (folder / parent).rmdir()
        (committed / MANIFEST).replace(folder / MANIFEST)
    for name in sorted(_files(committed), key=lambda name: name != _STUDY):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(committed / name, folder / name)
    shutil.rmtree(committed)


def _earlier_files(folder: Path) -> dict[str, str | None]:
    """The files of the last command, each with its checksum if one was stored."""
    try:
        listed = dict(json.loads((folder / MANIFEST).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        listed = {}
    # Release 0.1.0 listed only figures and tables.
    unlisted: tuple[str, ...] = ()
    if REPORT_FILES[0] not in listed:
        if (folder / _STUDY).is_file():
            unlisted = (*REPORT_FILES, *_TABLES, _STUDY)
        elif listed:
            unlisted = REPORT_FILES
    return {
        name: checksum
        for name, checksum in (dict.fromkeys(unlisted) | listed).items()
        if not PurePath(name).anchor and ".." not in PurePath(name).parts
    }


def _files(folder: Path) -> list[str]:
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
