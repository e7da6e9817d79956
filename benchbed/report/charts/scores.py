"""Figures of the scores."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.jobs import mean_sizes_and_scores
from benchbed.report.charts import canvas
from benchbed.report.charts.canvas import GREY, INK, MAX_METHODS, cut_note, panels, render
from benchbed.report.charts.styles import study_styles
from benchbed.report.document import Chart
from benchbed.report.wording import capital, gap_note, level, score_label, starred
from benchbed.results.labels import SIZE

_MAX_DOTS, _MAX_ROWS = 200, 60
_MIN_SPAN = 0.04


def splits_chart(analysis: Analysis, dataset: str) -> Chart | None:
    """Every split's score on one data set, under the mean and its interval."""
    metric = analysis.score_metric[dataset]
    results = analysis.ranking.by_dataset.get(dataset, {}).values()
    sign = 1 if analysis.metric(metric).lower_is_better else -1
    # The best first. A mean over some of the splits is no match for one over all.
    scored = (result for result in results if metric in result.values)
    rows = {
        r.method: r for r in sorted(scored, key=lambda r: (not r.complete, sign * r.means[metric]))
    }
    if not any(len(result.cells) > 1 for result in rows.values()):
        return None
    shown = dict(list(rows.items())[:_MAX_ROWS])
    if (reference := analysis.references.get(dataset)) and metric in reference.values:
        shown["all columns"] = reference
    figure, (axes,) = panels([""], (6, 0.45 + 0.34 * len(shown)))
    every = (value for result in shown.values() for value in result.values[metric].values())
    unit = canvas.axis_unit(axes.xaxis, every)
    caption = f"{dataset}: a pale dot for each split, and a marker for the mean."
    reference_style = {"color": INK, "marker": "D", **canvas.MARKER}
    styles = {"all columns": reference_style, **study_styles(analysis)}
    intervals = [result.interval(metric, analysis.alpha) for result in shown.values()]
    for at, ((name, result), interval) in enumerate(zip(shown.items(), intervals, strict=True)):
        values = np.array(list(result.values[metric].values())[:_MAX_DOTS]) / unit
        offsets = np.linspace(-0.25, 0.25, len(values))
        axes.plot(
            values,
            at + offsets,
            ".",
            color=styles[name]["color"],
            alpha=0.3,
            markeredgewidth=0,
            ms=8,
        )
        if interval:
            axes.plot(np.divide(interval, unit), [at, at], color=INK, linewidth=1)
        axes.plot(result.means[metric] / unit, at, **styles[name], linestyle="", zorder=3)
    incomplete = {name for name, result in shown.items() if not result.complete}
    canvas.name_rows(axes, [starred(name, incomplete) for name in shown])
    axes.set_xlabel(capital(analysis.metric(metric).label))
    if any(intervals):
        caption += f" The line is its {level(analysis.alpha)} interval."
    if (guess := analysis.guessing(dataset, metric)) is not None:
        axes.axvline(guess / unit, color=GREY, linestyle="--")
        caption += " The dashed line is guessing."
    caption += gap_note(shown, incomplete) + cut_note(_MAX_ROWS, len(rows), "methods")
    return render(figure, "splits", caption)


