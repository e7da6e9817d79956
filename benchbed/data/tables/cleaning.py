"""From a user's table to a `Dataset`, with a note for everything that was changed or assumed."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchbed.data.dataset import Dataset, Notation
from benchbed.data.tables.cells import DATE, MISSING, first_cases, folded, listed, squeezed
from benchbed.data.tables.columns import WITH_UNIT, as_days, as_labels, cleaned
from benchbed.data.tables.leaks import find_leaks
from benchbed.data.tables.limits import check_size
from benchbed.data.tables.missing import Codes, as_codes, is_code, without_codes
from benchbed.data.tables.names import Columns, Header
from benchbed.data.tables.reading import typed_frame
from benchbed.data.tables.screening import DATES, Flag, screen
from benchbed.errors import UserError, unknown
from benchbed.scaling import wild_cells
from benchbed.tasks import MAX_CLASSES, REGRESSION, TASKS, Task, infer_task

#: A target this many interquartile ranges from the median gets a note.
_EXTREME = 15
_EXPONENT = re.compile(r"[eE][-+]?\d+")
_TASKS = (*TASKS, "classification")


class Features(NamedTuple):
    """A table with no target. The fields are as in `Dataset`."""

    X: pd.DataFrame
    groups: np.ndarray | None
    notes: list[str]


def to_dataset(
    frame: pd.DataFrame,
    target: str | int | None,
    drop: Columns = (),
    groups: str | int | None = None,
    task: str | None = None,
    keep: Columns = (),
    categorical: Columns = (),
    missing: Codes = None,
) -> Dataset:
    """Columns are given by name or position. Those in `keep` are neither dropped nor respelled."""
    if task is not None and task not in _TASKS:
        raise unknown("dataset.task", task, _TASKS)
    header = Header(frame.columns)
    if target is None:
        raise UserError(
            f"Name the column to predict with dataset.target. Columns: {listed(header.names, 60)}."
        )
    target, notes, codes = _target_name(frame, header, target), list[str](), as_codes(missing)
    if task == REGRESSION and target in header.several(categorical, "dataset.categorical"):
        raise UserError(f"The target '{target}' cannot be categorical in a regression.")
    written = frame.set_axis(header.names, axis="columns").select_dtypes(exclude="number")
    is_label = task not in (None, REGRESSION)
    frame, groups, kept = _chosen_columns(
        frame, header, drop, groups, keep, categorical, codes, notes, target, is_label
    )
    frame = _without_rows_lacking(target, frame, notes)
    y, resolved = _target(frame.pop(target), task, notes)
    group_labels = None if groups is None else _groups(frame.pop(groups), notes)
    # Before the columns are judged against it, `Dataset` says what is wrong with the target.
    Dataset(frame.iloc[:, :1], y, resolved, target=target)
    flags = screen(frame)
    flags |= find_leaks(frame.drop(columns=list(flags)), y, resolved)
    X = _screened(frame, flags, kept, notes)
    if not resolved.has_classes:
        _note_extremes(y, target, notes)
    if groups is None:
        group_labels = _copies(X.set_index(y), notes)
    written = written[written.columns.intersection(X.select_dtypes("number").columns)]
    notation = _notation(written, codes or ())
    return Dataset(X, y, resolved, group_labels, target=target, notes=notes, notation=notation)


def _target_name(frame: pd.DataFrame, header: Header, target: str | int) -> str:
    """If there is no such column, the error says when the cases seem to be in columns."""
    try:
        return header.one(target, "dataset.target")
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
    for name, column in written.items():
        cells = [str(cell).strip() for cell in column[~is_code(column, codes)].dropna().unique()]
        cells = [cell for cell in cells if cell not in MISSING]
        if cells and all(map(DATE.fullmatch, cells)):
            dates.append(name)
        elif len(ends := {(m := WITH_UNIT.fullmatch(cell)) and m[2] for cell in cells}) == 1:
            units[name] = ends.pop()
    # The pattern of a unit also fits an exponent.
    units = {name: unit for name, unit in units.items() if unit and not _EXPONENT.fullmatch(unit)}
    return Notation(units=units, dates=dates, missing=codes)


def to_features(
    frame: pd.DataFrame,
    drop: Columns = (),
    groups: str | int | None = None,
    keep: Columns = (),
    categorical: Columns = (),
    missing: Codes = None,
) -> Features:
    """As `to_dataset`, for a table with no target."""
    notes: list[str] = []
    frame, groups, kept = _chosen_columns(
        frame, Header(frame.columns), drop, groups, keep, categorical, as_codes(missing), notes
    )
    group_labels = None if groups is None else _groups(frame.pop(groups), notes)
    X = _screened(frame, screen(frame), kept, notes)
    if groups is None:
        group_labels = _copies(X.set_index(np.zeros(len(X))), notes)
    return Features(X, group_labels, notes)


def _chosen_columns(
    frame: pd.DataFrame,
    header: Header,
    drop: Columns,
    groups: str | int | None,
    keep: Columns,
    categorical: Columns,
    codes: Sequence[str] | None,
    notes: list[str],
    target: str | None = None,
    target_is_label: bool = False,
) -> tuple[pd.DataFrame, str | None, set[str]]:
    """The cleaned table less `drop`, the name of the groups' column, and the names in `keep`."""
    check_size(cells=frame.size, columns=frame.shape[1])
    groups = None if groups is None else header.one(groups, "dataset.groups")
    dropped = set(header.several(drop, "dataset.drop"))
    kept = set(header.several(keep, "dataset.keep"))
    if target is not None and (target in dropped or target == groups):
        raise UserError(f"'{target}' is the target, so it cannot be dropped or be the groups.")
    if both := (dropped | {groups}) & kept:
        raise UserError(f"{listed(both)} cannot be kept, and also be dropped or be the groups.")
    labels = set(header.several(categorical, "dataset.categorical"))
    if both := dropped & labels:
        raise UserError(f"{listed(both)} cannot be categorical, and also be dropped.")
    pairs = zip(header.written, header.names, strict=True)
    if renamed := [name for written, name in pairs if written and written != name]:
        notes.append(f"Some column names repeat, so the later ones are now {listed(renamed)}.")
    frame = frame.set_axis(header.names, axis="columns").drop(columns=list(dropped - {groups}))
    is_category = {name for name, dtype in frame.dtypes.items() if dtype == "category"}
    as_written = kept | labels | is_category | {groups, target if target_is_label else None}
    if codes:
        frame = without_codes(frame, codes, notes)
    frame = as_labels(typed_frame(frame, usual_marks=codes is None), labels)
    return cleaned(frame, as_written, kept, notes), groups, kept


