"""Figures of the scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import NullFormatter

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.cost import TimedScore
from benchbed.analysis.jobs import JobResult, mean_sizes_and_scores
from benchbed.report.charts import canvas
from benchbed.report.charts.canvas import BLUE, GREY, INK, MAX_METHODS, cut_note, panels, render
from benchbed.report.document import Chart
from benchbed.report.wording import capital, level, score_label
from benchbed.results.labels import DOWNSTREAM
from benchbed.results.study import Variant

_MAX_DOTS = 200
_MIN_SPAN = 0.04


def splits_chart(analysis: Analysis, dataset: str) -> Chart | None:
    """Every split's score on one data set, under the mean and its interval."""
    metric = analysis.score_metric[dataset]
    results = analysis.ranking.by_dataset.get(dataset, {}).values()
    rows = {r.method: r for r in results if metric in r.values}
    if not any(len(result.cells) > 1 for result in rows.values()):
        return None
    shown = dict(list(rows.items())[:MAX_METHODS])
    if (reference := analysis.references.get(dataset)) and metric in reference.values:
        shown["all columns"] = reference
    figure, (axes,) = panels([""], (6, 0.45 + 0.34 * len(shown)))
    every = (value for result in shown.values() for value in result.values[metric].values())
    unit = canvas.axis_unit(axes.xaxis, every)
    caption = "A dot for each split, and a diamond for the mean."
    intervals = [result.interval(metric, analysis.alpha) for result in shown.values()]
    for at, (result, interval) in enumerate(zip(shown.values(), intervals, strict=True)):
        values = np.array(list(result.values[metric].values())[:_MAX_DOTS]) / unit
        offsets = np.linspace(-0.25, 0.25, len(values))
        axes.plot(values, at + offsets, ".", color=BLUE, alpha=0.45, markeredgewidth=0, ms=8)
        if interval:
            axes.plot(np.divide(interval, unit), [at, at], color=INK, linewidth=1)
        axes.plot(result.means[metric] / unit, at, "D", color=INK, ms=6, **canvas.MARKER)
    canvas.name_rows(axes, [name + "*" * (not result.complete) for name, result in shown.items()])
    axes.set_xlabel(capital(analysis.metric(metric).label))
    if any(intervals):
        caption += f" The line is its {level(analysis.alpha)} interval."
    if (guess := analysis.guessing(dataset, metric)) is not None:
        axes.axvline(guess / unit, color=GREY, linestyle="--")
        caption += " The dashed line is guessing."
    if not all(result.complete for result in shown.values()):
        caption += " * Some splits failed or were skipped."
    return render(figure, "splits", caption + cut_note(MAX_METHODS, len(rows), "methods"))


def size_chart(analysis: Analysis) -> Chart | None:
    """Score against the number of features: a panel for each data set, or their mean."""
    sized = [result for result in analysis.scored if "n_selected" in result.means]
    methods, datasets = {r.method for r in sized}, dict.fromkeys(r.dataset for r in sized)
    # A stored leaderboard has each selection's size, but not its features.
    fewer = (r for r in sized if r.selects or r.means["n_selected"] < len(r.info.features))
    if len(methods) < 2 or not any(r.score_metric != "n_selected" for r in fewer):
        return None
    measure = score_label(analysis)
    pooled = len(datasets) > min(canvas.MAX_PANELS, len(analysis.sources))
    # Points of (size, score), by panel and line. The variants of a method lie on one line.
    points: dict[str, dict[str, list[tuple[float, float]]]] = {}
    if pooled:
        means, n_shared = mean_sizes_and_scores(sized)
        for method, point in means.items():
            line = points.setdefault("", {}).setdefault(_line(analysis.by_method[method][0]), [])
            line.append(point)
        caption = (
            f"Mean {measure} against the share of the features used, over the {n_shared:,} data "
            "sets where every method has a score."
        )
    else:
        for r in sized:
            line = points.setdefault(r.dataset, {}).setdefault(_line(r), [])
            line.append((r.means["n_selected"], r.means[r.score_metric]))
        caption = f"Mean {measure} against the mean number of features used."
    if not (names := list(dict.fromkeys(name for lines in points.values() for name in lines))):
        return None
    styles, handles = canvas.method_styles(names[:MAX_METHODS]), {}
    figure, grid = panels(list(points))
    for axes, (dataset, lines) in zip(grid, points.items(), strict=True):
        metric = analysis.metric(analysis.score_metric.get(dataset, analysis.score_metrics[0]))
        sizes, scores = zip(*(point for line in lines.values() for point in line), strict=True)
        unit = canvas.axis_unit(axes.yaxis, scores)
        for name in filter(lines.get, styles):
            x, y = np.transpose(sorted(lines[name]))
            (handles[name],) = axes.plot(x, y / unit, **styles[name])
        axes.set_xlim(-0.05 * (widest := max(sizes) or 1), 1.08 * widest)
        axes.margins(y=0.15)
        low, high = axes.get_ylim()
        if metric.bounds[1] == 1 and high - low < _MIN_SPAN:
            # On a narrower scale, a difference of one test row would look like a gulf.
            high = min((low + high + _MIN_SPAN) / 2, 1 + _MIN_SPAN / 8)
            axes.set_ylim(high - _MIN_SPAN, high)
        axes.locator_params(nbins=4)
        axes.locator_params(axis="x", integer=not pooled)
        axes.grid()
        if len(analysis.score_metrics) > 1 and not pooled:
            axes.set_ylabel(metric.label)
    figure.supxlabel("Share of the features used" if pooled else "Features used")
    figure.supylabel(capital(measure))
    if len(names) < len(methods):
        caption += " A line joins the variants of one method."
    caption += cut_note(MAX_METHODS, len(names), "methods")
    return render(figure, "score-by-size", caption, handles)


def _line(result: JobResult) -> str:
    """The variants of a method lie on one line for each downstream model."""
    method = result.job.method
    return Variant(method.name, {k: v for k, v in method.swept.items() if k == DOWNSTREAM}).label


def time_chart(points: Sequence[TimedScore], measure: str, lower_is_better: bool) -> Chart:
    """`points` come fastest first. If there are too many, the unbeaten ones are kept."""
    kept = sorted(points, key=lambda point: not point.unbeaten)[:MAX_METHODS]
    shown = [point for point in points if point in kept]
    figure, (axes,) = panels([""])
    unit = canvas.axis_unit(axes.yaxis, (point.score for point in shown))
    front = [(point.seconds, point.score / unit) for point in shown if point.unbeaten]
    end = shown[-1].seconds, front[-1][1]
    axes.step(*zip(*front, end, strict=True), where="post", color=GREY, linewidth=1)
    styles, handles = canvas.method_styles(point.method for point in shown), {}
    for point in shown:
        fill = "full" if point.unbeaten else "none"
        style: dict[str, Any] = styles[point.method] | {"fillstyle": fill}
        (handles[point.method],) = axes.plot(point.seconds, point.score / unit, **style, ls="")
    if shown[-1].seconds > 10 * shown[0].seconds > 0:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(lambda value, _: f"{value:,g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.margins(0.08, 0.12)
    axes.grid()
    axes.set(xlabel="Seconds per fit", ylabel=capital(measure))
    caption = (
        f"Mean {measure} ({'lower' if lower_is_better else 'higher'} is better) against the mean "
        "time of a fit. The line joins the methods that no other beats on both; this is no test."
    )
    caption += cut_note(len(shown), len(points), "methods")
    return render(figure, "score-by-time", caption, handles)
