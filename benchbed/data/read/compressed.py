"""Unpacking a compressed table into memory, within the limit on size."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import IO, Any

from benchbed.data.read.cells import listed
from benchbed.errors import UserError

COMPRESSIONS = ("gzip", "bzip2", "xz", "zip")
#: A workbook is a zip archive with one of these.
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def is_workbook(stream: IO[bytes]) -> bool:
    """Of a zip archive. A damaged one counts, since most are workbooks."""
    try:
        with zipfile.ZipFile(stream) as archive:
            return not _WORKBOOK_PARTS.isdisjoint(archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return True
    finally:
        stream.seek(0)


def unpacked(stream: IO[bytes], compression: str, name: str, limit: int) -> IO[bytes]:
    openers: dict[str, Any] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
    content = io.BytesIO()
    try:
        with openers[compression](stream) if compression in openers else _member(stream) as packed:
            # The size that a file declares may be wrong.
            while content.tell() <= limit and (block := packed.read(2**22)):
                content.write(block)
    except UserError as error:
        raise UserError(f"'{name}' {error}") from error
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise UserError(
            f"'{name}' is a damaged or incomplete {compression} file ({error}). Copy it again."
        ) from error
    except RuntimeError as error:
        raise UserError(
            f"'{name}' needs a password or another program. Unpack it, and give the table inside."
        ) from error
    if content.tell() > limit:
        raise UserError(
            f"The table is too large: '{name}' unpacks to more than the limit of "
            f"{limit:,} bytes. Use a sample of its rows, or fewer columns."
        )
    content.seek(0)
    return content


def _member(stream: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(stream)
    # macOS adds hidden files.
    files = [
        each
        for each in archive.namelist()
        if not each.endswith("/") and not PurePosixPath(each).name.startswith(".")
    ]
    if len(files) != 1:
        raise UserError(
            f"is an archive of {len(files):,} files ({listed(files)}). Unpack it, and give one."
        )
    return archive.open(files[0])