def _without_rows_lacking(target: str, frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    missing = frame[target].isna()
    if missing.all():
        raise UserError(f"No row has a value in the target '{target}'. Choose another target.")
    if missing.any():
        notes.append(
            f"Dropped {missing.sum():,} row(s) with no value in the target '{target}': empty, or "
            "a mark such as NA or ?. If that is a label of yours, list the marks that do mean "
            "missing in dataset.missing."
        )
    return frame[~missing].reset_index(drop=True)


def _target(column: pd.Series, task: str | None, notes: list[str]) -> tuple[np.ndarray, Task]:
    name, distinct = column.name, column.nunique()
    resolved = infer_task(column.to_numpy(), task)
    if resolved.has_classes and distinct > max(MAX_CLASSES, len(column) / 2):
        raise UserError(
            f"The target '{name}' has {distinct:,} different values in {len(column):,} rows "
            f"({listed(column.unique(), 3)}), too many to be classes. Choose another target; "
            "or, for a quantity, give plain numbers and dataset.task=regression."
        )
    is_whole = column.dtype.kind == "f" and ((column % 1 == 0) & (column.abs() < 1e15)).all()
    y = column.to_numpy(int if is_whole and resolved.has_classes else None)
    if task is None:
        kind = f"classes ({listed(np.unique(y))})" if resolved.has_classes else "values"
        notes.append(
            f"The task is {resolved}: '{name}' has {distinct:,} {kind}. "
            "dataset.task overrides this."
        )
    return y, resolved


def _groups(column: pd.Series, notes: list[str]) -> np.ndarray:
    codes, labels = pd.factorize(column)
    if len(labels) < 2:
        raise UserError(f"dataset.groups needs two groups or more, and '{column.name}' has fewer.")
    if n_missing := (codes < 0).sum():
        # Any two of them may belong together.
        notes.append(f"{n_missing:,} row(s) with no value in '{column.name}' form one group.")
    return codes


def _copies(X: pd.DataFrame, notes: list[str]) -> np.ndarray | None:
    """Groups of rows identical with their index, beyond coincidence. A copy would leak."""
    codes = pd.factorize(pd.util.hash_pandas_object(X))[0]
    distinct = int(codes.max()) + 1
    if distinct == len(X) or (X.nunique() >= max(20, distinct / 2)).sum() < 2:
        return None
    notes.append(
        f"{len(X) - distinct:,} row(s) repeat an earlier one. Copies stay on one side of every "
        "split, so that no row is tested after training on it."
    )
    return codes


def _note_extremes(y: np.ndarray, target: str, notes: list[str]) -> None:
    low, middle, high = np.percentile(y, [25, 50, 75])
    far = y[np.abs(y - middle) / _EXTREME > high - low]
    if high > low and len(far):
        notes.append(
            f"'{target}' has {len(far):,} extreme value(s), such as {max(far, key=abs):g} beside a "
            f"median of {middle:g}, which will dominate R². Look for a typing slip or a row of "
            "totals; if they are real, consider predicting the logarithm."
        )


def _screened(
    X: pd.DataFrame, flags: Mapping[str, Flag], kept: Collection[str], notes: list[str]
) -> pd.DataFrame:
    flagged = defaultdict[Flag, list[str]](list)
    for name in X.columns.intersection(list(flags), sort=False):
        if name not in kept:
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
    if X.columns.empty:
        raise UserError("No feature column is left. " + " ".join(notes))
    _note_missing_cells(X, notes)
    _note_wild_cells(X.select_dtypes("number"), notes)
    return X


def _note_missing_cells(X: pd.DataFrame, notes: list[str]) -> None:
    counts = X.isna().sum().sort_values(ascending=False, kind="stable")
    if counts.any():
        cases = [f"{count:,} in '{name}'" for name, count in counts[counts > 0].items()]
        notes.append(f"{counts.sum():,} missing cell(s) in {len(X):,} rows: {first_cases(cases)}.")


def _note_wild_cells(numbers: pd.DataFrame, notes: list[str]) -> None:
    values = numbers.to_numpy(float)
    wild, cases = wild_cells(values), []
    for position in np.flatnonzero(wild.any(axis=0)):
        far, name = values[wild[:, position], position], numbers.columns[position]
        more = f" and {len(far) - 1:,} more" if len(far) > 1 else ""
        cases.append(f"{max(far, key=abs):.10g}{more} in '{name}'")
    if cases:
        notes.append(
            f"Wild cells, far from the rest of their column: {first_cases(cases)}. "
            "Scaling gives each its column's nearest ordinary value. Empty any that is a slip, and "
            "list codes for missing in dataset.missing."
        )
