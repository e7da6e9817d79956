"""A follow-up time and its event column. Values alone cannot show censoring, so names lead."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchbed.data.clean.names import words_of
from benchbed.data.clean.uses import Uses
from benchbed.data.decisions import Decision
from benchbed.data.frames import sample_rows
from benchbed.data.read.cells import as_text, listed, plain_label
from benchbed.errors import UserError

_UNITS = "days|weeks|months|years|hours"
_ENDPOINTS = "os|pfs|dfs|rfs|efs|dss|dmfs"
#: Names of a follow-up time: those that hardly mean anything else, and other lengths of time.
_FOLLOW_UP = re.compile(
    rf"(time|t|aval|{_UNITS})( (in )?({_UNITS}))?|(s|fu|rec|obs|event|life|fail\w*) ?time.*"
    rf"|(.* )?(surv(?!e)\w*|follow ?up|fu|tte|{_ENDPOINTS})( .*)?"
    rf"|(time|{_UNITS}) (to|until|observed)\b.*"
)
_LENGTH = re.compile(
    r"(.* )?(\w*time|duration|tenure|lifespan|stop|day|days|weeks?|months?|years?|hours?)( .*)?"
)
#: Names of a flag whose 1 is the event, of one whose 1 is none, and of one that may be either.
_EVENT = re.compile(
    r"(.* )?(event|evt|dead|death|died|deceased|mortality|relapsed?|recurred|recurrence"
    rf"|progress(ed|ion)|fail(ed|ure)|fustat|(vital|surv\w*|{_ENDPOINTS}) status)( .*)?"
    rf"|observed|{_ENDPOINTS}"
)
_CENSORED = re.compile(r"(.* )?(cnsr|censored)( .*)?|(is |still )?(alive|living)")
_EITHER = re.compile(r"(.* )?cens(?!us)\w*( .*)?")
#: Names that mark an event only beside a follow-up time that is the target.
_MAY_BE_EVENT = re.compile(
    r"status|stat|delta|e|d|outcome|(.* )?(churn(ed)?|attrition|exited|quit|cancell?ed|arrest(ed)?"
    r"|default(ed)?|div|divorced?|dropout|infected|converted|readmitted)( .*)?"
)
_EVENT_LABEL = re.compile(
    r"\b(dead|death|died|deceased|event|failed|relapsed?|recurred|progressed)\b"
)
_CENSORED_LABEL = re.compile(r"\b(censor\w*|alive|living|no|not|none|(disease|event) ?free)\b")
YES, NO = ("1", "true", "yes", "y"), ("0", "false", "no", "n")


class Censoring(NamedTuple):
    time: str
    event: str
    #: The values of `event` that mark one.
    values: list[str]


def with_event(
    table: pd.DataFrame, dropped: pd.DataFrame, uses: Uses, decisions: list[Decision]
) -> tuple[pd.DataFrame, Uses, list[str] | None]:
    """With the event that the table shows, if any, and the values that mark one.

    Dropping the event leaves the time censored. Dropping the time leaves a plain event.
    """
    if "event" in uses.declined or uses.target in uses.categorical:
        return table, uses, None
    taken = {uses.target, *uses.design.values(), *uses.keep, *uses.adjust}
    flags = dropped.loc[:, dropped.iloc[:1000].nunique() <= 3]
    whole = pd.concat([table, flags], axis=1) if flags.size else table
    found = _find_censoring(whole, str(uses.target), [name for name in whole if name not in taken])
    if found is None:
        return table, uses, None
    basis, names = "time" if found.time == uses.target else "flag", [found.time, found.event]
    decisions.append(Decision("event", basis, names, "dataset.event=false", value=found.values[0]))
    table = table.assign(**{found.event: whole[found.event]})
    return table, replace(uses, target=found.time, event=found.event), found.values


def _find_censoring(table: pd.DataFrame, target: str, free: Sequence[str]) -> Censoring | None:
    """With the `target` as the time or as the event, and one of the `free` columns as the other."""
    table = table.iloc[sample_rows(len(table))]
    table = table[table[target].notna()]
    if _is_time(table[target]):
        time, flags = target, _events_of(table, target, free)
        if not flags:
            return None
        event = _partner(table, target, flags)
    elif _is_flag(table[target]) and _names_an_event(table[target]):
        times = [
            name
            for name in free
            if (_FOLLOW_UP.fullmatch(words := words_of(name)) or words == "duration")
            and _is_time(table[name])
            and table[name].count() == len(table)
        ]
        if not times:
            return None
        time, event = _partner(table, target, times), target
    else:
        return None
    if values := _event_values(table[time], table[event]):
        return Censoring(time, event, values)
    raise UserError(
        f"'{time}' and '{event}' look like a follow-up time and its event, but it is not clear "
        f"which of {listed(sorted(_labels(table[event])))} marks an event. Set "
        f"{'' if time == target else f'dataset.target={time} '}dataset.event={event} "
        "dataset.event_value=VALUE; or dataset.event=false, if no time is censored."
    )


def check_polarity(time: pd.Series, event: pd.Series) -> None:
    """Of a declared event with no `event_value`, whose name may say that 1 means censored."""
    words = words_of(str(event.name))
    if not _CENSORED.fullmatch(words) and not _EITHER.fullmatch(words):
        return
    ones, zeros = (_among(_labels(event), marks) for marks in (YES, NO))
    if ones and zeros and _event_values(time, event) != ones:
        raise UserError(
            f"In a column named '{event.name}', {ones[0]} often means censored, and not an event. "
            f"Say which value marks an event: dataset.event_value={zeros[0]} if {ones[0]} means "
            f"censored, or else dataset.event_value={ones[0]}."
        )


def other_endpoints(X: pd.DataFrame, times: np.ndarray) -> list[list[str]]:
    """Columns that often end just when these `times` do, each with the event that stands by it."""
    rows = sample_rows(len(X), 2000)
    numbers, times, found = X.iloc[rows].select_dtypes("number"), times[rows], []
    # Whole years or months often agree by chance.
    by_chance = np.sum((np.unique(times, return_counts=True)[1] / len(times)) ** 2)
    for name in numbers.columns[numbers.eq(times, axis=0).mean() > 0.25 + 2 * by_chance]:
        place = X.columns.get_loc(name)
        beside = (X.iloc[rows, j] for j in (place + 1, place - 1) if 0 <= j < X.shape[1])
        events = [str(each.name) for each in beside if _is_flag(each) and _names_an_event(each)]
        found.append([name, *events[:1]])
    return found


def _events_of(table: pd.DataFrame, time: str, free: Sequence[str]) -> list[str]:
    """The likeliest kind of flag: by its name or labels, or else by where follow-up ends."""
    is_follow_up = _FOLLOW_UP.fullmatch(words := words_of(time)) or words in ("duration", "tenure")
    if not is_follow_up and (not _LENGTH.fullmatch(words) or "age" in words.split()):
        censors = (name for name in free if "cens" in name.lower() or "cnsr" in name.lower())
        return [
            name
            for name in censors
            if re.fullmatch(r"cnsr|(is )?censor(ed)?", words_of(name)) and _is_flag(table[name])
        ]
    flags = [name for name in free[:500] if _is_flag(table[name])]
    return (
        [name for name in flags if _names_an_event(table[name])]
        or [name for name in flags if is_follow_up and _MAY_BE_EVENT.fullmatch(words_of(name))]
        or [name for name in flags if _at_one_end(table[time], table[name])]
    )


def _partner(table: pd.DataFrame, target: str, names: Sequence[str]) -> str:
    """Of several, the one that shares most of the target's name, or else stands beside it."""
    generic = {"time", "status", "event", *_UNITS.split("|")}
    own, place = set(words_of(target).split()) - generic, table.columns.get_loc(target)
    after = -1 if _is_flag(table[target]) else 1
    for closest in (
        names,
        [name for name in names if own & set(words_of(name).split())],
        [name for name in names if table.columns.get_loc(name) - place == after],
        [name for name in names if table.columns.get_loc(name) - place == -after],
    ):
        if len(closest) == 1:
            return closest[0]
    raise UserError(
        f"'{target}' looks like part of a censored time, and any of {listed(names)} may be the "
        "other part. Give the time as dataset.target and its event as dataset.event; or set "
        "dataset.event=false, if no time is censored."
    )


