"""The chart that opens a comparison over data sets."""

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.statistics.ratings import CENTRE
from benchbed.report.charts import canvas
from benchbed.report.charts.styles import study_styles
from benchbed.report.document import Chart
from benchbed.report.sections.conditions import measure
from benchbed.report.sections.standings import GAMES
from benchbed.report.wording import gap_note, level, starred

_MAX_ROWS = 60


def standings_chart(analysis: Analysis) -> Chart:
    """A row for each method. Its rows also serve as the key to the other charts."""
    shown, styles = analysis.standings[:_MAX_ROWS], study_styles(analysis)
    incomplete, total = analysis.ranking.incomplete, max(each.datasets for each in shown)
    figure, (axes,) = canvas.panels([""], (6.5, 0.6 + 0.22 * len(shown)))
    names = []
    for at, each in enumerate(shown):
        style = styles[each.method]
        if each.interval:
            axes.plot(each.interval, [at, at], color=style["color"], linewidth=1, alpha=0.6)
        axes.plot(each.rating, at, **style, linestyle="")
        name = starred(each.method, incomplete)
        names.append(name if each.datasets == total else f"{name} ({each.datasets})")
    canvas.name_rows(axes, names)
    axes.axvline(CENTRE, color=canvas.GREY, linestyle="--", linewidth=0.8)
    axes.margins(x=0.06)
    figure.supxlabel("Elo rating (higher is better)")
    caption = f"Ratings by {measure(analysis)} on {total} data sets"
    if any(each.interval for each in shown):
        caption += f", with {level(analysis.alpha)} bootstrap intervals"
    caption += f". {GAMES}"
    if any(each.datasets < total for each in shown):
        caption += " A method marked (n) has only so many data sets."
    caption += gap_note((each.method for each in shown), incomplete)
    caption += canvas.cut_note(len(shown), len(analysis.standings), "methods")
    return canvas.render(figure, "standings", caption)
