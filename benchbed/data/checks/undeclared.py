"""Warnings of a design that the user has not declared: censoring, an order in time, or groups."""

import re
from collections.abc import Iterator, Mapping
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from benchbed.data.checks.least_squares import forward_selection, standardised
from benchbed.data.checks.screening import DATES, IDENTIFIERS, Flag, is_id_name, screen, words_of
from benchbed.data.clean.dates import as_times
from benchbed.data.clean.table import typed_frame
from benchbed.data.clean.uses import Uses
from benchbed.data.frames import sample_rows
from benchbed.errors import UserError
from benchbed.outcomes import Family
from benchbed.tasks import REGRESSION, is_censored

_FOLLOW_UP = re.compile(
    r"time|t|duration|tenure|[sf]u?time|(.* )?(surv\w*|follow ?up|fu|os|pfs|dfs|rfs)( .*)?"
    r"|(time|days|weeks|months|years) (to|until) .*"
)
_LENGTH = re.compile(r"(.* )?(\w*time|duration|days?|weeks?|months?|years?|hours)( .*)?")
_EVENT = re.compile(
    r"(.* )?(events?|cens\w*|dead|deaths?|died|deceased|alive|relapsed?|recur\w*|progress(ed|ion)"
    r"|churn(ed)?|fail(ed|ure)|fustat|(vital|surv\w*|os|pfs|dfs|rfs) status)( .*)?"
    r"|status|observed|delta|e|os|pfs|dfs|rfs"
)
_EVENT_LABEL = re.compile(r"\b(censored|dead|died|deceased)\b", re.IGNORECASE)
_CLOCK = re.compile(
    r"(.* )?(date|datetime|timestamp)|time|t|hour|day|week|month|quarter|year|period"
)
#: What follows the unit's name in an identifier such as 309_15.
_REPLICATE = r"[-_./ ]\w{1,3}$"

#: The rows and columns that the check of errors looks at, and the most terms that it fits.
_ROWS, _COLUMNS, _TERMS = 2000, 100, 30
#: A warning needs this correlation, between errors in a row or between targets in a group.
_SERIAL, _ALIKE = 0.25, 0.1
#: Weaker terms are left out: columns that merely drift would soak up the errors.
_LEAST_SHARE = 0.05
_MIN_GROUPS, _MOST_DROPPED = 10, 50


def design_warnings(
    columns: pd.DataFrame,
    dropped: pd.DataFrame,
    X: pd.DataFrame,
    flags: Mapping[str, Flag],
    y: np.ndarray,
    task: Family,
    uses: Uses,
    groups: np.ndarray | None,
) -> Iterator[str]:
    """`columns` were screened, giving `flags` and `X`. The user `dropped` others, still untyped."""
    dropped = dropped.iloc[:, :_MOST_DROPPED].reset_index(drop=True)
    table = pd.concat([columns, dropped], axis=1)
    if uses.event is None and uses.target is not None:
        yield from _censoring(table, uses.target, y, task)
    first_rows = typed_frame(dropped.iloc[:_ROWS])
    dates = [name for name, flag in {**flags, **screen(first_rows)}.items() if flag is DATES]
    if uses.order is None:
        clocks = [name for name in table if _CLOCK.fullmatch(words_of(name))]
        names = list(dict.fromkeys(dates + clocks))[:5]
        yield from _correlated_errors(table[names], X, y, task, groups)
    if uses.groups is None:
        names = [name for name, flag in flags.items() if flag in IDENTIFIERS and name not in X]
        names += [name for name in dropped if name not in dates]
        yield from _alike_rows(table[names], y, task)


