"""The target column, and the task that it implies."""

import re

import numpy as np
import pandas as pd

from benchbed.data.clean.labels import TRUTH
from benchbed.data.clean.missing import Codes, is_code
from benchbed.data.clean.names import Header
from benchbed.data.read.cells import folded, listed, plain_label
from benchbed.data.schema import Column
from benchbed.errors import UserError, unknown
from benchbed.outcomes import Family
from benchbed.tasks import BINARY, MAX_CLASSES, ORDINAL, REGRESSION, infer_task

#: Of two classes, the words that name the one of interest, and the other.
_POSITIVE = re.compile(
    r"cases?|pos(itive)?|disease[ds]?|ill|sick|patients?|affected|tumou?r|cancer|malignant|dead|died"
    r"|deceased|present|abnormal|fraud|spam|churn(ed)?|default(ed)?|responder"
)
_NEGATIVE = re.compile(
    r"controls?|ctrl|neg(ative)?|healthy|normal|benign|absent|(no|non|not)([ _-].*)?"
)


def check_target(frame: pd.DataFrame, header: Header, target: str | int | None) -> None:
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


def read_target(column: pd.Series, task: str | None, notes: list[str]) -> tuple[np.ndarray, Family]:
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


def with_scale(
    target: Column, cells: pd.Series, task: str | None, levels: Codes
) -> tuple[str | None, Codes]:
    """The task and the levels, where the user left them to a format that orders the target."""
    if task is None and target.is_ordered and (count := cells.nunique()) > 2:
        task = REGRESSION if target.kind == "number" and count > MAX_CLASSES else ORDINAL
    if task == ORDINAL and levels is None and target.kind == "label":
        # Value labels are in the order of their codes.
        levels = target.levels if target.is_ordered or target.aliases else None
    return task, levels


def positive_label(y: np.ndarray, family: Family, given: object) -> str | None:
    """The class that `dataset.pos_label` names, or that the labels' words single out."""
    if family != BINARY:
        if given is not None:
            raise UserError(
                f"dataset.pos_label is for two classes, and the task is {family}. Remove that key."
            )
        return None
    labels = [str(label) for label in pd.unique(y)]
    plain = np.array([plain_label(label) for label in labels])
    if given is None:
        is_positive = np.array([bool(_POSITIVE.fullmatch(label)) for label in plain])
        is_negative = np.array([bool(_NEGATIVE.fullmatch(label)) for label in plain])
        tests = [is_positive, ~is_negative]
    else:
        word, cells = plain_label(str(given)), pd.Series(labels)
        # A YAML file turns yes into True.
        is_truth = np.array([TRUTH.get(label, label) == TRUTH.get(word) for label in plain])
        tests = [cells == str(given), plain == word, is_code(cells, [str(given)]), is_truth]
    found = next((labels[np.argmax(test)] for test in tests if test.sum() == 1), None)
    if found is None and given is not None:
        raise unknown("class in dataset.pos_label", given, labels)
    return found
