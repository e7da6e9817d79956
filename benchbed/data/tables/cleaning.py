"""From a user's table to a `Dataset`, with a note for everything that was changed or assumed."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from benchbed.data.dataset import Dataset, Task
from benchbed.data.tables.cells import folded, listed, read_numbers, squeezed, trimmed
from benchbed.data.tables.limits import check_size
from benchbed.data.tables.names import Columns, Header
from benchbed.data.tables.reading import typed_frame
from benchbed.data.tables.screening import DATES, Flag, screen
from benchbed.errors import UserError, unknown

#: A target of whole numbers with more values than this is a quantity.
MAX_NUMBERED_CLASSES = 10
_DIGIT = re.compile(r"\d")
_WITH_UNIT = re.compile(r"([-+]?\d[\d.,]*) ?((?:[^\W\d_]|°)\S{0,7})")
#: A target this many interquartile ranges from the median gets a note.
_EXTREME = 15
_TASKS = ("binary", "multiclass", "classification", "regression")


def to_dataset(
    frame: pd.DataFrame,
    target: str | int | None,
    drop: Columns = (),
    groups: str | int | None = None,
    task: str | None = None,
    keep: Columns = (),
) -> Dataset:
    """Columns are given by name or position. Those in `keep` are neither dropped nor respelled."""
    check_size(cells=frame.size, columns=frame.shape[1])
    if task is not None and task not in _TASKS:
        raise unknown("dataset.task", task, _TASKS)
    header = Header(frame.columns)
    if target is None:
        raise UserError(
            f"Name the column to predict with dataset.target. Columns: {listed(header.names, 60)}."
        )
    target = header.one(target, "dataset.target")
    groups = None if groups is None else header.one(groups, "dataset.groups")
    dropped = set(header.several(drop, "dataset.drop"))
    kept = set(header.several(keep, "dataset.keep"))
    if target in dropped or target == groups:
        raise UserError(f"'{target}' is the target, so it cannot be dropped or be the groups.")
    if both := (dropped | {groups}) & kept:
        raise UserError(f"{listed(both)} cannot be kept, and also be dropped or be the groups.")

    notes = []
    pairs = zip(header.written, header.names, strict=True)
    if renamed := [name for written, name in pairs if written and written != name]:
        notes.append(f"Some column names repeat, so the later ones are now {listed(renamed)}.")
    frame = frame.set_axis(header.names, axis="columns").drop(columns=list(dropped - {groups}))
    is_category = {name for name, dtype in frame.dtypes.items() if dtype == "category"}
    labelled = {target} if task not in (None, "regression") else set()
    as_written = kept | is_category | labelled | {groups}
    frame = _cleaned(typed_frame(frame), as_written, kept, notes)

    frame = _without_rows_lacking(target, frame, notes)
    y, resolved = _target(frame.pop(target), task, notes)
    group_labels = None if groups is None else _groups(frame.pop(groups), notes)
    X = _screened(frame, y, resolved, kept, notes)
    if resolved == "regression":
        _note_extremes(y, target, notes)
    if groups is None:
        group_labels = _copies(X, y, notes)
    return Dataset(X, y, resolved, groups=group_labels, target=target, notes=notes)


def _cleaned(
    frame: pd.DataFrame, as_text: Collection[object], as_spelled: Collection[str], notes: list[str]
) -> pd.DataFrame:
    """Finite numbers or missing cells in numeric columns, and one spelling for each label."""
    numbers = frame.select_dtypes("number")
    values = numbers.to_numpy()
    if (infinite := np.isinf(values)).any():
        names = listed(numbers.columns[infinite.any(axis=0)])
        notes.append(f"Read {infinite.sum():,} infinite value(s) as missing, in {names}.")
    finite = pd.DataFrame(np.where(infinite, np.nan, values), columns=numbers.columns)

    others, remarks = {}, defaultdict[str, list[str]](list)
    for name, column in frame.select_dtypes(exclude="number").items():
        counts = Counter(column.to_numpy(object, na_value=None))
        labels = [label for label, _ in counts.most_common() if label is not None]
        if name not in as_text and any(map(_DIGIT.search, labels)):
            column = _without_unit(column, labels, remarks)
            if column.dtype.kind != "f":
                column = _without_stray_words(column, remarks)
        if column.dtype.kind != "f" and name not in as_spelled:
            column = _one_spelling(column, labels, remarks)
        others[name] = column
    for remark, cases in remarks.items():
        more = f"; and {len(cases) - 8:,} more columns" if len(cases) > 8 else ""
        notes.append(remark.format("; ".join(cases[:8]) + more))
    return pd.concat([finite, pd.DataFrame(others)], axis=1)[frame.columns]


def _without_unit(column: pd.Series, labels: list[str], remarks: dict[str, list[str]]) -> pd.Series:
    """`70.3 kg` is a number, where all cells have that unit and too many values for labels."""
    if len(labels) <= MAX_NUMBERED_CLASSES or not _WITH_UNIT.fullmatch(labels[0]):
        return column
    parts = column.str.extract(f"^{_WITH_UNIT.pattern}$")
    if parts[1].nunique() > 1 or parts[1].count() < column.count():
        return column
    remark = "Read numbers without their unit: {}. dataset.keep reads a column as labels."
    remarks[remark].append(f"'{parts[1].dropna().iloc[0]}' in '{column.name}'")
    return typed_frame(parts[0].to_frame(column.name)).iloc[:, 0]


def _without_stray_words(column: pd.Series, remarks: dict[str, list[str]]) -> pd.Series:
    numbers = read_numbers(trimmed(column.to_numpy(object, na_value=None)), column.shape)
    values = np.where(np.isfinite(numbers.point), numbers.point, np.nan)
    is_word = numbers.word | (numbers.present & np.isnan(numbers.point))
    n_numbers, n_words = np.isfinite(values).sum(), is_word.sum()
    if n_numbers <= n_words or n_words == 0:
        return column
    case = f"{listed(column[is_word].unique(), 3)} in {n_words:,} cell(s) of '{column.name}'"
    # Codes such as 0, 1, 2 and 3+ are labels; a few words, or many different numbers, are not.
    if n_words > max(2, n_numbers / 50) and len(np.unique(values)) <= MAX_NUMBERED_CLASSES + 1:
        remarks["Read columns of numbers and words as labels: {}."].append(case)
        return column
    remark = "Read words among numbers as missing: {}. dataset.keep reads a column as labels."
    remarks[remark].append(case)
    return pd.Series(values, name=column.name)


def _one_spelling(column: pd.Series, labels: list[str], remarks: dict[str, list[str]]) -> pd.Series:
    """Labels that differ only in case, spacing or a final stop take the first one's spelling."""
    chosen = {"true": "True", "false": "False"}
    spelling = {
        label: chosen.setdefault(folded(label).removesuffix("."), squeezed(label))
        for label in labels
    }
    changed = [label for label in labels if label != spelling[label]]
    if len(set(spelling.values())) < len(labels):
        remark = "Merged other spellings of a label: {}. dataset.keep keeps them apart."
        remarks[remark].append(f"{listed(changed, 3)} in '{column.name}'")
    return column.map(spelling).astype("str") if changed else column


