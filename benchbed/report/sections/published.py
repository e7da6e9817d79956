"""Figures from papers, beside ours."""

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.published import Match
from benchbed.metrics import Metric
from benchbed.report.document import Entry, Table
from benchbed.report.wording import number
from benchbed.results.study import Variant


def published_tables(analysis: Analysis) -> list[Table]:
    """One table for each source."""
    by_source: dict[str, list[Match]] = {}
    for match in analysis.published:
        by_source.setdefault(match.published.source, []).append(match)
    tables = []
    for source, matches in by_source.items():
        metrics = {match.published.metric for match in matches}
        what = analysis.metric(*metrics).label if len(metrics) == 1 else "figures"
        caption = f"{source}: published {what} beside this run."
        if any(len(match.results) > 1 for match in matches):
            caption += " (n) marks a mean over n jobs."
        if any(match.gap for match in matches):
            caption += " * Some splits failed or were skipped."
        header = ["Data set", "Method", "Metric", "Published", "Ours"]
        rows = [_row(match, analysis.metric(match.published.metric)) for match in matches]
        if len(metrics) == 1:
            del header[2]
            for row in rows:
                del row[2]
        tables.append(Table("published", caption, header, rows, range(len(header) - 2)))
    return tables


def _row(match: Match, metric: Metric) -> list[Entry | str]:
    published = match.published
    settings = {key: value for key, value in published.where.items() if value is not None}
    text, spread = number(match.mean, metric), ""
    if len(match.results) == 1:
        spread = number(match.results[0].sd(metric.name), metric)
    elif match.results:
        text += f" ({len(match.results)})"
    elif not match.ran:
        text = "not run"
    return [
        Variant(published.dataset or "all", settings).label,
        published.method,
        metric.label,
        Entry(number(published.value, metric), number(published.sd, metric)),
        Entry(text + "*" * match.gap, spread, gap=match.gap),
    ]
