"""A sparse table's features, and the few of them that stand for all in the checks."""

import numpy as np
import pandas as pd

from benchbed import sparsity
from benchbed.data.checks.outcome import Outcome
from benchbed.data.checks.screening import CONSTANT, note_dropped
from benchbed.data.clean.missing import Codes
from benchbed.data.clean.uses import Uses
from benchbed.data.sparse_frame import SparseFrame
from benchbed.errors import UserError

#: The checks read this many of the fullest columns, and as many that follow the target best.
_CHECKED = 100


def named_columns(table: SparseFrame, uses: Uses, missing: Codes) -> pd.DataFrame:
    """The target and the design, which are read as any table's are."""
    named = {uses.target, *uses.design.values()}
    if missing is not None or not named.issuperset(uses.categorical):
        key = "categorical" if missing is None else "missing"
        raise UserError(
            f"A sparse table's features are plain numbers, so dataset.{key} cannot apply to "
            "them. Remove that key, and give each label or missing value a column of 0 and 1."
        )
    return table.only(filter(None, named)).dense()


def features(table: SparseFrame, rows: np.ndarray, uses: Uses, notes: list[str]) -> SparseFrame:
    """Those that vary in `rows`, or that the user asked for."""
    X = table.without(filter(None, [uses.target, *uses.design.values(), *uses.drop])).rows(rows)
    low, high = (end(axis=0).toarray() for end in (X.matrix.min, X.matrix.max))
    constant = X.columns[(low == high) & ~X.columns.isin([*uses.keep, *uses.adjust])]
    if len(constant):
        note_dropped(constant.tolist(), CONSTANT, notes)
    notes.append(
        "The table is held sparse. Most methods screen its columns first, and of those in no "
        "finding only the likeliest are tested."
    )
    return X.without(constant)


def checked_columns(X: SparseFrame, outcome: Outcome, uses: Uses) -> pd.DataFrame:
    if not X.shape[1]:
        return X.dense()
    y = outcome.family.encode_target(outcome.y, outcome.levels)[0]
    related = sparsity.relatedness(X.matrix, outcome.family.null_residuals(y, None))
    count = int(np.clip(sparsity.DENSE_CELLS / 4 / len(X), 1, _CHECKED))
    chosen = np.union1d(np.argsort(-related)[:count], sparsity.fullest(X.matrix, count))
    return X.only([*X.columns[chosen], *uses.adjust]).dense()
