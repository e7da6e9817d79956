"""Reading one sheet of a workbook as rows of text."""

import re
import zipfile
import zlib
from collections.abc import Iterable
from typing import IO, Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from benchbed.data.read.cells import as_text, folded
from benchbed.data.read.layout import Row
from benchbed.data.read.limits import MAX_EMPTY_CELLS, check_size
from benchbed.errors import UserError, unknown

#: The place of a cell with content, in an .xlsx sheet. Formatting alone takes no memory.
_FILLED = re.compile(rb"""\sr=["']([A-Z]{1,3})(\d+)["'][^<>]*+(?<!/)>\s*+<(?:\w+:)?(?:v|is|f)\b""")


def read_sheet(
    stream: IO[bytes],
    file_name: str,
    sheet: str | int | None,
    known_name: str | None,
    notes: list[str],
) -> list[Row]:
    def load(name: str) -> CalamineSheet:
        if zipfile.is_zipfile(stream):
            _check_used_range(stream, name)
        return book.get_sheet_by_name(name)

    try:
        if zipfile.is_zipfile(stream):
            with zipfile.ZipFile(stream) as archive:
                check_size(n_bytes=sum(member.file_size for member in archive.infolist()))
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        if sheet is None:
            shown = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
            chosen = _likeliest_sheet(map(load, shown), known_name)
        else:
            chosen = load(_sheet_name(str(sheet), book.sheet_names))
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError, zlib.error) as error:
        raise UserError(
            f"'{file_name}' cannot be read as a workbook ({error}). Unpack it if it is an archive; "
            "otherwise save the table alone as CSV."
        ) from error
    if chosen is None or chosen.start is None:
        return []
    if sheet is None and len(book.sheet_names) > 1:
        notes.append(
            f"Read the sheet '{chosen.name}', one of {len(book.sheet_names)}. "
            "dataset.sheet chooses another."
        )
    check_size(cells=chosen.height * chosen.width)
    return [
        Row(number, list(map(as_text, cells)))
        for number, cells in enumerate(_unmerged(chosen), chosen.start[0] + 1)
        if cells.count("") < len(cells)
    ]


def _check_used_range(stream: IO[bytes], name: str) -> None:
    """The library holds the whole rectangle around the filled cells, and aborts if it cannot."""
    with zipfile.ZipFile(stream) as archive:
        if (member := _member(archive, name)) is None:
            return
        with archive.open(member) as part:
            letters, rows, filled = _filled_cells(part)
    if not filled:
        return
    first, last = (pick(letters, key=_column_number) for pick in (min, max))
    cells = (max(rows) - min(rows) + 1) * (_column_number(last) - _column_number(first) + 1)
    if cells - filled > MAX_EMPTY_CELLS and filled < cells / 100:
        raise UserError(
            f"The sheet '{name}' reaches from {first.decode()}{min(rows)} to "
            f"{last.decode()}{max(rows)}, and only {filled:,} of these {cells:,} cells are filled. "
            f"The limit is {MAX_EMPTY_CELLS:,} empty ones. Delete what lies far outside the table "
            "(Ctrl-End goes there), or choose another sheet with dataset.sheet."
        )
    check_size(cells=cells)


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


def _filled_cells(stream: IO[bytes]) -> tuple[set[bytes], list[int], int]:
    """Their columns, some of their rows with the first and the last, and their number.

    The range that a sheet declares is often wrong, and counts cells that are only formatted.
    """
    letters, rows, count, rest = set[bytes](), list[int](), 0, b""
    while block := stream.read(2**22):
        text = rest + block
        if found := _FILLED.findall(text):
            columns, digits = zip(*found, strict=True)
            letters.update(columns)
            numbers = list(map(int, set(digits)))
            rows += min(numbers), max(numbers)
            count += len(found)
        rest = text[-200:]  # A cell may lie across two blocks.
    return letters, rows, count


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


def _likeliest_sheet(
    sheets: Iterable[CalamineSheet], known_name: str | None
) -> CalamineSheet | None:
    """The first with that name near its top; failing that, the first with any cells."""
    first = None
    for sheet in sheets:
        top = {folded(as_text(cell)) for cells in sheet.to_python(nrows=20) for cell in cells}
        if known_name and folded(known_name) in top:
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
