"""A data set as arrays. Nothing here is learnt from the rows, so nothing here can leak."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from benchbed import sparsity
from benchbed.data.dataset import Dataset, Roles
from benchbed.data.schema import TableSchema
from benchbed.data.sparse_frame import SparseFrame
from benchbed.design import Design, as_exposure, as_ranks, as_weights, at_rows
from benchbed.outcomes import Family
from benchbed.scaling import row_blocks
from benchbed.seeds import digest
from benchbed.tasks import as_task, positive_class


@dataclass(frozen=True, eq=False)
class Schema:
    """The names behind the codes."""

    task: Family
    features: list[str]
    #: For each text feature, the level that each code stands for.
    levels: Mapping[str, list[str]]
    classes: list[str]
    #: Of two classes, the code of the one that scores are about.
    positive: int | None
    table: TableSchema = field(default_factory=TableSchema)

    @cached_property
    def is_text(self) -> np.ndarray:
        return np.array([name in self.levels for name in self.features])


@dataclass(frozen=True, eq=False)
class Encoded:
    schema: Schema
    #: (rows, features). A text column holds the code of its level. Missing cells are NaN.
    #: A sparse table has neither.
    values: sparsity.Matrix
    #: Class codes, the regression target, or the fields "event" and "time".
    y: np.ndarray
    design: Design
    roles: Roles | None
    test_rows: np.ndarray | None

    @property
    def adjusted(self) -> np.ndarray:
        """For each feature, whether it is a covariate."""
        return self.design.is_covariate(len(self.schema.features))

    @property
    def covariate_names(self) -> list[str]:
        return [self.schema.features[j] for j in self.design.covariates]

    @property
    def pos_label(self) -> str:
        """The positive class, if the labels' words or the user chose another than the usual one."""
        classes, positive = self.schema.classes, self.schema.positive
        return (
            ""
            if positive is None or positive == positive_class(classes, self.y)
            else classes[positive]
        )

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.values))

    def column(self, feature: int) -> np.ndarray:
        return sparsity.column(self.values, feature)

    def rows(self, rows: np.ndarray) -> "Encoded":
        """Those rows alone."""
        design, test_rows = self.design.rows(rows), at_rows(self.test_rows, rows)
        return replace(
            self, values=self.values[rows], y=self.y[rows], design=design, test_rows=test_rows
        )

    def only(self, features: Sequence[int]) -> "Encoded":
        """Those features alone, with no roles."""
        schema = replace(self.schema, features=[self.schema.features[j] for j in features])
        covariates = tuple(np.flatnonzero(self.adjusted[features]).tolist())
        design = replace(self.design, covariates=covariates)
        values = self.values[:, features]
        values = sparsity.in_best_form(values) if self.is_sparse else values
        return replace(self, schema=schema, values=values, design=design, roles=None)

    @cached_property
    def digest(self) -> str:
        """Of all that a cell can see, but for `true_pairs` and `pos_label`."""
        schema, design = self.schema, self.design
        arrays = (self.values, schema.is_text, self.y, design.groups, self.test_rows)
        contents: list[object] = [_hashed(array) for array in arrays]
        # Stored results are merged by digest, so a table without these parts keeps its own.
        parts = [_hashed(design.weights), _hashed(design.order), design.gap, self.covariate_names]
        if any(parts):
            contents.append(parts)
        if design.exposure is not None:
            contents.append(_hashed(design.exposure))
        roles = self.roles and (list(self.roles.true), dict(self.roles.copies))
        return digest(schema.features, schema.task, schema.classes, roles, contents)

    @cached_property
    def originals(self) -> list[int] | None:
        """For each feature, the true feature that it is or copies, or -1 for noise.

        A feature that is adjusted for is not there to be found, so it counts as noise.
        """
        if self.roles is None:
            return None
        position = {name: index for index, name in enumerate(self.schema.features)}
        original = {**self.roles.copies, **{name: name for name in self.roles.true}}
        given = {original.get(name) for name in self.covariate_names}
        original = {name: true for name, true in original.items() if true not in given}
        return [position[original[name]] if name in original else -1 for name in position]

    @cached_property
    def true_pairs(self) -> list[list[int]] | None:
        """The pairs of true features that act together. Those with a covariate are left out."""
        if self.roles is None or self.roles.interactions is None or self.originals is None:
            return None
        original = dict(zip(self.schema.features, self.originals, strict=True))
        groups = ({original[name] for name in group} - {-1} for group in self.roles.interactions)
        pairs = {pair for group in groups for pair in combinations(sorted(group), 2)}
        return [list(pair) for pair in sorted(pairs)]


def _hashed(array: sparsity.Matrix | None) -> str | None:
    if array is None:
        return None
    checksum = hashlib.sha256()
    for part in hashed_parts(array):
        checksum.update(np.ascontiguousarray(part).data)
    return checksum.hexdigest()


def hashed_parts(values: sparsity.Matrix) -> list[np.ndarray]:
    """A sparse table that could be held dense keeps the digest that stored results have for it."""
    if sparse.issparse(values) and math.prod(values.shape) > sparsity.DENSE_CELLS:
        return [values.data, values.indices, np.diff(values.indptr)]
    return [sparsity.dense(values)]


def encode(dataset: Dataset) -> Encoded:
    """Codes follow first appearance, so the spelling of labels and levels cannot matter."""
    table, task = dataset.X, as_task(dataset.task)
    values, levels = (table.matrix, {}) if isinstance(table, SparseFrame) else _values(table)
    y, classes = task.encode_target(dataset.y, dataset.levels)
    positive = positive_class(classes, y) if len(classes) == 2 else None
    if positive is not None and dataset.pos_label is not None:
        positive = classes.index(str(dataset.pos_label))
    return Encoded(
        schema=Schema(task, list(table.columns), levels, classes, positive, dataset.table_schema),
        values=values,
        y=y,
        design=_design(dataset),
        roles=dataset.roles,
        test_rows=None if dataset.test_rows is None else dataset.test_rows.astype(bool),
    )


def _values(table: pd.DataFrame) -> tuple[sparsity.Matrix, dict[str, list[str]]]:
    """With the levels of each text column."""
    is_text = np.array([dtype.kind not in "biuf" for dtype in table.dtypes])
    values, levels = np.empty(table.shape), {}
    numbers = table.loc[:, ~is_text] if is_text.any() else table
    for rows in row_blocks(len(table)):
        block = numbers.iloc[rows].to_numpy(dtype=np.float64, na_value=np.nan)
        values[rows, ~is_text] = np.where(np.isinf(block), np.nan, block)
    for position in np.flatnonzero(is_text):
        codes, found = pd.factorize(table.iloc[:, position])
        values[:, position] = np.where(codes < 0, np.nan, codes)
        levels[table.columns[position]] = [str(level) for level in found]
    return values if levels else sparsity.in_best_form(values), levels


def _design(dataset: Dataset) -> Design:
    groups, order, weights = dataset.groups, dataset.order, dataset.weights
    return Design(
        groups=None if groups is None else pd.factorize(groups, use_na_sentinel=False)[0],
        order=None if order is None else as_ranks(order),
        weights=None if weights is None else as_weights(weights, "The weights"),
        exposure=None if dataset.exposure is None else as_exposure(dataset.exposure, "Exposure"),
        covariates=tuple(int(dataset.X.columns.get_loc(name)) for name in dataset.adjust),
        is_checked=dataset.is_checked,
    )
