"""Splitting CSV and its relatives into rows of cells."""

import csv
import glob
import re
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchbed.data.tables.layout import Row
from benchbed.data.tables.limits import check_size
from benchbed.errors import UserError

#: In order of preference on a tie: the later ones are commoner inside a cell.
SEPARATORS = ("\t", ";", "|", ",", " ")
_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "semicolon": ";", "comma": ",", "space": " "}

# DuckDB prefers the separator that gives most columns, so it would split 1,5;2,5 at the commas.
# Such numbers are hidden from it, as is quoted text, which the sample may cut short.
_COMMA_NUMBER = r"[-+]?[\d.]+,\d+"
_HIDDEN = re.compile(
    rf'"[^"]*"|(?<=[;\t| ]){_COMMA_NUMBER}(?=[;\t| ]|$)|^{_COMMA_NUMBER}(?=[;\t| ])', re.MULTILINE
)


def split_rows(text: str, separator: str | None = None) -> list[Row]:
    """`text` has its line ends translated to newlines."""
    if separator is None:
        separator = sniff_separator(text)
    separator = _SEPARATOR_NAMES.get(str(separator), str(separator))
    if len(separator) != 1 or separator in '"\r\n':
        raise UserError(
            f"dataset.separator must be one character, or comma, semicolon, tab or space, "
            f"not {separator!r}."
        )
    if separator == " ":
        text = re.sub("[ \t]{2,}|\t", " ", text).replace(" \n", "\n")
    check_size(cells=text.count(separator) + text.count("\n"))
    rows = list(_rows(text, separator, strict=False))
    if len(rows) < text.count("\n") + (not text.endswith("\n")):
        # A quote that is never closed would swallow the rows below it.
        rows = list(_rows(text, separator, strict=True))
    return rows


def sniff_separator(text: str) -> str:
    """DuckDB's verdict on the first lines. It knows no spaces, so one column means spaces."""
    import duckdb

    head = "".join(islice(_lines(text), 60))
    lines = [line[:1000] for line in _HIDDEN.sub("0", head).split("\n") if line.strip()]
    config = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
    verdicts = []
    with (
        tempfile.TemporaryDirectory() as folder,
        duckdb.connect(config={**config, "threads": "1"}) as connection,
    ):
        # DuckDB sees a sample under a name of ours, never a path that it could take for a URL.
        sample = Path(folder) / "sample.csv"
        # It leans on the first line that it sees, which may be a title. So ask from several.
        for start in sorted({len(lines) * fifth // 5 for fifth in range(5)}):
            sample.write_text("\n".join(lines[start:]) + "\n", encoding="utf-8")
            try:
                [(separator, width)] = connection.execute(
                    "SELECT Delimiter, len(Columns) FROM sniff_csv(?, all_varchar = true, "
                    "header = false, ignore_errors = true, quote = '', comment = '')",
                    [glob.escape(str(sample))],
                ).fetchall()
            except duckdb.InvalidInputException:
                continue
            verdicts.append(separator if width > 1 else " ")
    return max(SEPARATORS, key=verdicts.count)


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _rows(text: str, separator: str, strict: bool) -> Iterator[Row]:
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f'The row that starts on line {line} cannot be read ({error}). Look for a stray ".'
        ) from error
