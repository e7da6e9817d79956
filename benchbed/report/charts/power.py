"""Power against the realised false discovery rate."""

from collections.abc import Iterator, Sequence
from typing import Any

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.calibration import REQUESTED
from benchbed.analysis.power import PowerCurve
from benchbed.report.charts import canvas
from benchbed.report.charts.styles import study_styles
from benchbed.report.document import Chart
from benchbed.report.wording import count, gap_note, listing, starred


def power_charts(analysis: Analysis) -> Iterator[Chart]:
    """Over all the problems, and then with a panel for each group of like ones."""
    curves = analysis.power_curves
    if overall := [curve for curve in curves if not curve.group]:
        most = max(curve.problems for curve in overall)
        over = f"as means over {count(most, 'problem')}"
        if fewer := [f"{c.method} over {c.problems}" for c in overall if c.problems < most]:
            over += f" ({listing(fewer)})"
        yield _chart(analysis, overall, "power-by-fdr", over)
    if grouped := [curve for curve in curves if curve.group]:
        yield _chart(analysis, grouped, "power-by-fdr-and-problem", "for each kind of problem")


def _chart(analysis: Analysis, curves: Sequence[PowerCurve], name: str, over: str) -> Chart:
    styles, groups = study_styles(analysis), list(dict.fromkeys(curve.group for curve in curves))
    methods = [method for method in styles if any(curve.method == method for curve in curves)]
    shown, is_single = methods[: canvas.MAX_METHODS], len(groups) == 1
    incomplete = {curve.method for curve in curves if not curve.complete}
    figure, grid = canvas.panels(
        groups[: canvas.MAX_PANELS], (6.5, 3.6) if is_single else (3.8, 2.3), 2, sharex=True
    )
    handles: dict[str, Any] = {}
    for axes, group in zip(grid, groups, strict=False):
        own = {curve.method: curve for curve in curves if curve.group == group}
        for method in filter(own.get, shown):
            _, rates, powers = zip(*own[method].points, strict=True)
            style = {**styles[method], "linewidth": 1.6}
            if own[method].along != REQUESTED:
                style |= {"linewidth": 1, "linestyle": "--", "markersize": 4}
            (handles[starred(method, incomplete)],) = axes.plot(rates, powers, **style)
        if analysis.at_fdr is not None:
            axes.axvline(analysis.at_fdr, color=canvas.GREY, linestyle=":")
        axes.set_ylim(bottom=0)
        axes.tick_params(labelbottom=True)
        axes.locator_params(nbins=5)
        axes.grid()
    grid[0].set_xlim(left=0)
    figure.supxlabel("Realised FDR")
    figure.supylabel("Power")
    levels = sorted({p[0] or 0 for c in curves if c.along == REQUESTED for p in c.points})
    caption = f"Power against the share of false findings, {over}. The upper left is best."
    if levels:
        caption += f" Solid lines join the requested levels {listing(f'{x:g}' for x in levels)}."
    if any(curve.along != REQUESTED for curve in curves):
        caption += " Dashed lines join the sizes of a method that only ranks."
    caption += gap_note(shown, incomplete) + canvas.cut_note(len(shown), len(methods), "methods")
    caption += canvas.cut_note(len(grid), len(groups), "panels")
    return canvas.render(figure, name, caption, handles, tallest=3.2 if is_single else 2.3)