def _event_values(time: pd.Series, event: pd.Series) -> list[str]:
    """Empty if that is in doubt."""
    labels, words = _labels(event), words_of(str(event.name))
    ones, zeros = _among(labels, YES), _among(labels, NO)
    if len(labels) == 2 and ones and zeros:
        if _CENSORED.fullmatch(words):
            return zeros
        if not _EITHER.fullmatch(words) and not _at_one_end(time, event):
            return ones
    elif censored := [each for each in labels if _CENSORED_LABEL.search(words_of(each))]:
        # With three labels, the third may be a competing event or a loss to follow-up.
        events = [each for each in labels if each not in censored]
        return events if len(events) == 1 else []
    elif len(named := [each for each in labels if _EVENT_LABEL.search(words_of(each))]) == 1:
        return named
    last = _at_one_end(time, event) or _longest(time, event)
    if len(labels) != 2:
        return []
    if last is None and event.dtype.kind == "f":
        # The higher code is the event in most tables, so less evidence is enough to confirm that.
        ranks = time.rank(pct=True)
        if ranks.corr(event) < -1.65 / np.sqrt(event.count()):
            last = as_text(event.min())
    return [each for each in labels if each != last] if last else []


def _at_one_end(time: pd.Series, flag: pd.Series) -> str | None:
    """The value of those who were followed to the study's end, if it marks nearly them alone."""
    at_end = flag[time == time.max()].dropna()
    if len(at_end) < 10 or flag.nunique() != 2:
        return None
    value = at_end.mode().iloc[0]
    is_alone = np.sum(at_end == value) >= 0.9 * max(len(at_end), np.sum(flag == value))
    return as_text(value) if is_alone else None


