"""How large a table may be. Real tables lie well below these sizes."""

from dataclasses import dataclass, replace
from typing import Self

from benchbed.errors import UserError
from benchbed.sparsity import DENSE_CELLS


@dataclass(frozen=True)
class Limits:
    n_bytes: int = 1_000_000_000
    #: Of a sparse table, only the cells that are not 0 count, and the columns that have any.
    cells: int = DENSE_CELLS
    columns: int = 200_000
    #: Within the used range of a sheet that is over 99% empty.
    empty_cells: int = 4_000_000

    def before_drop(self) -> Self:
        """For a file of which `dataset.drop` leaves columns out. They are still read."""
        return replace(self, cells=2 * self.cells, columns=2 * self.columns)

    def check(self, *, n_bytes: int = 0, cells: int = 0, columns: int = 0) -> None:
        for size, limit, unit in (
            (n_bytes, self.n_bytes, "bytes"),
            (cells, self.cells, "cells"),
            (columns, self.columns, "columns"),
        ):
            if size > limit:
                can_drop = unit != "bytes" and size <= 2 * getattr(Limits, unit)
                fewer = "leave columns out with dataset.drop" if can_drop else "fewer columns"
                raise UserError(
                    f"The table is too large: it has {size:,} {unit} or more, and the limit is "
                    f"{limit:,}. Save a sample of its rows, or {fewer}."
                )
