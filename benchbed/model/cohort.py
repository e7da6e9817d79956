"""The outcomes and the design of new rows, read as those of the training table were."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from benchbed.data.checks.declared import read_censored
from benchbed.data.clean.columns import read_column
from benchbed.data.clean.notation import Notation
from benchbed.data.clean.table import typed_frame
from benchbed.data.encoded import Schema
from benchbed.data.read.cells import folded, listed
from benchbed.data.schema import Column
from benchbed.design import Design, as_ranks, as_weights
from benchbed.errors import UserError
from benchbed.model.new_rows import take_columns
from benchbed.model.outcome_columns import OutcomeColumns
from benchbed.tasks import censored


@dataclass(frozen=True, eq=False)
class Cohort:
    #: The positions of the rows that have an outcome.
    rows: np.ndarray
    #: Encoded as the model's training rows were.
    y: np.ndarray
    design: Design

    @classmethod
    def read(
        cls,
        frame: pd.DataFrame,
        target: OutcomeColumns,
        schema: Schema,
        notation: Notation,
        notes: list[str],
    ) -> Self:
        """A column of the design that `frame` lacks is done without, with a note."""
        reader, family = _Reader(frame, notation), schema.task
        column = replace(target.column, kind="label", levels=schema.classes)
        if not family.has_classes:
            column = target.column
        parts = {"y": reader.required(column, "target")}
        if family.is_censored:
            parts["event"] = reader.events(target, parts["y"], notes)
        for key in ("weights", "groups", "order"):
            if (own := getattr(target, key)) is None:
                continue
            if reader.has(own):
                parts[key] = reader.required(own, key)
            else:
                notes.append(
                    f"The table has no '{own.name}', so its rows count as {_LACKING[key]}."
                )
        table = pd.DataFrame(parts)
        is_usable = table.drop(columns="groups", errors="ignore").notna().all(axis=1)
        is_usable &= table.get("weights", 1) != 0
        if not is_usable.any():
            raise UserError(f"No row has a value in '{column.name}', so none can be scored.")
        if not is_usable.all():
            lacking = listed(getattr(target, key, column).name for key in parts if key != "groups")
            notes.append(f"Left out {(~is_usable).sum():,} row(s) that lack a value in {lacking}.")
        table = table[is_usable]
        return cls(table.index.to_numpy(), _encoded(table, schema, column.name), _design(table))


_LACKING = {"weights": "of equal weight", "groups": "independent", "order": "independent in time"}


@dataclass(frozen=True, eq=False)
class _Reader:
    frame: pd.DataFrame
    notation: Notation

    def has(self, column: Column) -> bool:
        return folded(column.name) in {folded(str(name)) for name in self.frame.columns}

    def cells(self, column: Column, key: str) -> pd.Series:
        if not self.has(column):
            raise UserError(
                f"The table lacks the {key} '{column.name}'. If it has another name there, give "
                f"that as {key}=COLUMN. The table has {listed(map(str, self.frame.columns), 20)}."
            )
        return take_columns(self.frame, [column])[column.name]

    def required(self, column: Column, key: str) -> pd.Series:
        """A cell that cannot be read is refused, since leaving it out could bias the scores."""
        cells = self.cells(column, key)
        if key == "groups":
            return cells
        values, unread = read_column(column, cells, self.notation)
        if unread.any():
            wanted = f"one of {listed(column.levels)}" if column.levels else f"a {column.kind}"
            raise UserError(
                f"The {key} '{column.name}' holds {listed(cells[unread].astype(str).unique(), 3)}, "
                f"which is not {wanted} as in training. Correct or empty those cells."
            )
        return values

    def events(self, target: OutcomeColumns, times: pd.Series, notes: list[str]) -> pd.Series:
        """1 at an event and 0 where censored. An event with no levels is read as a new table's."""
        if (event := target.event) is None:
            raise UserError("The model does not record its event column. Name it: event=COLUMN.")
        if event.levels:
            labels = self.required(event, "event")
            return labels.isin(target.event_values).astype(float).mask(labels.isna())
        labels = typed_frame(self.cells(event, "event").to_frame(), self.notation).iloc[:, 0]
        known, values = labels.notna() & times.notna(), list(target.event_values) or None
        y = read_censored(times[known].rename(target.column.name), labels[known], values, notes)
        return pd.Series(y["event"], labels.index[known], float).reindex(labels.index)


def _encoded(table: pd.DataFrame, schema: Schema, name: str) -> np.ndarray:
    if schema.task.has_classes:
        return _codes(table["y"], schema.classes)
    y = table["y"].to_numpy(float)
    y = censored(y, table["event"].to_numpy()) if schema.task.is_censored else y
    schema.task.check(y, name)
    return y


def _codes(labels: pd.Series, classes: Sequence[str]) -> np.ndarray:
    return np.asarray(pd.Index(classes).get_indexer(labels))


def _design(table: pd.DataFrame) -> Design:
    return Design(
        groups=as_ranks(pd.factorize(table["groups"])[0]) if "groups" in table else None,
        order=as_ranks(table["order"]) if "order" in table else None,
        weights=as_weights(table["weights"], "The weights") if "weights" in table else None,
    )
