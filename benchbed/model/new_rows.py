"""Finding a model's columns in new rows. No row is left out for what its cells hold."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from benchbed.data.clean.names import distinct_names
from benchbed.data.read.cells import folded, listed
from benchbed.data.read.delimited import SEPARATORS, Delimited
from benchbed.data.read.formats import open_table
from benchbed.data.read.labelled import with_known_labels
from benchbed.data.read.layout import SAMPLE, Row, import_rows, without_extra_headers
from benchbed.data.read.matrices import with_unwritten_zeros
from benchbed.errors import UserError

#: ASCII's unit separator, which leaves the lines of a one-column file whole.
_NO_SEPARATOR = "\x1f"


def load_new_rows(
    path: Path,
    needed: Sequence[str],
    notes: list[str],
    *,
    header: bool | None = None,
    encoding: str = "utf-8",
    separator: str | None = None,
    sheet: str | int | None = None,
    transpose: bool = False,
    levels: Mapping[str, Sequence[str]] | None = None,
) -> pd.DataFrame:
    """A row for each row of the file, also an empty one. The header is where `needed` stand."""
    known, attempts = next(iter(needed), None), []
    for each in [separator] if separator else [None, *SEPARATORS, _NO_SEPARATOR]:
        said: list[str] = []
        try:
            content = open_table(path, encoding, each, sheet, known, said, transpose)
            if isinstance(content, pd.DataFrame):
                content = with_unwritten_zeros(with_known_labels(content, levels or {}), needed)
            else:
                rows = content.rows() if isinstance(content, Delimited) else content
                content = _as_frame(rows, needed, header, said)
        except UserError as error:
            attempts.append(error)
        else:
            notes += said
            return content
    raise attempts[0]


def _as_frame(
    rows: list[Row], needed: Sequence[str], header: bool | None, notes: list[str]
) -> pd.DataFrame:
    filled = [position for position, row in enumerate(rows) if row.filled]
    if not filled:
        raise UserError("The file is empty. Give a table with a row for each case.")
    if header is None and needed and all(name.isdecimal() for name in needed):
        raise UserError(
            f"The model's columns are numbered ({listed(needed)}), so a header cannot be told "
            "from data. Set header=true, or header=false if the numbers are positions from 0."
        )
    if header is False:
        start, names = filled[0], [str(j) for j in range(len(rows[filled[0]].cells))]
    else:
        top = max(filled[:SAMPLE], key=lambda k: len(_positions(rows[k].cells, needed)))
        start, names = top + 1, rows[top].cells
    _require(names, needed)
    # An empty line is a row only where it is the way to write a missing cell.
    body = [row for row in rows[start:] if len(row.cells) > 1 or row.filled or len(names) == 1]
    body = without_extra_headers(body, import_rows(body), notes)
    while body and not body[-1].cells:
        body.pop()
    is_short = all(len(row.cells) == len(names) + 1 > 2 for row in body)
    if is_short and any(row.cells[-1].strip() for row in body):
        names = ["", *names]  # R writes no name above its row names.
    width = 1 + max((j for j, name in enumerate(names) if name.strip()), default=0)
    kept, skipped = [], []
    for row in body:
        cells = row.cells or [""]
        is_comment = len(cells) < width and cells[0].startswith("#")
        if is_comment or (header is not False and cells == names):
            skipped.append(row.number)
        elif len(cells) < width or any(map(str.strip, cells[len(names) :])):
            raise UserError(
                f"Line {row.number} has {len(cells)} cell(s), but the table has {width} "
                f"column(s): {listed(cells, 5)}. Correct or remove that line."
            )
        else:
            kept.append(cells[:width])
    if skipped:
        notes.append(f"Skipped comments or repeats of the header, on line(s) {listed(skipped)}.")
    return pd.DataFrame(kept, columns=names[:width], dtype=object)


def take_columns(frame: pd.DataFrame, needed: Sequence[str]) -> pd.DataFrame:
    """By exact name, or else in any case and padding. The result's names are `needed`."""
    positions = _require(list(frame.columns), needed)
    return frame.iloc[:, positions].set_axis(list(needed), axis="columns").reset_index(drop=True)


def _positions(written: Sequence[object], needed: Sequence[str]) -> dict[str, int]:
    names = distinct_names(written)
    exact = {name: j for j, name in enumerate(names)}
    exact |= {str(name): j for j, name in enumerate(written) if str(name) not in exact}
    taken = {exact[name] for name in needed if name in exact}
    loose = {folded(name): j for j, name in enumerate(names) if j not in taken}
    found = {name: exact.get(name, loose.get(folded(name))) for name in needed}
    return {name: position for name, position in found.items() if position is not None}


def _require(written: Sequence[object], needed: Sequence[str]) -> list[int]:
    found = _positions(written, needed)
    if absent := [name for name in needed if name not in found]:
        raise UserError(
            f"The table lacks {listed(absent, 20)}, which the model needs. Add or rename such a "
            f"column; its cells may be empty. The table has {listed(written, 20)}."
        )
    return list(found.values())
