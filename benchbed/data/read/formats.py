"""Opening a file of any supported format. Its first bytes tell the format, not its extension."""

import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO, NamedTuple

import pandas as pd
import pyarrow as pa

from benchbed.data.frames import as_pandas
from benchbed.data.read.cells import as_text
from benchbed.data.read.compressed import COMPRESSIONS, is_workbook, unpacked
from benchbed.data.read.delimited import Blocks, read_delimited
from benchbed.data.read.grid import Grid, Row
from benchbed.data.read.labelled import LABELLED_FORMATS, ValueLabels, read_labelled
from benchbed.data.read.layout import find_table, transposed
from benchbed.data.read.matrices import LIBSVM, read_libsvm, read_matlab
from benchbed.data.read.signatures import format_of
from benchbed.data.read.source import Source
from benchbed.data.sparse_frame import SparseFrame
from benchbed.errors import UserError

#: The characters that show a text file's format and separator.
_START = 2**21
_ARFF = re.compile(r"(?:\s|%.*\n)*+@relation", re.IGNORECASE)
_FORMATS = (
    "The formats are CSV and its relatives, Excel, Parquet, ARFF, Stata, SPSS, SAS, MATLAB and "
    "libsvm."
)


class Content(NamedTuple):
    #: Text, or a data frame where the format carries types.
    cells: pa.Table | pd.DataFrame | SparseFrame
    value_labels: ValueLabels
    ordered: Sequence[str] = ()


def open_table(source: Source, notes: list[str]) -> Content:
    path, labels, ordered = source.path, dict[str, dict[str, str]](), list[str]()
    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        raise UserError(f"'{path.absolute()}' {cause}. Give the path of a table.")
    source.limits.check(n_bytes=path.stat().st_size)
    cells: pd.DataFrame | SparseFrame | Grid
    with path.open("rb") as file:
        stream, kind = _plain_stream(file, source)
        if source.value_labels is False and kind not in LABELLED_FORMATS:
            raise UserError(
                f"dataset.value_labels is for Stata, SPSS and SAS files, and '{path}' is none. "
                "Remove that key."
            )
        if kind == "MATLAB":
            return Content(read_matlab(stream, source, notes), labels)
        if kind == "Excel":
            from benchbed.data.read.workbook import read_sheet

            cells = read_sheet(stream, source, notes)
        elif kind == "Parquet":
            cells = _parquet(stream, source)
        elif kind in LABELLED_FORMATS:
            cells, labels, ordered = read_labelled(stream, kind, source, notes)
        else:
            unpacked_bytes = stream.getvalue() if isinstance(stream, io.BytesIO) else None
            cells = _text_table(partial(_blocks, source, unpacked_bytes), source)
    if source.transpose:
        cells, labels = transposed(_as_grid(as_pandas(cells)), source, notes), {}
    return Content(
        find_table(cells, source, notes) if isinstance(cells, Grid) else cells, labels, ordered
    )


def _plain_stream(stream: IO[bytes], source: Source) -> tuple[IO[bytes], str]:
    """The file, unpacked if it is compressed, and its format."""
    name = str(source.path)

    def kind_of(stream: IO[bytes]) -> str:
        kind = format_of(stream, name)
        return "Excel" if kind == "zip" and is_workbook(stream) else kind

    if (kind := kind_of(stream)) in COMPRESSIONS:
        stream = unpacked(stream, kind, name, source.limits.n_bytes)
        if (kind := kind_of(stream)) in COMPRESSIONS:
            raise UserError(f"'{name}' holds another compressed file. Unpack it, and give that.")
    return stream, kind


def _as_grid(cells: pd.DataFrame | Grid) -> Grid:
    if isinstance(cells, Grid):
        return cells
    lines = [cells.columns, *cells.to_numpy(object, na_value=None)]
    rows = [Row(number, list(map(as_text, each))) for number, each in enumerate(lines, 1)]
    return Grid.of(rows, cells.shape[1])


def _text_table(blocks: Blocks, source: Source) -> pd.DataFrame | SparseFrame | Grid:
    start = next(blocks(_START), "")
    if _ARFF.match(start):
        return _arff("".join(blocks(_START)), source)
    if source.separator is None and LIBSVM.match(start):
        return read_libsvm(blocks(_START), source)
    return read_delimited(blocks, start, source)


def _blocks(source: Source, unpacked_bytes: bytes | None, size: int) -> Iterator[str]:
    """The text in blocks of whole lines, with every line end as a newline."""
    path, encoding = source.path, source.encoding
    advice = (
        "Name its encoding: dataset.encoding=cp1252 is usual on Windows, and "
        f"dataset.encoding=utf-16 for Excel's Unicode text. {_FORMATS}"
    )
    try:
        with (
            path.open("rb") if unpacked_bytes is None else io.BytesIO(unpacked_bytes) as stream,
            io.TextIOWrapper(stream, encoding=str(encoding)) as text,
        ):
            block = text.read(size).removeprefix("\ufeff")
            while block := block + text.readline():
                if "\0" in block:
                    raise UserError(
                        f"'{path}' holds NUL characters, so is not {encoding} text. {advice}"
                    )
                yield block if block.endswith("\n") else block + "\n"
                block = text.read(size)
    except UnicodeError as error:
        raise UserError(f"'{path}' is not {encoding} text. {advice}") from error
    except LookupError as error:
        raise UserError(f"dataset.encoding '{encoding}' is unknown. {advice}") from error


def _parquet(stream: IO[bytes], source: Source) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    try:
        # In nanoseconds, the year 9999 would overflow.
        with ParquetFile(stream, coerce_int96_timestamp_unit="us") as file:
            rows, columns = file.metadata.num_rows, file.metadata.num_columns
            source.limits.check(cells=rows * columns, columns=columns)
            frame = file.read(use_threads=False).to_pandas(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise UserError(
            f"'{source.path}' is a damaged Parquet file ({error}). Export it again."
        ) from error
    # A named index is a column in every other format.
    named = [name for name in frame.index.names if name is not None]
    return frame.reset_index(level=named or None, drop=not named, allow_duplicates=True)


def _arff(text: str, source: Source) -> pd.DataFrame:
    import arff

    # The library refuses tabs and dates, and cuts the decimals off an "integer".
    text = re.sub(r"(?m)^[ \t]*@.*", lambda line: line[0].replace("\t", " "), text)
    declaration = r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""
    text = re.sub(declaration + r"date\b.*", r"\1string", text)
    text = re.sub(declaration + r"integer\b", r"\1real", text)
    try:
        declared = arff.loads(text, return_type=arff.DENSE_GEN)
        kinds = dict(declared["attributes"])
        source.limits.check(cells=len(kinds) * text.count("\n"), columns=len(kinds))
        frame = pd.DataFrame(declared["data"], columns=list(kinds))
    except UserError:
        raise
    except (arff.ArffException, ValueError) as error:
        raise UserError(f"'{source.path}' is not valid ARFF: {error}") from error
    return frame.astype({name: "category" for name, kind in kinds.items() if type(kind) is list})
