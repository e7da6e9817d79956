"""Finding a public data set's files: in a mirror, in the user's cache, or by verified download."""

import hashlib
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchbed.data.download import transfer
from benchbed.data.download.manifest import File, Manifest, Source, read_manifest
from benchbed.errors import UserError


def fetch(name: str, data_dir: str | Path | None = None) -> list[Path]:
    """Put a data set's files in the user's cache, from the mirror if it has them."""
    manifest = read_manifest(name)
    folder = cache_folder() / manifest.folder
    paths = verified_files(manifest, data_dir)
    for path in paths:
        if path.parent != folder:
            with _scratch(folder) as scratch:
                Path(shutil.copyfile(path, scratch / path.name)).replace(folder / path.name)
    return [folder / path.name for path in paths]


def verified_files(manifest: Manifest, data_dir: str | Path | None = None) -> list[Path]:
    """One verified file for each part of the data set."""
    root = data_dir or os.environ.get("BENCHBED_DATA")
    mirror = Path(root).expanduser() / manifest.folder if root else None
    paths = [_in_mirror(part, mirror) if mirror else None for part in manifest.parts]
    if all(paths):
        return [path for path in paths if path]
    folder = cache_folder() / manifest.folder
    paths = [
        path or _in_cache(part, folder) for path, part in zip(paths, manifest.parts, strict=True)
    ]
    if all(paths):
        return [path for path in paths if path]
    # One scratch folder for all parts, so that their common archive is downloaded once.
    with _scratch(folder) as scratch:
        return [
            path or _download(part, folder, scratch, mirror)
            for path, part in zip(paths, manifest.parts, strict=True)
        ]


def cache_folder() -> Path:
    if chosen := os.environ.get("BENCHBED_CACHE"):
        return Path(chosen).expanduser()
    import pooch

    return Path(pooch.os_cache("benchbed"))


def _in_mirror(part: Sequence[File], mirror: Path) -> Path | None:
    for file in part:
        path = mirror / file.name
        if path.is_file():
            # The user put this file here, so passing over it in silence would hide a fault.
            if not _is_intact(path, file):
                raise UserError(
                    f"{_corrupt(path)} Delete it or replace it.\n{_advice(part, mirror)}"
                )
            return path
    return None


def _in_cache(part: Sequence[File], folder: Path) -> Path | None:
    return next((folder / file.name for file in part if _is_intact(folder / file.name, file)), None)


def _is_intact(path: Path, file: File) -> bool:
    if not path.is_file():
        return False
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() in file.sha256
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """A private folder in the cache. Files leave it by rename, so none is seen half written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
            yield Path(scratch)
    except OSError as error:
        raise UserError(
            f"Cannot write to the data cache {folder}: {error.strerror}. Set BENCHBED_CACHE to "
            "a folder that you can write to, or data_dir to a mirror."
        ) from error


def _download(part: Sequence[File], folder: Path, scratch: Path, mirror: Path | None) -> Path:
    failures = [_corrupt(folder / file.name) for file in part if (folder / file.name).is_file()]
    for file in part:
        for source in file.sources:
            try:
                path = _retrieve(source, scratch)
            except (OSError, KeyError, zipfile.BadZipFile, zlib.error) as error:
                failures.append(f"{source.url} failed: {transfer.reason(error)}.")
                continue
            if _is_intact(path, file):
                return path.replace(folder / file.name)
            failures.append(f"{source.url} sent a file with the wrong SHA-256 checksum.")
    places = f"the mirror {mirror} or the cache" if mirror else "the cache"
    raise UserError(
        f"No intact {part[0].name} is in {places}, and it could not be downloaded.\n"
        + "".join(f"  {failure}\n" for failure in failures)
        + _advice(part, folder)
        + f"\nOr set data_dir or BENCHBED_DATA to a folder that holds {folder.name}/{part[0].name}."
    )


def _retrieve(source: Source, scratch: Path) -> Path:
    path = scratch / hashlib.sha256(source.url.encode()).hexdigest()
    if not path.exists():
        partial = scratch / "partial"
        transfer.download(source.url, partial)
        partial.replace(path)
    if source.member is None:
        return path
    with zipfile.ZipFile(path) as archive:
        return Path(archive.extract(source.member, scratch / "unpacked"))


def _corrupt(path: Path) -> str:
    return f"{path} is corrupt or altered: its SHA-256 checksum is not the published one."


def _advice(part: Sequence[File], folder: Path) -> str:
    return "\n".join(
        f"Get it from {' or '.join(map(str, file.sources))} and save it as {folder / file.name}"
        for file in part
        if file.sources
    )
