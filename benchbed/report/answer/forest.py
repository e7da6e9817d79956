"""The forest plot: each finding's and covariate's effect, with its interval."""

from itertools import groupby
from typing import Any

import numpy as np

from benchbed.report.answer.charts import scale_axis, tick_ratios
from benchbed.report.answer.tables import contrast, main_effects, qualifier
from benchbed.report.answer.vocabulary import CHART_WIDTH, INTERVAL, Vocabulary, amounts
from benchbed.report.charts.canvas import BLUE, GREY, INK, name_rows, panels, render
from benchbed.report.document import Chart
from benchbed.report.wording import capital

_MAX_EFFECTS, _LEVEL_WIDTH = 24, 22
#: The axis of ratios ends here, and at its inverse. An arrow marks an interval that goes on.
_WIDEST_RATIO = 200.0


def forest_plot(words: Vocabulary) -> Chart | None:
    if not (effects := main_effects(words, _MAX_EFFECTS)):
        return None
    labels, headings, bases, rows = list[str](), [], [], []
    for feature, grouped in groupby(effects, lambda effect: effect.feature):
        own = list(grouped)
        headings.append(len(labels))
        labels.append(words.label(feature, CHART_WIDTH))
        if has_levels := isinstance(own[0].start, str):
            bases.append(len(labels))
            labels.append(f"{words.points(feature, [own[0].start], _LEVEL_WIDTH)[0]} (base)")
        for effect in own:
            rows.append(len(labels))
            level = words.points(feature, [effect.end], _LEVEL_WIDTH)[0]
            level += qualifier(words, effect, _LEVEL_WIDTH)
            labels.append(level if has_levels else contrast(words, effect, _LEVEL_WIDTH))
    figure, [axes] = panels([""], (6, 0.35 + 0.17 * len(labels)))
    name_rows(axes, labels)
    axes.set_yticks(range(len(labels)), labels)
    for at in headings:
        axes.get_yticklabels()[at].set_fontweight("bold")
    sizes = np.array([(each.estimate, each.low, each.high) for each in effects])
    is_ratio = effects[0].measure != "difference"
    whole = np.log(sizes) if is_ratio else sizes
    sizes = whole.clip(-np.log(_WIDEST_RATIO), np.log(_WIDEST_RATIO)) if is_ratio else whole
    left, right = min(sizes.min(), 0), max(sizes.max(), 0)
    margin = (0.06 * right - 0.06 * left) or 1
    ends = left - margin, right + margin
    unit = tick_ratios(axes.xaxis, *ends) if is_ratio else scale_axis(axes.xaxis, *ends, amounts)
    axes.set_xlim(ends[0] / unit, ends[1] / unit)
    axes.axvline(0, color=GREY, linewidth=1)
    axes.plot([0] * len(bases), bases, "o", color=GREY, markersize=3)
    for row, effect, drawn, (_, *true) in zip(rows, effects, sizes, whole, strict=True):
        colour = BLUE if effect.role == "finding" else INK
        middle, low, high = drawn / unit
        axes.hlines(row, low, high, color=colour, linewidth=1.5)
        is_hollow = effect.scope == "between" and not effect.leads
        style: dict[str, Any] = {
            "color": colour,
            "markerfacecolor": "white" if is_hollow else colour,
        }
        axes.plot(middle, row, "o" if effect.role == "finding" else "s", **style)
        for end, real, arrow in zip(drawn[1:], true, "<>", strict=True):
            if end != real or (effect.separated and (arrow == ">") == (effect.estimate > 1)):
                axes.plot(end / unit, row, arrow, color=colour)
    axes.set_xlabel(capital(words.measure))
    caption = f"{words.meaning}, with {INTERVAL}s. The upright line is no effect."
    if any(effect.role == "covariate" for effect in effects):
        caption += " Squares are covariates."
    if len(effects) < len(main_effects(words, 10**6)):
        caption += " Only the clearest effect of each column is drawn."
    return render(figure, "forest", caption)
