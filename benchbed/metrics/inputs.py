"""What a metric's formula can ask for, worked out from a record."""

import inspect
from collections.abc import Callable
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from benchbed.record import Record
from benchbed.tasks import censored

#: The arguments that a user's formula may take.
PUBLIC = ("y_true", "y_pred", "y_score", "selected", "scores", "truth", "sample_weight")


class Inputs:
    """Each is None where the record has no such thing. docs/extending.md defines them."""

    def __init__(self, record: Record) -> None:
        self.record = record

    def apply(self, formula: Callable[..., Any]) -> Any:
        """None if an argument that has no default is missing."""
        given = {}
        for name, parameter in inspect.signature(formula).parameters.items():
            if (value := getattr(self, name, None)) is not None:
                given[name] = value
            elif is_required(parameter):
                return None
        return formula(**given)

    @cached_property
    def _class_order(self) -> np.ndarray:
        """The record's codes by label or level, or for two classes with the positive one last."""
        record = self.record
        if record.task.is_ordered:
            return np.arange(len(record.classes))
        if record.positive is not None:
            return np.array([1 - record.positive, record.positive])
        try:
            return np.argsort([float(label) for label in record.classes])
        except ValueError:
            return np.argsort(record.classes)

    def _targets(self, values: Any) -> np.ndarray | None:
        if values is None or not len(values):
            return None
        if not self.record.classes:
            return np.array(values, dtype=float)
        return np.argsort(self._class_order)[np.array(values, dtype=int)]

    @property
    def y_true(self) -> np.ndarray | None:
        record = self.record
        return (
            censored(record.y_test, record.events)
            if record.events
            else self._targets(record.y_test)
        )

    @property
    def sample_weight(self) -> np.ndarray | None:
        return np.array(self.record.weights) if self.record.weights else None

    @property
    def y_pred(self) -> np.ndarray | None:
        return self._targets(self.record.predictions)

    @property
    def y_guess(self) -> np.ndarray | None:
        record = self.record
        return self._targets(record.guess * np.array(record.exposure or [1] * len(record.y_test)))

    @cached_property
    def scores_by_code(self) -> np.ndarray | None:
        return np.array(self.record.class_scores) if self.record.class_scores else None

    @property
    def class_scores(self) -> np.ndarray | None:
        """(test rows, classes), also for two classes."""
        return None if self.scores_by_code is None else self.scores_by_code[:, self._class_order]

    @property
    def y_score(self) -> np.ndarray | None:
        scores = self.class_scores
        return scores if scores is None or scores.shape[1] > 2 else scores[:, 1]

    @property
    def probabilities(self) -> np.ndarray | None:
        scores = self.class_scores
        if scores is None or scores.min() < 0 or not np.allclose(scores.sum(axis=1), 1, atol=1e-4):
            return None
        return scores

    @property
    def selected(self) -> np.ndarray | None:
        chosen = self.record.selected
        return None if chosen is None else np.isin(np.arange(len(self.record.features)), chosen)

    @property
    def scores(self) -> np.ndarray | None:
        return None if self.record.scores is None else np.array(self.record.scores)

    @property
    def sets(self) -> list[list[int]] | None:
        """Without sets of its own, each feature that a method selects is a set of one."""
        record = self.record
        if record.sets is None and record.selected is not None:
            return [[feature] for feature in record.selected]
        return record.sets

    @property
    def originals(self) -> np.ndarray | None:
        """For each feature, the true feature that it is or copies, or -1 for noise."""
        return None if self.record.truth is None else np.array(self.record.truth)

    @property
    def true_pairs(self) -> set[tuple[int, ...]] | None:
        return None if self.record.true_pairs is None else set(map(tuple, self.record.true_pairs))

    @property
    def pairs(self) -> set[tuple[int, ...]] | None:
        """The pairs within the method's interactions, with each copy as its original."""
        record = self.record
        if not record.seeks_interactions or record.truth is None:
            return None
        named = [j if original < 0 else original for j, original in enumerate(record.truth)]
        groups = (sorted(named[j] for j in group) for group in record.interactions)
        return {pair for group in groups for pair in combinations(group, 2)}

    @property
    def truth(self) -> np.ndarray | None:
        return None if self.originals is None else self.originals >= 0


def is_required(parameter: inspect.Parameter) -> bool:
    variadic = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    return parameter.default is parameter.empty and not variadic
