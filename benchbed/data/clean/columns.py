"""Cleaning a column's cells: units, stray words, spellings and dates."""

import re
from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from benchbed.data.clean.typed import typed_frame
from benchbed.data.frames import number_blocks, sample_rows, with_columns
from benchbed.data.read.cells import (
    MISSING,
    first_cases,
    is_mostly_words,
    listed,
    plain_label,
    read_numbers,
    squeezed,
    text_of,
)
from benchbed.tasks import MAX_CLASSES

#: With more, a column will be dropped, so its spellings do not matter.
_MOST_LABELS = 5000
_DIGIT = re.compile(r"\d")
WITH_UNIT = re.compile(r"([-+]?\d[\d.,]*) ?((?:[^\W\d_]|°)\S{0,7})")


def cleaned(
    frame: pd.DataFrame,
    as_written: Collection[object],
    as_spelled: Collection[object],
    notes: list[str],
) -> pd.DataFrame:
    """Finite numbers or missing cells in numeric columns, and one spelling for each label."""
    changed, n_infinite = {}, 0
    for names, values in number_blocks(frame):
        infinite = np.isinf(values)
        for position in np.flatnonzero(infinite.any(axis=0)):
            changed[names[position]] = np.where(infinite[:, position], np.nan, values[:, position])
        n_infinite += int(infinite.sum())
    if changed:
        notes.append(f"Read {n_infinite:,} infinite value(s) as missing, in {listed(changed)}.")

    remarks = defaultdict[str, list[str]](list)
    for name, written in frame.select_dtypes(exclude="number").items():
        column, sample = written, written.iloc[sample_rows(len(written))]
        is_free_text = sample.nunique() > _MOST_LABELS and name not in as_written
        labels = _labels(sample if is_free_text or name in as_spelled else column)
        if name not in as_written and any(map(_DIGIT.search, labels)):
            column = _without_unit(column, labels, remarks)
            if column.dtype.kind != "f":
                column = _without_stray_words(column, remarks)
        if column.dtype.kind != "f" and name not in as_spelled and not is_free_text:
            column = _one_spelling(column, labels, remarks)
        if column.dtype.kind != "f" and (marks := [each for each in labels if each in MISSING]):
            remark = "Read as a label, not as missing: {}. List it in dataset.missing if it is."
            remarks[remark].append(f"{listed(marks)} in '{name}'")
        if column is not written:
            changed[name] = column
    for remark, cases in remarks.items():
        notes.append(remark.format(first_cases(cases)))
    return with_columns(frame, changed)


def _labels(column: pd.Series) -> list[str]:
    """The commonest first, and among equals the earliest."""
    counts = column.value_counts(sort=False)
    return list(counts.sort_values(ascending=False, kind="stable").index.to_numpy(object))


def _without_unit(column: pd.Series, labels: list[str], remarks: dict[str, list[str]]) -> pd.Series:
    """`70.3 kg` is a number, where all cells have that unit and too many values for labels."""
    if len(labels) <= MAX_CLASSES or not all(map(WITH_UNIT.fullmatch, labels)):
        return column
    codes, distinct = pd.factorize(column)
    parts = pd.Series(distinct).str.extract(f"^{WITH_UNIT.pattern}$")
    if parts[1].nunique() > 1 or parts[1].hasnans:
        return column
    parts = parts.reindex(codes).set_axis(column.index)
    remark = "Read numbers without their unit: {}. dataset.keep reads a column as labels."
    remarks[remark].append(f"'{parts[1].dropna().iloc[0]}' in '{column.name}'")
    return typed_frame(parts[0].to_frame(column.name)).iloc[:, 0]


def _without_stray_words(column: pd.Series, remarks: dict[str, list[str]]) -> pd.Series:
    if is_mostly_words(cells := text_of(column)):
        return column
    numbers = read_numbers(cells, column.shape)
    values = np.where(np.isfinite(numbers.point), numbers.point, np.nan)
    is_word = numbers.word | (numbers.present & np.isnan(numbers.point))
    n_numbers, n_words = np.isfinite(values).sum(), is_word.sum()
    if n_numbers <= n_words or n_words == 0:
        return column
    case = f"{listed(column[is_word].unique(), 3)} in {n_words:,} cell(s) of '{column.name}'"
    # Codes such as 0, 1, 2 and 3+ are labels; a few words, or many different numbers, are not.
    if n_words > max(2, n_numbers / 50) and len(np.unique(values)) <= MAX_CLASSES + 1:
        remarks["Read columns of numbers and words as labels: {}."].append(case)
        return column
    remark = "Read words among numbers as missing: {}. dataset.keep reads a column as labels."
    remarks[remark].append(case)
    return pd.Series(values, name=column.name)


def _one_spelling(column: pd.Series, labels: list[str], remarks: dict[str, list[str]]) -> pd.Series:
    """Labels that differ only in case, spacing or a final stop take the first one's spelling."""
    chosen = {"true": "True", "false": "False"}
    spelling = {label: chosen.setdefault(plain_label(label), squeezed(label)) for label in labels}
    changed = [label for label in labels if label != spelling[label]]
    if len(set(spelling.values())) < len(labels):
        remark = "Merged other spellings of a label: {}. dataset.keep keeps them apart."
        remarks[remark].append(f"{listed(changed, 3)} in '{column.name}'")
    return column.map(spelling).astype("str") if changed else column


def as_labels(frame: pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
    """With the numbers in those columns as text."""
    for name in names:
        if frame[name].dtype.kind == "f":
            codes, distinct = pd.factorize(frame[name] + 0.0)
            labels = pd.array([f"{value:.15g}" for value in distinct], dtype="str")
            frame[name] = labels.take(codes, allow_fill=True)
    return frame


def as_days(column: pd.Series) -> pd.Series:
    """Only year-first dates are read: 01/02/2024 has two meanings."""
    dates = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
    return (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
