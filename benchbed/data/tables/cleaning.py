"""From a user's table to a `Dataset`, with a note for everything that was changed or assumed."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchbed.data.dataset import Dataset, Notation
from benchbed.data.tables import oddities, study
from benchbed.data.tables.cells import DATE, MISSING, folded, listed, squeezed
from benchbed.data.tables.columns import WITH_UNIT, as_days, as_labels, cleaned
from benchbed.data.tables.frames import sample_rows
from benchbed.data.tables.leaks import COPY, find_leaks
from benchbed.data.tables.limits import check_size
from benchbed.data.tables.missing import Codes, as_codes, is_code, without_codes
from benchbed.data.tables.names import Columns, Header
from benchbed.data.tables.screening import (
    CONSTANT,
    DATES,
    IDENTIFIER,
    MANY_LEVELS,
    MARKER,
    Flag,
    screen,
)
from benchbed.data.tables.typed import typed_frame
from benchbed.data.tables.undeclared import design_warnings
from benchbed.data.tables.uses import Uses
from benchbed.errors import UserError, unknown
from benchbed.tasks import MAX_CLASSES, REGRESSION, SURVIVAL, TASKS, Task, infer_task

_EXPONENT = re.compile(r"[eE][-+]?\d+")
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
) -> Dataset:
    """Columns are given by name or position. Those in `keep` are neither dropped nor respelled."""
    header, notes, codes = Header(frame.columns), list[str](), as_codes(missing)
    _check_target(frame, header, target)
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
    table = _cleaned(frame, header, uses, codes, notes, task not in (None, REGRESSION, SURVIVAL))
    resolved: Task = SURVIVAL
    if uses.event is None:
        y, resolved = _target(table[name], task, notes)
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
    written = frame[X.select_dtypes("number").columns].select_dtypes(exclude="number")
    return Dataset(
        X,
        y,
        resolved,
        group_labels,
        target=name,
        notes=notes,
        notation=_notation(written, codes or ()),
        weights=found.weights,
        order=found.order,
        adjust=found.adjust,
    )


def to_features(frame: pd.DataFrame, *, missing: Codes = None, **columns: Columns) -> Features:
    """As `to_dataset`, for a table with no target. `columns` are its keys that name columns."""
    header, notes = Header(frame.columns), list[str]()
    uses = Uses.of(header, **columns)
    frame = frame.set_axis(header.names, axis="columns")
    found = _with_design(_cleaned(frame, header, uses, as_codes(missing), notes), uses, notes)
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


def _check_target(frame: pd.DataFrame, header: Header, target: str | int | None) -> None:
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


def _notation(written: pd.DataFrame, codes: Sequence[str]) -> Notation:
    """Of columns that were not numbers as `written`, and have become numbers."""
    units, dates = {}, []
    for name, column in written.iloc[sample_rows(len(written))].items():
        cells = [str(cell).strip() for cell in column[~is_code(column, codes)].dropna().unique()]
        cells = [cell for cell in cells if cell not in MISSING]
        if cells and all(map(DATE.fullmatch, cells)):
            dates.append(name)
        elif len(ends := {(m := WITH_UNIT.fullmatch(cell)) and m[2] for cell in cells}) == 1:
            units[name] = ends.pop()
    # The pattern of a unit also fits an exponent.
    named = {name: unit for name, unit in units.items() if unit and not _EXPONENT.fullmatch(unit)}
    return Notation(units=named, dates=dates, missing=codes)


def _cleaned(
    frame: pd.DataFrame,
    header: Header,
    uses: Uses,
    codes: Sequence[str] | None,
    notes: list[str],
    target_is_label: bool = False,
) -> pd.DataFrame:
    """The usable rows, by position, of the columns that are not dropped."""
    check_size(cells=frame.size, columns=frame.shape[1])
    pairs = zip(header.written, header.names, strict=True)
    if renamed := [name for written, name in pairs if written and written != name]:
        notes.append(f"Some column names repeat, so the later ones are now {listed(renamed)}.")
    design = set(uses.design.values())
    frame = frame.drop(columns=list(set(uses.drop) - design))
    is_category = {name for name, dtype in frame.dtypes.items() if dtype == "category"}
    as_written = {*uses.keep, *uses.categorical, *is_category, *design}
    if target_is_label:
        as_written.add(uses.target)
    if codes:
        frame = without_codes(frame, codes, notes)
    frame = as_labels(typed_frame(frame, usual_marks=codes is None), uses.categorical)
    frame = cleaned(frame, as_written, {*uses.keep, uses.order}, notes)
    return study.usable_rows(frame, uses, notes)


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


def _target(column: pd.Series, task: str | None, notes: list[str]) -> tuple[np.ndarray, Task]:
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
            if (days := as_days(X[name])).count() < X[name].count():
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