def _censoring(table: pd.DataFrame, target: str, y: np.ndarray, task: Family) -> Iterator[str]:
    """Values cannot show censoring, so this goes by names and labels."""
    rows = sample_rows(len(y), _ROWS)
    outcome = pd.Series(y[rows], name=target)
    if _is_time(outcome) and (task == REGRESSION or outcome.nunique() > 3):
        is_named = any(each.fullmatch(words_of(target)) for each in (_FOLLOW_UP, _LENGTH))
        names = table.columns if is_named else [n for n in table if "censor" in words_of(n)]
        text = set(table.select_dtypes(exclude="number"))
        for name in (each for each in names if each in text or _EVENT.fullmatch(words_of(each))):
            if _is_event(table[name].iloc[rows]):
                yield (
                    f"'{target}' and '{name}' look like a time and an event. If follow-up ended "
                    f"before the event in some rows, set dataset.event={name}. Taken as a plain "
                    "number, the time favours columns that predict only when follow-up ended."
                )
                return
    elif _is_event(outcome):
        for name in table:
            if _FOLLOW_UP.fullmatch(words_of(name)) and _is_time(table[name].iloc[rows]):
                yield (
                    f"'{name}' and '{target}' look like a time and an event. If '{name}' is the "
                    f"length of follow-up, set dataset.target={name} dataset.event={target}. It "
                    "is not known beforehand, and rows followed briefly had less chance of one."
                )
                return


