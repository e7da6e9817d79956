"""Score against time, in words and a table."""

from benchbed.analysis.analyse import Analysis
from benchbed.report.document import Entry, Table
from benchbed.report.sections.conditions import measure
from benchbed.report.wording import gap_note, listing, number, score_label, seconds, starred


def time_sentence(analysis: Analysis) -> str:
    unbeaten = [point for point in analysis.score_by_time if point.unbeaten]
    incomplete = analysis.ranking.incomplete
    names = listing(f"{starred(p.method, incomplete)} ({seconds(p.seconds)} s)" for p in unbeaten)
    return names and f"Nothing beats on both mean {score_label(analysis)} and time: {names}."


def time_table(analysis: Analysis) -> Table:
    metric = analysis.metric(analysis.score_metrics[0])
    points, incomplete = analysis.score_by_time, analysis.ranking.incomplete
    rows = [
        (
            Entry(starred(point.method, incomplete), strong=point.unbeaten),
            number(point.score, metric),
            seconds(point.seconds),
        )
        for point in points
    ]
    caption = (
        f"Mean {measure(analysis)} and mean time of a fit, over the data sets that were compared. "
        "Bold marks the methods that no other beats on both; this is no test."
    ) + gap_note((point.method for point in points), incomplete)
    return Table("score-by-time", caption, ("Method", "Score", "Seconds"), rows)
