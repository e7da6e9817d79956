"""Figures of the scores."""

import numpy as np

from benchbed.analysis.jobs import mean_sizes_and_scores
from benchbed.analysis.study import Analysis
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
    if len(methods) < 2 or not any(r.selects and r.score_metric != "n_selected" for r in sized):
        return None
    measure = score_label(analysis)
    pooled = len(datasets) > min(canvas.MAX_PANELS, len(analysis.sources))
    # Points of (size, score), by panel and line. The variants of a method lie on one line.
    points: dict[str, dict[str, list[tuple[float, float]]]] = {}
    if pooled:
        means, n_shared = mean_sizes_and_scores(sized)
        points[""] = {method: [point] for method, point in means.items()}
        caption = (
            f"Mean {measure} against the share of the features used, over the {n_shared:,} data "
            "sets where every method has a score."
        )
    else:
        for r in sized:
            line = points.setdefault(r.dataset, {}).setdefault(r.job.method.name, [])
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
