"""Figures of the scores."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from benchbed.analysis.jobs import JobResult, mean_size_and_score
from benchbed.analysis.study import Analysis
from benchbed.metrics import Metric
from benchbed.report.charts import canvas
from benchbed.report.charts.canvas import BLUE, GREY, INK, MAX_METHODS, cut_note, panels, render
from benchbed.report.document import Chart
from benchbed.report.wording import capital, level, score_label

_MAX_DOTS = 200
_MIN_SPAN = 0.04


def splits_chart(analysis: Analysis, dataset: str) -> Chart | None:
    """Every split's score on one data set, under the mean and its interval."""
    metric = analysis.score_metric[dataset]
    rows = {r.method: r for r in analysis.by_dataset[dataset].values() if metric in r.values}
    if not any(len(result.cells) > 1 for result in rows.values()):
        return None
    shown = dict(list(rows.items())[:MAX_METHODS])
    if (reference := analysis.references.get(dataset)) and metric in reference.values:
        shown["all columns"] = reference
    figure, (axes,) = panels([""], 6, 0.45 + 0.34 * len(shown))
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
    """Score against the number of features."""
    by_dataset: dict[str, list[JobResult]] = {}
    for result in analysis.scored:
        if "n_selected" in result.means:
            by_dataset.setdefault(result.dataset, []).append(result)
    points = [result for results in by_dataset.values() for result in results]
    if len({r.method for r in points}) < 2 or not any(result.selects for result in points):
        return None
    if analysis.score_metrics == ["n_selected"]:
        return None
    if len(by_dataset) > canvas.MAX_PANELS or len(by_dataset) > len(analysis.sources):
        return _mean_size_chart(analysis, list(by_dataset.values()))

    # Values of a swept parameter, such as top_k, lie on one line.
    lines = {result.job.method.name for result in points}
    styles = canvas.method_styles(dict.fromkeys(r.job.method.name for r in analysis.results))
    size = (
        (4.8, 3.0)
        if len(by_dataset) == 1
        else (3.6, 2.2)
        if len(by_dataset) in (2, 4)
        else (2.6, 2)
    )
    figure, grid = panels(list(by_dataset), *size)
    handles = {}
    for axes, (dataset, results) in zip(grid, by_dataset.items(), strict=True):
        metric = analysis.metric(analysis.score_metric[dataset])
        unit = canvas.axis_unit(axes.yaxis, (result.means[metric.name] for result in results))
        for name in [name for name in styles if name in lines][:MAX_METHODS]:
            own = [r.means for r in results if r.job.method.name == name]
            if pairs := sorted((means["n_selected"], means[metric.name] / unit) for means in own):
                (handles[name],) = axes.plot(*zip(*pairs, strict=True), **styles[name])
        widest = max(1, *(result.means["n_selected"] for result in results))
        axes.set_xlim(-0.05 * widest, 1.08 * widest)
        _pad_scores(axes, metric)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.grid()
        if len(analysis.score_metrics) > 1:
            axes.set_ylabel(metric.label)
    figure.supxlabel("Features used")
    measure = score_label(analysis)
    figure.supylabel(capital(measure))
    caption = f"Mean {measure} against the mean number of features used."
    if len(lines) < len({result.method for result in points}):
        caption += " A line joins the variants of one method."
    caption += cut_note(MAX_METHODS, len(lines), "methods")
    return render(figure, "score-by-size", caption, handles)


def _pad_scores(axes: Axes, metric: Metric) -> None:
    axes.margins(y=0.15)
    low, high = axes.get_ylim()
    if metric.bounds[1] == 1 and high - low < _MIN_SPAN:
        # On a narrower scale, a difference of one test row would look like a gulf.
        high = min((low + high + _MIN_SPAN) / 2, 1 + _MIN_SPAN / 8)
        axes.set_ylim(high - _MIN_SPAN, high)


def _mean_size_chart(analysis: Analysis, datasets: Sequence[Sequence[JobResult]]) -> Chart | None:
    methods = list(dict.fromkeys(r.method for results in datasets for r in results))
    shared = [
        {result.method: result for result in results}
        for results in datasets
        if len(results) == len(methods)
    ]
    if not shared:
        return None
    figure, (axes,) = panels([""], 4.8, 3.0)
    handles = {}
    styles = canvas.method_styles(methods[:MAX_METHODS])
    means = {method: mean_size_and_score([each[method] for each in shared]) for method in styles}
    unit = canvas.axis_unit(axes.yaxis, (score for _, score in means.values()))
    for method, (share, score) in means.items():
        (handles[method],) = axes.plot(share, score / unit, **styles[method], linestyle="")
    measure = score_label(analysis)
    axes.set(xlabel="Share of the features used", ylabel=capital(measure))
    axes.set_xlim(0, 1.08 * max(0.01, *(share for share, _ in means.values())))
    _pad_scores(axes, analysis.metric(analysis.score_metrics[0]))
    axes.grid()
    caption = (
        f"Mean {measure} against the share of the features used, over the {len(shared):,} data "
        "sets where every method has a score."
    )
    caption += cut_note(MAX_METHODS, len(methods), "methods")
    return render(figure, "score-by-size", caption, handles)
