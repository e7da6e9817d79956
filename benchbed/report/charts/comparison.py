"""The figures and tables of a comparison over data sets."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchbed.analysis.statistics.comparison import MAX_PAIRED_METHODS, Comparison
from benchbed.report.charts.canvas import (
    BLUE,
    GREY,
    INK,
    MAX_METHODS,
    cut_note,
    name_rows,
    panels,
    render,
)
from benchbed.report.document import Block, Chart
from benchbed.report.sections.comparison import pairs_table, ranks_table
from benchbed.report.wording import capital, shortened


def comparison_blocks(comparison: Comparison, measure: str) -> Iterator[Block]:
    n, k = comparison.scores.shape
    if n < 2 or k < 2:
        return
    if comparison.critical_difference is not None and k <= MAX_PAIRED_METHODS:
        yield _critical_difference(comparison, comparison.critical_difference)
    yield _box_plots(comparison, measure)
    yield ranks_table(comparison, measure)
    if comparison.pairs:
        yield pairs_table(comparison)


def _critical_difference(comparison: Comparison, needed: float) -> Chart:
    """Demšar's diagram. Vertical positions are in lines of text, downward from the axis."""
    n, k = comparison.scores.shape
    labels = [f"{shortened(name, 32)} ({rank:.2f})" for name, rank in comparison.mean_ranks.items()]
    ranks = list(comparison.mean_ranks.values())
    cliques = comparison.cliques()
    first_label, n_left = 1.2 + 0.5 * len(cliques), ceil(k / 2)
    bottom = first_label + n_left - 0.2
    side = 0.3 + 0.078 * max(map(len, labels))
    width = 2 * side + (3.6 if k <= 6 else 5)

    figure = Figure((width, 0.22 * (bottom + 3.2)))
    axes = figure.add_axes((side / width, 0, 1 - 2 * side / width, 1))
    axes.set(xlim=(1, max(k, 1 + needed)), ylim=(bottom, -3.2))
    axes.set_axis_off()
    line: dict[str, Any] = {"color": INK, "linewidth": 1, "clip_on": False}
    axes.hlines([0, -2], 1, [k, 1 + needed], **line)
    axes.vlines(range(1, k + 1), -0.3, 0, **line)
    axes.vlines([1, 1 + needed], -2.2, -1.8, **line)
    axes.text(1, -2.4, f"critical difference {needed:.2f}")
    for tick in range(1, k + 1, ceil(k / 20)):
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
        span = ranks[start] - pad / 3, ranks[end] + pad / 3
        axes.plot(span, [0.6 + 0.5 * at] * 2, color=BLUE, linewidth=3, clip_on=False)

    joined = (
        f"A bar joins methods that Nemenyi's test does not separate at level {comparison.alpha:g}."
        if comparison.methods_differ
        else "One bar joins all methods, because Friedman's test showed no difference."
    )
    return render(
        figure, "critical-difference", f"Mean rank over {n} data sets; 1 is best. {joined}"
    )


def _box_plots(comparison: Comparison, measure: str) -> Chart:
    scores = comparison.scores.iloc[:, :MAX_METHODS]
    n, k = scores.shape
    figure, (axes,) = panels([""], 6, 0.5 + 0.32 * k)
    axes.boxplot(
        scores.to_numpy(),
        positions=range(k),
        orientation="horizontal",
        widths=0.6,
        showfliers=False,
        patch_artist=True,
        boxprops={"facecolor": "#e3eff7", "edgecolor": GREY},
        whiskerprops={"color": GREY},
        capprops={"color": GREY},
        medianprops={"color": INK, "linewidth": 1.5},
    )
    rows = np.arange(k) + np.linspace(-0.18, 0.18, n)[:, None]
    axes.plot(scores.to_numpy().ravel(), rows.ravel(), ".", color=BLUE, alpha=0.7, zorder=3)
    name_rows(axes, list(scores.columns))
    axes.set_xlabel(capital(measure))
    caption = f"{capital(measure)} over {n} data sets, a dot for each; boxes give the quartiles."
    return render(figure, "box-plots", caption + cut_note(k, len(comparison.mean_ranks), "methods"))
