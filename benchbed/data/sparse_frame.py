"""A sparse matrix with names for its columns. pandas would hold an object for each column."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd

from benchbed import sparsity
from benchbed.errors import UserError


class SparseFrame:
    """`matrix` is any SciPy matrix. Without `columns`, each is named by its position."""

    def __init__(self, matrix: Any, columns: Iterable[object] | None = None) -> None:
        self.matrix = sparsity.canonical(matrix)
        self.shape: tuple[int, int] = self.matrix.shape
        self.columns = pd.Index(map(str, range(self.shape[1]) if columns is None else columns))
        if len(self.columns) != self.shape[1]:
            raise UserError(
                f"The matrix has {self.shape[1]:,} columns, and {len(self.columns):,} names. "
                "Give one name per column."
            )

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def is_worth_sparse(self) -> bool:
        return sparsity.is_worth_sparse(self.shape, self.matrix.nnz)

    def rows(self, rows: np.ndarray) -> Self:
        return type(self)(self.matrix[rows], self.columns)

    def at(self, positions: np.ndarray) -> Self:
        return type(self)(self.matrix[:, positions], self.columns[positions])

    def only(self, names: Iterable[str]) -> Self:
        """In the frame's own order. Names that it lacks are passed over."""
        return self.at(np.flatnonzero(self.columns.isin(list(names))))

    def without(self, names: Iterable[str]) -> Self:
        return self.at(np.flatnonzero(~self.columns.isin(list(names))))

    def dense(self) -> pd.DataFrame:
        if (cells := self.shape[0] * self.shape[1]) > sparsity.DENSE_CELLS:
            raise UserError(
                "Planted outcomes, decoys, join and transpose need a sparse table with its zeros. "
                f"That makes {cells:,} cells, and the limit is {sparsity.DENSE_CELLS:,}. Use a "
                "sample of its rows, or leave out its rarest columns."
            )
        return pd.DataFrame(sparsity.dense(self.matrix), columns=self.columns)

    def to_pandas(self) -> pd.DataFrame:
        """With a sparse dtype. For some thousands of columns."""
        arrays = {
            j: pd.arrays.SparseArray(sparsity.column(self.matrix, j), fill_value=0.0)
            for j in range(self.shape[1])
        }
        return pd.DataFrame(arrays, range(len(self))).set_axis(self.columns, axis="columns")
