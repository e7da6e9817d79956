"""What the reader learnt of a table's columns. `clean.columns` reads old and new cells by it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal


@dataclass(frozen=True)
class Column:
    """How one column's cells are read. Saved models store these fields by name."""

    name: str
    #: A date is read as days since 1970, and a duration as a number of `unit`.
    kind: Literal["number", "label", "date", "duration"] = "number"
    #: Such as "kg", "%", "$" or "hours".
    unit: str = ""
    #: "." or ",", if the table showed which or the user said.
    decimal: str | None = None
    #: Of dates such as 01/02/2024: "day first", "month first" or "year first".
    date_form: str = ""
    #: Whether a time is read as on the local clock, and not as UTC.
    is_local: bool = False
    #: The codes for a missing cell, named or inferred.
    missing: Sequence[str] = ()
    #: Empty where there are too many to compare their spellings.
    levels: Sequence[str] = ()
    #: Whether the format says that its levels, or its numbers, form a scale.
    is_ordered: bool = False
    #: Pairs of a cell and what it stands for: a code and its label, a tick and 1.
    aliases: Sequence[tuple[str, str]] = ()
    #: Footnote letters that stood beside numbers, such as the p of `12.3 p`.
    flags: Sequence[str] = ()
    #: Whether `<0.6`, `1.4k` and `12.3*` are numbers.
    reads_marks: bool = True
    #: Whether a code such as -999 is missing in new rows, if it lies far outside the range.
    infers_codes: bool = True
    #: Whether some cells were words among numbers, which count as missing.
    has_words: bool = False
    #: Whether the header has this name more than once.
    is_repeated: bool = False
    #: The least and greatest training value. A model fills them in.
    low: float = -math.inf
    high: float = math.inf


@dataclass(frozen=True)
class TableSchema:
    columns: Mapping[str, Column] = field(default_factory=dict)
    #: Stands for every column of plain numbers, of which there may be 200,000.
    plain: Column = Column("")
    #: The column that a count is per. New rows need it, though it is no feature.
    exposure: str | None = None

    def __getitem__(self, name: str) -> Column:
        return self.columns.get(name) or replace(self.plain, name=name)
