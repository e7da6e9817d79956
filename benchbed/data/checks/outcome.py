"""A table's target with its family, from the user's keys and then from the columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from benchbed.data.checks import oddities
from benchbed.data.checks.declared import read_censored
from benchbed.data.checks.family_choice import choose_family
from benchbed.data.clean.missing import Codes, as_codes
from benchbed.data.clean.target import read_target
from benchbed.data.clean.uses import Uses
from benchbed.data.dataset import Dataset
from benchbed.data.decisions import Decision
from benchbed.errors import UserError, unknown
from benchbed.outcomes import Family
from benchbed.tasks import COUNT, ORDINAL, SURVIVAL, TASKS, as_task


def check_keys(task: str | None, uses: Uses, levels: Codes) -> str | None:
    """The task that the user named, or that another of their keys implies."""
    if task is not None and task not in (known := (*TASKS, "classification")):
        raise unknown("dataset.task", task, known)
    implying = {"event": SURVIVAL, "exposure": COUNT, "levels": ORDINAL}
    for key, given in ("event", uses.event), ("exposure", uses.exposure), ("levels", levels):
        if given is not None and task not in (None, implying[key]):
            raise UserError(
                f"dataset.{key} makes the task {implying[key]}, so it cannot be {task}. "
                "Remove one of the two keys."
            )
        task = task if given is None else implying[key]
    is_quantity = task in TASKS and not as_task(task).has_classes
    if is_quantity and uses.target in uses.categorical:
        raise UserError(f"The target '{uses.target}' cannot be categorical, as it is a quantity.")
    return task


@dataclass(frozen=True, eq=False)
class Outcome:
    column: pd.Series
    y: np.ndarray
    family: Family
    #: Of an ordinal target, from the lowest.
    levels: Sequence[object] | None = None
    #: What the user's keys say.
    task: str | None = None
    #: Why the columns chose this family over the one that the values alone suggest.
    decision: Decision | None = None
    task_notes: Sequence[str] = ()

    @classmethod
    def read(
        cls,
        table: pd.DataFrame,
        uses: Uses,
        task: str | None,
        event_value: Codes,
        levels: Codes,
        notes: list[str],
    ) -> Self:
        """By its values alone. `Dataset` says what is wrong with it, before it judges a column."""
        column, said = table[str(uses.target)], list[str]()
        if uses.event is not None:
            y = read_censored(column, table[uses.event], event_value, notes)
            outcome = cls(column, y, SURVIVAL, task=SURVIVAL)
        elif task == SURVIVAL or event_value is not None:
            key = "dataset.task=survival" if task == SURVIVAL else "dataset.event_value"
            raise UserError(f"{key} needs the column that marks the events. Set dataset.event.")
        else:
            y, family = read_target(column, task, said)
            outcome = cls(column, y, family, as_codes(levels), task, task_notes=said)
        if outcome.family != ORDINAL:  # Its order may yet be read from its labels.
            Dataset(table.iloc[:, :1], y, outcome.family, target=str(column.name))
        return outcome

    def chosen(self, X: pd.DataFrame) -> Self:
        """With the family that suits the features `X` too."""
        if self.family.is_censored:
            return self
        family, levels, reason = choose_family(
            self.y, X, str(self.column.name), self.task, self.levels
        )
        if family == self.family:
            return replace(self, levels=levels)
        decision = Decision(
            "task", "fit", [], f"dataset.task={self.family}", value=f"{family}: {reason}"
        )
        y = read_target(self.column, family, [])[0]
        return replace(self, y=y, family=family, levels=levels, decision=decision, task_notes=())

    @property
    def notes(self) -> list[str]:
        notes = list(self.task_notes)
        if self.family.measure == "difference":
            oddities.note_extremes(self.y, str(self.column.name), notes)
        return notes
