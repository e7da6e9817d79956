"""What the user says each column is for. A column has one use."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

from benchbed.data.clean.names import Columns, Header
from benchbed.errors import UserError

#: The keys that name one column, which is then no feature.
_SINGLE = ("target", "event", "groups", "order", "weights", "exposure")
#: What is inferred from the table unless its key is false. The last two name no column.
_INFERRED = ("event", "groups", "order", "baseline", "calendar")
#: Pairs of keys that may name the same column, since one only repeats or refines the other.
_COMPATIBLE = (
    *({"drop", key} for key in ("event", "groups", "order", "weights", "exposure")),
    *({"categorical", key} for key in ("target", "event", "groups", "adjust", "keep")),
    *({"keep", key} for key in ("target", "adjust")),
)
_AS = {
    "target": "the target",
    "event": "the event",
    "groups": "the groups",
    "order": "the order",
    "weights": "the weights",
    "exposure": "the exposure",
    "adjust": "adjusted for",
    "drop": "dropped",
    "keep": "kept",
    "categorical": "categorical",
}


@dataclass(frozen=True)
class Uses:
    """Column names, as in the header. Each field is a key of `dataset=file`."""

    target: str | None
    event: str | None
    groups: str | None
    order: str | None
    weights: str | None
    exposure: str | None
    adjust: tuple[str, ...]
    keep: tuple[str, ...]
    categorical: tuple[str, ...]
    drop: tuple[str, ...]
    #: The keys that are false.
    declined: frozenset[str] = frozenset()

    @classmethod
    def of(cls, header: Header, **given: Columns) -> Self:
        """From names or positions, as the user gave them."""
        declined = frozenset(key for key in _INFERRED if given.get(key) is False)
        for key in _INFERRED:
            if key not in _AS and not isinstance(given.get(key, True), bool):
                raise UserError(f"dataset.{key} is true or false, not {given[key]!r}.")
        named = {k: _look_up(header, k, None if k in declined else given.get(k)) for k in _AS}
        for one, other in combinations(named, 2):
            both = sorted(set(named[one]) & set(named[other]))
            if both and {one, other} not in _COMPATIBLE:
                may_be_meant = one not in ("target", "event") and other not in (
                    "categorical",
                    "drop",
                )
                copy = ", or give the table a copy of the column" if may_be_meant else ""
                raise UserError(
                    f"'{both[0]}' is {_AS[one]}, so it cannot be {_AS[other]}. Take it out of "
                    f"dataset.{one} or dataset.{other}{copy}."
                )
        fields: dict[str, Any] = named | {key: next(iter(named[key]), None) for key in _SINGLE}
        return cls(**fields, declined=declined)

    @property
    def design(self) -> dict[str, str]:
        """By key, the columns that describe the rows, and are neither target nor feature."""
        return {key: name for key in _SINGLE[1:] if (name := getattr(self, key)) is not None}


def _look_up(header: Header, key: str, given: Columns) -> tuple[str, ...]:
    if given is None:
        return ()
    if key in _SINGLE:
        return (header.one(given, f"dataset.{key}"),)
    return tuple(dict.fromkeys(header.several(given, f"dataset.{key}")))
