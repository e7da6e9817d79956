"""The columns that the user named as a study's events, groups, order, weights and exposure."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchbed.data.checks.censoring import NO, YES, check_polarity
from benchbed.data.clean.dates import as_times
from benchbed.data.clean.missing import Codes, as_codes, is_code
from benchbed.data.clean.uses import Uses
from benchbed.data.notes import quoting
from benchbed.data.read.cells import as_text, listed, plain_label, read_numbers, text_of
from benchbed.design import as_weights
from benchbed.errors import UserError
from benchbed.tasks import censored


class Declared(NamedTuple):
    """As the fields of `Dataset`."""

    groups: np.ndarray | None
    order: np.ndarray | None
    weights: np.ndarray | None
    exposure: np.ndarray | None


def read_design(table: pd.DataFrame, uses: Uses, notes: list[str]) -> Declared:
    """Of the usable rows."""
    return Declared(
        groups=None if uses.groups is None else _read_groups(table[uses.groups], notes),
        weights=None if uses.weights is None else _read_weights(table[uses.weights], notes),
        order=None if uses.order is None else _read_order(table[uses.order], notes),
        exposure=None if uses.exposure is None else table[uses.exposure].to_numpy(),
    )


def usable_rows(frame: pd.DataFrame, uses: Uses, notes: list[str]) -> pd.DataFrame:
    """Without the rows that lack the target, or a part of the design. The index is kept."""
    if uses.event is not None and frame[uses.event].hasnans and frame[uses.event].nunique() == 1:
        raise UserError(
            f"The event '{uses.event}' has one value, and empty cells. If an empty cell means "
            "censored, fill it in; if it means unknown, remove its row."
        )
    for key in ("target", "event", "order", "weights", "exposure"):
        if (name := getattr(uses, key)) is None or not (missing := frame[name].isna()).any():
            continue
        if missing.all():
            raise UserError(f"No row has a value in the {key} '{name}'. Choose another column.")
        notes.append(
            f"Dropped {missing.sum():,} row(s) with no value in the {key} '{name}': empty, or a "
            "mark such as NA or ?. If that is a label of yours, list the marks that do mean "
            "missing in dataset.missing."
        )
        frame = frame[~missing]
    if uses.weights is not None:
        weights = _quantities(frame[uses.weights], "weight", "Correct it, or empty the cell.")
        if not weights.any():
            raise UserError(f"Every weight in '{uses.weights}' is 0. Choose another column.")
        if not weights.all():
            notes.append(f"Dropped {np.sum(weights == 0):,} row(s) whose '{uses.weights}' is 0.")
            frame = frame[weights > 0]
    if uses.exposure is not None:
        remedy = "Correct it, or empty the cell."
        is_zero = _quantities(exposure := frame[uses.exposure], "exposure", remedy) == 0
        if (has_count := is_zero & (frame[uses.target] != 0).to_numpy()).any():
            raise _bad_cell(exposure, has_count, "leaves no room for that row's count", remedy)
        if is_zero.any():
            notes.append(f"Dropped {is_zero.sum():,} row(s) whose '{uses.exposure}' is 0.")
            frame = frame[~is_zero]
    return frame


def read_censored(time: pd.Series, event: pd.Series, value: Codes, notes: list[str]) -> np.ndarray:
    """`value` is the value or values of `event` that mark one, if the user named any."""
    remedy = "With dataset.event, the target is the length of follow-up, such as a number of days."
    times = _quantities(time, "time", remedy)
    if value is None:
        check_polarity(time, event)
    codes, distinct = pd.factorize(event)
    labels = np.array([as_text(each) for each in distinct])
    is_event = _events(labels, as_codes(value), str(event.name))
    count = is_event[codes].sum()
    others = f" ({listed(labels[~is_event])})" if count < len(codes) else ""
    notes.append(
        f"The task is survival: '{time.name}' ends in an event in {count:,} rows, where "
        f"'{event.name}' is {listed(labels[is_event])}, and is censored in "
        f"{len(codes) - count:,}{others}."
    )
    return censored(times, is_event[codes])


def event_labels(event: pd.Series, y: np.ndarray) -> dict[str, bool]:
    """Each value of `event`, and whether `read_censored` made it an event in `y`."""
    firsts = np.flatnonzero(~event.duplicated())
    return {as_text(event.iloc[row]): bool(y["event"][row]) for row in firsts}


def _events(labels: np.ndarray, named: Sequence[str] | None, name: str) -> np.ndarray:
    plain = np.array([plain_label(label) for label in labels])
    if not named:
        # 1 and 2 are no safer than words: R's tables mark the event with the 2.
        if not np.isin(plain, YES + NO).all():
            raise UserError(
                f"The event '{name}' holds {listed(sorted(labels))}, not just 1 and 0, true and "
                "false, or yes and no. Name the value that marks an event, with "
                "dataset.event_value; all others then count as censored."
            )
        if not np.isin(plain, YES).any():
            raise UserError(
                f"The event '{name}' is '{labels[0]}' in every row, so every time is censored. "
                "If that value marks an event, set dataset.event_value."
            )
        return np.isin(plain, YES)
    if (whole := ",".join(named).replace(" ", "").casefold()) in np.char.replace(plain, " ", ""):
        return np.char.replace(plain, " ", "") == whole  # One label, which may hold a comma.
    is_event = np.zeros(len(labels), bool)
    for value in named:
        matches = is_code(pd.Series(labels), [value]) | (plain == plain_label(value))
        if not matches.any():
            raise UserError(
                f"dataset.event_value is '{value}', but '{name}' holds only "
                f"{listed(sorted(labels))}. Name one of these."
            )
        is_event |= matches
    return is_event


def _read_groups(column: pd.Series, notes: list[str]) -> np.ndarray:
    codes, labels = pd.factorize(column)
    if len(labels) < 2:
        raise UserError(f"dataset.groups needs two groups or more, and '{column.name}' has fewer.")
    if n_missing := (codes < 0).sum():
        # Any two of them may belong together.
        notes.append(f"{n_missing:,} row(s) with no value in '{column.name}' form one group.")
    return codes


def _read_order(column: pd.Series, notes: list[str]) -> np.ndarray:
    if column.dtype.kind == "f":
        order = column.to_numpy()
    elif column.str.isdecimal().all():  # Too long for floats, as are nanoseconds since 1970.
        order = column.str.zfill(column.str.len().max()).to_numpy(str)
    elif (is_number := _is_number(column)).mean() > 0.5:
        raise _bad_cell(column, ~is_number, "is not a number", "Correct it, or empty the cell.")
    else:
        order = as_times(column, notes)
    if (order == order[0]).all():
        raise UserError(f"dataset.order needs two times or more, and '{column.name}' has one.")
    first, last = (as_text(column.iloc[row]) for row in (order.argmin(), order.argmax()))
    notes.append(quoting(f"The rows are ordered by '{column.name}'.", f"from {first} to {last}"))
    return order


def _read_weights(column: pd.Series, notes: list[str]) -> np.ndarray:
    weights = column.to_numpy()
    effective = len(weights) / np.mean(as_weights(weights, "The weights") ** 2)
    notes.append(
        f"The rows are weighted by '{column.name}', from {weights.min():g} to {weights.max():g}. "
        f"The {len(weights):,} rows are about as informative as {effective:,.0f} of equal weight."
    )
    return weights


def _quantities(column: pd.Series, what: str, remedy: str) -> np.ndarray:
    if column.dtype.kind != "f":
        raise _bad_cell(column, ~_is_number(column), f"is not a number, as every {what} is", remedy)
    if (negative := column.to_numpy() < 0).any():
        remedy = "Correct it, or list it in dataset.missing if it is a code."
        raise _bad_cell(column, negative, f"is below 0, as no {what} is", remedy)
    return column.to_numpy()


def _is_number(column: pd.Series) -> np.ndarray:
    return read_numbers(text_of(column), column.shape).present


def _bad_cell(column: pd.Series, is_bad: np.ndarray, fault: str, remedy: str) -> UserError:
    row = is_bad.argmax()
    return UserError(
        f"'{column.name}' holds '{as_text(column.iloc[row])}' (row {column.index[row] + 1} of the "
        f"data), which {fault}. {remedy}"
    )
