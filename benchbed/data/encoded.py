"""A data set as arrays. Nothing here is learnt from the rows, so nothing here can leak."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from benchbed.data.dataset import Dataset, Notation, Roles
from benchbed.seeds import digest
from benchbed.tasks import Task, as_task, positive_class


@dataclass(frozen=True, eq=False)
class Schema:
    """The names behind the codes."""

    task: Task
    features: list[str]
    #: For each text feature, the level that each code stands for.
    levels: Mapping[str, list[str]]
    classes: list[str]
    #: Of two classes, the code of the one that scores are about.
    positive: int | None
    notation: Notation = field(default_factory=Notation)

    @cached_property
    def is_text(self) -> np.ndarray:
        return np.array([name in self.levels for name in self.features])


@dataclass(frozen=True, eq=False)
class Encoded:
    schema: Schema
    #: (rows, features). A text column holds the code of its level. Missing cells are NaN.
    values: np.ndarray
    #: Class codes, or the regression target.
    y: np.ndarray
    groups: np.ndarray | None
    roles: Roles | None
    test_rows: np.ndarray | None

    def rows(self, rows: np.ndarray) -> "Encoded":
        """Those rows alone."""
        names = ("values", "y", "groups", "test_rows")
        arrays = {name: getattr(self, name) for name in names}
        return replace(self, **{k: array[rows] for k, array in arrays.items() if array is not None})

    def only(self, features: Sequence[int]) -> "Encoded":
        """Those features alone, with no roles."""
        schema = replace(self.schema, features=[self.schema.features[j] for j in features])
        return replace(self, schema=schema, values=self.values[:, features], roles=None)

    @cached_property
    def digest(self) -> str:
        """Changes whenever anything that a cell can see does."""
        schema = self.schema
        arrays = (self.values, schema.is_text, self.y, self.groups, self.test_rows)
        contents = [
            None if array is None else hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
            for array in arrays
        ]
        roles = self.roles and (list(self.roles.true), dict(self.roles.copies))
        return digest(schema.features, schema.task, schema.classes, roles, contents)

    @cached_property
    def originals(self) -> list[int] | None:
        """For each feature, the true feature that it is or copies, or -1 for noise."""
        if self.roles is None:
            return None
        position = {name: index for index, name in enumerate(self.schema.features)}
        original = {**self.roles.copies, **{name: name for name in self.roles.true}}
        return [position[original[name]] if name in original else -1 for name in position]


def encode(dataset: Dataset) -> Encoded:
    """Codes follow first appearance, so the spelling of labels and levels cannot matter."""
    table, task, groups = dataset.X, as_task(dataset.task), dataset.groups
    is_text = np.array([dtype.kind not in "biuf" for dtype in table.dtypes])
    values, levels = np.empty(table.shape), {}
    values[:, ~is_text] = table.loc[:, ~is_text].to_numpy(dtype=np.float64, na_value=np.nan)
    for position in np.flatnonzero(is_text):
        codes, found = pd.factorize(table.iloc[:, position])
        values[:, position] = np.where(codes < 0, np.nan, codes)
        levels[table.columns[position]] = [str(level) for level in found]
    values[~np.isfinite(values)] = np.nan
    y, classes = task.encode_target(dataset.y)
    positive = positive_class(classes, y) if len(classes) == 2 else None
    return Encoded(
        schema=Schema(task, list(table.columns), levels, classes, positive, dataset.notation),
        values=values,
        y=y,
        groups=None if groups is None else pd.factorize(groups, use_na_sentinel=False)[0],
        roles=dataset.roles,
        test_rows=None if dataset.test_rows is None else dataset.test_rows.astype(bool),
    )
