"""Figures of the answer for a user's table: importances, effects, and what the model predicts."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from benchbed.analysis.effects import find_contrast, find_shape, is_numeric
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
from benchbed.report.outputs import OutputWords, amounts, point_names
from benchbed.report.wording import capital, shortened
from benchbed.results.explanation import (
    COVERAGE,
    Effect,
    Finding,
    PairEffect,
    RiskGroup,
    Thresholds,
)
from benchbed.scaling import binary_unit

MAX_BARS = 12
_MAX_LEVELS = 12
#: The share of a panel's height that the spread of the data takes.
_SPREAD = 0.14
Points = Sequence[float | str | None]


def importance_chart(findings: Sequence[Finding], words: OutputWords) -> Chart | None:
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
    names = [
        f"{shortened(lead, 22)} (+{len(others)})" if others else lead
        for lead, *others in (each.features for each in shown)
    ]
    name_rows(axes, names)
    axes.locator_params(axis="x", nbins=4)
    axes.set_xlabel("Importance")
    caption = (
        f"The held-out {words.score} lost without each finding, with {COVERAGE:.0%} intervals."
    )
    if (explained := words.explanation.explained) is not None:
        caption += (
            f" The whole model has {explained:z.2f}. Near or below 0, the others can make up for "
            "a finding."
        )
    if any(len(each.features) > 1 for each in shown):
        caption += " (+1) marks a finding that names one more column."
    return render(figure, "importance", caption + cut_note(len(shown), len(findings), "findings"))


def effects_chart(findings: Sequence[Finding], first: int, words: OutputWords) -> Chart | None:
    """A panel for each of these findings, the first of which has the number `first`."""
    outputs = words.explanation.outputs
    drawn, titles = [], []
    for number, finding in enumerate(findings, first):
        if finding.effect is not None and (shape := find_shape(finding)):
            one = len(outputs) > len(COLOURS)
            drawn.append((finding.effect, [shape.output] if one else range(len(outputs))))
            titles.append(f"{number}. {finding.features[0]}" + f": {outputs[shape.output]}" * one)
    if not drawn:
        return None
    figure, grid = panels(titles, sharey=True)
    ends = [(e.low[k], e.high[k]) for e, shown in drawn for k in shown]
    bottom, top = min(min(low) for low, _ in ends), max(max(high) for _, high in ends)
    unit = _scale_outputs(grid[0].yaxis, bottom, top, words)
    span = (top / unit - bottom / unit) or 1
    for axes, (effect, shown) in zip(grid, drawn, strict=True):
        _draw_effect(axes, effect, shown, unit)
        if len(outputs) == 1:
            axes.axhline(words.explanation.means[0] / unit, color=GREY, linestyle=":")
        axes.set_ylim(bottom / unit - 1.5 * _SPREAD * span, top / unit + 0.04 * span)
    figure.supylabel(shortened(capital(words.axis), 34 if len(drawn) < 4 else 60))
    caption = (
        f"{capital(words.axis)} as each column varies, with the other findings held as they are. "
        f"Bands and bars cover {COVERAGE:.0%} at each point. Grey shows where the rows lie."
    )
    legend = {}
    if words.is_hazard:
        caption += " The hazard is relative to that of an average row, the dotted line."
    elif len(outputs) == 1:
        caption += " The dotted line is the mean of all rows."
    elif len(outputs) <= len(COLOURS):
        legend = {name: Line2D([], [], **style) for name, style in _styles(outputs).items()}
    else:
        caption += " Each panel shows the class that changes most."
    if any(not is_numeric(e.points) and len(e.points) > _MAX_LEVELS for e, _ in drawn):
        caption += f" At most {_MAX_LEVELS} levels of a column are drawn."
    return render(figure, "effects", caption + " These are associations, not causes.", legend)


def _styles(names: Sequence[Any]) -> dict[Any, dict[str, Any]]:
    """Markers tell lines apart in print."""
    plain = {"markersize": 3.5, "clip_on": True}
    return {name: style | plain for name, style in method_styles(names).items()}


def _draw_effect(axes: Axes, effect: Effect, outputs: Sequence[int], unit: float) -> None:
    kept = np.arange(len(effect.points))
    if not is_numeric(effect.points):
        weights = np.add(effect.shares, np.isin(kept, effect.change[1:]))
        kept = np.sort(np.argsort(-weights, kind="stable")[:_MAX_LEVELS])
    x, joined = _place(axes, [effect.points[at] for at in kept.tolist()])
    for order, (output, style) in enumerate(_styles(outputs).items()):
        curves = effect.values[output], effect.low[output], effect.high[output]
        y, low, high = np.array(curves)[:, kept] / unit
        axes.plot(x[:joined], y[:joined], **style)
        band = {"color": style["color"], "alpha": 0.18, "linewidth": 0}
        axes.fill_between(x[:joined], low[:joined], high[:joined], **band)
        apart = x[joined:] + _step(x) * 0.6 * ((order + 0.5) / len(outputs) - 0.5)
        axes.vlines(apart, low[joined:], high[joined:], color=style["color"])
        marks: dict[str, Any] = style | {"markersize": 5}
        axes.plot(apart, y[joined:], linestyle="", **marks)
    left, width = x - _step(x) / 4, np.full(len(x), _step(x) / 2)
    if joined:
        edges = np.r_[x[0], (x[: joined - 1] + x[1:joined]) / 2, x[joined - 1]]
        edges[[0, -1]] += np.diff(edges)[[0, -1]] * [-1, 1]
        left[:joined], width[:joined] = edges[:-1], np.diff(edges)
    density = np.array(effect.shares)[kept] / width
    heights = _SPREAD * np.maximum(density / density.max(), 0.06)
    below: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "align": "edge"}
    axes.bar(left, heights, width, color="#c3c9d1", edgecolor="white", linewidth=0.4, **below)
    margin = 0.05 * np.ptp(x) if joined == len(x) else _step(x) / 2
    axes.set_xlim(x[0] - margin, x[-1] + margin)


def _step(x: np.ndarray) -> float:
    return float(x[-1] - x[-2])


def _place(axes: Axes, points: Points) -> tuple[np.ndarray, int]:
    """Label the x axis. Returns the position of each point, and how many a line joins."""
    numbers = [point for point in points if isinstance(point, int | float)]
    if len(numbers) <= 2:
        names = [shortened(name, 14) for name in point_names(points)]
        upright = len(names) * max(map(len, names)) > 26
        axes.set_xticks(range(len(points)), names, rotation=90 if upright else 0)
        return np.arange(len(points), dtype=float), 0
    missing = len(numbers) < len(points)
    x = np.array(numbers) / _scale(axes.xaxis, numbers[0], numbers[-1], amounts, 4 - missing)
    if missing:
        x = np.append(x, x[-1] + 0.4 * np.ptp(x))
        names = [label.get_text() for label in axes.get_xticklabels()]
        axes.set_xticks([*axes.get_xticks(), x[-1]], [*names, "missing"])
    return x, len(numbers)


def _scale(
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


def _scale_outputs(axis: Axis, low: float, high: float, words: OutputWords) -> float:
    """As `_scale`. Log hazard ratios are ticked at round ratios."""
    if not words.is_hazard:
        return _scale(axis, low, high, words.ticks)
    ends = np.exp(np.clip([low, high], -200, 200))
    subs = (1, 2, 5) if high - low < 5 else (1,)
    locator = LogLocator(subs=subs, numticks=8) if high - low > 2 else MaxNLocator(4)
    ratios = np.array(locator.tick_values(*ends))
    ratios = ratios[(ratios >= ends[0]) & (ratios <= ends[1])]
    axis.set_ticks(np.log(ratios), [f"{ratio:g}" for ratio in ratios])
    return 1.0


def pair_chart(pair: PairEffect, words: OutputWords) -> Chart | None:
    """A line along the first feature for each of a few values of the second."""
    if (contrast := find_contrast(pair)) is None:
        return None
    (first, second), values = pair.features, np.array(pair.values, dtype=float)
    lines = sorted({*contrast.second, sum(contrast.second) // 2})
    if values.shape[1] <= 4:
        lines = list(range(values.shape[1]))
    figure, [axes] = panels([""], (4.6, 2.2))
    x, joined = _place(axes, pair.points[0])
    drawn = values[:, lines]
    unit = _scale_outputs(axes.yaxis, np.nanmin(drawn), np.nanmax(drawn), words)
    legend, names = {}, point_names([pair.points[1][at] for at in lines])
    for name, (at, style) in zip(names, _styles(lines).items(), strict=True):
        style |= {"markersize": 5}
        [legend[f"{shortened(second, 24)}: {name}"]] = axes.plot(
            x[: joined or None], values[: joined or None, at] / unit, **style
        )
        axes.plot(x[joined:], values[joined:, at] / unit, linestyle="", **style)
    axes.set(xlabel=shortened(first, 40), ylabel=shortened(capital(words.subject(pair.output)), 34))
    caption = (
        f"{capital(words.subject(pair.output))} by {first} and {second}, as the model predicts it "
        "where the table has rows. Its uncertainty is not estimated."
    )
    return render(figure, f"pair-{first}-{second}", caption, legend)


def thresholds_chart(thresholds: Thresholds, words: OutputWords) -> Chart:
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


def survival_chart(groups: Sequence[RiskGroup], names: Sequence[str], words: OutputWords) -> Chart:
    figure, [axes] = panels([""], (4.6, 2.4))
    unit = _scale(axes.xaxis, 0, max(group.times[-1] for group in groups) or 1, amounts)
    legend, styles = {}, [(BLUE, "-"), *[(GREY, "--")] * (len(groups) - 2), (ORANGE, "-.")]
    for name, group, (colour, dashes) in zip(names, groups, styles, strict=True):
        curve = np.r_[0, group.times] / unit, np.r_[1, group.shares]
        [legend[name]] = axes.step(*curve, where="post", color=colour, linestyle=dashes)
    axes.set(xlabel=shortened(words.info.target, 40), ylabel="With no event yet", ylim=(0, 1.02))
    axes.set_xlim(left=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    caption = (
        f"Kaplan-Meier curves of the rows that a split held out, in {len(groups)} groups by their "
        "predicted risk. A row's risk comes only from models that were selected and fitted "
        "without it."
    )
    return render(figure, "kaplan-meier", caption, legend)
