"""Figures of the answer for a user's table: importances, effects, and what the model predicts."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from benchbed.analysis.effects import find_corners, is_numeric
from benchbed.report.answer.vocabulary import (
    CHART_WIDTH,
    INTERVAL,
    Vocabulary,
    amounts,
    short_labels,
)
from benchbed.report.charts.canvas import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    ORANGE,
    cut_note,
    method_styles,
    name_rows,
    panels,
    render,
)
from benchbed.report.document import Chart
from benchbed.report.wording import capital
from benchbed.results.explanation import (
    COVERAGE,
    PairEffect,
    Point,
    RiskGroup,
    Thresholds,
)
from benchbed.scaling import binary_unit

MAX_BARS = 12
_MAX_LEVELS = 12
#: The share of a panel's height that the spread of the data takes.
_SPREAD = 0.14
_BINS = 14
_DASHES = ("-", "--", "-.", ":")


def importance_chart(words: Vocabulary, meaning: str) -> Chart | None:
    findings = words.explanation.findings
    shown = [each for each in findings if each.importance is not None][:MAX_BARS]
    if not shown:
        return None
    figure, [axes] = panels([""], (7, 0.6 + 0.19 * len(shown)))
    rows = range(len(shown))
    sizes = [(each.importance, each.importance_low, each.importance_high) for each in shown]
    middle, low, high = np.array(sizes, dtype=float).T
    axes.barh(rows, middle, 0.66, color=BLUE)
    axes.hlines(rows, low, high, color=INK, linewidth=1.2)
    axes.axvline(0, color=GREY, linewidth=0.8)
    name_rows(axes, [words.label(each.features[0], CHART_WIDTH) for each in shown])
    axes.locator_params(axis="x", nbins=4)
    axes.set_xlabel("Importance")
    caption = f"{meaning} Lines are {INTERVAL}s."
    if (explained := words.explanation.explained) is not None:
        caption += (
            f" The whole model has {explained:z.2f}. Near or below 0, the others can make up for "
            "a finding."
        )
    return render(figure, "importance", caption + cut_note(len(shown), len(findings), "findings"))


def curves_chart(features: Sequence[str], words: Vocabulary) -> Chart:
    """A panel for each of these leads and covariates."""
    outputs, curves = words.explanation.outputs, [words.explanation.curves[f] for f in features]
    classes, one = short_labels(outputs, CHART_WIDTH), len(outputs) > len(COLOURS)
    drawn = [[curve.output] if one else range(len(outputs)) for curve in curves]
    figure, grid = panels([words.label(name, CHART_WIDTH) for name in features], sharey=True)
    ends = [(c.low[k], c.high[k]) for c, shown in zip(curves, drawn, strict=True) for k in shown]
    bottom, top = min(min(low) for low, _ in ends), max(max(high) for _, high in ends)
    unit = _scale_outputs(grid[0].yaxis, bottom, top, words)
    span = (top / unit - bottom / unit) or 1
    for axes, name, curve, shown in zip(grid, features, curves, drawn, strict=True):
        _draw_curve(axes, words, name, shown, unit)
        if one:
            axes.set_xlabel(f"Class {classes[outputs[curve.output]]}")
        if len(outputs) == 1:
            axes.axhline(words.explanation.means[0] / unit, color=GREY, linestyle=":")
        axes.set_ylim(bottom / unit - 1.5 * _SPREAD * span, top / unit + 0.04 * span)
    figure.supylabel(_axis_label(words, words.axis, 34 if len(features) < 4 else 60))
    caption = (
        f"{capital(words.axis)} as each column varies, with the others held as they are. Bands "
        f"and bars cover {COVERAGE:.0%} at each point. Grey shows where the rows lie."
    )
    if any(each.leads and each.scope == "within" for each in words.explanation.effects):
        caption += f" A column that varies within a {words.group} is varied there."
    legend = {}
    if words.info.task.is_censored:
        caption += " The hazard is relative to that of an average row, the dotted line."
    elif len(outputs) == 1:
        caption += " The dotted line is the mean of all rows."
    elif not one:
        legend = {
            classes[name]: Line2D([], [], **style) for name, style in _styles(outputs).items()
        }
    else:
        caption += " Each panel shows the class that changes most."
    if any(not is_numeric(each.points) and len(each.points) > _MAX_LEVELS for each in curves):
        caption += f" At most {_MAX_LEVELS} levels of a column are drawn."
    return render(figure, "effects", caption + " These are associations, not causes.", legend)


def _axis_label(words: Vocabulary, subject: str, room: int) -> str:
    """The caption has the whole of one that does not fit."""
    text = capital(subject.removeprefix("the "))
    return text if len(text) <= room else "Chance" if words.info.task.has_classes else "Mean"


def _styles(names: Sequence[Any]) -> dict[Any, dict[str, Any]]:
    """Dashes and markers tell lines apart in print."""
    plain = {"markersize": 5, "clip_on": True}
    styles = zip(method_styles(names).items(), cycle(_DASHES))
    return {name: style | plain | {"linestyle": dashes} for (name, style), dashes in styles}


def _unjoined(style: dict[str, Any]) -> dict[str, Any]:
    return style | {"linestyle": ""}


def _draw_curve(
    axes: Axes, words: Vocabulary, feature: str, outputs: Sequence[int], unit: float
) -> None:
    curve = words.explanation.curves[feature]
    kept = np.arange(len(curve.points))
    if not is_numeric(curve.points):
        weights = np.add(curve.shares, np.isin(kept, curve.path))
        kept = np.sort(np.argsort(-weights, kind="stable")[:_MAX_LEVELS])
    x, joined = _place(axes, words, feature, [curve.points[at] for at in kept.tolist()])
    step = 0.4 * float(np.ptp(x[:joined])) if joined else 1.0
    for order, (output, style) in enumerate(_styles(outputs).items()):
        lines = curve.values[output], curve.low[output], curve.high[output]
        y, low, high = np.array(lines)[:, kept] / unit
        axes.plot(x[:joined], y[:joined], color=style["color"], linestyle=style["linestyle"])
        band = {"color": style["color"], "alpha": 0.18, "linewidth": 0}
        axes.fill_between(x[:joined], low[:joined], high[:joined], **band)
        apart = x[joined:] + step * 0.6 * ((order + 0.5) / len(outputs) - 0.5)
        axes.vlines(apart, low[joined:], high[joined:], color=style["color"])
        axes.plot(apart, y[joined:], **_unjoined(style))
    _draw_spread(axes, x, np.array(curve.shares)[kept], joined, step)
    margin = 0.05 * np.ptp(x) if joined == len(x) else step / 2
    axes.set_xlim(x[0] - margin, x[-1] + margin)


def _draw_spread(axes: Axes, x: np.ndarray, shares: np.ndarray, joined: int, step: float) -> None:
    """A histogram under the first `joined` points, and a bar under each of the others."""
    left, width, heights = (
        x[joined:] - step / 4,
        np.full(len(x) - joined, step / 2),
        shares[joined:],
    )
    if joined:
        between = np.r_[x[0], (x[: joined - 1] + x[1:joined]) / 2, x[joined - 1]]
        edges = np.linspace(x[0], x[joined - 1], min(_BINS, joined) + 1)
        binned = np.diff(np.interp(edges, between, np.r_[0, shares[:joined].cumsum()]))
        left, width = np.r_[edges[:-1], left], np.r_[np.diff(edges), width]
        heights = np.r_[binned, heights]
    below: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "align": "edge"}
    heights = _SPREAD * np.maximum(heights / heights.max(), 0.04)
    axes.bar(left, heights, width, color="#c3c9d1", edgecolor="white", linewidth=0.4, **below)


def _place(
    axes: Axes, words: Vocabulary, feature: str, points: Sequence[Point]
) -> tuple[np.ndarray, int]:
    """Label the x axis. Returns the position of each point, and how many a line joins."""
    numbers = [point for point in points if isinstance(point, int | float)]
    if len(numbers) <= 2:
        names = words.points(feature, points, 20)
        slanted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        upright = len(names) * max(map(len, names)) > 26
        axes.set_xticks(range(len(points)), names, **slanted if upright else {})
        return np.arange(len(points), dtype=float), 0
    missing = len(numbers) < len(points)
    x = np.array(numbers) / scale_axis(axes.xaxis, numbers[0], numbers[-1], amounts, 4 - missing)
    if missing:
        x = np.append(x, x[-1] + 0.4 * np.ptp(x))
        names = [label.get_text() for label in axes.get_xticklabels()]
        axes.set_xticks([*axes.get_xticks(), x[-1]], [*names, "missing"])
    return x, len(numbers)


def scale_axis(
    axis: Axis, low: float, high: float, name: Callable[[list[float]], list[str]], count: int = 5
) -> float:
    """Tick the axis in the user's units, of any magnitude. Returns what to divide values by."""
    unit = 10.0 ** np.floor(np.log10(binary_unit(np.array([low, high]))))
    low, high = low / unit, high / unit
    for bins in (count, 2):
        ticks = MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high)
        slack = 0.02 * (high - low)
        ticks = ticks[(ticks >= low - slack) & (ticks <= high + slack)]
        names = name((ticks * unit).tolist())
        if axis.axis_name == "y" or sum(map(len, names)) <= 24:  # type: ignore[attr-defined]
            break
    axis.set_ticks(ticks, names)
    return float(unit)


