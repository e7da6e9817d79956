"""Figures from papers, beside ours."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from benchbed.analysis.study import Analysis, JobSummary
from benchbed.report.document import Entry, Table
from benchbed.report.wording import metric_name, number
from benchbed.results.study import Job, Published, Variant


@dataclass(frozen=True)
class Match:
    published: Published
    #: Our jobs of the same method and data that have the metric.
    outcomes: Sequence[JobSummary]
    #: False when we did not run the method on that data at all.
    ran: bool
    #: True when a split of a matching job failed or was skipped.
    gap: bool

    @property
    def mean(self) -> float | None:
        values = [outcome.means[self.published.metric] for outcome in self.outcomes]
        return fmean(values) if values else None


def same_data(published: Published, job: Job) -> bool:
    if published.dataset not in (None, job.dataset.name):
        return False
    # A command that fixes the parameter to one value has it in the configuration alone.
    settings = {**job.config.get("dataset", {}), **job.dataset.swept}
    return all(
        key not in job.dataset.swept if value is None else settings.get(key) == value
        for key, value in published.where.items()
    )


def beside_ours(found: Analysis) -> list[Match]:
    """The published figures for data sets that this study holds."""
    matches = []
    for published in found.study.published:
        on_data = [outcome for outcome in found.outcomes if same_data(published, outcome.job)]
        ours = [o for o in on_data if o.method == published.method] or [
            o for o in on_data if o.job.method.name == published.method
        ]
        if on_data:
            measured = [outcome for outcome in ours if published.metric in outcome.means]
            gap = not all(outcome.complete for outcome in ours)
            matches.append(Match(published, measured, bool(ours), gap))
    return matches


def published_tables(found: Analysis) -> list[Table]:
    """One table for each source."""
    by_source: dict[str, list[Match]] = {}
    for match in beside_ours(found):
        by_source.setdefault(match.published.source, []).append(match)
    tables = []
    for source, matches in by_source.items():
        metrics = {match.published.metric for match in matches}
        what = metric_name(*metrics) if len(metrics) == 1 else "figures"
        caption = f"{source}: published {what} beside this run."
        if any(len(match.outcomes) > 1 for match in matches):
            caption += " (n) marks a mean over n jobs."
        if any(match.gap for match in matches):
            caption += " * Some splits failed or were skipped."
        header = ["Data set", "Method", "Metric", "Published", "Ours"]
        rows = [_row(match) for match in matches]
        if len(metrics) == 1:
            del header[2]
            for row in rows:
                del row[2]
        tables.append(Table("published", caption, header, rows, range(len(header) - 2)))
    return tables


def _row(match: Match) -> list[Entry | str]:
    published, metric = match.published, match.published.metric
    settings = {key: value for key, value in published.where.items() if value is not None}
    text, spread = number(match.mean, metric), ""
    if len(match.outcomes) == 1:
        spread = number(match.outcomes[0].sd(metric), metric)
    elif match.outcomes:
        text += f" ({len(match.outcomes)})"
    elif not match.ran:
        text = "not run"
    return [
        Variant(published.dataset or "all", settings).label,
        published.method,
        metric_name(metric),
        Entry(number(published.value, metric), number(published.sd, metric)),
        Entry(text + "*" * match.gap, spread, gap=match.gap),
    ]
