"""What a file tells of how its cells are written, beside the cells."""

from collections.abc import Collection
from dataclasses import dataclass, field

from benchbed.data.read.labelled import ValueLabels


@dataclass(frozen=True)
class Notation:
    #: The decimal mark, as the user named it and as the table's numbers show it.
    given: str | None = None
    shown: str | None = None
    value_labels: ValueLabels = field(default_factory=dict)
    #: The columns that an SPSS file calls ordinal.
    ordered: Collection[str] = ()

    @property
    def decimal(self) -> str | None:
        return self.given or self.shown
