"""Findings, tables and lines as terminal text."""

from collections.abc import Iterable
from dataclasses import replace

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from benchbed.report.document import Entry, Headline, Table
from benchbed.report.wording import one_line

MAX_ROWS = 50
Printable = Headline | Table | Text


def show(blocks: Iterable[Printable], console: Console) -> None:
    for block in blocks:
        console.print()
        if isinstance(block, Headline):
            console.print(text(block.headline, "bold"))
            for detail in block.details:
                console.print(text(detail))
        elif isinstance(block, Table):
            console.print(text(block.caption, "dim"))
            console.print(_rich_table(block))
            if len(block.rows) > MAX_ROWS:
                console.print(text(f"The report has {len(block.rows) - MAX_ROWS:,} more rows."))
        else:
            console.print(block)


def text(words: str, style: str = "") -> Text:
    """A Text is never read as markup or emoji codes."""
    return Text.assemble((one_line(words), style))


def fits(table: Table, width: int) -> bool:
    """Headings wrap between words."""
    headings = (max(heading.split() or [""], key=len) for heading in table.header)
    columns = zip(headings, *table.rows[:MAX_ROWS], strict=True)
    return sum(max(cell_len(str(cell)) for cell in column) + 3 for column in columns) - 3 <= width


def narrowed(table: Table, width: int, least: int = 3) -> Table:
    """Without the last columns, where they do not fit."""
    while len(table.header) > least and not fits(table, width):
        table = replace(table, header=table.header[:-1], rows=[row[:-1] for row in table.rows])
    return table


def _rich_table(table: Table) -> rich.table.Table:
    drawn = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    rows = table.entries[:MAX_ROWS]
    for at, heading in enumerate(table.header):
        if at in table.text_columns:
            drawn.add_column(text(heading), overflow="fold")
        else:
            width = max(map(cell_len, [*heading.split(), *(str(row[at]) for row in rows)]))
            drawn.add_column(text(heading), justify="right", overflow="fold", width=width)
    for row in rows:
        drawn.add_row(*map(_cell, row))
    return drawn


def _cell(entry: Entry) -> Text:
    return text(str(entry), "red" if entry.gap else "bold" if entry.strong else "")
