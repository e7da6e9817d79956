"""Opening a file of any supported format. Its first bytes tell the format, not its extension."""

import re
from pathlib import Path

import pandas as pd

from benchbed.data.tables.delimited import split_rows
from benchbed.data.tables.layout import Row
from benchbed.data.tables.limits import check_size
from benchbed.errors import UserError

_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_COMPRESSED = (b"\x1f\x8b", b"\xfd7zX", b"\x28\xb5\x2f\xfd", b"Rar!", b"7z\xbc\xaf")
_ARFF = re.compile(r"(?:\s|%.*\n)*+@relation", re.IGNORECASE)
_FORMATS = "The formats are CSV and its relatives, Excel, Parquet and ARFF."


def open_table(
    path: Path,
    encoding: str,
    separator: str | None,
    sheet: str | int | None,
    known_name: str | None,
    notes: list[str],
) -> pd.DataFrame | list[Row]:
    """A data frame where the format names its columns; otherwise rows of text."""
    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        raise UserError(f"'{path.absolute()}' {cause}. Give the path of a table.")
    check_size(n_bytes=path.stat().st_size)
    with path.open("rb") as stream:
        start = stream.read(4)
    if start == _PARQUET:
        return _parquet(path)
    if start in (_ZIP, _OLD_EXCEL):
        from benchbed.data.tables.workbook import read_sheet

        return read_sheet(path, sheet, known_name, notes)
    if start.startswith(_COMPRESSED):
        raise UserError(f"'{path}' is compressed. Unpack it first.")
    text = _text(path, encoding)
    return _arff(path, text) if _ARFF.match(text) else split_rows(text, separator)


def _text(path: Path, encoding: str) -> str:
    advice = (
        "Name its encoding: dataset.encoding=cp1252 is usual on Windows, and "
        f"dataset.encoding=utf-16 for Excel's Unicode text. {_FORMATS}"
    )
    try:
        text = path.read_text(encoding=str(encoding)).removeprefix("\ufeff")
    except UnicodeError as error:
        raise UserError(f"'{path}' is not {encoding} text. {advice}") from error
    except LookupError as error:
        raise UserError(f"dataset.encoding '{encoding}' is unknown. {advice}") from error
    if "\0" in text:
        raise UserError(f"'{path}' holds NUL characters, so is not {encoding} text. {advice}")
    return text


def _parquet(path: Path) -> pd.DataFrame:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        with path.open("rb") as stream, ParquetFile(stream) as file:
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
