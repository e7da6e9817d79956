"""Which of a table's columns may name its groups or times, and what is decided from the rows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchbed.data.checks.screening import IDENTIFIERS, Flag, is_id_name
from benchbed.data.clean.names import words_of
from benchbed.data.decisions import Decision
from benchbed.design.detection import Dependence

#: Columns that name individuals. A place, such as a shop, may as well be a feature.
_UNIT = re.compile(
    r"(patient|subject|subj|participant|person|individual|respondent|donor|animal|mouse|rat|user"
    r"|customer|household|litter)( ?(id|no|nr|num|number|code|name))?|id|record id|usubjid"
)
_PLACE = re.compile(r"farm|site|cent(er|re)|clinic|hospital|school|plot|batch|unit|group|firm")
_CLOCK = re.compile(
    r"(.* )?(date|datetime|timestamp)|time|t|hour|day|week|month|quarter|year|yr|period|instant"
)
#: What follows the unit's name in an identifier such as 309_15 or P07-visit2.
_REPLICATE = r"[-_./ ](\w{1,3}|[A-Za-z]+\d{1,2})$"
#: A clock with no more values, such as the hour, comes round again unless the rows follow it.
_CYCLE = 53
#: A text column of this many levels could be taken for the groups, so the scores' scope is said.
_MANY_LEVELS = 20
_MOST, _AT_AN_END = 6, 200


class Identifier(NamedTuple):
    codes: np.ndarray
    #: Whether the codes are of the cells' starts, since the cells themselves do not repeat.
    is_stem: bool


def names_a_unit(column: pd.Series) -> bool:
    is_code = column.dtype.kind != "f" or not (column.iloc[:1000] % 1 > 0).any()
    return is_code and bool(_UNIT.fullmatch(words_of(str(column.name))))


def _describing(table: pd.DataFrame) -> pd.Index:
    """In a wide table, the columns that describe the rows stand at either end."""
    return table.columns.delete(slice(_AT_AN_END, -_AT_AN_END))


def unit_column(table: pd.DataFrame, target: str = "") -> str | None:
    """The first column that is named as an identifier, and repeats."""
    for name in _describing(table).drop(target, errors="ignore"):
        if (is_id_name(name) or names_a_unit(table[name])) and table[name].iloc[
            :5000
        ].dropna().duplicated().any():
            return str(name)
    return None


def identifiers(
    tables: Sequence[pd.DataFrame], flags: Mapping[str, Flag], dropped: pd.DataFrame
) -> dict[str, Identifier]:
    """Of `tables`, by the columns' names and `flags`, and of those that the user `dropped`."""
    candidates = [
        table[name]
        for table in tables
        for name in _describing(table)
        if flags.get(name) in IDENTIFIERS
        or (_UNIT.fullmatch(words_of(name)) and names_a_unit(table[name]))
    ]
    for name, column in dropped.items():
        is_named = (
            is_id_name(str(name)) or names_a_unit(column) or _PLACE.fullmatch(words_of(str(name)))
        )
        if is_named or (column.dtype.kind != "f" and column.iloc[:5000].nunique() >= _MANY_LEVELS):
            candidates.append(column)
    found = {str(column.name): _identifier(column) for column in candidates[:_MOST]}
    return {name: each for name, each in found.items() if each}


def _identifier(column: pd.Series) -> Identifier | None:
    codes = pd.factorize(column)[0]
    is_named = is_id_name(str(column.name)) or names_a_unit(column)
    # Free text repeats now and then by chance.
    if is_stem := codes.max() + 1 > (0.99 if is_named else 0.9) * column.count():
        head = column.iloc[:2000].dropna()
        if column.dtype.kind == "f" or not 5 <= _stems(head).nunique() <= 0.8 * len(head):
            return None
        codes = pd.factorize(_stems(column))[0]
    codes[codes < 0] = codes.max() + 1 + np.arange(np.sum(codes < 0))
    return Identifier(codes, is_stem)


def _stems(column: pd.Series) -> pd.Series:
    return column.str.replace(_REPLICATE, "", regex=True)


def clocks(dates: Mapping[str, pd.Series], *tables: pd.DataFrame) -> dict[str, np.ndarray]:
    """Each row's rank, by each date and by each number that is named as a time."""
    found = {
        name: times
        for name, times in dates.items()
        if not re.search("birth|born|dob", words_of(name))
    }
    for table in tables:
        for name in _describing(table):
            if (
                name in dates
                or not _CLOCK.fullmatch(words := words_of(name))
                or table[name].dtype.kind != "f"
            ):
                continue
            column = table[name]
            if (
                _is_sorted(column)
                or words in ("year", "yr", "t", "time", "period")
                or column.nunique() > _CYCLE
            ):
                found[name] = column
    usable = [name for name, times in found.items() if times.count() >= 0.9 * len(times)]
    return {name: _ranks(found[name]) for name in usable[:_MOST]}


def _is_sorted(times: pd.Series) -> bool:
    return times.dropna().is_monotonic_increasing or times.dropna().is_monotonic_decreasing


def _ranks(times: pd.Series) -> np.ndarray:
    """No row is lost: one with no time goes with its neighbour, or else before all others."""
    if times.hasnans:
        times = times.ffill().bfill() if _is_sorted(times) else times.fillna(times.min())
    return np.asarray(pd.factorize(times, sort=True)[0])


def grouping_column(found: Dependence, features: pd.Index) -> str:
    """Empty if no column gave the groups."""
    name = found.grouped and found.grouped.name
    return str(features[name] if isinstance(name, int) else name or "")


def copies_decision(codes: np.ndarray) -> Decision:
    return Decision(
        "groups", "copies", [], "dataset.groups=false", len(codes) - int(codes.max()) - 1
    )


def decisions_of(
    found: Dependence, features: pd.Index, named: Mapping[str, Identifier]
) -> Iterator[Decision]:
    if copied := found.copied:
        yield copies_decision(copied.values)
    if (grouped := found.grouped) and found.groups is not None:
        name = grouping_column(found, features)
        stem = name in named and named[name].is_stem
        basis, count = "stem" if stem else grouped.basis, int(found.groups.max()) + 1
        columns = [name] if name else []
        yield Decision(
            "groups", basis, columns, "dataset.groups=false", count, grouped.evidence.correlation
        )
    if ordered := found.ordered:
        columns = [str(ordered.name)] if ordered.name else []
        yield Decision(
            "order", ordered.basis, columns, "dataset.order=false", 0, ordered.evidence.correlation
        )
    for each in found.levels:
        if (count := int(np.sum(np.bincount(each.values) > 1))) >= _MANY_LEVELS:
            name = features[each.name]
            yield Decision("levels", "column", [name], "", count, each.evidence.correlation, name)
