"""The dates of a table that may order its rows, and the features that they offer."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from benchbed.data.checks.leaks import find_leaks
from benchbed.data.checks.outcome import Outcome
from benchbed.data.checks.screening import DATES, screen
from benchbed.data.clean.calendar import as_dates, offered_parts
from benchbed.data.clean.names import words_of
from benchbed.data.decisions import Decision
from benchbed.data.frames import sample_rows

_END = re.compile(r"\b(end|stop|exit|last|death|event|cens|follow|discharge|cancel|churn)")
_MOST_DATES, _ROWS = 4, 2000


def read_dates(*tables: pd.DataFrame) -> dict[str, pd.Series]:
    """The first few columns of dates, as datetime64."""
    columns = {
        name: table[name]
        for table in tables
        for name, flag in screen(table.iloc[sample_rows(len(table), _ROWS)]).items()
        if flag is DATES
    }
    return {name: as_dates(columns[name]) for name in list(columns)[:_MOST_DATES]}


def telling_dates(dates: Mapping[str, pd.Series], outcome: Outcome) -> Iterator[Decision]:
    """A date, such as that of cancelling, that is there for one outcome only."""
    for name, each in dates.items():
        if each.hasnans and not each.isna().all():
            is_there = np.where(each.isna(), np.nan, 1.0)[:, None]
            for leak in find_leaks(is_there, np.zeros(1, bool), outcome):
                yield leak.decision([name])


def end_dates(dates: Mapping[str, pd.Series], outcome: Outcome) -> Iterator[str]:
    """Those that follow from the target, which is then a length of time."""
    if outcome.family.has_classes:
        return
    rows, is_censored = sample_rows(len(outcome.y), _ROWS), outcome.family.is_censored
    some = {name: each.iloc[rows].reset_index(drop=True) for name, each in dates.items()}
    ranks = pd.Series((outcome.y["time"] if is_censored else outcome.y)[rows]).rank()
    for name, ends in some.items():
        lengths = [(ends - starts).dt.total_seconds().dropna() for starts in some.values()]
        lengths = [each for each in lengths if each.nunique() > 1 and each.median() > 0]
        if is_censored:
            follows = bool(lengths or _END.search(words_of(name)))
        else:
            varied = (each for each in lengths if ranks[each.index].nunique() > 1)
            follows = any(each.rank().corr(ranks) > 0.8 for each in varied)
        if follows:
            yield name


def with_calendar(
    X: pd.DataFrame, dates: Mapping[str, pd.Series], target: str, decisions: list[Decision]
) -> pd.DataFrame:
    parts = {
        part: values
        for name, each in dates.items()
        for part, values in offered_parts(name, each).items()
        if part not in X and part != target
    }
    if not parts:
        return X
    decisions.append(Decision("calendar", "date", [*parts], "dataset.calendar=false"))
    return pd.concat([X, pd.DataFrame(parts)], axis=1)
