"""Write the results in docs/measurements/leaderboard.md, and their charts, from the stored tables.

    python benchmarks/leaderboard.py

That fits nothing.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean

from benchbed.analysis.analyse import Analysis, analyse
from benchbed.analysis.calibration import POWER, REALISED
from benchbed.analysis.jobs import mean_over
from benchbed.report.charts.canvas import drawing
from benchbed.report.charts.power import power_charts
from benchbed.report.charts.standings import standings_chart
from benchbed.report.document import Entry, Table
from benchbed.report.render.markup import to_markdown
from benchbed.report.sections.standings import families_table, rating_range
from benchbed.report.wording import capital, listing, number, score_label, seconds, starred
from benchbed.results.leaderboard import load_leaderboard
from benchbed.results.study import Variant

PAGE = Path(__file__).resolve().parents[1] / "docs" / "measurements" / "leaderboard.md"
FIGURES = PAGE.parents[1] / "figures"
#: The metrics that each part shows beside its score.
PARTS = {
    "outside": ("set_fdr", "set_power", "interaction_recall", "interaction_fdr"),
    "error_control": (),
    "recovery": ("set_fdr", "set_power"),
    "matched": ("stability",),
    "own": ("n_selected", "stability"),
}
OURS, MAX_LOSSES = "sieve", 4


def losses(analysis: Analysis) -> Iterator[str]:
    """Where sieve loses most, and whom it stands behind."""
    ranking, by_kind = analysis.ranking, analysis.at_fdr is not None
    names = {result.dataset: _name(result.job.dataset, by_kind) for result in ranking.results}
    everywhere = [m for m, results in ranking.by_method.items() if len(results) == len(names)]
    # A mean over a kind of problem needs all its tables.
    scores = ranking.score_table[everywhere] if by_kind else ranking.score_table
    scores = scores.rename(index=names).groupby(level=0).mean(skipna=False)
    rivals = scores.drop(columns=[name for name in scores if name.startswith(OURS)])
    gaps = (rivals.max(axis=1) - scores[OURS]).round(3).sort_values(ascending=False, kind="stable")
    worst = (
        f"`{name}` ({scores[OURS][name]:.2f}; `{rivals.loc[name].idxmax()}` "
        f"{rivals.loc[name].max():.2f})"
        for name in gaps[gaps > 0].index[:MAX_LOSSES]
    )
    if count := int((gaps > 0).sum()):
        among = f"{count} of {len(gaps)} {'kinds of problem' if by_kind else 'data sets'}"
        yield f"Some rival beats `{OURS}` on {among}, most on {listing(worst)}."
    methods = [each.method for each in analysis.standings]
    ahead = [f"`{name}`" for name in methods[: methods.index(OURS)]]
    place = f"By rating it is number {len(ahead) + 1} of {len(methods)}"
    yield f"{place}, behind {listing(ahead, 4)}." if ahead else f"{place}."
    if analysis.uninformative:
        yield f"Not counted: {listing(f'`{name}`' for name in analysis.uninformative)}."


def _name(dataset: Variant, by_kind: bool) -> str:
    """Of its table, or else of its other settings."""
    if by_kind:
        return " ".join(f"{key}={value}" for key, value in dataset.swept.items() if key != "base")
    return f"{dataset.name} {dataset.swept.get('base', '')}".removeprefix("planted").strip()


def ratings_table(part: str, analysis: Analysis) -> Table:
    ranking, rows = analysis.ranking, []
    for each in analysis.standings:
        results = ranking.by_method[each.method]
        scores = [
            result.score for result in results if result.complete and result.score is not None
        ]
        rows.append(
            [
                starred(each.method, ranking.incomplete),
                f"{each.rating:.0f}",
                rating_range(each),
                str(each.datasets),
                f"{fmean(scores):.3f}" if scores else "",
                *(number(mean_over(results, name), analysis.metric(name)) for name in PARTS[part]),
                seconds(mean_over(results, "fit_seconds")),
            ]
        )
    labels = [score_label(analysis), *(analysis.metric(name).label for name in PARTS[part])]
    header = ["Method", "Rating", "Interval", "Data sets", *map(capital, labels), "Seconds"]
    return Table("", "", header, rows)


def levels_table(analysis: Analysis) -> Table | None:
    points = {(each.method, each.requested): each for each in analysis.calibration}
    levels = sorted({level for _, level in points})

    def entry(method: str, level: float) -> Entry:
        point = points[method, level]
        return Entry(f"{point.means[REALISED]:.3f}, {point.means[POWER]:.2f}", strong=point.exceeds)

    rows: list[list[Entry | str]] = [
        [each.method, *(entry(each.method, level) for level in levels)]
        for each in analysis.standings
        if (each.method, levels[0] if levels else None) in points
    ]
    header = ["Realised FDR, power", *(f"At {level:g}" for level in levels)]
    return Table("", "", header, rows) if rows else None


def results(part: str, analysis: Analysis) -> str:
    tables = ratings_table(part, analysis), families_table(analysis), levels_table(analysis)
    figure = f"![{analysis.study.title}](../figures/leaderboard-{part}.svg)"
    shown = (to_markdown(table).partition("\n\n")[0] for table in tables if table)
    return "\n\n".join(["\n".join(losses(analysis)), figure, *shown])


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
            chart = next(power_charts(analysis)) if analysis.at_fdr else standings_chart(analysis)
        (FIGURES / f"leaderboard-{name}.svg").write_bytes(chart.svg)


if __name__ == "__main__":
    write_page()