def _is_time(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf" and column.min() >= 0 and column.nunique() > 3


def _is_event(column: pd.Series) -> bool:
    labels = column.dropna().astype("str").unique()
    return 2 <= len(labels) <= 3 and bool(
        _EVENT.fullmatch(words_of(str(column.name)))
        or any(_EVENT_LABEL.search(str(label)) for label in labels)
    )


def _correlated_errors(
    dates: pd.DataFrame, X: pd.DataFrame, y: np.ndarray, task: Family, groups: np.ndarray | None
) -> Iterator[str]:
    """Rows are taken by their date, so it does not matter how the file is sorted."""
    if dates.columns.empty:
        return
    run = slice(max(0, len(y) - _ROWS), None)
    errors = _errors(X.iloc[run], _as_number(y[run], task))
    for name, column in typed_frame(dates.iloc[run]).items():
        column = column.dropna()
        try:
            times = column.to_numpy() if column.dtype.kind in "iuf" else as_times(column, [])
        except UserError:
            continue
        # A feature such as the hour or the month comes round again, unless the rows follow it.
        is_sorted = column.is_monotonic_increasing or column.is_monotonic_decreasing
        is_clock = column.dtype.kind not in "iuf" or is_sorted or "date" in words_of(str(name))
        if not is_clock or len(np.unique(times)) < _MIN_GROUPS:
            continue
        # Rows of one date may be sorted by the target.
        ties = np.random.default_rng(0).random(len(times))
        rows = column.index.to_numpy()[np.lexsort((ties, times))]
        pairs = np.stack([rows[:-1], rows[1:]])
        if groups is not None:
            pairs = pairs[:, np.not_equal(*groups[run][pairs])]
        correlation = _correlation(*errors[pairs])
        if correlation > max(_SERIAL, 4 / np.sqrt(max(pairs.shape[1], 1))):
            yield (
                f"In the order of '{name}', a simple model's errors are correlated from one row "
                f"to the next ({correlation:.2f}). Random splits then flatter every score, and "
                f"any column that drifts in time seems to matter. Set dataset.order={name}."
            )
            return


def _as_number(y: np.ndarray, task: Family) -> np.ndarray:
    """For classes, whether it is the commonest; for censored times, the martingale residual."""
    if is_censored(y):
        times = np.sort(y["time"])
        events = np.sort(y["time"][y["event"]])
        hazard = np.r_[0, np.cumsum(1 / (len(y) - np.searchsorted(times, events)))]
        return np.asarray(y["event"] - hazard[np.searchsorted(events, y["time"], "right")])
    if task.has_classes:
        codes = pd.factorize(y)[0]
        return np.asarray(codes == np.bincount(codes).argmax(), dtype=float)
    return y.astype(float)


def _errors(X: pd.DataFrame, target: np.ndarray) -> np.ndarray:
    """Of a fit with curves and products, since a missed effect of a slow column would also last."""
    text = X.select_dtypes(exclude="number")
    levels = [
        (text[n] == each).to_numpy() for n in text for each in text[n].value_counts().index[:12]
    ]
    columns = standardised(np.column_stack([X.select_dtypes("number").to_numpy(float), *levels]))
    target = standardised(target[:, None])[:, 0]
    columns = columns[:, np.argsort(-np.abs(target @ columns))[:_COLUMNS]]
    knots = np.quantile(columns, [0.1, 0.3, 0.5, 0.7, 0.9], axis=0)
    steps = (columns > knot for knot in knots[1:-1])
    terms = standardised(np.hstack([columns, *(np.maximum(columns, k) for k in knots), *steps]))
    count = min(_TERMS, len(target) // 10 + 1)
    chosen = forward_selection(terms, target, count, _LEAST_SHARE)
    first = list(dict.fromkeys(term % columns.shape[1] for term in chosen))[:10]
    products = [columns[:, j] * columns[:, k] for j, k in combinations_with_replacement(first, 2)]
    terms = np.hstack([terms, standardised(np.column_stack(products))])
    terms = terms[:, forward_selection(terms, target, count, _LEAST_SHARE)]
    errors = target - terms @ np.linalg.lstsq(terms, target)[0]
    # With next to no noise, what is left is the fit's own smooth error.
    return errors if errors @ errors > 0.002 else np.zeros_like(errors)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    if len(first) < 3:
        return 0.0
    columns = standardised(np.column_stack([first, second]))
    return float(columns[:, 0] @ columns[:, 1])


def _alike_rows(identifiers: pd.DataFrame, y: np.ndarray, task: Family) -> Iterator[str]:
    if identifiers.columns.empty:
        return
    rows = sample_rows(len(y))
    target = pd.Series(_as_number(y[rows], task)).rank().to_numpy()
    for name, column in typed_frame(identifiers.iloc[rows]).items():
        is_number = column.dtype.kind in "iuf"
        if is_number and not _is_code(column, target):
            continue
        risk = "Split at random, they flatter every score, and unrelated columns seem to matter."
        if correlation := _within_groups(column, target):
            yield (
                f"Rows with the same '{name}' are alike: their targets correlate at "
                f"{correlation:.2f}. {risk} Set dataset.groups={name}."
            )
            return
        if not is_number and column.is_unique:
            stems = column.astype("str").str.replace(_REPLICATE, "", regex=True)
            if correlation := _within_groups(stems, target):
                example = stems[stems.duplicated()].dropna().iloc[0]
                yield (
                    f"Rows whose '{name}' starts the same, as with '{example}', are alike: their "
                    f"targets correlate at {correlation:.2f}. {risk} Put that start in a column "
                    "of its own, and name it in dataset.groups."
                )
                return


def _is_code(column: pd.Series, target: np.ndarray) -> bool:
    """Whole numbers named like an identifier, or whose neighbours have nothing in common."""
    if (column.dropna() % 1 != 0).any():
        return False
    means = pd.Series(target).groupby(column.to_numpy()).mean().to_numpy()
    return is_id_name(str(column.name)) or _correlation(means[:-1], means[1:]) < _SERIAL


def _within_groups(labels: pd.Series, target: np.ndarray) -> float:
    """The intraclass correlation by a one-way analysis of variance; 0 if small or by chance."""
    codes = pd.factorize(labels)[0]
    codes, target = codes[codes >= 0], target[codes >= 0]
    sizes = np.bincount(codes)
    if np.sum(sizes > 1) < _MIN_GROUPS:
        return 0.0
    # Rows that stand alone say nothing of their group.
    codes, target = pd.factorize(codes[sizes[codes] > 1])[0], target[sizes[codes] > 1]
    sizes = np.bincount(codes)
    n_rows, n_groups = len(codes), len(sizes)
    means = np.bincount(codes, target) / sizes
    between = sizes @ (means - target.mean()) ** 2 / (n_groups - 1)
    within = max(np.sum((target - means[codes]) ** 2) / (n_rows - n_groups), 1e-12)
    size = (n_rows - sizes @ sizes / n_rows) / (n_groups - 1)
    correlation = (between - within) / (between + (size - 1) * within)
    by_chance = fdtrc(n_groups - 1, n_rows - n_groups, between / within)
    return float(correlation) if correlation > _ALIKE and by_chance < 1e-3 else 0.0
