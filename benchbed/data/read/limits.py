"""How large a table may be. Real tables lie well below these sizes."""

from benchbed.errors import UserError

MAX_BYTES = 1_000_000_000
MAX_CELLS = 50_000_000
MAX_COLUMNS = 200_000
#: Within the used range of a sheet that is over 99% empty.
MAX_EMPTY_CELLS = 4_000_000


def check_size(*, n_bytes: int = 0, cells: int = 0, columns: int = 0) -> None:
    for size, limit, unit in (
        (n_bytes, MAX_BYTES, "bytes"),
        (cells, MAX_CELLS, "cells"),
        (columns, MAX_COLUMNS, "columns"),
    ):
        if size > limit:
            raise UserError(
                f"The table is too large: it has about {size:,} {unit}, and the limit is "
                f"{limit:,}. Use a sample of its rows, or fewer columns."
            )


def check_sparse(rows: int, columns: int, name: str) -> None:
    """A table is held with its zeros, so a small file may stand for a large one."""
    if rows * columns > MAX_CELLS or columns > MAX_COLUMNS:
        raise UserError(
            f"The table is too large: '{name}' has {rows:,} rows and {columns:,} columns, which "
            f"with their zeros would take {8 * rows * columns / 1e9:,.2f} GB of memory. The limits "
            f"are {MAX_CELLS:,} cells and {MAX_COLUMNS:,} columns. Use a sample of its rows, or "
            "leave out its rarest columns."
        )
