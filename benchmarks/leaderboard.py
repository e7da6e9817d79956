"""Write the results in docs/leaderboard.md, and their diagrams, from the stored tables.

    python benchmarks/leaderboard.py

That fits nothing.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchbed.analysis.analyse import Analysis, analyse
from benchbed.analysis.jobs import mean_over
from benchbed.report.charts.canvas import drawing
from benchbed.report.charts.standings import standings_chart
from benchbed.report.comparison import score_against_time
from benchbed.report.document import Chart, Entry, Table
from benchbed.report.render.markup import to_markdown
from benchbed.report.sections.comparison import rank_entries
from benchbed.report.sections.conclusion import gaps
from benchbed.report.wording import capital, listing, number, p_phrase, score_label
from benchbed.results.leaderboard import load_leaderboard

PAGE = Path(__file__).resolve().parents[1] / "docs" / "leaderboard.md"
#: The metrics that each part shows beside its score.
PARTS = {
    "recovery": ("set_fdr", "set_power", "fit_seconds"),
    "matched": ("fit_seconds",),
    "own": ("n_selected", "fit_seconds"),
}
FIGURES = {"standings": "Standings", "score-by-time": "Score against time"}


def ranks_table(analysis: Analysis, metrics: Sequence[str]) -> Table:
    """A row per method: its ranks on all data sets and on each subset, and then its means."""
    ranking = analysis.ranking
    levels = analysis.conditions.levels if analysis.conditions else ()
    tested = {f"Rank on {len(each.sources)}": each for each in [ranking, *ranking.subsets]}
    first, *subsets = tested.items()
    sizes = [(f"k = {each.value}", each.ranking) for each in levels if each.key == "top_k"]
    ranks = {
        heading: rank_entries(each.comparison)
        for heading, each in [first, *sizes, *subsets]
        if each.comparison
    }
    rows: list[list[Entry | str]] = []
    for method in dict.fromkeys(method for column in ranks.values() for method in column):
        results = ranking.by_method[method]
        means = [""] * (1 + len(metrics))
        if method in ranks[first[0]]:
            means = [
                f"{ranking.source_scores[method].mean():.3f}",
                *(number(mean_over(results, name), analysis.metric(name)) for name in metrics),
            ]
        rows.append([method, *(column.get(method, "") for column in ranks.values()), *means])
    labels = [score_label(analysis), *(analysis.metric(name).label for name in metrics)]
    return Table("", "", ["Method", *ranks, *map(capital, labels)], rows)


def sentences(analysis: Analysis) -> Iterator[str]:
    """The tests, and each of sieve's entries against the best-ranked other method."""
    ranking = analysis.ranking
    if (comparison := ranking.comparison) is None:
        return
    tests = (
        f"{p_phrase(each.decision.p_value)} on {len(each.sources)}"
        for each in [ranking, *ranking.subsets]
        if each.decision.p_value is not None
    )
    yield f"Friedman's test gives {listing(tests)} data sets."
    ours = [method for method in comparison.mean_ranks if method.startswith("sieve")]
    rival = next(method for method in comparison.mean_ranks if method not in ours)
    for method in ours:
        leads = (comparison.scores[method] - comparison.scores[rival]).round(6).sort_values()
        worst = listing(f"{name} ({lead:.2f})" for name, lead in leads[leads < 0][:3].items())
        yield (
            f"Against `{rival}`, `{method}` wins on {sum(leads > 0)} and loses on {sum(leads < 0)}"
            + (f", most on {worst}." if worst else ".")
        )
    yield from gaps(analysis)


def results(name: str, analysis: Analysis) -> str:
    table = to_markdown(ranks_table(analysis, PARTS[name])).partition("\n\n")[0]
    figures = [f"![{title}]({_figure(name, stem)})" for stem, title in FIGURES.items()]
    return "\n\n".join([table, "\n".join(sentences(analysis)), *figures])


def with_results(page: str, analyses: Mapping[str, Analysis]) -> str:
    return re.sub(
        r"(<!-- (\w+): benchmarks/leaderboard.py writes from here -->\n).*?(<!-- to here -->)",
        lambda old: f"{old[1]}{results(old[2], analyses[old[2]])}\n\n{old[3]}",
        page,
        flags=re.DOTALL,
    )


def stored_parts() -> dict[str, Analysis]:
    return {name: analyse(load_leaderboard(name)) for name in PARTS}


def write_page() -> None:
    analyses = stored_parts()
    PAGE.write_text(with_results(PAGE.read_text("utf-8"), analyses), "utf-8")
    for name, analysis in analyses.items():
        with drawing(pdf=False):
            blocks = [standings_chart(analysis), *score_against_time(analysis)]
        for block in blocks:
            if isinstance(block, Chart) and block.name in FIGURES:
                (PAGE.parent / _figure(name, block.name)).write_bytes(block.svg)


def _figure(part: str, stem: str) -> str:
    return f"figures/leaderboard-{part}-{stem}.svg"


if __name__ == "__main__":
    write_page()
