"""The target as numbers whose mean a model predicts: itself, or indicators of its classes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.scaling import binary_unit


@dataclass(frozen=True, eq=False)
class Outputs:
    names: list[str]
    #: The columns of `FittedModel.expected` that they are.
    columns: list[int]
    #: (rows, outputs), divided by `unit` so that squares stay finite.
    observed: np.ndarray
    unit: float

    @classmethod
    def of(cls, data: Encoded, target: str) -> Self:
        schema = data.schema
        if not schema.task.has_classes:
            unit = float(binary_unit(data.y))
            return cls([target], [0], data.y[:, None] / unit, unit)
        codes = [schema.positive] if schema.positive is not None else np.argsort(schema.classes)
        columns = [int(code) for code in codes]
        names = [schema.classes[code] for code in columns]
        return cls(names, columns, (data.y[:, None] == columns).astype(float), 1.0)

    def pick(self, expected: np.ndarray) -> np.ndarray:
        return expected[:, self.columns] / self.unit


def sum_by_unit(per_row: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Along the first axis. Rows of one group are not independent, so they count as one."""
    if groups is None:
        return per_row
    unit_of_row = np.unique(groups, return_inverse=True)[1]
    sums = np.zeros((unit_of_row.max() + 1, *per_row.shape[1:]))
    np.add.at(sums, unit_of_row, per_row)
    return sums
