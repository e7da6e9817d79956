"""Figures of the scores."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from matplotlib.ticker import MaxNLocator

from benchbed.analysis.study import Analysis, JobSummary
from benchbed.report.charts.canvas import (
    BLUE,
    GREY,
    INK,
    MAX_METHODS,
    MAX_PANELS,
    add_legend,
    cut_note,
    method_styles,
    name_rows,
    panels,
    render,
)
from benchbed.report.document import Chart
from benchbed.report.wording import capital, level, metric_name

_MAX_DOTS = 200
_MIN_SPAN = 0.04


def splits_chart(found: Analysis, dataset: str) -> Chart | None:
    """Every split's score on one data set, under the mean and its interval."""
    metric = found.score_metric[dataset]
    rows = {o.method: o for o in found.by_dataset[dataset].values() if metric in o.values}
    if not any(len(outcome.cells) > 1 for outcome in rows.values()):
        return None
    shown = dict(list(rows.items())[:MAX_METHODS])
    if (reference := found.references.get(dataset)) and metric in reference.values:
        shown["all columns"] = reference
    figure, (axes,) = panels([""], 6, 0.45 + 0.34 * len(shown))
    for at, outcome in enumerate(shown.values()):
        values = list(outcome.values[metric].values())[:_MAX_DOTS]
        offsets = np.linspace(-0.25, 0.25, len(values))
        axes.plot(values, at + offsets, ".", color=BLUE, alpha=0.45, markeredgewidth=0, ms=8)
        if interval := outcome.interval(metric, found.alpha):
            axes.plot(interval, [at, at], color=INK)
        axes.plot(outcome.means[metric], at, "D", color=INK)
    name_rows(axes, [name + "*" * (not outcome.complete) for name, outcome in shown.items()])
    axes.set_xlabel(capital(metric_name(metric)))
    caption = f"A dot for each split, with the mean and its {level(found.alpha)} interval."
    if (guess := found.guessing(dataset, metric)) is not None:
        axes.axvline(guess, color=GREY, linestyle="--")
        caption += " The dashed line is guessing."
    if not all(outcome.complete for outcome in shown.values()):
        caption += " * Some splits failed or were skipped."
    return render(figure, "splits", caption + cut_note(MAX_METHODS, len(rows), "methods"))


def size_chart(found: Analysis) -> Chart | None:
    """Score against the number of features: the price of a short list."""
    by_dataset: dict[str, list[JobSummary]] = {}
    for outcome in found.outcomes:
        if found.score(outcome) is not None and "n_selected" in outcome.means:
            by_dataset.setdefault(outcome.dataset, []).append(outcome)
    points = [outcome for outcomes in by_dataset.values() for outcome in outcomes]
    if len({o.method for o in points}) < 2 or not any(outcome.selects for outcome in points):
        return None
    if found.score_metrics == ["n_selected"]:
        return None
    if len(by_dataset) > MAX_PANELS or len(by_dataset) > len(found.blocks):
        return _mean_size_chart(found, list(by_dataset.values()))

    # Values of a swept parameter, such as top_k, lie on one line.
    lines = {outcome.job.method.name for outcome in points}
    styles = method_styles(dict.fromkeys(o.job.method.name for o in found.outcomes))
    size = (4.8, 3.0) if len(by_dataset) == 1 else (2.5, 1.9)
    figure, grid = panels(list(by_dataset), *size)
    handles = {}
    for axes, (dataset, outcomes) in zip(grid, by_dataset.items(), strict=True):
        for name in [name for name in styles if name in lines][:MAX_METHODS]:
            own = [o for o in outcomes if o.job.method.name == name]
            pairs = sorted((o.means["n_selected"], found.score(o)) for o in own)
            if pairs:
                (handles[name],) = axes.plot(*zip(*pairs, strict=True), **styles[name], alpha=0.85)
        widest = max(1, *(outcome.means["n_selected"] for outcome in outcomes))
        axes.set_xlim(-0.03 * widest, 1.08 * widest)
        axes.margins(y=0.15)
        if found.score_metric[dataset] in ("accuracy", "balanced_accuracy", "auc", "r2"):
            # On a narrower scale, a difference of one test row would look like a gulf.
            low, high = axes.get_ylim()
            high = min(max(high, (low + high + _MIN_SPAN) / 2), 1 + _MIN_SPAN / 10)
            axes.set_ylim(min(low, high - _MIN_SPAN), high)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.grid()
        if len(found.score_metrics) > 1:
            axes.set_ylabel(metric_name(found.score_metric[dataset]))
    figure.supxlabel("Features used")
    measure = metric_name(*found.score_metrics)
    figure.supylabel(capital(measure))
    add_legend(figure, handles)
    caption = f"Mean {measure} against the mean number of features used."
    if len(lines) < len({outcome.method for outcome in points}):
        caption += " A line joins the variants of one method."
    return render(figure, "score-by-size", caption + cut_note(MAX_METHODS, len(lines), "methods"))


def _mean_size_chart(found: Analysis, datasets: Sequence[Sequence[JobSummary]]) -> Chart | None:
    methods = list(dict.fromkeys(o.method for outcomes in datasets for o in outcomes))
    shared = [
        {outcome.method: outcome for outcome in outcomes}
        for outcomes in datasets
        if len(outcomes) == len(methods)
    ]
    if not shared:
        return None
    figure, (axes,) = panels([""], 4.8, 3.0)
    handles = {}
    for method, style in method_styles(methods[:MAX_METHODS]).items():
        own = [outcomes[method] for outcomes in shared]
        share = fmean(o.means["n_selected"] / len(o.info.features) for o in own)
        score = fmean(o.means[found.score_metric[o.dataset]] for o in own)
        (handles[method],) = axes.plot(share, score, **style, linestyle="", markersize=7)
    measure = metric_name(*found.score_metrics)
    axes.set(xlabel="Share of the features used", ylabel=capital(measure))
    axes.set_xlim(left=0)
    axes.grid()
    add_legend(figure, handles)
    caption = (
        f"Mean {measure} against the share of the features used, over the {len(shared):,} data "
        "sets where every method has a score."
    )
    return render(figure, "score-by-size", caption + cut_note(MAX_METHODS, len(methods), "methods"))
