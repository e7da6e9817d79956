"""The figures of a comparison over data sets."""

from collections.abc import Container
from math import ceil
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchbed.analysis.statistics.comparison import Comparison
from benchbed.report.charts import canvas
from benchbed.report.charts.canvas import BLUE, GREY, INK, MAX_METHODS, NARROW, WIDE
from benchbed.report.charts.styles import Styles
from benchbed.report.document import Chart
from benchbed.report.wording import capital, gap_note, shortened, starred


def critical_difference_chart(
    comparison: Comparison, needed: float, incomplete: Container[str]
) -> Chart:
    joined = (
        f"A bar joins methods that Nemenyi's test does not separate at level {comparison.alpha:g}."
        if comparison.methods_differ
        else "One bar joins all methods, because Friedman's test showed no difference."
    )
    caption = f"Mean rank over {len(comparison.scores)} data sets; 1 is best. {joined}"
    caption += gap_note(comparison.mean_ranks, incomplete)
    wide, narrow = (_diagram(comparison, needed, incomplete, each) for each in (False, True))
    svgs = canvas.to_svg(wide), canvas.to_svg(narrow)
    return Chart("critical-difference", caption, *svgs, canvas.to_pdf(wide))


def _diagram(
    comparison: Comparison, needed: float, incomplete: Container[str], narrow: bool
) -> Figure:
    """Demšar's diagram. Vertical positions are in lines of text, downward from the axis."""
    k, ranks = len(comparison.mean_ranks), list(comparison.mean_ranks.values())
    names = [
        shortened(starred(name, incomplete), 20 if narrow else 26) for name in comparison.mean_ranks
    ]
    labels = [f"{name} ({rank:.2f})" for name, rank in zip(names, ranks, strict=True)]
    cliques = comparison.cliques()
    first_label, n_left = 1.2 + 0.5 * len(cliques), k if narrow else ceil(k / 2)
    bottom = first_label + n_left - 0.2
    side = 0.2 + 0.072 * max(map(len, labels))
    width = NARROW if narrow else min(WIDE, 2 * side + (3.6 if k <= 6 else 5))
    span = width - side - (0.15 if narrow else side)

    figure = Figure((width, 0.22 * (bottom + 3.2)))
    axes = figure.add_axes((side / width, 0, span / width, 1))
    axes.set(xlim=(1, max(k, 1 + needed)), ylim=(bottom, -3.2))
    axes.set_axis_off()
    line: dict[str, Any] = {"color": INK, "linewidth": 1, "clip_on": False}
    axes.hlines([0, -2], 1, [k, 1 + needed], **line)
    axes.vlines(range(1, k + 1), -0.3, 0, **line)
    axes.vlines([1, 1 + needed], -2.2, -1.8, **line)
    axes.text(1, -2.4, f"critical difference {needed:.2f}")
    for tick in range(1, k + 1, ceil(k / (4 * span))):
        axes.text(tick, -0.55, str(tick), ha="center", fontsize=8)
    pad = 0.02 * (k - 1)
    for at, (label, rank) in enumerate(zip(labels, ranks, strict=True)):
        left = at < n_left
        x, y = (1 - pad, first_label + at) if left else (k + pad, first_label + k - 1 - at)
        axes.plot([rank, rank, x], [0, y, y], color=GREY, linewidth=1, clip_on=False)
        axes.text(
            x - pad if left else x + pad, y, label, ha="right" if left else "left", va="center"
        )
    for at, (start, end) in enumerate(cliques):
        ends = ranks[start] - pad / 3, ranks[end] + pad / 3
        axes.plot(ends, [0.6 + 0.5 * at] * 2, color=BLUE, linewidth=3, clip_on=False)

    return figure


def box_plots(
    comparison: Comparison, measure: str, incomplete: Container[str], styles: Styles
) -> Chart:
    scores = comparison.scores.iloc[:, :MAX_METHODS]
    n, k = scores.shape
    figure, (axes,) = canvas.panels([""], (6, 0.5 + 0.32 * k))
    values = scores.to_numpy() / canvas.axis_unit(axes.xaxis, scores.to_numpy().ravel())
    axes.boxplot(
        values,
        positions=range(k),
        orientation="horizontal",
        widths=0.6,
        showfliers=False,
        patch_artist=True,
        boxprops={"facecolor": "#f0f2f5", "edgecolor": GREY},
        whiskerprops={"color": GREY},
        capprops={"color": GREY},
        medianprops={"color": INK, "linewidth": 1.5},
    )
    for at, method in enumerate(scores):
        colour = styles[method]["color"] if styles else BLUE
        rows = at + np.linspace(-0.18, 0.18, n)
        axes.plot(values[:, at], rows, ".", color=colour, alpha=0.7, zorder=3)
    canvas.name_rows(axes, [starred(method, incomplete) for method in scores])
    figure.supxlabel(capital(measure.partition(" (")[0]))  # The caption says how it is pooled.
    caption = f"{capital(measure)} over {n} data sets, a dot for each; boxes give the quartiles."
    caption += gap_note(scores, incomplete)
    caption += canvas.cut_note(k, len(comparison.mean_ranks), "methods")
    return canvas.render(figure, "box-plots", caption)
