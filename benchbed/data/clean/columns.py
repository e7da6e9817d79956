"""Reading a column by its schema. Training rows and new rows both come this way."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchbed.data.clean import dates, durations
from benchbed.data.clean.distinct import Distinct
from benchbed.data.clean.labels import read_label
from benchbed.data.clean.missing import coded, is_code
from benchbed.data.clean.notation import Notation
from benchbed.data.clean.numbers import Parsed, Reading, read_number
from benchbed.data.read.cells import MISSING, PLACEHOLDERS, UNCOMPUTED, read_numbers
from benchbed.data.read.plain import HUGE
from benchbed.data.schema import Column
from benchbed.errors import UserError


class Cells(NamedTuple):
    #: Text for labels, and otherwise float64.
    values: pd.Series
    #: True where a cell is not missing, and does not fit its column. A new label stays as it is.
    unread: np.ndarray


def read_column(
    column: Column, cells: pd.Series, notation: Notation, distinct: Distinct | None = None
) -> Cells:
    """`cells` may have any dtype. `distinct` saves finding its different cells again."""
    if column.kind == "duration" and cells.dtype.kind == "m":
        values = durations.in_unit(durations.as_seconds(cells), column.unit)
        return Cells(pd.Series(values), np.zeros(len(cells), dtype=bool))
    if column.kind == "number" and cells.dtype.kind in "iuf" and column.unit != "%":
        values = cells.to_numpy(float, na_value=np.nan)
        if empty := [float(meaning) for cell, meaning in column.aliases if not cell]:
            values = np.where(np.isnan(values), empty[0], values)
        is_missing = np.isinf(values) | is_code(cells, column.missing)
        return Cells(pd.Series(np.where(is_missing, np.nan, values)), np.isinf(values))
    distinct = distinct_cells(cells) if distinct is None else distinct
    if column.kind == "label":
        labels, unread = read_label(column, distinct, are_codes=cells.dtype.kind in "iuf")
        return Cells(pd.Series(labels.array.take(distinct.places)), unread[distinct.places])
    if column.kind == "number":
        values, unread = read_number(column, distinct, Parsed.of(distinct.text), notation)
        were_serials = dates.SERIALS[0] <= column.low <= column.high <= dates.SERIALS[1]
        if were_serials and dates.are_dates(distinct.where(unread)):
            days, unread = _read_time(replace(column, kind="date"), distinct)
            values = days + dates.SERIAL_OF_1970
    else:
        values, unread = _read_time(column, distinct)
    return expanded(Reading(values, unread), distinct)


def expanded(reading: Reading, distinct: Distinct) -> Cells:
    """From different cells to rows. Infinity is missing."""
    is_infinite = np.isinf(reading.values)
    values = np.where(is_infinite, np.nan, reading.values)[distinct.places]
    return Cells(pd.Series(values), (reading.unread | is_infinite)[distinct.places])


def distinct_cells(cells: pd.Series) -> Distinct:
    distinct = Distinct.of(cells)
    if distinct.isin((UNCOMPUTED,)).any():
        raise UserError(
            f"'{cells.name}' holds formulas whose results are not stored in the workbook, as when "
            "a program wrote it. Open it in a spreadsheet and save it again."
        )
    return distinct


def _read_time(column: Column, cells: Distinct) -> Reading:
    is_missing = cells.isin(MISSING + PLACEHOLDERS) | coded(cells.text, column.missing)
    text = pd.Series(cells.text, dtype="str", name=column.name).mask(is_missing, "")
    if column.kind == "duration":
        values = durations.in_unit(durations.as_seconds(text), column.unit)
    else:
        numbers = read_numbers(cells.text).point
        if (is_number := np.abs(numbers) < HUGE).any():
            text = text.mask(is_number & ~is_missing, dates.from_numbers(numbers).fillna(""))
        values = dates.read_days(text, column.date_form, column.is_local)
    return Reading(values, np.isnan(values) & ~is_missing)
