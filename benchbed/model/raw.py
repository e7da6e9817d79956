"""A model as its user holds it: from raw rows to a table of predictions."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from benchbed.data.clean.missing import masked
from benchbed.errors import UserError
from benchbed.model.fitted import FittedModel
from benchbed.model.inputs import Input, Marks, Number, inputs_of
from benchbed.model.new_cells import decimal_shown
from benchbed.model.new_rows import take_columns

#: Rows are predicted in batches of at most so many rows and cells, so that memory stays flat.
_BATCH_ROWS, _BATCH_CELLS = 2000, 2_000_000


class Model:
    """Predicts new rows. `benchbed.model.load` returns one."""

    def __init__(self, fitted: FittedModel, inputs: Sequence[Input] | None = None) -> None:
        self.fitted = fitted
        #: One for each of `fitted.needed`.
        self.inputs = inputs_of(fitted) if inputs is None else inputs

    @property
    def features(self) -> list[str]:
        """The columns that a new table must have."""
        return [each.name for each in self.inputs]

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A row for each row of `frame`, with its index.

        `frame` has the columns in `features`, in any order and of any dtypes; others are ignored.
        The result has `prediction`, and `probability.<class>` for classes, `low` and `high` for
        a number, or `risk` for a censored time. Unseen levels, unreadable cells and values out of
        range give a `UserWarning`.
        """
        notes: list[str] = []
        predictions = self.predict_with_notes(frame, notes)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return predictions

    def predict_with_notes(
        self, frame: pd.DataFrame, notes: list[str], decimal: str | None = None
    ) -> pd.DataFrame:
        """As `predict`, adding its warnings to `notes`. `decimal` is the mark, if it is known."""
        if not isinstance(frame, pd.DataFrame):
            raise UserError(
                f"predict takes a pandas DataFrame, not {type(frame).__name__}, so that it can "
                f"find its columns by name: {self.features}."
            )
        cells = take_columns(frame, self.features)
        numeric = [each.name for each in self.inputs if isinstance(each, Number)]
        values = np.empty(cells.shape)
        marks = Marks(decimal, decimal_shown(cells[numeric]))
        for position, each in enumerate(self.inputs):
            column = masked(cells[each.name], each.missing_codes)
            values[:, position] = each.read(column, marks, notes if len(frame) else [])
        if not self.inputs:
            notes.append("No column was found to matter, so every row gets the same prediction.")
        if self.fitted.calibration is None:
            notes.append(self.fitted.output.if_unfitted)
        return self.predict_values(values).set_axis(frame.index)

    def predict_values(self, values: np.ndarray) -> pd.DataFrame:
        """From the encoded values (rows, inputs)."""
        fitted, needed, parts = self.fitted, self.fitted.needed, []
        width = len(fitted.schema.features)
        size = int(np.clip(_BATCH_CELLS // width, 1, _BATCH_ROWS))
        for start in range(0, max(len(values), 1), size):
            batch = values[start : start + size]
            wide = np.full((len(batch), width), np.nan)
            wide[:, needed] = batch
            columns = fitted.output.columns(fitted.predict_encoded(wide), fitted.schema)
            parts.append(pd.DataFrame(columns))
        return pd.concat(parts, ignore_index=True)

    def __repr__(self) -> str:
        return f"<benchbed model: {self.fitted.schema.task.label} from {self.features}>"
