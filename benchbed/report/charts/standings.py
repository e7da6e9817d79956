"""The chart that opens a comparison over data sets."""

from matplotlib.ticker import PercentFormatter

from benchbed.analysis.analyse import Analysis
from benchbed.report.charts import canvas
from benchbed.report.charts.styles import study_styles
from benchbed.report.document import Chart
from benchbed.report.sections.conditions import measure
from benchbed.report.wording import gap_note, level, starred

_MAX_ROWS = 60


def standings_chart(analysis: Analysis) -> Chart:
    """A row for each method. Its rows also serve as the key to the other charts."""
    shown, styles = analysis.standings[:_MAX_ROWS], study_styles(analysis)
    incomplete, total = analysis.ranking.incomplete, shown[0].datasets
    figure, (axes,) = canvas.panels([""], (6.5, 0.6 + 0.22 * len(shown)))
    names = []
    for at, each in enumerate(shown):
        style = styles[each.method]
        if each.interval:
            axes.plot(each.interval, [at, at], color=style["color"], linewidth=1, alpha=0.6)
        axes.plot(each.win_rate, at, **style, linestyle="")
        name = starred(each.method, incomplete)
        names.append(name if each.ranked else f"{name} ({each.datasets})")
    canvas.name_rows(axes, names)
    axes.axvline(0.5, color=canvas.GREY, linestyle="--", linewidth=0.8)
    axes.set(xlim=(-0.02, 1.02), xticks=[0, 0.25, 0.5, 0.75, 1])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.supxlabel("Share of the other methods beaten")
    caption = (
        f"How many of the other methods each beats in {measure(analysis)}: the mean over {total} "
        f"data sets, with its {level(analysis.alpha)} interval. A tie counts half."
    )
    if (n_ranked := sum(each.ranked for each in shown)) < len(shown):
        axes.axhline(n_ranked - 0.5, color=canvas.INK, linewidth=0.6)
        caption += (
            " The methods below the line have only (n) of the data sets, and are set against "
            "those above it there."
        )
    caption += gap_note((each.method for each in shown), incomplete)
    caption += canvas.cut_note(len(shown), len(analysis.standings), "methods")
    return canvas.render(figure, "standings", caption)
