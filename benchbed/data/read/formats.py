"""Opening a file of any supported format. Its first bytes tell the format, not its extension."""

import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, TypeAlias

import pandas as pd

from benchbed.data.read.cells import as_text
from benchbed.data.read.compressed import COMPRESSIONS, is_workbook, unpacked
from benchbed.data.read.delimited import Delimited, as_separator, sniff_separator
from benchbed.data.read.labelled import LABELLED_FORMATS, read_labelled
from benchbed.data.read.layout import Row, transposed
from benchbed.data.read.limits import check_size
from benchbed.data.read.matrices import LIBSVM, read_libsvm, read_matlab
from benchbed.data.read.signatures import format_of
from benchbed.errors import UserError

Content: TypeAlias = pd.DataFrame | Delimited | list[Row]

BLOCK_CHARACTERS = 2**21
_ARFF = re.compile(r"(?:\s|%.*\n)*+@relation", re.IGNORECASE)
_FORMATS = (
    "The formats are CSV and its relatives, Excel, Parquet, ARFF, Stata, SPSS, SAS, MATLAB and "
    "libsvm."
)


def open_table(
    path: Path,
    encoding: str,
    separator: str | None,
    sheet: str | int | None,
    known_name: str | None,
    notes: list[str],
    transpose: bool = False,
) -> Content:
    """A data frame where the format names its columns; otherwise text, or rows of it."""
    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        raise UserError(f"'{path.absolute()}' {cause}. Give the path of a table.")
    check_size(n_bytes=path.stat().st_size)
    content: Content
    with path.open("rb") as file:
        stream, kind = _plain_stream(file, str(path))
        if kind == "MATLAB":
            return read_matlab(stream, str(path), transpose, notes)
        if kind == "Excel":
            from benchbed.data.read.workbook import read_sheet

            content = read_sheet(stream, str(path), sheet, known_name, notes)
        elif kind == "Parquet":
            content = _parquet(stream, path)
        elif kind in LABELLED_FORMATS:
            content = read_labelled(stream, kind, path, encoding, notes)
        else:
            unpacked_bytes = stream.getvalue() if isinstance(stream, io.BytesIO) else None
            content = _text_table(partial(_blocks, path, unpacked_bytes, encoding), path, separator)
    return transposed(_as_rows(content), notes) if transpose else content


def _plain_stream(stream: IO[bytes], name: str) -> tuple[IO[bytes], str]:
    """The file, unpacked if it is compressed, and its format."""

    def kind_of(stream: IO[bytes]) -> str:
        kind = format_of(stream, name)
        return "Excel" if kind == "zip" and is_workbook(stream) else kind

    if (kind := kind_of(stream)) in COMPRESSIONS:
        stream = unpacked(stream, kind, name)
        if (kind := kind_of(stream)) in COMPRESSIONS:
            raise UserError(f"'{name}' holds another compressed file. Unpack it, and give that.")
    return stream, kind


def _as_rows(content: Content) -> list[Row]:
    if not isinstance(content, pd.DataFrame):
        return content.rows() if isinstance(content, Delimited) else content
    lines = [content.columns, *content.to_numpy(object, na_value=None)]
    return [Row(number, list(map(as_text, cells))) for number, cells in enumerate(lines, 1)]


def _text_table(blocks: Callable[[], Iterator[str]], path: Path, separator: str | None) -> Content:
    start = next(blocks(), "")
    if _ARFF.match(start):
        return _arff(path, "".join(blocks()))
    if separator is None and LIBSVM.match(start):
        return read_libsvm(blocks(), str(path))
    return Delimited(
        blocks, sniff_separator(start) if separator is None else as_separator(separator)
    )


def _blocks(path: Path, unpacked_bytes: bytes | None, encoding: str) -> Iterator[str]:
    """The text in blocks of whole lines, with every line end as a newline."""
    advice = (
        "Name its encoding: dataset.encoding=cp1252 is usual on Windows, and "
        f"dataset.encoding=utf-16 for Excel's Unicode text. {_FORMATS}"
    )
    try:
        with (
            path.open("rb") if unpacked_bytes is None else io.BytesIO(unpacked_bytes) as stream,
            io.TextIOWrapper(stream, encoding=str(encoding)) as text,
        ):
            block = text.read(BLOCK_CHARACTERS).removeprefix("\ufeff")
            while block := block + text.readline():
                if "\0" in block:
                    raise UserError(
                        f"'{path}' holds NUL characters, so is not {encoding} text. {advice}"
                    )
                yield block
                block = text.read(BLOCK_CHARACTERS)
    except UnicodeError as error:
        raise UserError(f"'{path}' is not {encoding} text. {advice}") from error
    except LookupError as error:
        raise UserError(f"dataset.encoding '{encoding}' is unknown. {advice}") from error


def _parquet(stream: IO[bytes], path: Path) -> pd.DataFrame:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(stream) as file:
            rows, columns = file.metadata.num_rows, file.metadata.num_columns
            check_size(cells=rows * columns, columns=columns)
            frame = file.read(use_threads=False).to_pandas(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise UserError(
            f"'{path}' is a damaged Parquet file ({error}). Export it again."
        ) from error
    # A named index is a column in every other format.
    named = [name for name in frame.index.names if name is not None]
    return frame.reset_index(level=named or None, drop=not named, allow_duplicates=True)


def _arff(path: Path, text: str) -> pd.DataFrame:
    import arff

    # The library refuses dates and cuts the decimals off an "integer".
    declaration = r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""
    text = re.sub(declaration + r"date\b.*", r"\1string", text)
    text = re.sub(declaration + r"integer\b", r"\1real", text)
    try:
        declared = arff.loads(text, return_type=arff.DENSE_GEN)
        names = [name for name, _ in declared["attributes"]]
        check_size(cells=len(names) * text.count("\n"))
        return pd.DataFrame(declared["data"], columns=names)
    except arff.ArffException as error:
        raise UserError(f"'{path}' is not valid ARFF: {error}") from error
