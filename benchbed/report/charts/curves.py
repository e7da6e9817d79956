"""Curves over a swept parameter."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import isnan, nan
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.curves import Curves, Line
from benchbed.analysis.features import role
from benchbed.analysis.jobs import JobResult
from benchbed.analysis.published import same_data
from benchbed.metrics import Metric
from benchbed.report.charts import canvas
from benchbed.report.charts.canvas import MAX_METHODS, MAX_PANELS, cut_note, panels, render
from benchbed.report.document import Chart
from benchbed.report.wording import capital, level, shortened

_MAX_PARAMETERS = 3
_MAX_NOISE_FEATURES = 4
#: More bands than this hide the lines.
_MAX_BANDS = 4

Styles = Mapping[str, Mapping[str, Any]]


def curve_charts(analysis: Analysis) -> Iterator[Chart | str]:
    if analysis.calibration and len(analysis.by_dataset) > MAX_PANELS:
        return  # The calibration figures already give the mean over these problems.
    study, published = analysis.study, analysis.study.published
    leading = [*analysis.score_metrics, *(figure.metric for figure in published)]
    # Of the many scores of predictions: each task's own, and those that the user added.
    usual = [*(r.info.task.default_metric for r in analysis.results), *study.further_metrics]
    names = dict.fromkeys([*leading, *usual, *analysis.measured("selection", "sets", "cost")])
    for curves in analysis.curves[:_MAX_PARAMETERS]:
        lines = [name for panel in curves.panels.values() for name in panel]
        styles = canvas.method_styles(dict.fromkeys([*lines, *(p.method for p in published)]))
        if chart := _noise_chart(curves, styles):
            yield chart
        for metric in map(analysis.metric, names):
            if chart := _metric_chart(analysis, curves, metric, styles):
                title = f"{capital(metric.label)} against {curves.key}"
                yield replace(chart, folded="" if metric.name in leading else title)
    yield cut_note(_MAX_PARAMETERS, len(analysis.curves), "swept parameters").strip()


def _metric_chart(
    analysis: Analysis, curves: Curves, metric: Metric, styles: Styles
) -> Chart | None:
    name = metric.name
    usable = {
        title: lines
        for title, lines in curves.panels.items()
        if any(sum(name in r.means for r in line.values()) > 1 for line in lines.values())
    }
    # Named settings have no order to follow, and the tables already hold their other metrics.
    if not usable or not (curves.numeric or name in analysis.score_metrics):
        return None
    shown = list(usable)[:MAX_PANELS]
    figure, grid = _panels(shown, curves, same_scale=metric.bounds == (0, 1))
    handles: dict[str, Any] = {}
    marks: dict[str, Any] = {}
    for axes, lines in zip(grid, usable.values(), strict=False):
        means = {r: r.means.get(name, nan) for line in lines.values() for r in line.values()}
        unit = 1.0 if metric.bounds == (0, 1) else canvas.axis_unit(axes.yaxis, means.values())
        handles |= _plot(axes, curves, lines, styles, means.__getitem__, unit)
        if len(lines) <= _MAX_BANDS and curves.numeric:
            for label, line in lines.items():
                ends = [line[x].interval(name, analysis.alpha) or (nan, nan) for x in sorted(line)]
                if not np.isnan(ends).all():
                    band = {"color": styles[label]["color"], "alpha": 0.12, "linewidth": 0}
                    axes.fill_between(sorted(line), *np.divide(ends, unit).T, **band)
        for method, x, y in _published(analysis, curves, lines, name):
            style = {**styles[method], "markersize": 13, "markeredgewidth": 2.5, "alpha": 0.45}
            (marks[f"{method}, published"],) = axes.plot(x, y / unit, **style, linestyle="")
    figure.supylabel(capital(metric.label))
    caption = f"{capital(metric.label)} against {curves.key}."
    if any(axes.collections for axes in grid):
        caption += f" Bands are {level(analysis.alpha)} intervals."
    if marks:
        caption += " Large pale marks are published figures."
    caption += cut_note(len(shown), len(usable), "panels") + _lines_note(curves)
    return render(figure, f"{name}-by-{curves.key}", caption, handles | marks)


def _noise_chart(curves: Curves, styles: Styles) -> Chart | None:
    """The selection rate of each noise feature, where there are few enough to draw."""
    plots = []
    for name, lines in curves.panels.items():
        selecting = {k: line for k, line in lines.items() if any(r.selects for r in line.values())}
        infos = {r.dataset: r.info for line in selecting.values() for r in line.values()}.values()
        if infos and all(info.roles for info in infos):
            noise = {tuple(f for f in i.features if role(i, f) == "noise") for i in infos}
            if len(noise) == 1 and len(features := noise.pop()) <= _MAX_NOISE_FEATURES:
                plots += [(name, feature, selecting) for feature in features]
    if not plots:
        return None
    shown = plots[:MAX_PANELS]
    figure, grid = _panels([f"{feature} of {name}" for name, feature, _ in shown], curves, True)
    handles: dict[str, Any] = {}
    for axes, (_, feature, selecting) in zip(grid, shown, strict=True):
        handles |= _plot(axes, curves, selecting, styles, partial(_frequency, feature))
        axes.set_ylim(-0.04, 1.04)
    figure.supylabel("Selection rate")
    caption = f"How often each noise feature was selected, against {curves.key}. Lower is better."
    caption += cut_note(len(shown), len(plots), "panels") + _lines_note(curves)
    return render(figure, f"noise-selection-by-{curves.key}", caption, handles)


def _frequency(feature: str, result: JobResult) -> float:
    return float(result.frequencies[result.info.features.index(feature)])


def _lines_note(curves: Curves) -> str:
    lines = [line for panel in curves.panels.values() for line in panel.values()]
    note = cut_note(MAX_METHODS, max(map(len, curves.panels.values())), "lines")
    if not all(result.complete for line in lines for result in line.values()):
        note += " Splits that failed or were skipped are left out, and can break a line."
    return note


def _panels(titles: Sequence[str], curves: Curves, same_scale: bool) -> tuple[Figure, list[Axes]]:
    figure, grid = panels(titles, sharey=same_scale)
    values = curves.values
    for axes in grid:
        if not curves.numeric:
            labels = [shortened(value, 14) for value in values]
            axes.set_xticks(range(len(values)), labels, rotation=90 if len(values) > 3 else 0)
            axes.set_xlim(-0.5, len(values) - 0.5)
        elif canvas.is_geometric(values):
            axes.set_xscale("log")
            ticks = _spaced(values)
            axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
            axes.xaxis.set_minor_locator(NullLocator())
        elif all(isinstance(value, int) for value in values):
            axes.locator_params(axis="x", integer=True)
        axes.locator_params(axis="y", nbins=5)
        axes.grid()
    figure.supxlabel(curves.key)
    return figure, grid


def _spaced(values: Sequence[float]) -> list[float]:
    """At most seven of the values, far enough apart on a log axis to be labelled."""
    ratio = (values[-1] / values[0]) ** (1 / 6)
    ticks = [values[-1]]
    for value in reversed(values):
        if value * ratio <= ticks[-1]:
            ticks.append(value)
    return ticks


def _plot(
    axes: Axes,
    curves: Curves,
    lines: Mapping[str, Line],
    styles: Styles,
    height: Callable[[JobResult], float],
    unit: float = 1.0,
) -> dict[str, Any]:
    handles = {}
    for label, line in list(lines.items())[:MAX_METHODS]:
        points = [
            (value if curves.numeric else at, height(line[value]) / unit)
            for at, value in enumerate(curves.values)
            if value in line
        ]
        if any(not isnan(y) for _, y in points):
            style = {**styles[label], "linestyle": "-" if curves.numeric else ":"}
            (handles[label],) = axes.plot(*zip(*points, strict=True), **style, linewidth=1.2)
    return handles


def _published(
    analysis: Analysis, curves: Curves, lines: Mapping[str, Line], metric: str
) -> Iterator[tuple[str, float, float]]:
    """The figures that belong to one value of the parameter. Means over it are not marks."""
    jobs = {value: result.job for line in lines.values() for value, result in line.items()}
    for figure in analysis.study.published:
        if figure.metric == metric and figure.where.get(curves.key) is not None:
            for at, value in enumerate(curves.values):
                if curves.side == "dataset" and value in jobs and same_data(figure, jobs[value]):
                    yield figure.method, value if curves.numeric else at, figure.value