def size_chart(analysis: Analysis) -> Chart | None:
    """Score against the number of features: a panel for each data set, or their mean."""
    if SIZE in analysis.decision.pooled_over:
        return None  # The curves over top_k show it.
    ranking = analysis.ranking
    sized = [result for result in ranking.scored if "n_selected" in result.means]
    methods, datasets = {r.method for r in sized}, dict.fromkeys(r.dataset for r in sized)
    # A stored leaderboard has each selection's size, but not its features.
    fewer = (r for r in sized if r.selects or r.means["n_selected"] < len(r.info.features))
    if len(methods) < 2 or not any(r.score_metric != "n_selected" for r in fewer):
        return None
    measure = score_label(analysis)
    pooled = len(datasets) > min(canvas.MAX_PANELS, len(analysis.sources))
    # Points of (size, score), by panel and line. The variants of a method lie on one line.
    points: dict[str, dict[str, list[tuple[float, float]]]] = {}
    names_of = {result.method: result.job.method.name for result in sized}
    variants = Counter(names_of.values())
    line_of = {method: name if variants[name] > 1 else method for method, name in names_of.items()}
    incomplete = {line_of[method] for method in ranking.incomplete if method in line_of}
    if pooled:
        # A method that has few data sets would take the rest from all the others.
        left_out = ranking.comparison.dropped_methods if ranking.comparison else ()
        means, n_shared = mean_sizes_and_scores([r for r in sized if r.method not in left_out])
        for method, point in means.items():
            line = points.setdefault("", {}).setdefault(line_of[method], [])
            line.append(point)
        caption = (
            f"Mean {measure} against the share of the features used, over the {n_shared:,} data "
            "sets where all these methods have a score."
        )
    else:
        for r in sized:
            line = points.setdefault(r.dataset, {}).setdefault(line_of[r.method], [])
            line.append((r.means["n_selected"], r.means[r.score_metric]))
        caption = f"Mean {measure} against the mean number of features used."
    if not (names := list(dict.fromkeys(name for lines in points.values() for name in lines))):
        return None
    styles, handles = study_styles(analysis), {}
    is_named = len(points) == 1 and len(names) > canvas.MAX_IN_LEGEND
    shown = [name for name in styles if name in names]
    shown = shown[: canvas.MAX_NAMED if is_named else MAX_METHODS]
    figure, grid = panels(list(points), _size_for(len(shown)) if is_named else None)
    for axes, (dataset, lines) in zip(grid, points.items(), strict=True):
        metric = analysis.metric(analysis.score_metric.get(dataset, analysis.score_metrics[0]))
        sizes, scores = zip(*(point for line in lines.values() for point in line), strict=True)
        unit = canvas.axis_unit(axes.yaxis, scores)
        for name in filter(lines.get, shown):
            x, y = np.transpose(sorted(lines[name]))
            (handles[starred(name, incomplete)],) = axes.plot(x, y / unit, **styles[name])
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
    if max(variants.values()) > 1:
        caption += " A line joins the variants of one method."
    caption += gap_note(shown, incomplete) + cut_note(len(shown), len(names), "methods")
    return _with_names(figure, "score-by-size", caption, handles, is_named)


def time_chart(analysis: Analysis) -> Chart:
    """If there are too many methods, the unbeaten ones are kept."""
    points, measure = analysis.score_by_time, score_label(analysis)
    kept = sorted(points, key=lambda point: not point.unbeaten)[: canvas.MAX_NAMED]
    shown = [point for point in points if point in kept]
    is_named = len(shown) > canvas.MAX_IN_LEGEND
    figure, (axes,) = panels([""], _size_for(len(shown)) if is_named else None)
    unit = canvas.axis_unit(axes.yaxis, (point.score for point in shown))
    front = [(point.seconds, point.score / unit) for point in shown if point.unbeaten]
    end = shown[-1].seconds, front[-1][1]
    axes.step(*zip(*front, end, strict=True), where="post", color=GREY, linewidth=1)
    styles, handles, incomplete = study_styles(analysis), {}, analysis.ranking.incomplete
    for point in shown:
        fill = "full" if point.unbeaten else "none"
        style: dict[str, Any] = {**styles[point.method], "fillstyle": fill}
        label = starred(point.method, incomplete)
        (handles[label],) = axes.plot(point.seconds, point.score / unit, **style, ls="")
    if shown[-1].seconds > 10 * shown[0].seconds > 0:
        canvas.log_scale(axes.xaxis)
    axes.margins(0.08, 0.12)
    axes.grid()
    axes.set(xlabel="Seconds per fit", ylabel=capital(measure))
    better = "lower" if analysis.lower_is_better else "higher"
    caption = (
        f"Mean {measure} ({better} is better) against the mean time of a fit. "
        "The line joins the methods that no other beats on both; this is no test."
    )
    caption += gap_note((point.method for point in shown), incomplete)
    caption += cut_note(len(shown), len(points), "methods")
    return _with_names(figure, "score-by-time", caption, handles, is_named)


def _size_for(n_names: int) -> tuple[float, float]:
    return 6.5, 1.8 + 0.15 * n_names


def _with_names(
    figure: Figure, name: str, caption: str, handles: Mapping[str, Any], beside: bool
) -> Chart:
    """In a legend, or `beside` the one panel."""
    if not beside:
        return render(figure, name, caption, handles)
    ends = {k: (tuple(line.get_xydata()[-1]), line.get_color()) for k, line in handles.items()}
    canvas.name_points(figure.axes[0], ends)
    return render(figure, name, caption, tallest=_size_for(len(handles))[1])
