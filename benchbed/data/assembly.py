"""From a user's table to a `Dataset`, with a note for everything that was changed or assumed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchbed.data.checks import oddities, study
from benchbed.data.checks.leaks import COPY, find_leaks
from benchbed.data.checks.screening import (
    CONSTANT,
    DATES,
    IDENTIFIER,
    MANY_LEVELS,
    MARKER,
    Flag,
    screen,
)
from benchbed.data.checks.undeclared import design_warnings
from benchbed.data.clean.dates import as_days
from benchbed.data.clean.missing import Codes
from benchbed.data.clean.names import Columns, Header
from benchbed.data.clean.notation import Notation
from benchbed.data.clean.table import typed_table
from benchbed.data.clean.target import check_target, read_target
from benchbed.data.clean.uses import Uses
from benchbed.data.dataset import Dataset
from benchbed.data.read.cells import listed, squeezed
from benchbed.errors import UserError, unknown
from benchbed.outcomes import Family
from benchbed.tasks import REGRESSION, SURVIVAL, TASKS

_TASKS = (*TASKS, "classification")


class Features(NamedTuple):
    """A table with no target. The fields are as in `Dataset`."""

    X: pd.DataFrame
    groups: np.ndarray | None
    notes: list[str]
    weights: np.ndarray | None = None
    order: np.ndarray | None = None
    adjust: Sequence[str] = ()


def to_dataset(
    frame: pd.DataFrame,
    target: str | int | None,
    drop: Columns = (),
    groups: str | int | None = None,
    task: str | None = None,
    keep: Columns = (),
    categorical: Columns = (),
    missing: Codes = None,
    *,
    event: str | int | None = None,
    event_value: Codes = None,
    adjust: Columns = (),
    order: str | int | None = None,
    weights: str | int | None = None,
    notation: Notation | None = None,
) -> Dataset:
    """Columns are given by name or position. Those in `keep` are neither dropped nor respelled."""
    header, notes = Header(frame.columns), list[str]()
    check_target(frame, header, target)
    single = {
        "target": target,
        "event": event,
        "groups": groups,
        "order": order,
        "weights": weights,
    }
    uses = Uses.of(header, drop=drop, keep=keep, categorical=categorical, adjust=adjust, **single)
    _check_task(task, uses, event_value)
    name, frame = str(uses.target), frame.set_axis(header.names, axis="columns")
    typed, schema = typed_table(
        frame,
        header,
        uses,
        notes,
        missing=missing,
        notation=notation,
        task=task,
        event_value=event_value,
    )
    table = study.usable_rows(typed, uses, notes)
    resolved: Family = SURVIVAL
    if uses.event is None:
        y, resolved = read_target(table[name], task, notes)
    else:
        y = study.read_censored(table[name], table[uses.event], event_value, notes)
    found = _with_design(table, uses, notes)
    # Before the columns are judged against it, `Dataset` says what is wrong with the target.
    Dataset(found.X.iloc[:, :1], y, resolved, target=name)
    flags = screen(found.X)
    flags |= find_leaks(found.X.drop(columns=list(flags)), y, resolved)
    X = _screened(found.X, flags, uses, notes)
    if resolved == REGRESSION:
        oddities.note_extremes(y, name, notes)
    group_labels = _groups_or_copies(found, X, y)

    dropped = frame[[each for each in uses.drop if each not in uses.design.values()]]
    dropped = dropped.iloc[table.index if len(table) < len(frame) else slice(None)]
    notes += design_warnings(found.X, dropped, X, flags, y, resolved, uses, group_labels)
    return Dataset(
        X,
        y,
        resolved,
        group_labels,
        target=name,
        notes=notes,
        table_schema=schema,
        weights=found.weights,
        order=found.order,
        adjust=found.adjust,
    )


def to_features(
    frame: pd.DataFrame,
    *,
    missing: Codes = None,
    notation: Notation | None = None,
    **columns: Columns,
) -> Features:
    """As `to_dataset`, for a table with no target. `columns` are its keys that name columns."""
    header, notes = Header(frame.columns), list[str]()
    uses = Uses.of(header, **columns)
    frame = frame.set_axis(header.names, axis="columns")
    typed, _ = typed_table(frame, header, uses, notes, missing=missing, notation=notation)
    found = _with_design(study.usable_rows(typed, uses, notes), uses, notes)
    X = _screened(found.X, screen(found.X), uses, notes)
    return found._replace(X=X, groups=_groups_or_copies(found, X, None))


def _check_task(task: str | None, uses: Uses, event_value: Codes) -> None:
    if task is not None and task not in _TASKS:
        raise unknown("dataset.task", task, _TASKS)
    if uses.event is None and (task == SURVIVAL or event_value is not None):
        key = "dataset.task=survival" if task == SURVIVAL else "dataset.event_value"
        raise UserError(f"{key} needs the column that marks the events. Set dataset.event.")
    if uses.event is not None and task not in (None, SURVIVAL):
        raise UserError(
            f"dataset.event makes the target a censored time, so the task cannot be {task}. "
            "Remove one of the two keys."
        )
    if (task == REGRESSION or uses.event is not None) and uses.target in uses.categorical:
        raise UserError(f"The target '{uses.target}' cannot be categorical, as it is a quantity.")


def _with_design(table: pd.DataFrame, uses: Uses, notes: list[str]) -> Features:
    """Its `X` is still to be screened."""
    groups = None if uses.groups is None else study.read_groups(table[uses.groups], notes)
    weights = None if uses.weights is None else study.read_weights(table[uses.weights], notes)
    order = None if uses.order is None else study.read_order(table[uses.order], notes)
    X = table.drop(columns=[name for name in (uses.target, *uses.design.values()) if name])
    return Features(X.reset_index(drop=True), groups, notes, weights, order, uses.adjust)


def _groups_or_copies(found: Features, X: pd.DataFrame, y: np.ndarray | None) -> np.ndarray | None:
    """Copies of a row share its time, so an order already keeps them together."""
    if found.groups is not None or found.order is not None:
        return found.groups
    return oddities.copied_rows(X, y, found.notes)


def _screened(
    X: pd.DataFrame, flags: Mapping[str, Flag], uses: Uses, notes: list[str]
) -> pd.DataFrame:
    X, flagged = X.copy(deep=False), defaultdict[Flag, list[str]](list)
    for name in X.columns.intersection(list(flags), sort=False):
        if name in uses.adjust:
            _check_adjustable(X[name], flags[name], uses)
        if name not in uses.keep and not (name in uses.adjust and flags[name].drops):
            flagged[flags[name]].append(name)
        elif flags[name] is DATES and X[name].dtype.kind != "f":
            if (days := as_days(X[name], is_needed=True)).count() < X[name].count() / 2:
                notes.append(f"Kept '{name}' as labels. Dates like 2024-01-31 would be numbers.")
            else:
                notes.append(f"Kept '{name}' as days since 1970-01-01.")
                X[name] = days
    for flag, names in flagged.items():
        verb, remedy = ("Dropped", "dataset.keep keeps a column.") if flag.drops else ("Kept", "")
        notes.append(squeezed(f"{verb} {listed(names, 20)} {flag.what}. {flag.advice} {remedy}"))
    X = X.drop(columns=[name for flag, names in flagged.items() if flag.drops for name in names])
    if X.shape[1] == len(uses.adjust):
        beside = " beside those adjusted for" if uses.adjust else ""
        raise UserError(f"No feature column is left{beside}. " + " ".join(notes))
    oddities.note_missing_cells(X, notes)
    oddities.note_wild_cells(X, notes)
    return X


def _check_adjustable(column: pd.Series, flag: Flag, uses: Uses) -> None:
    is_text = column.dtype.kind != "f"
    is_useless = flag in (CONSTANT, MARKER, COPY) or (is_text and flag in (IDENTIFIER, MANY_LEVELS))
    if is_useless and column.name not in uses.keep:
        raise UserError(
            squeezed(
                f"dataset.adjust names '{column.name}', which would be dropped {flag.what}. "
                f"{flag.advice} Take it out of dataset.adjust, or name it in dataset.keep too."
            )
        )
