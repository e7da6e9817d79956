"""Reading one sheet of a workbook as text."""

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import IO, Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from benchbed.data.read.cells import UNCOMPUTED, as_text
from benchbed.data.read.grid import Grid, Row
from benchbed.data.read.limits import Limits
from benchbed.data.read.source import Source
from benchbed.errors import UserError, unknown

#: A cell of an .xlsx sheet, up to its other attributes.
_PLACE = rb"""\sr=["']([A-Z]{1,3})(\d+)["']"""
#: One with content. Formatting alone takes no memory.
_FILLED = re.compile(_PLACE + rb"[^<>]*+(?<!/)>\s*+<(?:\w+:)?(?:v|is|f)\b")
#: A formula with no stored result. An empty string is a result.
_UNCOMPUTED = re.compile(
    _PLACE + rb"""(?![^<>]*t=["']str)[^<>]*+><f\b[^<>]*+(?:(?<=/)>|>[^<>]*+</f>)"""
    rb"(?:<v ?/>|<v></v>)?</c>"
)


@dataclass
class _Markup:
    """What an .xlsx sheet's XML tells, and the library does not. Places count from 0."""

    uncomputed: list[tuple[int, int]] = field(default_factory=list)
    #: For each column, how many cells are shown as percentages, and the row of the first.
    percentages: Counter[int] = field(default_factory=Counter)
    first_percentage: dict[int, int] = field(default_factory=dict)


def read_sheet(stream: IO[bytes], source: Source, notes: list[str]) -> Grid:
    sheet, markup = source.sheet, dict[str, _Markup]()

    def load(name: str) -> CalamineSheet:
        if zipfile.is_zipfile(stream):
            markup[name] = _inspect(stream, name, source.limits)
        return book.get_sheet_by_name(name)

    try:
        if zipfile.is_zipfile(stream):
            with zipfile.ZipFile(stream) as archive:
                source.limits.check(n_bytes=sum(member.file_size for member in archive.infolist()))
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        if sheet is None:
            shown = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
            chosen = _likeliest_sheet(map(load, shown), source)
        else:
            chosen = load(_sheet_name(str(sheet), book.sheet_names))
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError, zlib.error) as error:
        raise UserError(
            f"'{source.path}' cannot be read as a workbook ({error}). Unpack it if it is an "
            "archive; otherwise save the table alone as CSV."
        ) from error
    if chosen is None or chosen.start is None:
        return Grid.of([], 1)
    if sheet is None and len(book.sheet_names) > 1:
        notes.append(
            f"Read the sheet '{chosen.name}', one of {len(book.sheet_names)}. "
            "dataset.sheet chooses another."
        )
    source.limits.check(cells=chosen.height * chosen.width, columns=chosen.width)
    cells = _unmerged(chosen)
    _apply_markup(cells, chosen.start, markup.get(chosen.name, _Markup()))
    rows = [
        Row(number, list(map(as_text, each)))
        for number, each in enumerate(cells, chosen.start[0] + 1)
        if source.is_new or each.count("") < len(each)
    ]
    return Grid.of(rows, chosen.width)


def _apply_markup(cells: list[list[Any]], start: tuple[int, int], markup: _Markup) -> None:
    """A column that is shown in percent is read as shown, as in the sheet's CSV file."""
    top, left = start
    for column, count in markup.percentages.items():
        if 0 <= (j := column - left) < len(cells[0]):
            below = cells[max(markup.first_percentage[column] - top, 0) :]
            if 2 * count > sum(type(row[j]) in (int, float) for row in cells):
                for row in (row for row in below if type(row[j]) in (int, float)):
                    row[j] = as_text(Decimal(repr(row[j])) * 100) + "%"
    for row_number, column in markup.uncomputed:
        if 0 <= row_number - top < len(cells) and 0 <= column - left < len(cells[0]):
            cells[row_number - top][column - left] = UNCOMPUTED


