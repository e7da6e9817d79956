"""Tables as LaTeX and as Markdown."""

import re
from collections.abc import Sequence
from itertools import product

from benchbed.report.document import Entry, Table
from benchbed.report.wording import one_line

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # At the start of a row these would be read as arguments of the line break before it.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
        "²": r"$^2$",
    }
)
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|$&~#]")
#: Characters that fit across a page in \small.
_PAGE_WIDTH = 100
_PAGE_ROWS = 40
_WRAPPED = 22


def to_markdown(table: Table) -> str:
    rules = [":--" if at in table.text_columns else "--:" for at in range(len(table.header))]
    rows = [[_markdown(heading) for heading in table.header], rules]
    for row in table.entries:
        rows.append([f"**{_markdown(str(c))}**" if c.strong else _markdown(str(c)) for c in row])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*lines, "", f"Table: {_markdown(table.caption)}", ""])


def to_latex(table: Table) -> str:
    """A booktabs float. What is too wide or too long for a page continues in another float."""
    entries = table.entries
    floats = []
    starts = range(0, max(1, len(entries)), _PAGE_ROWS)
    for part, (columns, start) in enumerate(product(column_groups(table), starts)):
        rows = entries[start : start + _PAGE_ROWS]
        alignment = "".join("l" if at in table.text_columns else "r" for at in columns)
        lines = [
            r"\begin{table}",
            r"\centering\small",
            rf"\caption{{{_latex(table.caption)}{' (Continued.)' if part else ''}}}",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            _latex_row([Entry(table.header[at]) for at in columns]),
            r"\midrule",
            *(_latex_row([row[at] for at in columns]) for row in rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
        floats.append("\n".join(lines) + "\n")
    return "% Needs \\usepackage{booktabs}\n" + "\n".join(floats)


def column_groups(table: Table, wraps: bool = False) -> list[list[int]]:
    """The columns that fit across a page together. Each group repeats the rows' labels."""
    header = [max(h.split() or [""], key=len) for h in table.header] if wraps else table.header
    columns = zip(header, *table.rows, strict=True)
    widths = [max(len(str(cell)) for cell in column) + 2 for column in columns]
    if wraps:
        widths = [
            min(w, _WRAPPED) if at in table.text_columns else w for at, w in enumerate(widths)
        ]
    labels = [0, 1] if 1 in table.text_columns else [0]
    groups = [list(labels)]
    for at in range(len(labels), len(widths)):
        if groups[-1] != labels and sum(widths[i] for i in [*groups[-1], at]) > _PAGE_WIDTH:
            groups.append(list(labels))
        groups[-1].append(at)
    return groups


def _latex_row(row: Sequence[Entry]) -> str:
    cells = (rf"\textbf{{{_latex(str(c))}}}" if c.strong else _latex(str(c)) for c in row)
    return " & ".join(cells) + r" \\"


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", one_line(text).translate(_LATEX))


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text).strip())
