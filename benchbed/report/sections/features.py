"""Which features were selected, in words and tables."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from benchbed.analysis.study import JobSummary
from benchbed.report.document import Entry, Table
from benchbed.report.wording import count, listing, percent
from benchbed.results.study import DatasetInfo

STEADY = 0.75


def role(info: DatasetInfo, feature: str) -> str:
    """Empty where the truth is unknown."""
    if info.roles is None:
        return ""
    if feature in info.roles.true:
        return "true"
    return "copy" if feature in info.roles.copies else "noise"


def leading_features(outcomes: Sequence[JobSummary], limit: int) -> tuple[list[int], int]:
    """The features that these jobs chose most, and how many more they ever chose.

    True features are among them even if never chosen: a miss is worth seeing.
    """
    info = outcomes[0].info
    shares = np.mean([outcome.frequencies for outcome in outcomes], axis=0)
    true = np.isin(info.features, list(info.roles.true) if info.roles else [])
    order = np.lexsort((-outcomes[0].scores, ~true, -shares))
    order = order[(shares[order] > 0) | true[order]]
    kept = true[order] if true.sum() <= limit // 2 else np.zeros(len(order), dtype=bool)
    kept[np.flatnonzero(~kept)[: limit - kept.sum()]] = True
    return order[kept].tolist(), int((~kept & (shares[order] > 0)).sum())


def frequency_table(outcomes: Sequence[JobSummary], limit: int) -> Table:
    """Features by methods, for jobs on one data set that all select."""
    info, dataset = outcomes[0].info, outcomes[0].dataset
    shown, more = leading_features(outcomes, limit)
    rows: list[list[Entry | str]] = []
    for at in shown:
        name = info.features[at]
        shares = [float(outcome.frequencies[at]) for outcome in outcomes]
        cells = [Entry(percent(share), shade=share) for share in shares]
        rows.append([name, *([role(info, name)] if info.roles else []), *cells])
    steady = [f"{o.method} {int((o.frequencies > STEADY).sum()):,}" for o in outcomes]
    caption = f"The share of splits that selected each feature of {dataset}."
    if len(outcomes) > 1:
        caption += f" Features past {STEADY:.0%}: {', '.join(steady)}."
    if more:
        caption += f" features.csv has {more:,} more."
    labels = ["Feature", "Role"] if info.roles else ["Feature"]
    header = [*labels, *(outcome.method for outcome in outcomes)]
    return Table(f"frequency-{dataset}", caption, header, rows, range(len(labels)))


def steady_sentence(outcome: JobSummary) -> str:
    if not outcome.chosen:
        return f"{outcome.method} selected no feature."
    steady = [at for at in outcome.chosen if outcome.frequencies[at] > STEADY]
    names = listing((outcome.info.features[at] for at in steady), 10)
    if len(outcome.cells) == 1:
        return f"{outcome.method} selected {count(len(steady), 'feature')}: {names}."
    return (
        f"{outcome.method} selected {count(len(steady), 'feature')} in over {STEADY:.0%} of "
        f"{len(outcome.cells)} splits{': ' if steady else ''}{names}."
    )


def frequency_line(outcome: JobSummary, limit: int) -> str:
    features, shares = outcome.info.features, outcome.frequencies
    named = (f"{features[at]} ({percent(shares[at])})" for at in outcome.chosen)
    return f"{outcome.method} on {outcome.dataset}: {listing(named, limit) or 'no feature'}."


def interaction_sentences(outcome: JobSummary, limit: int = 5) -> list[str]:
    votes = Counter(
        group
        for cell in outcome.cells
        for group in sorted({tuple(sorted(names)) for names in cell.interactions})
    )
    n = len(outcome.cells)
    # A set seen once in many splits is as likely a fluke as a finding.
    return [
        f"{listing(group)} act together in {seen} of {count(n, 'split')} "
        f"({outcome.method} on {outcome.dataset})."
        for group, seen in votes.most_common(limit)
        if 4 * seen >= n
    ]
