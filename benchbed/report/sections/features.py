"""Which features were selected, in words and tables."""

from collections.abc import Sequence

from benchbed.analysis.features import (
    STEADY,
    feature_sets,
    interactions,
    leading_features,
    role,
    steady_features,
)
from benchbed.analysis.jobs import JobResult
from benchbed.report.document import Entry, Table
from benchbed.report.wording import count, listing, percent


def frequency_table(results: Sequence[JobResult], limit: int) -> Table:
    """Features by methods, for jobs on one data set that all select."""
    info, dataset = results[0].info, results[0].dataset
    shown, more = leading_features(results, limit)
    rows: list[list[Entry | str]] = []
    for at in shown:
        name = info.features[at]
        shares = [float(result.frequencies[at]) for result in results]
        cells = [Entry(percent(share), shade=share) for share in shares]
        rows.append([name, *([role(info, name)] if info.roles else []), *cells])
    steady = [f"{r.method} {len(steady_features(r)):,}" for r in results]
    caption = f"The share of splits that selected each feature of {dataset}."
    if len(results) > 1 and not results[0].answered:
        caption += f" Features past {STEADY:.0%}: {', '.join(steady)}."
    if more:
        caption += f" features.csv has {more:,} more."
    labels = ["Feature", "Role"] if info.roles else ["Feature"]
    header = [*labels, *(result.method for result in results)]
    return Table(f"frequency-{dataset}", caption, header, rows, range(len(labels)))


def steady_sentences(results: Sequence[JobResult]) -> list[str]:
    """None for a user's table, whose answer is the only count."""
    return [_steady_sentence(result) for result in results if not result.answered]


def _steady_sentence(result: JobResult) -> str:
    if not result.chosen:
        return f"{result.method} selected no feature."
    steady = steady_features(result)
    names = listing(steady, 10)
    if len(result.cells) == 1:
        return f"{result.method} selected {count(len(steady), 'feature')}: {names}."
    return (
        f"{result.method} selected {count(len(steady), 'feature')} in over {STEADY:.0%} of "
        f"{len(result.cells)} splits{': ' if steady else ''}{names}."
    )


def frequency_line(result: JobResult, limit: int) -> str:
    features, shares = result.info.features, result.frequencies
    named = (f"{features[at]} ({percent(shares[at])})" for at in result.chosen)
    return f"{result.method} on {result.dataset}: {listing(named, limit) or 'no feature'}."


def interaction_sentences(result: JobResult, limit: int = 5) -> list[str]:
    return [
        f"{listing(group)} act together in {seen} of {count(len(result.cells), 'split')} "
        f"({result.method} on {result.dataset})."
        for group, seen in interactions(result)[:limit]
    ]


def set_sentences(result: JobResult, limit: int = 5) -> list[str]:
    """The findings that name several features."""
    return [
        f"{listing(each.names, 5, 'or')}: one finding in {each.splits} of "
        f"{count(len(result.cells), 'split')} ({result.method} on {result.dataset}). "
        "The method could not tell which of them matters."
        for each in feature_sets(result)
        if len(each.names) > 1
    ][:limit]


def sets_table(results: Sequence[JobResult], limit: int) -> Table:
    """For jobs on one data set: up to `limit` findings of each that reports sets."""
    found = {result: feature_sets(result) for result in results}
    rows = [
        (
            result.method,
            listing(each.names, 8, "or"),
            Entry(f"{each.splits} of {len(result.cells)}", shade=each.splits / len(result.cells)),
            "" if each.probability is None else percent(each.probability),
        )
        for result, sets in found.items()
        for each in sets[:limit]
    ]
    caption = (
        f"The findings on {results[0].dataset}. Each claims that at least one of its features "
        "matters. The probability is the method's own, as a mean over the splits that found it."
    )
    if more := sum(len(sets[limit:]) for sets in found.values()):
        caption += f" Not shown: {count(more, 'rarer finding')}."
    header = ("Method", "Finding", "Splits", "Probability")
    return Table(f"sets-{results[0].dataset}", caption, header, rows, text_columns=(0, 1))
