"""The target column, and the task that it implies."""

import numpy as np
import pandas as pd

from benchbed.data.clean.names import Header
from benchbed.data.read.cells import folded, listed
from benchbed.errors import UserError
from benchbed.outcomes import Family
from benchbed.tasks import MAX_CLASSES, infer_task


def check_target(frame: pd.DataFrame, header: Header, target: str | int | None) -> None:
    """If there is no such column, the error says when the cases seem to be in columns."""
    if target is None:
        raise UserError(
            f"Name the column to predict with dataset.target. Columns: {listed(header.names, 60)}."
        )
    try:
        header.one(target, "dataset.target")
    except UserError as error:
        if frame.shape[1] < 3 or (first := frame.iloc[:, 0]).dtype.kind != "O":
            raise
        if folded(str(target)) in (folded(str(cell)) for cell in first.unique()):
            hint = (
                f"A row is named '{target}'. If each column is a case, set dataset.transpose=true."
            )
        elif first.is_unique and frame.select_dtypes("number").shape[1] == frame.shape[1] - 1:
            hint = (
                "If each column is a case, set dataset.transpose=true. If the target is in a "
                "second file, set dataset.join=FILE."
            )
        else:
            raise
        raise UserError(f"{error} {hint}") from error


def read_target(column: pd.Series, task: str | None, notes: list[str]) -> tuple[np.ndarray, Family]:
    if column.dtype.kind == "f":
        y = column.to_numpy()
        values = np.unique(y)
    else:  # One string for each label, not for each row.
        codes, labels = pd.factorize(column)
        y, values = labels.to_numpy()[codes], np.sort(labels.to_numpy())
    name, distinct, resolved = column.name, len(values), infer_task(y, task)
    if resolved.has_classes and distinct > max(MAX_CLASSES, len(column) / 2):
        raise UserError(
            f"The target '{name}' has {distinct:,} different values in {len(column):,} rows "
            f"({listed(column.unique(), 3)}), too many to be classes. Choose another target; "
            "or, for a quantity, give plain numbers and dataset.task=regression."
        )
    are_codes = resolved.has_classes and y.dtype.kind == "f"
    if are_codes and ((values % 1 == 0) & (np.abs(values) < 1e15)).all():
        y, values = y.astype(int), values.astype(int)
    if task is None:
        kind = f"classes ({listed(values)})" if resolved.has_classes else "values"
        notes.append(
            f"The task is {resolved}: '{name}' has {distinct:,} {kind}. "
            "dataset.task overrides this."
        )
    return y, resolved