def _inspect(stream: IO[bytes], name: str, limits: Limits) -> _Markup:
    """Also checks the sheet's size.

    The library holds the whole rectangle around the filled cells, and aborts if it cannot. The
    range that a sheet declares is often wrong, and counts cells that are only formatted.
    """
    markup, letters, rows, filled = _Markup(), set[bytes](), list[int](), 0
    with zipfile.ZipFile(stream) as archive:
        if (member := _member(archive, name)) is None:
            return markup
        styles = "|".join(_percent_styles(archive)).encode()
        in_percent = re.compile(_PLACE + rb"""[^<>]*?\ss=["'](?:%b)["'][^<>]*+(?<!/)>""" % styles)
        for text in _whole_rows(archive, member):
            if found := _FILLED.findall(text):
                columns, digits = zip(*found, strict=True)
                letters.update(columns)
                numbers = list(map(int, set(digits)))
                rows += min(numbers), max(numbers)
                filled += len(found)
            markup.uncomputed += _places(_UNCOMPUTED, text) if b"<f" in text else []
            for row, column in _places(in_percent, text) if styles else []:
                markup.percentages[column] += 1
                markup.first_percentage.setdefault(column, row)
    if filled:
        first, last = (pick(letters, key=_column_number) for pick in (min, max))
        cells = (max(rows) - min(rows) + 1) * (_column_number(last) - _column_number(first) + 1)
        if cells - filled > limits.empty_cells and filled < cells / 100:
            raise UserError(
                f"The sheet '{name}' reaches from {first.decode()}{min(rows)} to "
                f"{last.decode()}{max(rows)}, and only {filled:,} of these {cells:,} cells are "
                f"filled. The limit is {limits.empty_cells:,} empty ones. Delete what lies far "
                "outside the table (Ctrl-End goes there), or choose another sheet with "
                "dataset.sheet."
            )
        limits.check(cells=cells)
    return markup


def _member(archive: zipfile.ZipFile, name: str) -> str | None:
    """The sheet's file in an .xlsx archive. None for other formats."""
    files = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
    if not set(files) <= set(archive.namelist()):
        return None
    book, links = (ElementTree.fromstring(archive.read(file)) for file in files)
    sheets = [each for each in book.iterfind(".//{*}sheet") if each.get("name") == name]
    ids = [value for each in sheets for key, value in each.items() if key.endswith("}id")]
    targets = [link.get("Target", "").lstrip("/") for link in links if link.get("Id") in ids]
    return next((each for each in archive.namelist() if each.endswith(tuple(targets))), None)


def _whole_rows(archive: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """The sheet's XML, in blocks that cut no cell."""
    with archive.open(member) as part:
        rest = b""
        while block := part.read(2**22):
            text, end, rest = (rest + block).rpartition(b"row>")
            yield text + end


def _percent_styles(archive: zipfile.ZipFile) -> list[str]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    # 9 and 10 are built in. A quoted or escaped % is mere text.
    formats = {"9", "10"} | {
        each.get("numFmtId")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in re.sub(r'"[^"]*"|\\.', "", each.get("formatCode", ""))
    }
    cells = styles.iterfind("{*}cellXfs/{*}xf")
    return [str(index) for index, each in enumerate(cells) if each.get("numFmtId") in formats]


def _places(pattern: re.Pattern[bytes], text: bytes) -> list[tuple[int, int]]:
    return [(int(row) - 1, _column_number(letters) - 1) for letters, row in pattern.findall(text)]


def _column_number(letters: bytes) -> int:
    return sum((code - ord("@")) * 26**place for place, code in enumerate(reversed(letters)))


def _unmerged(sheet: CalamineSheet) -> list[list[Any]]:
    """A cell that is merged down several rows holds its value in each."""
    rows, (top, left) = sheet.to_python(), sheet.start or (0, 0)
    for (first, column), (last, last_column) in sheet.merged_cell_ranges or ():
        if column == last_column and first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows


def _likeliest_sheet(sheets: Iterable[CalamineSheet], source: Source) -> CalamineSheet | None:
    """The first with an expected name near its top; failing that, the first with any cells."""
    first = None
    for sheet in sheets:
        if any(source.count_names(list(map(as_text, row))) for row in sheet.to_python(nrows=20)):
            return sheet
        if first is None and sheet.height:
            first = sheet
    return first


def _sheet_name(given: str, names: list[str]) -> str:
    if given in names:
        return given
    if given.isdecimal() and int(given) < len(names):
        return names[int(given)]
    raise unknown("sheet", given, names)
