"""A new method's place on a stored leaderboard."""

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.places import Place
from benchbed.report.document import Headline
from benchbed.report.sections.standings import rating_range
from benchbed.report.wording import count, listing, score_label


def place_finding(place: Place, analysis: Analysis) -> Headline:
    board, comparison = analysis.study.config["leaderboard"], analysis.ranking.comparison
    if place.place is None or comparison is None:
        return Headline(
            f"{place.method} has no place on the leaderboard {board}.",
            [
                f"It has no {score_label(analysis)} on most data sets. Look below for failed "
                "cells, or set stats.metric to a metric that it has."
            ],
        )
    details = [
        f"Among all {len(analysis.standings)} methods its rating is number {at}: {each.rating:.0f}"
        + (f" ({rating_range(each)})." if each.interval else ".")
        for at, each in enumerate(analysis.standings, 1)
        if each.method == place.method
    ]
    if comparison.pairs:
        shown = [
            f"{word} than {listing(names, 12)}"
            for word, names in (("better", place.better_than), ("worse", place.worse_than))
            if names
        ]
        claims = ", and ".join(shown) or "neither better nor worse than any other method"
        details.append(f"Wilcoxon's test with Holm's correction shows it to be {claims}.")
    return Headline(
        f"{place.method} takes place {place.place} of {place.among} on the leaderboard {board}, "
        f"with mean rank {place.mean_rank:.2f} over {count(len(comparison.scores), 'data set')}.",
        details,
    )
