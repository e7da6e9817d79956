"""The target as the regression sees it, and the outputs in which the answer speaks of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.outcomes import Family, Loss
from benchbed.scaling import binary_unit


@dataclass(frozen=True, eq=False)
class Outcome:
    task: Family
    #: Encoded for `loss`. Of two unordered classes, 1 is the one that effects are about.
    y: np.ndarray
    loss: Loss
    offset: np.ndarray | None
    #: What effects are about, and the matrix that takes `Loss.expected` to them.
    names: list[str]
    to_outputs: np.ndarray
    #: A number was divided by `unit`, after `origin` was taken from it.
    origin: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, data: Encoded, target: str) -> Self:
        task, y, classes = data.schema.task, data.y, data.schema.classes
        weights = data.design.row_weights(len(y))
        names, origin, unit = [target], 0.0, 1.0
        to_outputs: np.ndarray = np.ones((1, 1))
        if task.has_classes and task.is_ordered:
            # The chance of a level or a higher one, at the level that halves the rows best.
            level = 1 + int(np.abs(np.bincount(y, weights).cumsum()[:-1] - len(y) / 2).argmin())
            names, to_outputs = [classes[level]], (np.arange(y.max() + 1) >= level)[:, None] * 1.0
        elif (positive := data.schema.positive) is not None:
            names, to_outputs, y = [classes[positive]], np.eye(2)[:, 1:], (y == positive) * 1
        elif task.has_classes:
            # A sample of a long table may lack a class.
            codes, y = np.unique(y, return_inverse=True)
            order = np.argsort([classes[code] for code in codes])
            names, to_outputs = [classes[codes[k]] for k in order], np.eye(len(codes))[:, order]
        elif not task.is_censored and not task.takes_exposure:
            unit = float(binary_unit(y))
            middle = float(np.median(y / unit))
            origin = middle * unit if task.measure == "difference" else 0.0
            distances = np.abs(y / unit - origin / unit)
            typical = float(np.quantile(distances, 0.9) or distances.max() or 1)
            y, unit = ((y / unit - origin / unit) / typical).clip(-1e9, 1e9), unit * typical
        loss = task.loss(y, weights)
        return cls(task, loss.encode(y), loss, data.design.offset, names, to_outputs, origin, unit)

    @property
    def is_number(self) -> bool:
        return self.task.kind == "regression"

    def observed(self) -> np.ndarray:
        """Like `Loss.expected`. Not for censored times."""
        return self.y[:, None] if self.is_number else np.eye(len(self.to_outputs))[self.y]

    def in_user_units(self, outputs: np.ndarray) -> np.ndarray:
        """Kept within what was observed."""
        if self.task.is_censored:
            return outputs
        if self.task.has_classes:
            return outputs.clip(0, 1)
        rates = self.y if self.offset is None else self.y / np.exp(self.offset)
        return (outputs.clip(rates.min(), rates.max()) + self.origin / self.unit) * self.unit
