"""Splitting CSV and its relatives into rows of cells."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from benchbed.data.read.layout import Row
from benchbed.data.read.limits import check_size
from benchbed.errors import UserError

SEPARATORS = ("\t", ";", "|", ",", " ")
_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "semicolon": ";", "comma": ",", "space": " "}
#: Such as `1,5 2,5`, which is also the three cells `1`, `5 2` and `5`.
_COMMA_NUMBERS = re.compile(r"(?=.*,)(?=.*[\t;| ])(?:[-+]?[\d.]++(?:,\d++)?(?:[\t;| ]++|$))++")


@dataclass(frozen=True)
class Delimited:
    """A file that is still to be read."""

    #: Gives its text from the start, in blocks of whole lines that end in newlines.
    blocks: Callable[[], Iterator[str]]
    separator: str

    def rows(self) -> list[Row]:
        return split_rows("".join(self.blocks()), self.separator)


def as_separator(given: object) -> str:
    separator = _SEPARATOR_NAMES.get(str(given), str(given))
    if len(separator) != 1 or separator in '"\r\n':
        raise UserError(
            f"dataset.separator must be one character, or comma, semicolon, tab or space, "
            f"not {separator!r}."
        )
    return separator


def sniff_separator(text: str) -> str:
    """CleverCSV's verdict on the first lines."""
    from clevercsv import Detector

    lines = [line.strip("\n")[:2000] for line in islice(_lines(text), 60) if line.strip()]
    dialect = Detector().detect("\n".join(lines), delimiters=list(SEPARATORS))
    separator = (dialect and dialect.delimiter) or ","
    last = [_COMMA_NUMBERS.fullmatch(line.strip()) for line in lines[len(lines) // 2 :]]
    if separator == "," and last and all(last):
        raise UserError(
            f"The commas in '{lines[-1][:40]}' could separate cells or mark decimals. Name the "
            "separator: dataset.separator=comma, space, semicolon or tab."
        )
    return separator


def split_rows(text: str, separator: str, first_line: int = 1) -> list[Row]:
    text = single_spaced(text, separator)
    check_size(cells=text.count(separator) + text.count("\n"))
    rows = list(_rows(text, separator, first_line, strict=False))
    if len(rows) < text.count("\n") + (not text.endswith("\n")):
        # A quote that is never closed would swallow the rows below it.
        rows = list(_rows(text, separator, first_line, strict=True))
    return rows


def single_spaced(text: str, separator: str) -> str:
    """Where spaces separate, a run of them is one separator, and none starts or ends a line."""
    if separator != " ":
        return text
    if "  " in text or "\t" in text:
        text = re.sub("[ \t]{2,}|\t", " ", text)
    return text.replace(" \n", "\n").replace("\n ", "\n").removeprefix(" ")


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _rows(text: str, separator: str, first_line: int, strict: bool) -> Iterator[Row]:
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for cells in reader:
            yield Row(line, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise UserError(
            f'The row that starts on line {line} cannot be read ({error}). Look for a stray ".'
        ) from error
