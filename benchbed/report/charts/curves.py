"""Curves over a swept parameter."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import isnan, nan
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from benchbed.analysis.curves import Line, Sweep, sweeps
from benchbed.analysis.study import SHARES, Analysis, JobSummary
from benchbed.report.charts.canvas import (
    MAX_METHODS,
    MAX_PANELS,
    add_legend,
    cut_note,
    is_geometric,
    method_styles,
    panels,
    render,
)
from benchbed.report.document import Chart
from benchbed.report.sections.features import role
from benchbed.report.sections.published import same_data
from benchbed.report.sections.scores import measured
from benchbed.report.wording import capital, level, metric_name, shortened

_METRICS = ("accuracy", "r2", "top_p", "fdr", "recall", "null_rate", "n_selected", "fit_seconds")
_MAX_SWEEPS = 3
_MAX_NOISE_FEATURES = 4
#: More bands than this hide the lines.
_MAX_BANDS = 4

Styles = Mapping[str, Mapping[str, Any]]


def curve_blocks(found: Analysis) -> Iterator[Chart | str]:
    every = sweeps(found.outcomes)
    for sweep in every[:_MAX_SWEEPS]:
        lines = [name for panel in sweep.panels.values() for name in panel]
        published = [figure.method for figure in found.study.published]
        styles = method_styles(dict.fromkeys([*lines, *published]))
        if chart := _noise_chart(sweep, styles):
            yield chart
        leading = [*found.score_metrics, *(figure.metric for figure in found.study.published)]
        for metric in measured(found.outcomes, [*leading, *_METRICS]):
            if chart := _metric_chart(found, sweep, metric, styles):
                title = f"{capital(metric_name(metric))} against {sweep.key}"
                yield replace(chart, folded="" if metric in leading else title)
    if len(every) > _MAX_SWEEPS:
        yield cut_note(_MAX_SWEEPS, len(every), "swept parameters").strip()


def _metric_chart(found: Analysis, sweep: Sweep, metric: str, styles: Styles) -> Chart | None:
    usable = [
        name
        for name, lines in sweep.panels.items()
        if any(sum(metric in o.means for o in line.values()) > 1 for line in lines.values())
    ]
    # Named settings have no order to follow, and the tables already hold their other metrics.
    if not usable or not (sweep.numeric or metric in found.score_metrics):
        return None
    shown = usable[:MAX_PANELS]
    figure, grid = _panels(shown, sweep, metric in SHARES)
    handles: dict[str, Any] = {}
    marks: dict[str, Any] = {}
    banded = False
    for axes, name in zip(grid, shown, strict=True):
        lines = sweep.panels[name]
        handles |= _plot(axes, sweep, lines, styles, lambda o: o.means.get(metric, nan))
        if len(lines) <= _MAX_BANDS and sweep.numeric:
            for label, line in lines.items():
                banded |= _band(axes, line, metric, found.alpha, styles[label]["color"])
        marks |= _mark_published(axes, found, sweep, lines, metric, styles)
    figure.supylabel(capital(metric_name(metric)))
    add_legend(figure, handles | marks)
    caption = f"{capital(metric_name(metric))} against {sweep.key}."
    if banded:
        caption += f" Bands are {level(found.alpha)} intervals."
    if marks:
        caption += " Large hollow marks are published figures."
    caption += cut_note(len(shown), len(usable), "panels") + _lines_note(sweep)
    return render(figure, f"{metric}-by-{sweep.key}", caption)


def _noise_chart(sweep: Sweep, styles: Styles) -> Chart | None:
    """The selection rate of each noise feature, where there are few enough to draw."""
    plots = []
    for name, lines in sweep.panels.items():
        selecting = {k: line for k, line in lines.items() if any(o.selects for o in line.values())}
        infos = {o.dataset: o.info for line in selecting.values() for o in line.values()}.values()
        if infos and all(info.roles for info in infos):
            noise = {tuple(f for f in i.features if role(i, f) == "noise") for i in infos}
            if len(noise) == 1 and len(features := noise.pop()) <= _MAX_NOISE_FEATURES:
                plots += [(name, feature, selecting) for feature in features]
    if not plots:
        return None
    shown = plots[:MAX_PANELS]
    figure, grid = _panels([f"{feature} of {name}" for name, feature, _ in shown], sweep, True)
    handles: dict[str, Any] = {}
    for axes, (_, feature, selecting) in zip(grid, shown, strict=True):
        handles |= _plot(axes, sweep, selecting, styles, partial(_frequency, feature))
        axes.set_ylim(-0.04, 1.04)
    figure.supylabel("Selection rate")
    add_legend(figure, handles)
    caption = f"How often each noise feature was selected, against {sweep.key}. Lower is better."
    caption += cut_note(len(shown), len(plots), "panels") + _lines_note(sweep)
    return render(figure, f"noise-selection-by-{sweep.key}", caption)


def _frequency(feature: str, outcome: JobSummary) -> float:
    return float(outcome.frequencies[outcome.info.features.index(feature)])


def _lines_note(sweep: Sweep) -> str:
    lines = [line for panel in sweep.panels.values() for line in panel.values()]
    note = cut_note(MAX_METHODS, max(map(len, sweep.panels.values())), "lines")
    if not all(outcome.complete for line in lines for outcome in line.values()):
        note += " Splits that failed or were skipped are left out, and can break a line."
    return note


def _panels(titles: Sequence[str], sweep: Sweep, same_scale: bool) -> tuple[Figure, list[Axes]]:
    size = (4.8, 2.8) if len(titles) == 1 else (3.6, 2.3) if len(titles) in (2, 4) else (2.9, 2.2)
    figure, grid = panels(titles, *size, sharey=same_scale)
    values = sweep.values
    for axes in grid:
        if not sweep.numeric:
            labels = [shortened(value, 14) for value in values]
            axes.set_xticks(range(len(values)), labels, rotation=90 if len(values) > 3 else 0)
            axes.set_xlim(-0.5, len(values) - 0.5)
        elif is_geometric(values):
            axes.set_xscale("log")
            ticks = _spaced(values)
            axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
            axes.xaxis.set_minor_locator(NullLocator())
        elif all(isinstance(value, int) for value in values):
            axes.locator_params(axis="x", integer=True)
        axes.locator_params(axis="y", nbins=5)
        axes.grid()
    figure.supxlabel(sweep.key)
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
    sweep: Sweep,
    lines: Mapping[str, Line],
    styles: Styles,
    height: Callable[[JobSummary], float],
) -> dict[str, Any]:
    handles = {}
    for label, line in list(lines.items())[:MAX_METHODS]:
        points = [
            (value if sweep.numeric else at, height(line[value]))
            for at, value in enumerate(sweep.values)
            if value in line
        ]
        if any(not isnan(y) for _, y in points):
            style = {**styles[label], "linestyle": "-" if sweep.numeric else ":"}
            (handles[label],) = axes.plot(*zip(*points, strict=True), **style, markersize=4)
    return handles


def _band(axes: Axes, line: Line, metric: str, alpha: float, colour: str) -> bool:
    intervals = {value: line[value].interval(metric, alpha) for value in sorted(line)}
    if not any(intervals.values()):
        return False
    low, high = zip(*(interval or (nan, nan) for interval in intervals.values()), strict=True)
    axes.fill_between(list(intervals), low, high, color=colour, alpha=0.12, linewidth=0)
    return True


def _mark_published(
    axes: Axes,
    found: Analysis,
    sweep: Sweep,
    lines: Mapping[str, Line],
    metric: str,
    styles: Styles,
) -> dict[str, Any]:
    """Mark the figures that belong to one value of the parameter. Means over it are not marks."""
    marks = {}
    jobs = {value: outcome.job for line in lines.values() for value, outcome in line.items()}
    for figure in found.study.published:
        if figure.metric != metric or figure.where.get(sweep.key) is None:
            continue
        for at, value in enumerate(sweep.values):
            if sweep.side == "dataset" and value in jobs and same_data(figure, jobs[value]):
                (marks[f"{figure.method}, published"],) = axes.plot(
                    value if sweep.numeric else at,
                    figure.value,
                    **styles[figure.method],
                    linestyle="",
                    markersize=10,
                    fillstyle="none",
                    markeredgewidth=1.3,
                )
    return marks
