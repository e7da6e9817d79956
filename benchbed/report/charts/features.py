"""Figures of single features: how often each was selected, and what weight it has."""

from collections.abc import Sequence

import numpy as np
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from benchbed.analysis.features import STEADY, leading_features, role
from benchbed.analysis.jobs import JobResult
from benchbed.report.charts import canvas
from benchbed.report.charts.canvas import BLUE, GREEN, INK, ORANGE, name_rows, panels, render
from benchbed.report.document import Chart
from benchbed.report.wording import GAP_NOTE, listing, starred

MAX_BARS = 20
_MAX_FREQUENCY_PANELS = 6
_ROLE_COLOURS = {"true": BLUE, "copy": GREEN, "noise": ORANGE, "": BLUE}


def frequency_chart(results: Sequence[JobResult]) -> Chart | None:
    """For jobs on one data set that all select."""
    info, dataset = results[0].info, results[0].dataset
    shown, more = leading_features(results, MAX_BARS)
    if not shown or len(results) > _MAX_FREQUENCY_PANELS:
        return None
    names = [info.features[at] for at in shown]
    roles = [role(info, name) for name in names]
    incomplete = {result.method for result in results if not result.complete}
    titles = [starred(result.method, incomplete) for result in results]
    width = 5 if len(results) == 1 else 2.6
    figure, grid = panels(titles, (width, 0.6 + 0.18 * len(shown)), sharey=True)
    for axes, result in zip(grid, results, strict=True):
        colours = [_ROLE_COLOURS[name] for name in roles]
        axes.barh(range(len(shown)), result.frequencies[shown], 0.7, color=colours)
        if not result.answered:
            axes.axvline(STEADY, color=INK, linestyle="--", linewidth=0.8)
        axes.set(xlim=(0, 1.02), xticks=[0, 0.5, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        name_rows(axes, names)
    figure.supxlabel("Splits that selected the feature")
    legend = {name: Patch(color=c) for name, c in _ROLE_COLOURS.items() if name and name in roles}
    caption = f"Selection frequencies on {dataset}."
    if not results[0].answered:
        caption += f" The dashed line is at {STEADY:.0%}."
    if more:
        caption += f" features.csv has {more:,} more."
    if incomplete:
        caption += GAP_NOTE
    return render(figure, f"frequency-{dataset}", caption, legend)


def ranking_chart(results: Sequence[JobResult]) -> Chart | None:
    """The highest scores of jobs that rank features without selecting any."""
    ranking = [r for r in results if not (r.selects or r.info.roles_vary)]
    ranking = [r for r in ranking if np.isfinite(r.feature_scores).any()]
    if not ranking:
        return None
    shown = ranking[:4]
    n_bars = min(MAX_BARS, max(len(result.feature_scores) for result in shown))
    figure, grid = panels(canvas.job_titles(shown), (4, 0.5 + 0.18 * n_bars), columns=2)
    for axes, result in zip(grid, shown, strict=True):
        order = np.argsort(-result.feature_scores, kind="stable")[:MAX_BARS]
        scores = result.feature_scores[order]
        axes.barh(range(len(order)), scores / canvas.axis_unit(axes.xaxis, scores), 0.7, color=BLUE)
        name_rows(axes, [result.info.features[at] for at in order])
    figure.supxlabel("Mean score")
    caption = f"The features that {listing(dict.fromkeys(r.method for r in shown))} scored highest."
    if not all(result.complete for result in shown):
        caption += GAP_NOTE
    return render(figure, "ranking", caption + canvas.cut_note(len(shown), len(ranking), "jobs"))
