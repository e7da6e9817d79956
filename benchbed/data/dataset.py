"""What a data set plugin returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from benchbed.data.decisions import Decision
from benchbed.data.frames import as_table
from benchbed.data.schema import TableSchema
from benchbed.data.sparse_frame import SparseFrame
from benchbed.design import as_exposure, as_ranks, as_weights
from benchbed.errors import UserError, unknown
from benchbed.tasks import as_task, infer_task, is_censored


@dataclass(frozen=True)
class Roles:
    """The truth about the columns, by name. A column named in neither field is noise."""

    true: Sequence[str]
    #: Each redundant column, with the true column that it copies.
    copies: Mapping[str, str] = field(default_factory=dict)
    #: Groups of true columns, any two of which act together. Empty if none do; None if unknown.
    interactions: Sequence[Sequence[str]] | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table and its target. Arrays have one entry per row of `X`."""

    #: Numeric columns, and text columns (any other dtype). Cells may be missing.
    #: A SciPy matrix or a `SparseFrame` is held as the latter, unless it is small or mostly full.
    X: Any
    #: For censored times, what `benchbed.tasks.censored` makes.
    y: np.ndarray
    #: "binary", "multiclass", "ordinal", "regression", "count", "positive" or "survival".
    task: str
    #: Rows with one label stay on one side of every split.
    groups: np.ndarray | None = None
    roles: Roles | None = None
    #: True at the test rows of a published split, for `protocol=official`.
    test_rows: np.ndarray | None = None
    #: The name of the target.
    target: str = "y"
    #: What the user should know: caveats, dropped rows and columns. Shown before any work.
    notes: Sequence[str] = ()
    #: How a file's cells became `X`, so that a model reads new rows alike.
    table_schema: TableSchema = field(default_factory=TableSchema)
    #: How much of the population each row stands for: above 0, on any scale.
    weights: np.ndarray | None = None
    #: Each row's place in time: anything that sorts, ties allowed. Splits train on the past.
    order: np.ndarray | None = None
    #: The columns of `X` that are in every model, and are no candidates.
    adjust: Sequence[str] = ()
    #: For the report: the column that gave the "event", and each part of the design.
    design_names: Mapping[str, str] = field(default_factory=dict)
    #: For counts, what each is per, such as person-years: above 0.
    exposure: np.ndarray | None = None
    #: For an ordinal target, its labels from the lowest. Numbers need none.
    levels: Sequence[object] | None = None
    #: What was inferred from the table. Their sentences are among the notes.
    decisions: Sequence[Decision] = ()
    #: Whether `groups` and `order` are settled. If not, `sieve` looks for them in each fit.
    is_checked: bool = False
    #: For censored times: each value of the event's column, and whether it marks an event.
    event_labels: Mapping[str, bool] = field(default_factory=dict)
    #: Of two classes, the one that directions and odds are about, if not the usual one.
    pos_label: object = None

    def __post_init__(self) -> None:
        if isinstance(X := as_table(self.X), SparseFrame):
            _check_sparse(X)
        else:
            X = pd.DataFrame(X).rename(columns=str)
        object.__setattr__(self, "X", X)
        for name in ("y", "groups", "test_rows", "weights", "order", "exposure"):
            if getattr(self, name) is not None:
                values = np.asarray(getattr(self, name))
                if values.shape != (len(self.X),):
                    raise UserError(
                        f"{name} has shape {values.shape}, but X has {len(self.X)} rows. "
                        "Give one value per row."
                    )
                object.__setattr__(self, name, values)
        self._check_columns()
        self._check_target()
        self._check_design()

    def _check_columns(self) -> None:
        columns = self.X.columns
        if columns.empty:
            raise UserError("The table has no feature columns. It needs one beside the target.")
        if columns.has_duplicates:
            repeated = columns[columns.duplicated()][0]
            raise UserError(f"Two columns are named '{repeated}'. Give each its own name.")
        if self.roles is not None:
            for name in (*self.roles.true, *self.roles.copies, *self.roles.copies.values()):
                if name not in columns:
                    raise unknown("column in roles", name, columns)
            for group in self.roles.interactions or ():
                if isinstance(group, str) or not set(group) <= set(self.roles.true):
                    raise UserError(
                        f"Roles.interactions holds {group!r}. Give lists of true columns, as in "
                        "interactions=[['a', 'b']]."
                    )

    def _check_target(self) -> None:
        task = as_task(self.task)
        if is_censored(self.y):
            infer_task(self.y, task).check(self.y, self.target)
            return
        if pd.isna(self.y).any():
            raise UserError(f"The target '{self.target}' has missing values. Drop those rows.")
        if (self.y == self.y[:1]).all():
            raise UserError(
                f"The target '{self.target}' has a single class or value, so there is nothing "
                "to predict. Choose another target, or add rows with another outcome."
            )
        task.check(self.y, self.target)
        if self.pos_label is not None:
            labels = [str(label) for label in pd.unique(self.y)]
            if len(labels) != 2 or str(self.pos_label) not in labels:
                raise UserError(f"pos_label must be one of two classes, not {self.pos_label!r}.")

    def _check_design(self) -> None:
        task = as_task(self.task)
        if task.has_classes and task.is_ordered:
            task.encode_target(pd.unique(self.y), self.levels)
        elif self.levels is not None:
            raise UserError(f"levels orders an ordinal target, and the task is {task}. Remove one.")
        if self.exposure is not None:
            if not task.takes_exposure:
                raise UserError(f"An exposure is for counts, and the task is {task}. Remove one.")
            as_exposure(self.exposure, "The exposure")
        if self.weights is not None and not as_weights(self.weights, "The weights").all():
            raise UserError("Some weights are 0, so their rows stand for nothing. Drop those rows.")
        if self.order is not None:
            as_ranks(self.order)
        names = [self.adjust] if isinstance(self.adjust, str) else self.adjust
        adjust = tuple(dict.fromkeys(map(str, () if names is None else names)))
        object.__setattr__(self, "adjust", adjust)
        for name in adjust:
            if name not in self.X.columns:
                raise unknown("column to adjust for", name, self.X.columns)
        if len(adjust) == len(self.X.columns):
            raise UserError("Every column is adjusted for, so none is left to select. Name fewer.")


def _check_sparse(X: SparseFrame) -> None:
    if len(gaps := np.flatnonzero(~np.isfinite(X.matrix.data))):
        name = X.columns[np.searchsorted(X.matrix.indptr, gaps[0], "right") - 1]
        raise UserError(
            f"The sparse table has {len(gaps):,} missing or infinite cell(s), the first in the "
            f"column '{name}'. Fill them in, and mark them in a column of 0 and 1."
        )
