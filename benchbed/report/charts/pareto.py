"""The figures of a method that returns a `pareto_front` table. No other module knows of it."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from benchbed.analysis.jobs import JobResult
from benchbed.report.charts import canvas
from benchbed.report.charts.canvas import (
    BLUE,
    GREY,
    INK,
    MARKER,
    ORANGE,
    job_titles,
    panels,
    render,
)
from benchbed.report.charts.features import MAX_BARS
from benchbed.report.document import Chart
from benchbed.report.wording import listing, shortened


def pareto_charts(results: Sequence[JobResult]) -> Iterator[Chart]:
    """The front and the feature weights of each job that traces a Pareto set."""
    fronts = {}
    for result in results:
        traced = (np.asarray(cell.extras.get("pareto_front", ()), float) for cell in result.cells)
        if (front := next((each for each in traced if each.shape[1:] == (4,)), None)) is not None:
            fronts[result] = front
    if not fronts:
        return
    shown = list(fronts)[: canvas.MAX_PANELS]
    note = canvas.cut_note(len(shown), len(fronts), "jobs")
    methods = listing(dict.fromkeys(result.method for result in shown), 3)

    figure, grid = panels(job_titles(shown))
    handles = {}
    for axes, result in zip(grid, shown, strict=True):
        complexity, training, validation, chosen = fronts[result].T
        unit = canvas.axis_unit(axes.yaxis, [*training, *validation])
        training, validation = training / unit, validation / unit
        # With two bounds, a point on the front need not be the best at its total complexity.
        order = np.argsort(complexity, kind="stable")
        best = np.fmin.accumulate(training[order])
        axes.plot(complexity[order], best, color=BLUE, linewidth=1, drawstyle="steps-post")
        (handles["training"],) = axes.plot(complexity, training, "o", color=BLUE, ms=3, **MARKER)
        (handles["validation"],) = axes.plot(complexity, validation, "s", color=ORANGE, **MARKER)
        (handles["chosen"],) = axes.plot(
            complexity[chosen > 0], validation[chosen > 0], "o", color=INK, ms=11, **MARKER
        )
        axes.locator_params(nbins=4)
        if canvas.is_geometric(np.unique(complexity).tolist()):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_locator(NullLocator())
        axes.grid()
    figure.supxlabel("Complexity")
    figure.supylabel("Error")
    caption = f"The Pareto front of {methods} on the first split, and the model chosen from it."
    yield render(figure, "pareto-front", caption + note, handles)

    if weighted := [result for result in shown if np.isfinite(result.feature_scores).any()]:
        figure, grid = panels(job_titles(weighted))
        for axes, result in zip(grid, weighted, strict=True):
            _weight_bars(axes, result)
        figure.supylabel("Mean weight")
        caption = (
            f"The weight that {methods} gave each feature, averaged over splits. "
            "Blue features were selected in most splits."
        )
        if any(len(result.feature_scores) > MAX_BARS for result in weighted):
            caption += " Wide tables are labelled by 0-based position."
        yield render(figure, "feature-weights", caption + note)


def _weight_bars(axes: Axes, result: JobResult) -> None:
    names, weights = result.info.features, result.feature_scores
    weights = weights / canvas.axis_unit(axes.yaxis, weights)
    positions = np.arange(len(names))
    colours = np.where(result.frequencies > 0.5, BLUE, GREY)
    if len(names) <= MAX_BARS:
        axes.bar(positions, weights, color=colours)
        upright = len(names) * max(map(len, names)) <= 30
        labels = [shortened(name, 10) for name in names]
        axes.set_xticks(positions, labels, rotation=0 if upright else 90)
    else:
        drawn = np.nan_to_num(weights) != 0
        thickness = max(0.5, 130 / len(names))
        axes.vlines(positions[drawn], 0, weights[drawn], colours[drawn], linewidth=thickness)
        axes.set_xlim(-1, len(names))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set_ylim(bottom=min(0, np.nanmin(weights)))
    axes.locator_params(axis="y", nbins=4)