def _scale_outputs(axis: Axis, low: float, high: float, words: Vocabulary) -> float:
    """As `scale_axis`. Log hazard ratios are ticked at round ratios."""
    if not words.info.task.is_censored:
        return scale_axis(axis, low, high, words.ticks)
    return tick_ratios(axis, low, high)


def tick_ratios(axis: Axis, low: float, high: float) -> float:
    """An axis of logarithms, at round ratios."""
    ends = np.exp(np.clip([low, high], -200, 200))
    subs = (1, 2, 5) if high - low < 4.5 else (1,)
    locator = LogLocator(subs=subs, numticks=6) if high - low > 1.8 else MaxNLocator(4)
    ratios = np.array(locator.tick_values(*ends))
    ratios = ratios[(ratios >= ends[0]) & (ratios <= ends[1])]
    axis.set_ticks(np.log(ratios), [f"{ratio:g}" for ratio in ratios])
    return 1.0


def pair_chart(pair: PairEffect, words: Vocabulary) -> Chart | None:
    """A line along the first feature for each of a few values of the second."""
    if (corners := find_corners(pair)) is None:
        return None
    (first, second), values = pair.features, np.array(pair.values, dtype=float)
    lines = sorted({*corners.second, sum(corners.second) // 2})
    if values.shape[1] <= 4:
        lines = list(range(values.shape[1]))
    figure, [axes] = panels([f"By {words.label(second, CHART_WIDTH)}"], (4.6, 2.2))
    x, joined = _place(axes, words, first, pair.points[0])
    drawn = values[:, lines]
    unit = _scale_outputs(axes.yaxis, np.nanmin(drawn), np.nanmax(drawn), words)
    legend, names = {}, words.points(second, [pair.points[1][at] for at in lines], CHART_WIDTH)
    for name, (at, style) in zip(names, _styles(lines).items(), strict=True):
        [legend[name]] = axes.plot(
            x[: joined or None], values[: joined or None, at] / unit, **style
        )
        axes.plot(x[joined:], values[joined:, at] / unit, **_unjoined(style))
    axes.set(xlabel=words.label(first), ylabel=_axis_label(words, words.subject(pair.output), 34))
    caption = (
        f"{capital(words.subject(pair.output))} by {words.names(pair.features)}, where the table "
        "has rows."
    )
    return render(figure, f"pair-{first}-{second}", caption, legend)


def thresholds_chart(thresholds: Thresholds, words: Vocabulary) -> Chart:
    figure, [left, right] = panels(["Precision against recall", "Calibration"], (3.4, 2.6))
    _, _, precision, recall = np.array(thresholds.curve).T
    left.plot(recall, precision, color=BLUE)
    left.axhline(thresholds.base_rate, color=GREY, linestyle=":")
    left.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02))
    predicted, observed, _ = np.array(thresholds.calibration).T
    top = 1.04 * max(predicted.max(), observed.max())
    right.plot([0, top], [0, top], color=GREY, linestyle=":")
    right.plot(predicted, observed, "o-", color=BLUE, clip_on=False)
    right.set(xlabel="Predicted", ylabel="Observed", xlim=(0, top), ylim=(0, top))
    for axis in (left.xaxis, left.yaxis, right.xaxis, right.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    caption = (
        f"{capital(words.subject())}, on the held-out rows of all splits. The dotted lines are "
        "guessing and perfect calibration. The probabilities were calibrated on these rows, which "
        "flatters the second panel a little."
    )
    return render(figure, "thresholds", caption)


def survival_chart(groups: Sequence[RiskGroup], names: Sequence[str], words: Vocabulary) -> Chart:
    figure, [axes] = panels([""], (4.6, 2.4))
    unit = scale_axis(axes.xaxis, 0, max(group.times[-1] for group in groups) or 1, amounts)
    legend, styles = {}, [(BLUE, "-"), *[(GREY, "--")] * (len(groups) - 2), (ORANGE, "-.")]
    for name, group, (colour, dashes) in zip(names, groups, styles, strict=True):
        curve = np.r_[0, group.times] / unit, np.r_[1, group.shares]
        [legend[name]] = axes.step(*curve, where="post", color=colour, linestyle=dashes)
    axes.set(xlabel=words.label(words.info.target), ylabel="With no event yet", ylim=(0, 1.02))
    axes.set_xlim(left=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    caption = (
        f"Kaplan-Meier curves of the rows that a split held out, in {len(groups)} groups by their "
        "predicted risk. A row's risk comes only from models that were selected and fitted "
        "without it."
    )
    return render(figure, "kaplan-meier", caption, legend)
