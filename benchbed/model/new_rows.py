"""Finding a model's columns among those of a new table."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from benchbed.data.clean.names import distinct_names
from benchbed.data.read.cells import folded, listed, squeezed
from benchbed.data.schema import Column
from benchbed.errors import UserError


def take_columns(frame: pd.DataFrame, needed: Sequence[Column]) -> pd.DataFrame:
    """By exact name, or else in any case and padding. The result has the names of `needed`."""
    written, wanted = [squeezed(str(name)) for name in frame.columns], {c.name for c in needed}
    exact, loose = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    for j, name in enumerate(distinct_names(written)):
        for spelling in {name, written[j], str(frame.columns[j])}:
            exact[spelling].append(j)
        if name not in wanted:
            loose[folded(written[j] or name)].append(j)
    found = [exact.get(column.name) or loose.get(folded(column.name), []) for column in needed]
    if absent := [column.name for column, each in zip(needed, found, strict=True) if not each]:
        raise UserError(
            f"The table lacks {listed(absent, 20)}, which the model needs. Add or rename such a "
            f"column; its cells may be empty. The table has {listed(written, 20)}."
        )
    for column, (first, *copies) in zip(needed, found, strict=True):
        if not column.is_repeated and not all(
            frame.iloc[:, j].equals(frame.iloc[:, first]) for j in copies
        ):
            raise UserError(
                f"{len(copies) + 1} columns are named '{column.name}', which the model needs, and "
                "they differ. Remove or rename all but one."
            )
    taken = frame.iloc[:, [each[0] for each in found]].reset_index(drop=True)
    return taken.set_axis([column.name for column in needed], axis="columns")
