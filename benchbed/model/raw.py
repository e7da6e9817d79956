"""A model as its user holds it: from raw rows to a table of predictions."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from benchbed import sparsity
from benchbed.data.clean.columns import read_column
from benchbed.data.clean.notation import Notation
from benchbed.data.clean.table import with_decimal_shown
from benchbed.data.frames import as_pandas
from benchbed.data.read.cells import as_text
from benchbed.data.reading import LoadedTable, load_table
from benchbed.data.schema import Column
from benchbed.data.sparse_frame import SparseFrame
from benchbed.errors import UserError
from benchbed.model.calibration import Risks
from benchbed.model.fitted import FittedModel
from benchbed.model.inputs import Input, inputs_of
from benchbed.model.new_rows import take_columns

#: Rows are predicted in batches of at most so many rows and cells, so that memory stays flat.
_BATCH_ROWS, _BATCH_CELLS = 2000, 2_000_000


class Model:
    """Predicts new rows. `benchbed.model.load` returns one."""

    def __init__(self, fitted: FittedModel, inputs: Sequence[Input] | None = None) -> None:
        self.fitted, table = fitted, fitted.schema.table
        #: One for each of `fitted.needed`.
        self.inputs = inputs_of(fitted) if inputs is None else inputs
        #: The column that a count is per.
        self.exposure = None if (name := table.exposure) is None else table[name]

    @property
    def columns(self) -> list[Column]:
        """The training table's schema, for the columns that a new table must have."""
        sources = {each.source.name: each.source for each in self.inputs}
        return [*sources.values(), *filter(None, [self.exposure])]

    @property
    def features(self) -> list[str]:
        """The columns that a new table must have."""
        return [column.name for column in self.columns]

    def load_rows(self, path: Path, further: Sequence[str] = (), **keys: Any) -> LoadedTable:
        """A file of new rows. `keys` are the reader's. `further` columns are wanted too."""
        levels = [level for column in self.columns for level in column.levels]
        names = self.features or further
        return load_table(path, names=names, further=further, levels=levels, is_new=True, **keys)

    def predict(self, frame: Any, at: float | None = None) -> pd.DataFrame:
        """A row for each row of `frame`, a pandas, polars or sparse table, with its index.

        `frame` has the columns in `features`, in any order and of any dtypes; others are ignored.
        The result has `prediction`, and `probability.<class>` for classes, `low` and `high` for
        a number, or `risk` for a censored time. Unseen levels, unreadable cells and values out of
        range give a `UserWarning`. A column that is mostly unreadable is refused.

        For censored times, `at` adds `probability.event`: the chance of the event by that time.
        """
        notes: list[str] = []
        predictions = self.predict_with_notes(frame, notes, at=at)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return predictions

    def encode(
        self, frame: pd.DataFrame, notes: list[str], notation: Notation | None = None
    ) -> sparsity.Matrix:
        """The values (rows, inputs) that these cells would have had in training."""
        cells, said = take_columns(frame, self.columns), list[str]()
        numbers = [column.name for column in self.columns if column.kind == "number"]
        notation = with_decimal_shown(cells[numbers], notation or Notation())
        read = (
            each.read(_dense(cells[each.source.name]), notation, said)
            for each in (self.inputs if len(cells) else ())
        )
        if len(cells) and any(isinstance(each, pd.SparseDtype) for each in cells.dtypes):
            values = sparse.vstack([sparse.csr_array(each[None]) for each in read]).T.tocsr()
        else:
            values = np.empty((len(cells), len(self.inputs)))
            for position, each in enumerate(read):
                values[:, position] = each
        notes += dict.fromkeys(said)
        return values

    def exposure_of(self, frame: pd.DataFrame, notation: Notation | None) -> np.ndarray | None:
        """What each row's count is per, if the model was trained with an exposure."""
        if (column := self.exposure) is None:
            return None
        cells = _dense(take_columns(frame, [column])[column.name])
        values = read_column(column, cells, notation or Notation()).values.to_numpy()
        if (is_bad := ~(values > 0)).any():
            raise UserError(
                f"The counts are per '{column.name}', which must be a number above 0, and is "
                f"'{as_text(cells[is_bad.argmax()])}' in row {is_bad.argmax() + 1}. "
                "For a rate, give 1."
            )
        return np.asarray(values)

    def predict_with_notes(
        self,
        frame: Any,
        notes: list[str],
        notation: Notation | None = None,
        at: float | None = None,
    ) -> pd.DataFrame:
        """As `predict`, adding its warnings to `notes`. `notation` is that of the frame's file."""
        frame = SparseFrame(frame) if sparse.issparse(frame) else frame
        if isinstance(frame, SparseFrame):
            frame = frame.only(self.features).to_pandas()
        if not isinstance(frame := as_pandas(frame), pd.DataFrame):
            raise UserError(
                f"predict takes a pandas or polars data frame, not {type(frame).__name__}, so "
                f"that it can find its columns by name: {self.features}."
            )
        values = self.encode(frame, notes, notation)
        if not self.inputs:
            notes.append("No column was found to matter, so every row gets the same prediction.")
        if self.fitted.calibration is None:
            notes.append(self.fitted.output.if_unfitted)
        exposure = self.exposure_of(frame, notation)
        predictions = self.predict_values(values, exposure).set_axis(frame.index)
        if at is None:
            return predictions
        if not isinstance(risks := self.fitted.output, Risks):
            raise UserError(
                "at gives the chance of an event by a time, and this is no model of censored times "
                f"but of {self.fitted.schema.task.label}. Remove at."
            )
        chances = risks.event_chances(predictions["risk"].to_numpy(), at, notes)
        return predictions.assign(**{"probability.event": chances})

    def predict_values(
        self, values: sparsity.Matrix, exposure: np.ndarray | None = None
    ) -> pd.DataFrame:
        """From the encoded values (rows, inputs)."""
        fitted, needed, parts = self.fitted, self.fitted.needed, []
        width = len(fitted.schema.features)
        keeps_zeros = fitted.preprocessor.keeps_zeros
        size = int(
            np.clip(_BATCH_CELLS // (len(needed) + 1 if keeps_zeros else width), 1, _BATCH_ROWS)
        )
        for start in range(0, max(values.shape[0], 1), size):
            batch = sparsity.dense(values[start : start + size])
            if keeps_zeros:
                places = sparse.eye_array(width, format="csr")[needed]
                wide = (sparse.csr_array(batch) @ places).tocsc()
            else:
                wide = np.full((len(batch), width), np.nan)
                wide[:, needed] = batch
            per = None if exposure is None else exposure[start : start + size]
            columns = fitted.output.columns(fitted.predict_encoded(wide, per), fitted.schema)
            parts.append(pd.DataFrame(columns))
        return pd.concat(parts, ignore_index=True)

    def __repr__(self) -> str:
        return f"<benchbed model: {self.fitted.schema.task.label} from {self.features}>"


def _dense(cells: pd.Series) -> pd.Series:
    return cells.sparse.to_dense() if isinstance(cells.dtype, pd.SparseDtype) else cells
