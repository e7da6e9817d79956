"""A file to be read, and what is known of it beforehand."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchbed.data.read.cells import folded
from benchbed.data.read.limits import Limits
from benchbed.errors import UserError, unknown

_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "semicolon": ";", "comma": ",", "space": " "}
_DECIMAL_MARKS = {".": ".", "point": ".", ",": ",", "comma": ","}


@dataclass(frozen=True)
class Source:
    """Up to `value_labels`, each field is a key of `dataset=file`."""

    path: Path
    header: bool | None = None
    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    sheet: str | int | None = None
    transpose: bool = False
    value_labels: bool = True
    #: Expected in the header: the target, or the columns that a model needs.
    names: Sequence[str] = ()
    #: Other columns of new rows that may be read, such as an id.
    further: Sequence[str] = ()
    #: New rows may be too few to show a layout, and every case among them counts.
    is_new: bool = False
    #: A model's levels. A last row that holds one, such as "Total", is a case.
    levels: Collection[str] = ()
    limits: Limits = Limits()  # noqa: RUF009 (it is frozen)

    def __post_init__(self) -> None:
        for key in ("header", "transpose", "value_labels"):
            if (value := getattr(self, key)) not in (None, True, False):
                raise UserError(f"dataset.{key} must be true or false, not {value!r}.")
        if self.decimal is not None:
            if str(self.decimal) not in _DECIMAL_MARKS:
                raise unknown("dataset.decimal", self.decimal, ["point", "comma"])
            object.__setattr__(self, "decimal", _DECIMAL_MARKS[self.decimal])
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(str(self.separator), str(self.separator))
            if len(separator) != 1 or separator in '"\r\n':
                raise UserError(
                    "dataset.separator must be one character, or comma, semicolon, tab or space, "
                    f"not {separator!r}."
                )
            object.__setattr__(self, "separator", separator)

    @cached_property
    def _folded_names(self) -> set[str]:
        return set(map(folded, self.names))

    def count_names(self, cells: Collection[str]) -> int:
        """How many of `names` are in a row. A small number is a position, and no name."""
        found: Iterable[str] = self._folded_names.intersection(map(folded, cells))
        digits = (name.removeprefix("-") for name in found)
        return sum(not each.isdecimal() or float(each) > len(cells) for each in digits)
