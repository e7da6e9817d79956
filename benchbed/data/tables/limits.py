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
