"""The ratings, and the scores by family of data sets, in words and tables."""

from collections.abc import Iterator

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.standings import Standing
from benchbed.report.document import Entry, Table
from benchbed.report.sections.conditions import measure
from benchbed.report.wording import gap_note, level, listing, number, starred

GAMES = (
    "Each two methods play on each problem that both ran on, and a fit that failed or timed out "
    "loses. A lead of 400 is odds of 10 to 1."
)


def rating_range(standing: Standing) -> str:
    return " to ".join(f"{end:.0f}" for end in standing.interval or ())


def standings_table(analysis: Analysis) -> Table:
    incomplete = analysis.ranking.incomplete
    rows = [
        (
            Entry(starred(each.method, incomplete), gap=not each.complete),
            f"{each.rating:.0f}",
            rating_range(each),
            f"{each.win_rate:.0%}",
            str(each.datasets),
        )
        for each in analysis.standings
    ]
    caption = (
        f"Elo ratings by {measure(analysis)}, with {level(analysis.alpha)} bootstrap intervals "
        f"over the data sets. {GAMES}"
    ) + gap_note(analysis.ranking.by_method, incomplete)
    return Table("standings", caption, ("Method", "Rating", "Interval", "Won", "Data sets"), rows)


def families_table(analysis: Analysis) -> Table | None:
    """Where several generators each give several independent problems."""
    ranking, scores = analysis.ranking, analysis.ranking.source_scores
    families: dict[str, list[str]] = {}
    for source, (label, *_) in ranking.sources.items():
        name = next(iter(ranking.by_dataset[label].values())).job.dataset.name
        families.setdefault(name, []).append(source)
    if sum(len(sources) > 1 for sources in families.values()) < 2 or not analysis.standings:
        return None
    metric, columns = analysis.metric(ranking.score_metrics[0]), []
    for sources in families.values():
        means, counts = scores.loc[sources].mean(), scores.loc[sources].count()
        best = means[counts == len(sources)].max()
        columns.append(
            {
                method: Entry(
                    number(means[method], metric) + (f" ({n})" if n < len(sources) else ""),
                    strong=n == len(sources) and means[method] == best,
                )
                for method, n in counts[counts > 0].items()
            }
        )
    methods = [each.method for each in analysis.standings]
    rows = [
        [starred(method, ranking.incomplete), *(column.get(method, "") for column in columns)]
        for method in methods
    ]
    caption = (
        f"Mean {measure(analysis)} in each family of (n) problems. Bold marks the best among the "
        "methods that have all of them; a mean over (fewer) compares with no other."
    ) + gap_note(methods, ranking.incomplete)
    header = ["Method", *(f"{name} ({len(sources)})" for name, sources in families.items())]
    return Table("families", caption, header, rows)


def control_sentences(analysis: Analysis) -> Iterator[str]:
    if analysis.uninformative:
        yield (
            f"Not counted, since no method leads {analysis.control} there by more than both "
            f"{analysis.margin:g} and a standard error: {listing(analysis.uninformative)}."
        )
    elif analysis.control_always_ties:
        yield f"No method clearly leads {analysis.control} on any data set. All are counted."
    elif analysis.control and analysis.control not in analysis.ranking.by_method:
        yield f"The control, {analysis.control}, was not run, so every data set counts."
