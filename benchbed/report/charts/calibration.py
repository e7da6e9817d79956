"""The realised false discovery rate, and power, against the requested rate."""

from collections.abc import Iterator
from typing import Any

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.calibration import POWER, REALISED
from benchbed.report.charts.canvas import GREY, MAX_METHODS, cut_note, panels, render
from benchbed.report.charts.styles import study_styles
from benchbed.report.document import Chart
from benchbed.report.sections.calibration import averaged_over
from benchbed.report.wording import gap_note, level, starred

_FIGURES = {
    REALISED: (
        "calibration",
        "Realised FDR",
        "The share of findings with no true feature, against the rate requested. A method keeps "
        "the rate on or below the dashed diagonal.",
    ),
    POWER: (
        "power",
        "Power",
        "The share of true features found, where a set of k features counts 1/k. Compare it "
        "between methods that keep the rate.",
    ),
}


def calibration_charts(analysis: Analysis) -> Iterator[Chart]:
    methods = list(dict.fromkeys(point.method for point in analysis.calibration))
    levels = sorted({point.requested for point in analysis.calibration})
    styles = study_styles(analysis)
    incomplete = {point.method for point in analysis.calibration if not point.complete}
    right = 1.1 * levels[-1] or 1
    for metric, (name, label, caption) in _FIGURES.items():
        if not (points := [point for point in analysis.calibration if metric in point.means]):
            continue
        figure, (axes,) = panels([""])
        handles: dict[str, Any] = {}
        for method in methods[:MAX_METHODS]:
            style = styles[method]
            own = [point for point in points if point.method == method]
            x, y = [point.requested for point in own], [point.means[metric] for point in own]
            (handles[starred(method, incomplete)],) = axes.plot(x, y, **style)
            if own and all(metric in point.intervals for point in own):
                low, high = zip(*(point.intervals[metric] for point in own), strict=True)
                axes.fill_between(x, low, high, color=style["color"], alpha=0.12, linewidth=0)
        if metric == REALISED:
            (handles["as requested"],) = axes.plot([0, right], [0, right], "--", color=GREY)
        axes.set(xlabel="Requested FDR", ylabel=label, xlim=(0, right))
        axes.set_ylim(0, axes.get_ylim()[1] if metric == REALISED else 1)
        if len(levels) <= 4:
            axes.set_xticks([0, *levels], [f"{value:g}" for value in (0, *levels)])
        axes.grid()
        caption += f" {averaged_over(points)}"
        if axes.collections:
            caption += f" Bands are {level(analysis.alpha)} intervals."
        caption += gap_note(methods, incomplete) + cut_note(MAX_METHODS, len(methods), "methods")
        yield render(figure, name, caption, handles)
