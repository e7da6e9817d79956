"""A data set as arrays. Nothing here is learnt from the rows, so nothing here can leak."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from benchbed.data.dataset import Dataset, Roles, Task
from benchbed.seeds import digest


@dataclass(frozen=True, eq=False)
class Encoded:
    features: list[str]
    #: (rows, features). A text column holds the code of its level. Missing cells are NaN.
    values: np.ndarray
    is_text: np.ndarray
    #: Class codes, or the regression target.
    y: np.ndarray
    task: Task
    #: The label of each class code.
    classes: list[str]
    groups: np.ndarray | None
    roles: Roles | None
    test_rows: np.ndarray | None

    @cached_property
    def digest(self) -> str:
        """Changes whenever anything that a cell can see does."""
        arrays = (self.values, self.is_text, self.y, self.groups, self.test_rows)
        contents = [
            None if array is None else hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
            for array in arrays
        ]
        roles = self.roles and (list(self.roles.true), dict(self.roles.copies))
        return digest(self.features, self.task, self.classes, roles, contents)


def encode(dataset: Dataset) -> Encoded:
    """Codes follow first appearance, so the spelling of labels and levels cannot matter."""
    table = dataset.X
    is_text = np.array([dtype.kind not in "biuf" for dtype in table.dtypes])
    values = np.empty(table.shape)
    values[:, ~is_text] = table.loc[:, ~is_text].to_numpy(dtype=np.float64, na_value=np.nan)
    for position in np.flatnonzero(is_text):
        codes = pd.factorize(table.iloc[:, position])[0]
        values[:, position] = np.where(codes < 0, np.nan, codes)
    values[~np.isfinite(values)] = np.nan
    if dataset.task == "regression":
        y, labels = dataset.y.astype(np.float64), []
    else:
        y, labels = pd.factorize(dataset.y)
    groups = dataset.groups
    return Encoded(
        features=list(table.columns),
        values=values,
        is_text=is_text,
        y=y,
        task=dataset.task,
        classes=[str(label) for label in labels],
        groups=None if groups is None else pd.factorize(groups, use_na_sentinel=False)[0],
        roles=dataset.roles,
        test_rows=None if dataset.test_rows is None else dataset.test_rows.astype(bool),
    )
