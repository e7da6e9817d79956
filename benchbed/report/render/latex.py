"""Tables as LaTeX floats that fit a stated text width, and need no package but booktabs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from benchbed.errors import UserError
from benchbed.report.document import Entry, Table
from benchbed.report.render.latex_text import escape, escape_paragraph, longest_piece, width, wrap
from benchbed.report.wording import shortened

_POINTS = {"pt": 1.0, "in": 72.27, "cm": 72.27 / 2.54, "mm": 72.27 / 25.4}
_MIN_POINTS, _MAX_POINTS = 170, 2000
#: A float's height in points. The standard classes' pages have 550 or more.
_MAX_HEIGHT = 520
#: In points: the font, and the space on each side of a column.
_ROOMY, _TIGHT = (9, 5), (8, 3)
#: In em: a word may widen its column so far, and is broken past that.
_MAX_WORD = 8
_MAX_CHARACTERS, _MAX_CAPTION_LINES = 200, 16
#: LaTeX stops when over 52 floats wait for a page.
_MAX_WAITING = 16


@dataclass(frozen=True)
class Paper:
    """How tables and figures are set for a paper. Its fields are keys of `report` and `compare`."""

    #: The default is that of the class `article`.
    text_width: str = "345pt"
    label_prefix: str = "tab:"
    #: What to call a method or data set.
    names: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not _MIN_POINTS <= self.points <= _MAX_POINTS:
            raise UserError(
                f"text_width is a length from 6cm to 70cm, in {', '.join(_POINTS)}, such as 8.5cm; "
                f"not {self.text_width!r}. In LaTeX, \\the\\linewidth prints yours."
            )
        if not re.fullmatch(r"[\w:.-]*", self.label_prefix, re.ASCII):
            raise UserError(
                f"label_prefix takes letters, digits and the signs : . _ - only, such as "
                f"tab:main-; not {self.label_prefix!r}."
            )
        for name, shown in self.names.items():
            if not shown.strip():
                raise UserError(f"names.{name} is empty. Give the name to show.")

    @property
    def points(self) -> float:
        """0 if `text_width` is no length."""
        found = re.fullmatch(rf"(\d+\.?\d*) ?({'|'.join(_POINTS)})", self.text_width)
        return float(found[1]) * _POINTS[found[2]] if found else 0.0


@dataclass(frozen=True)
class _Layout:
    #: In points: the font, and the space on each side of a column.
    size: int
    padding: int
    #: For each float's worth of columns, their widths in em by position.
    groups: Sequence[Mapping[int, float]]


def to_latex(table: Table, paper: Paper) -> str:
    """What is too wide or too long for a page continues in another float."""
    rows = [[_plain(cell) for cell in row] for row in [[*map(Entry, table.header)], *table.entries]]
    layout = _lay_out(table, rows, paper.points)
    caption = shortened(table.caption, int(_MAX_CAPTION_LINES * paper.points / 6))
    continued = f"{shortened(caption.partition('. ')[0].removesuffix('.'), 100)} (continued)."
    # A caption is set in the document's own font, of at most 12 points.
    caption_height = 25 + 14.5 * (len(wrap(caption, paper.points / 12)) + 1)
    max_lines = (_MAX_HEIGHT - caption_height) / (layout.size + 2) - 2
    floats: list[str] = []
    for widths in layout.groups:
        header, *body = (
            [(at, row[at], wrap(str(row[at]), room, row[at].strong)) for at, room in widths.items()]
            for row in rows
        )
        for page in _pages(body, max_lines - _height(header)):
            later = f":{len(floats) + 1}" if floats else ""
            alignment = "".join("l" if at in table.text_columns else "r" for at in widths)
            lines = [
                r"\begin{table}[htbp]",
                r"\centering",
                rf"\caption{{{escape_paragraph(continued if floats else caption)}}}",
                rf"\label{{{paper.label_prefix}{table.name}{later}}}",
                rf"\fontsize{{{layout.size}}}{{{layout.size + 2}}}\selectfont",
                rf"\setlength{{\tabcolsep}}{{{layout.padding}pt}}",
                rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
                r"\toprule",
                _row(header, table, "b"),
                r"\midrule",
                *(_row(row, table, "t") for row in page),
                r"\bottomrule",
                r"\end{tabular}",
                r"\end{table}",
            ]
            if (len(floats) + 1) % _MAX_WAITING == 0:
                lines.append(r"\clearpage")
            floats.append("\n".join(lines) + "\n")
    head = f"% Needs \\usepackage{{booktabs}}. Fits a text width of {paper.text_width}.\n"
    return head + "\n".join(floats)


#: Each cell with its column and its lines.
Row = Sequence[tuple[int, Entry, Sequence[str]]]


def _plain(cell: Entry) -> Entry:
    text = re.sub(r"^-(?=[\d.,]+$)", "\N{MINUS SIGN}", shortened(cell.text, _MAX_CHARACTERS))
    return replace(cell, text=text)


def _lay_out(table: Table, rows: Sequence[Sequence[Entry]], points: float) -> _Layout:
    """Whole if it can be: first in a smaller font, then with headings and words on more lines."""
    natural, least = [], []
    for at, (heading, *cells) in enumerate(zip(*rows, strict=True)):
        natural.append(max(width(str(cell), cell.strong) for cell in (heading, *cells)))
        words, numbers = (cells, []) if at in table.text_columns else ([], cells)
        word = max(longest_piece(str(cell), cell.strong) for cell in (heading, *words))
        # Words on many short lines are hard to read, and make a row taller than a page.
        line = max((width(str(cell), cell.strong) / 2 for cell in words), default=0)
        whole = (width(str(cell), cell.strong) for cell in numbers)
        least.append(max([min(max(word, line), _MAX_WORD), *whole]))
    size, padding = _ROOMY
    if size * sum(natural) + 2 * padding * (len(natural) - 1) <= points:
        return _Layout(size, padding, [dict(enumerate(natural))])
    size, padding = _TIGHT
    gap, room = 2 * padding / size, points / size
    padded = [each + gap for each in least]
    groups = table.column_groups(padded, room + gap)
    # As many groups, of even widths, so that the last is not one column.
    for narrower in range(int(room), 0, -1) if len(groups) > 1 else ():
        if len(even := table.column_groups(padded, narrower)) > len(groups):
            break
        groups = even
    shared = [_shared(group, least, natural, room - gap * (len(group) - 1)) for group in groups]
    return _Layout(size, padding, shared)


def _shared(
    group: Sequence[int], least: Sequence[float], natural: Sequence[float], room: float
) -> dict[int, float]:
    """Spare room goes first to the columns that need little of it to stay on one line."""
    if (spare := room - sum(least[at] for at in group)) < 0:
        return {at: least[at] * room / (room - spare) for at in group}
    widths = {at: least[at] for at in group}
    for done, at in enumerate(sorted(group, key=lambda at: natural[at] - least[at])):
        more = min(natural[at] - least[at], spare / (len(group) - done))
        widths[at], spare = widths[at] + more, spare - more
    return widths


def _height(row: Row) -> int:
    return max(len(lines) for *_, lines in row)


def _pages(rows: Sequence[Row], max_lines: float) -> Iterator[list[Row]]:
    page: list[Row] = []
    lines = 0
    for row in rows:
        if page and lines + _height(row) > max_lines:
            yield page
            page, lines = [], 0
        page.append(row)
        lines += _height(row)
    yield page


def _row(row: Row, table: Table, baseline: str) -> str:
    cells = []
    for at, entry, lines in row:
        words, texts = at in table.text_columns, map(escape, lines)
        text = r"\\".join(rf"\textbf{{{each}}}" if entry.strong else each for each in texts)
        if len(lines) > 1:
            column = f"@{{}}{'l' if words else 'r'}@{{}}"
            text = rf"\begin{{tabular}}[{baseline}]{{{column}}}{text}\end{{tabular}}"
        cells.append(text)
    return " & ".join(cells) + r" \\"
