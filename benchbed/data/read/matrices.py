"""Formats that hold matrices and no header: MATLAB and libsvm."""

import io
import math
import re
from collections.abc import Iterable
from typing import IO, Any

import numpy as np
import pandas as pd
from scipy import sparse

from benchbed.data.frames import as_table
from benchbed.data.read.cells import listed
from benchbed.data.read.source import Source
from benchbed.data.sparse_frame import SparseFrame
from benchbed.errors import UserError

#: A line of a label and index:value pairs, after any comments and labels that stand alone.
LIBSVM = re.compile(
    r"(?:[ \t]*(?:#.*|[-+.\d]*)[ \t]*\n){0,50}+[ \t]*[-+.,\deE]++"
    r"(?:[ \t]++(?:[1-9]\d*|0|qid):[-+.\deE]++)++[ \t]*(?:#.*)?(?:\n|$)"
)
#: A libsvm table of up to this many cells has a column for every index, used or not.
_SMALL = 5_000_000


def read_libsvm(blocks: Iterable[str], source: Source) -> pd.DataFrame | SparseFrame:
    """The columns are `label`, then `x1` for index 1, and so on.

    Of many new rows, only the label and the columns that `source` names are kept.
    """
    from sklearn.datasets import load_svmlight_file

    content = io.BytesIO()
    content.writelines(block.encode() for block in blocks)
    content.seek(0)
    try:
        X, y = load_svmlight_file(content, zero_based=True)
    except (ValueError, OverflowError) as error:
        raise UserError(
            f"'{source.path}' starts like a libsvm file, but is not valid ({error}). Each line "
            "needs one label, then index:value pairs with rising indices."
        ) from error
    held, places = np.unique(X.indices, return_inverse=True)
    source.limits.check(cells=X.nnz, columns=len(held))
    matrix = sparse.csr_array((X.data, places, X.indptr), (len(y), len(held)))
    names = ["label", *(f"x{index}" for index in held.tolist())]
    table = SparseFrame(sparse.hstack([y[:, None], matrix]), names)
    # A few new rows may not reach the index of a column that the model needs.
    asked = [name for name in source.names if re.fullmatch(r"x\d+", name)] * source.is_new
    if len(y) * X.shape[1] <= _SMALL and X.shape[1] <= source.limits.columns:
        every = (f"x{index}" for index in range(0 if 0 in held else 1, X.shape[1]))
        names = list(dict.fromkeys(["label", *every, *asked]))
        return table.dense().reindex(columns=names, fill_value=0.0)
    if not source.is_new:
        if not table.is_worth_sparse:
            source.limits.check(cells=math.prod(table.shape))
        return as_table(table)
    absent = pd.Index(asked).difference(table.columns)
    table = table.only(["label", *asked, *source.further])
    matrix = sparse.hstack([table.matrix, sparse.csc_array((len(y), len(absent)))])
    frame = SparseFrame(matrix, [*table.columns, *absent]).to_pandas()
    plain = frame.columns.intersection(["label", *source.further])
    return frame.assign(**{name: frame[name].sparse.to_dense() for name in plain})


def read_matlab(stream: IO[bytes], source: Source, notes: list[str]) -> pd.DataFrame:
    """The variables that have a value or a row for each case of the largest, side by side."""
    from scipy.io.matlab import loadmat, varmats_from_mat, whosmat

    name, transpose = source.path, bool(source.transpose)
    variables, cells = dict[str, Any](), 0
    try:
        for key, part in varmats_from_mat(stream):
            # An object has no name, and its contents lie in a hidden variable.
            if key not in ("", "None") and not key.startswith("__"):
                cells += math.prod(whosmat(part)[0][1])
                source.limits.check(cells=cells)
                variables[key] = loadmat(part)[key]
    except UserError:
        raise
    except Exception as error:  # The library raises many kinds on a damaged file.
        raise UserError(f"'{name}' is a damaged MATLAB file ({error}). Save it again.") from error
    matrices = {key: m for key in variables if (m := _matrix(variables[key])) is not None}
    if not matrices:
        raise UserError(
            f"'{name}' holds no matrix. Tables and structures are not read: in MATLAB, save the "
            "matrices themselves, or use writetable(T, 'table.csv')."
        )
    matrices = {key: m.T if transpose and m.shape[1] > 1 else m for key, m in matrices.items()}
    largest = max(matrices, key=lambda key: matrices[key].size)
    n_cases, width = matrices[largest].shape
    parts = [
        pd.DataFrame(
            m, columns=[f"{key}{j + 1}" for j in range(m.shape[1])] if m[0, 1:].size else [key]
        )
        for key, m in matrices.items()
        if len(m) == n_cases
    ]
    if skipped := [key for key in variables if len(matrices.get(key, ())) != n_cases]:
        note = (
            f"Skipped the variable(s) {listed(skipped)}, which do not have a number or a label "
            f"for each of the {n_cases:,} cases of '{largest}'."
        )
        if any(len(m) == width for m in matrices.values()):
            other = str(not transpose).lower()
            note += f" If the cases run the other way, set dataset.transpose={other}."
        notes.append(note)
    source.limits.check(columns=sum(part.shape[1] for part in parts))
    return pd.concat(parts, axis=1)


def _matrix(value: Any) -> np.ndarray | None:
    """Of real numbers or text, with a vector as a column. None for any other variable."""
    value = value.toarray() if hasattr(value, "toarray") else np.asarray(value)
    if value.dtype.kind == "O" and all(np.size(cell) <= 1 for cell in value.flat):
        cells = [next(iter(np.ravel(cell)), None) for cell in value.flat]
        if not all(isinstance(cell, str | np.integer | np.floating | None) for cell in cells):
            return None
        value = np.array(cells, dtype=object).reshape(value.shape)
    elif value.dtype.kind not in "biufU":
        return None
    if value.size < 2 or value.ndim > 2:
        return None
    value = value.astype(value.dtype.newbyteorder("="), copy=False)
    return value.reshape(-1, 1) if value.size == max(value.shape) else value
