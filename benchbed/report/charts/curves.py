"""Curves over a swept parameter."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
from benchbed.analysis.ranking import SOURCE_KEYS
from benchbed.metrics import Metric
from benchbed.report.charts import canvas
from benchbed.report.charts.canvas import MAX_PANELS, cut_note, panels, render
from benchbed.report.charts.styles import Styles, study_styles
from benchbed.report.document import Chart
from benchbed.report.sections.conditions import pooled
from benchbed.report.wording import (
    capital,
    count,
    gap_note,
    level,
    listing,
    score_label,
    shortened,
    starred,
)
from benchbed.results.labels import SIZE

_MAX_PARAMETERS = 3
_MAX_NOISE_FEATURES = 4
#: More bands than this hide the lines.
_MAX_BANDS = 4


def curve_charts(analysis: Analysis) -> Iterator[Chart | str]:
    """The first is of the score."""
    if analysis.calibration and len(analysis.by_dataset) > MAX_PANELS:
        return  # The calibration figures already give the mean over these problems.
    study, styles = analysis.study, study_styles(analysis)
    leading = [*analysis.score_metrics, *(figure.metric for figure in study.published)]
    # Of the many scores of predictions: each task's own, and those that the user added.
    usual = [*(r.info.task.default_metric for r in analysis.results), *study.further_metrics]
    for curves in analysis.curves[:_MAX_PARAMETERS]:
        # One fit serves every size.
        kinds = ("selection", "sets") if curves.key == SIZE else ("selection", "sets", "cost")
        names = list(dict.fromkeys([*leading, *usual, *analysis.measured(*kinds)]))
        # Named settings have no order to follow, and the tables hold their other metrics.
        names = names if curves.numeric else analysis.score_metrics
        crowded = len(curves.panels) > MAX_PANELS or len(curves.lines) > canvas.MAX_IN_LEGEND
        if crowded and curves.side == "dataset" and curves.key in SOURCE_KEYS:
            continue  # Its values are data sets, which the comparison shows better.
        if crowded and (chart := _pooled_chart(analysis, curves, None, styles)):
            yield chart
            names = [name for name in names if name not in analysis.score_metrics]
        else:
            crowded = False
        for metric in map(analysis.metric, names):
            if chart := (_pooled_chart if crowded else _metric_chart)(
                analysis, curves, metric, styles
            ):
                title = f"{capital(metric.label)} against {curves.key}"
                yield replace(chart, folded="" if metric.name in leading else title)
        if chart := _noise_chart(curves, styles):
            yield chart
    yield cut_note(_MAX_PARAMETERS, len(analysis.curves), "swept parameters").strip()


def _pooled_chart(
    analysis: Analysis, curves: Curves, metric: Metric | None, styles: Styles
) -> Chart | None:
    """One panel of means over the data sets, with each line named at its end. None is the score."""
    lower = metric.lower_is_better if metric else analysis.lower_is_better
    found = curves.pooled(metric.name if metric else None, lower)
    lines = dict(list(found.means.items())[: canvas.MAX_NAMED])
    if not any(len(line) > 1 for line in lines.values()):
        return None
    metrics = [metric] if metric else list(map(analysis.metric, analysis.score_metrics))
    label, height = metric.label if metric else score_label(analysis), 2.4 + 0.14 * len(lines)
    figure, (axes,) = _panels([""], curves, False, (6.5, height))
    unit = _scale(axes, metrics[0], [y for line in lines.values() for y in line.values()])
    ends = {}
    for at, (name, line) in enumerate(lines.items()):
        points = _points(curves, {value: y / unit for value, y in line.items()})
        axes.plot(*zip(*points, strict=True), **_line_style(curves, styles[name]), zorder=40 - at)
        ends[starred(name, curves.incomplete)] = points[-1], styles[name]["color"]
    canvas.name_points(axes, ends)
    figure.supylabel(capital(label))
    over = found.panels[0] if len(found.panels) == 1 else ""
    caption = f"{capital(label)} against {curves.key}"
    caption += (
        f", on {over}." if over else f": the mean over {count(len(found.panels), 'problem')}."
    )
    if found.left_out:
        caption += f" Left out for lacking too many of them: {listing(found.left_out)}."
    if len(lines) < len(found.means):
        caption += f" The best {len(lines)} of {len(found.means):,} lines are drawn."
    caption += gap_note(lines, curves.incomplete)
    name = f"{metrics[0].name if len(metrics) == 1 else 'score'}-by-{curves.key}"
    return pooled(render(figure, name, caption, tallest=height), analysis, curves.key)


def _is_time(metric: Metric) -> bool:
    return metric.kind == "cost" and not metric.is_count


def _scale(axes: Axes, metric: Metric, values: Iterable[float]) -> float:
    """Set up the vertical axis, and return what to divide the values by."""
    known = [value for value in values if not isnan(value)]
    if _is_time(metric) and max(known, default=0) > 5 * min(known, default=0) > 0:
        canvas.log_scale(axes.yaxis)
        return 1.0
    return 1.0 if metric.bounds == (0, 1) else canvas.axis_unit(axes.yaxis, known)


def _metric_chart(
    analysis: Analysis, curves: Curves, metric: Metric, styles: Styles
) -> Chart | None:
    """A panel for each data set."""
    name = metric.name
    usable = {
        title: lines
        for title, lines in curves.panels.items()
        if any(sum(name in r.means for r in line.values()) > 1 for line in lines.values())
    }
    if not usable:
        return None
    shown = list(usable)[:MAX_PANELS]
    is_time = _is_time(metric)
    figure, grid = _panels(shown, curves, same_scale=is_time or metric.bounds == (0, 1))
    means = {
        title: {r: r.means.get(name, nan) for line in usable[title].values() for r in line.values()}
        for title in shown
    }
    every = [mean for each in means.values() for mean in each.values()]
    handles: dict[str, Any] = {}
    marks: dict[str, Any] = {}
    for axes, title in zip(grid, shown, strict=True):
        lines, own = usable[title], means[title]
        unit = _scale(axes, metric, every if is_time else own.values())
        handles |= _plot(axes, curves, lines, styles, own.__getitem__, unit)
        if len(lines) <= _MAX_BANDS and curves.numeric and axes.get_yscale() != "log":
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
    chart = render(figure, f"{name}-by-{curves.key}", caption, handles | marks)
    return pooled(chart, analysis, curves.key)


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
    note = cut_note(canvas.MAX_METHODS, max(map(len, curves.panels.values())), "lines")
    return note + gap_note(curves.lines, curves.incomplete)


def _panels(
    titles: Sequence[str], curves: Curves, same_scale: bool, size: tuple[float, float] | None = None
) -> tuple[Figure, list[Axes]]:
    figure, grid = panels(titles, size, sharey=same_scale)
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
    handles, incomplete = {}, curves.incomplete
    for label in [label for label in styles if label in lines][: canvas.MAX_METHODS]:
        points = _points(curves, {value: height(r) / unit for value, r in lines[label].items()})
        if any(not isnan(y) for _, y in points):
            (line,) = axes.plot(*zip(*points, strict=True), **_line_style(curves, styles[label]))
            handles[starred(label, incomplete)] = line
    return handles


def _points(curves: Curves, heights: Mapping[Any, float]) -> list[tuple[float, float]]:
    return [
        (value if curves.numeric else at, heights[value])
        for at, value in enumerate(curves.values)
        if value in heights
    ]


def _line_style(curves: Curves, style: Mapping[str, Any]) -> dict[str, Any]:
    return {**style, "linestyle": "-" if curves.numeric else "--", "linewidth": 1.2}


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
