"""What a model predicts, as its training table wrote it, so that new rows can be scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from benchbed.data.dataset import Dataset
from benchbed.data.encoded import Schema
from benchbed.data.schema import Column


@dataclass(frozen=True)
class OutcomeColumns:
    """Saved models store these fields by name."""

    column: Column
    #: Of two classes, the label of the one that scores are about.
    positive: str | None = None
    #: For censored times. Its levels are the values that it had, of which `event_values` mark one.
    event: Column | None = None
    event_values: Sequence[str] = ()
    weights: Column | None = None
    groups: Column | None = None
    order: Column | None = None

    @classmethod
    def of(cls, dataset: Dataset, schema: Schema) -> Self:
        def column(part: str) -> Column | None:
            name = dataset.design_names.get(part)
            return dataset.table_schema[name] if name else None

        event = column("event") if dataset.event_labels else None
        # The labels of a group's column would be the identifiers of the training rows.
        groups = column("groups")
        return cls(
            dataset.table_schema[dataset.target],
            None if schema.positive is None else schema.classes[schema.positive],
            event and replace(event, kind="label", levels=list(dataset.event_labels)),
            [label for label, is_event in dataset.event_labels.items() if is_event],
            column("weights"),
            groups and Column(groups.name),
            column("order"),
        )
