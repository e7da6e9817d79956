"""Tables as Markdown, and their columns across a printed page."""

import re

from benchbed.report.document import Table
from benchbed.report.wording import one_line

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|$&~#]")
#: Characters that fit across a printed page, and in a column of words.
_PAGE_WIDTH = 100
_WRAPPED = 22


def to_markdown(table: Table) -> str:
    rules = [":--" if at in table.text_columns else "--:" for at in range(len(table.header))]
    rows = [[_markdown(heading) for heading in table.header], rules]
    for row in table.entries:
        rows.append([f"**{_markdown(str(c))}**" if c.strong else _markdown(str(c)) for c in row])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*lines, "", f"Table: {_markdown(table.caption)}", ""])


def printed_groups(table: Table) -> list[list[int]]:
    """The columns that fit across the printed report together."""
    header = [max(heading.split() or [""], key=len) for heading in table.header]
    columns = zip(header, *table.rows, strict=True)
    widths = [max(len(str(cell)) for cell in column) + 2 for column in columns]
    widths = [min(w, _WRAPPED) if at in table.text_columns else w for at, w in enumerate(widths)]
    return table.column_groups(widths, _PAGE_WIDTH)


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text).strip())
