"""The parameters that methods chose, and the warning when test rows chose them."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.decision import Decision
from benchbed.analysis.tuning import Choice, commonest
from benchbed.report.document import Headline, Table
from benchbed.report.wording import listing, mean_count, seconds, shortened
from benchbed.results.labels import SIZE

_MAX_OPEN_ROWS = 20


def optimism(decision: Decision) -> Headline:
    swept = listing((f"{listing(keys)} of {name}" for name, keys in decision.optimistic.items()), 3)
    advice = (
        "To choose inside the training rows, put the values in method.search and set "
        "tuning.budget=N, which gives every method the same number of trials."
    )
    if all(list(keys) == [SIZE] for keys in decision.optimistic.values()):
        advice = "Fix the size beforehand, or use a method that chooses its own."
    headline = f"The best score in this sweep is optimistic: the test rows pick the {swept}."
    return Headline(headline, [advice])


def tuning_sentence(analysis: Analysis) -> str:
    searches: dict[str, list[tuple[float, float]]] = {}
    for each in analysis.tuning:
        if each.trials is not None and each.search_seconds is not None:
            searches.setdefault(each.method, []).append((each.trials, each.search_seconds))
    means = {name: [*map(fmean, zip(*found, strict=True))] for name, found in searches.items()}
    spent = [f"{name} {mean_count(n)} in {seconds(time)} s" for name, (n, time) in means.items()]
    if not spent:
        return ""
    return f"Trials for each fit, inside the training rows: {listing(spent)}."


def tuning_tables(analysis: Analysis) -> Iterator[Table]:
    if not (choices := analysis.tuning):
        return
    searched = any(choice.trials is not None for choice in choices)
    header = ["Data set", "Method", "Chosen", "Trials", "Search seconds", "Fit seconds"]
    rows = [
        [
            each.dataset,
            each.method,
            _chosen(each),
            "" if each.trials is None else mean_count(each.trials),
            seconds(each.search_seconds),
            seconds(each.fit_seconds),
        ]
        for each in choices
    ]
    if not searched:
        header, *rows = ([*row[:3], row[-1]] for row in [header, *rows])
    yield Table(
        "tuning",
        "Parameters chosen inside the training rows. Where splits differ: the commonest value and "
        "how many chose it, or else the range. Times are means, and a fit includes its search. "
        "The column tuned of results.csv has every split's values.",
        header,
        rows,
        text_columns=(0, 1, 2),
        folded="" if searched and len(rows) <= _MAX_OPEN_ROWS else "The parameters chosen",
    )


def _chosen(choice: Choice) -> str:
    parts = []
    for name, values in choice.values.items():
        value, times = commonest(values)
        if times == 1 < len(values) and all(type(each) in (int, float) for each in values):
            parts.append(f"{name}={_value(min(values))} to {_value(max(values))}")
        else:
            share = f" ({times} of {len(values)})" * (times < len(values))
            parts.append(f"{name}={_value(value)}{share}")
    return ", ".join(parts)


def _value(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else shortened(str(value), 40)
