"""Score against time, in words and a table."""

from benchbed.analysis.analyse import Analysis
from benchbed.report.document import Entry, Table
from benchbed.report.sections.conditions import measure
from benchbed.report.wording import listing, number, score_label, seconds


def time_sentence(analysis: Analysis) -> str:
    unbeaten = [point for point in analysis.score_by_time if point.unbeaten]
    names = listing(f"{point.method} ({seconds(point.seconds)} s)" for point in unbeaten)
    return names and f"Nothing beats on both mean {score_label(analysis)} and time: {names}."


def time_table(analysis: Analysis) -> Table:
    metric = analysis.metric(analysis.score_metrics[0])
    rows = [
        (Entry(p.method, strong=p.unbeaten), number(p.score, metric), seconds(p.seconds))
        for p in analysis.score_by_time
    ]
    caption = (
        f"Mean {measure(analysis)} and mean time of a fit, over the data sets that were compared. "
        "Bold marks the methods that no other beats on both; this is no test."
    )
    return Table("score-by-time", caption, ("Method", "Score", "Seconds"), rows)