def _longest(time: pd.Series, flag: pd.Series) -> str | None:
    """The value that nearly all the longest times have, beyond chance. Those are censored."""
    flag = flag.dropna()
    longest = flag[time[flag.index] >= time.nlargest(int(np.clip(len(flag) / 10, 8, 100))).min()]
    if longest.empty:
        return None
    value = longest.mode().iloc[0]
    share, usual = np.mean(longest == value), np.mean(flag == value)
    is_clear = share >= 0.85 and share - usual > 2 * np.sqrt(usual * (1 - usual) / len(longest))
    return as_text(value) if is_clear else None


def _is_time(column: pd.Series) -> bool:
    """Lengths of time start near 0, unlike calendar years, and do not count the rows."""
    if column.dtype.kind != "f" or not 0 <= column.min() < column.max() / 2:
        return False
    values = column.dropna().unique()
    is_counter = len(values) == len(column) and np.ptp(np.diff(values)) == 0
    return len(values) > 3 and not is_counter


def _is_flag(column: pd.Series) -> bool:
    """Of two or three values: numbers, letters, or words that speak of an event."""
    if column.iloc[:200].nunique() > 3 or not 2 <= len(labels := _labels(column)) <= 3:
        return False
    words = " ".join(map(words_of, labels))
    is_coded = column.dtype.kind == "f" or max(map(len, labels)) == 1 or _among(labels, YES + NO)
    return bool(is_coded or _EVENT_LABEL.search(words) or _CENSORED_LABEL.search(words))


def _names_an_event(column: pd.Series) -> bool:
    words, labels = words_of(str(column.name)), _labels(column)
    if re.search(r"\b(prior|previous|past|history|family|father|mother|parent)\b", words):
        return False
    by_name = any(each.fullmatch(words) for each in (_EVENT, _CENSORED, _EITHER))
    by_label = any(
        re.search(r"\b(censored|dead|died|deceased)\b", words_of(each)) for each in labels
    )
    return by_label or (by_name and (len(labels) == 2 or column.dtype.kind == "f"))


def _labels(column: pd.Series) -> list[str]:
    return [as_text(each) for each in column.dropna().unique()]


def _among(labels: Sequence[str], marks: Sequence[str]) -> list[str]:
    return [each for each in labels if plain_label(each) in marks]
