"""A file's cells as text, before it is known which rows and columns are the table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from benchbed.data.read.packing import equals, packed_like, unpacked_text


class Row(NamedTuple):
    #: Its line in the file, from 1.
    number: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in map(str.strip, self.cells) if cell]


@dataclass(frozen=True)
class Grid:
    #: The rows that have the usual number of cells, and the line of each. Columns may be packed.
    cells: pa.Table
    lines: np.ndarray
    #: The other rows, such as titles and comments.
    ragged: Sequence[Row] = field(default_factory=list)

    @classmethod
    def of(cls, rows: Sequence[Row], width: int) -> Self:
        """Rows are cut or padded to `width`."""
        cells = chain.from_iterable(
            row.cells if len(row.cells) == width else (row.cells + [""] * width)[:width]
            for row in rows
        )
        places = np.arange(len(rows) * width).reshape(len(rows), width).T.ravel()
        text = pa.array(cells, pa.string()).take(places)
        columns = [text.slice(j * len(rows), len(rows)) for j in range(width)]
        names = [str(j) for j in range(width)]
        return cls(pa.table(columns, names), np.array([row.number for row in rows], dtype=int))

    @property
    def width(self) -> int:
        return int(self.cells.num_columns)

    @cached_property
    def is_empty(self) -> np.ndarray:
        return self.matching([""] * self.width)

    def rows(self, each_end: int | None = None) -> list[Row]:
        """The rows with any content, in order: all, or the ragged ones and so many at each end."""
        places = np.flatnonzero(~self.is_empty)
        parts = [places]
        if each_end is not None and len(places) > 2 * each_end:
            parts = [places[:each_end], places[-each_end:]]
        rows = [row for row in self.ragged if row.filled]
        for part in parts:
            cells = zip(
                *(unpacked_text(each).to_pylist() for each in _at(self.cells, part).columns),
                strict=True,
            )
            rows += map(
                Row, self.lines[part].tolist(), ([cell or "" for cell in each] for each in cells)
            )
        return sorted(rows)

    def matching(self, cells: Sequence[str]) -> np.ndarray:
        """True at the rows of the usual width that hold these cells, apart from padding."""
        places = np.arange(len(self.lines))
        for j, cell in enumerate(cells[: self.width]):
            if not len(places):
                break
            places = places[equals(_at(self.cells.column(j), places), cell.strip())]
        found = np.zeros(len(self.lines), dtype=bool)
        found[places] = True
        return found

    def select(self, kept: np.ndarray, ragged: Sequence[Row]) -> pa.Table:
        """Those rows of the usual width and those ragged ones, in the order of their lines."""
        cells = _at(self.cells, np.flatnonzero(kept))
        if not kept.any():
            return Grid.of(
                ragged, max((len(row.cells) for row in ragged), default=self.width)
            ).cells
        if not ragged:
            return cells
        more = Grid.of(ragged, self.width)
        order = np.argsort(np.concatenate([self.lines[kept], more.lines]))
        return pa.concat_tables([cells, packed_like(cells, more.cells)]).take(order)


def _at(cells: pa.Table | pa.ChunkedArray, places: np.ndarray) -> pa.Table | pa.ChunkedArray:
    """At rising positions. An unbroken run of them is not copied."""
    if not len(places):
        return cells.slice(0, 0)
    span = cells.slice(places[0], places[-1] - places[0] + 1)
    if len(span) == len(places):
        return span
    mask = np.zeros(len(span), dtype=bool)
    mask[places - places[0]] = True
    return span.filter(mask)