def _without_rows_lacking(target: str, frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    missing = frame[target].isna()
    if missing.all():
        raise UserError(f"No row has a value in the target '{target}'. Choose another target.")
    if missing.any():
        notes.append(
            f"Dropped {missing.sum():,} row(s) with no value in the target '{target}': empty, or "
            "a mark such as NA or ?. If that is a label of yours, rename it."
        )
    return frame[~missing].reset_index(drop=True)


def _target(column: pd.Series, task: str | None, notes: list[str]) -> tuple[np.ndarray, Task]:
    name, distinct, inferred = column.name, column.nunique(), task is None
    is_number = column.dtype.kind == "f"
    is_whole = is_number and bool(((column % 1 == 0) & (column.abs() < 1e15)).all())
    if inferred:
        numbered = is_whole and distinct <= min(MAX_NUMBERED_CLASSES, len(column) / 2)
        task = "classification" if not is_number or distinct == 2 or numbered else "regression"
    resolved: Task = "regression"
    if task != "regression":
        resolved = "binary" if distinct == 2 or task == "binary" else "multiclass"
        if distinct > max(MAX_NUMBERED_CLASSES, len(column) / 2):
            raise UserError(
                f"The target '{name}' has {distinct:,} different values in {len(column):,} rows "
                f"({listed(column.unique(), 3)}), too many to be classes. Choose another target; "
                "or, for a quantity, give plain numbers and dataset.task=regression."
            )
    y = column.to_numpy(int if is_whole and resolved != "regression" else None)
    if inferred:
        kind = "values" if resolved == "regression" else f"classes ({listed(np.unique(y))})"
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


def _copies(X: pd.DataFrame, y: np.ndarray, notes: list[str]) -> np.ndarray | None:
    """Groups of identical rows, where coincidence cannot explain them. A copy would leak."""
    codes = pd.factorize(pd.util.hash_pandas_object(X.set_index(y)))[0]
    distinct = int(codes.max()) + 1
    if distinct == len(X) or (X.nunique() >= max(20, distinct / 2)).sum() < 2:
        return None
    notes.append(
        f"{len(X) - distinct:,} row(s) repeat an earlier one. Copies stay on one side of every "
        "split, so that no row is tested after training on it."
    )
    return codes


def _note_extremes(y: np.ndarray, target: str, notes: list[str]) -> None:
    if y.dtype.kind != "f":
        return  # Dataset says what is wrong.
    low, middle, high = np.percentile(y, [25, 50, 75])
    far = y[np.abs(y - middle) > _EXTREME * (high - low)]
    if high > low and len(far):
        notes.append(
            f"'{target}' has {len(far):,} extreme value(s), such as {max(far, key=abs):g} beside a "
            f"median of {middle:g}, which will dominate R². Look for a typing slip or a row of "
            "totals; if they are real, consider predicting the logarithm."
        )


def _screened(
    X: pd.DataFrame, y: np.ndarray, task: Task, kept: Collection[str], notes: list[str]
) -> pd.DataFrame:
    if len(pd.unique(y)) < 2 or X.columns.empty:
        return X  # Dataset says what is wrong.
    flags = screen(X, y, task)
    flagged = defaultdict[Flag, list[str]](list)
    for name, flag in flags.items():
        if name not in kept:
            flagged[flag].append(name)
        elif flag is DATES:
            X[name] = _days(X[name], notes)
    for flag, names in flagged.items():
        verb, remedy = ("Dropped", "dataset.keep keeps a column.") if flag.drops else ("Kept", "")
        notes.append(squeezed(f"{verb} {listed(names, 20)} {flag.what}. {flag.advice} {remedy}"))
    X = X.drop(columns=[name for flag, names in flagged.items() if flag.drops for name in names])
    if X.columns.empty:
        raise UserError("No feature column is left. " + " ".join(notes))
    return X


def _days(column: pd.Series, notes: list[str]) -> pd.Series:
    """Only year-first dates are read: 01/02/2024 has two meanings."""
    if column.dtype.kind == "f":
        return column
    dates = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
    if dates.count() < column.count():
        notes.append(f"Kept '{column.name}' as labels. Dates like 2024-01-31 would be numbers.")
        return column
    notes.append(f"Kept '{column.name}' as days since 1970-01-01.")
    return (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
