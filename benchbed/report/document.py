"""What a report says, free of any format. All text is plain; each renderer escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Entry:
    """A table cell."""

    text: str
    #: Shown after a plus-minus sign.
    spread: str = ""
    strong: bool = False
    #: Some or all of the splits behind it failed or were skipped.
    gap: bool = False
    #: From 0 to 1, for a background tint.
    shade: float = 0.0
    #: Signs that the caption explains, such as a dagger.
    mark: str = ""

    def __str__(self) -> str:
        return (f"{self.text} ± {self.spread}" if self.spread else self.text) + self.mark


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    #: The stem of its files.
    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Entry | str]]
    #: The columns that hold words, and so align left.
    text_columns: Sequence[int] = (0,)
    #: If set, the page shows this line, and the table on a click.
    folded: str = ""
    #: The leading columns that name a row, if they are more than its first words.
    n_labels: int = 1

    @property
    def entries(self) -> list[list[Entry]]:
        return [[Entry(c) if isinstance(c, str) else c for c in row] for row in self.rows]

    def column_groups(self, widths: Sequence[float], room: float) -> list[list[int]]:
        """The columns that fit in `room` together. Each group repeats the rows' labels."""
        labels = list(range(max(self.n_labels, 2 if 1 in self.text_columns else 1)))
        groups = [list(labels)]
        for at in range(len(labels), len(widths)):
            if groups[-1] != labels and sum(widths[i] for i in [*groups[-1], at]) > room:
                groups.append(list(labels))
            groups[-1].append(at)
        return groups


@dataclass(frozen=True)
class Chart:
    kind: ClassVar[str] = "chart"
    name: str
    caption: str
    svg: bytes
    #: The same figure, laid out for a phone.
    narrow_svg: bytes
    #: Empty where no paper is expected.
    pdf: bytes
    folded: str = ""


@dataclass(frozen=True)
class Headline:
    """A sentence that answers the question, and the sentences that qualify it."""

    kind: ClassVar[str] = "finding"
    headline: str
    details: Sequence[str] = ()


@dataclass(frozen=True)
class Code:
    kind: ClassVar[str] = "code"
    text: str
    folded: str = ""


Block = str | Table | Chart | Headline | Code


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
