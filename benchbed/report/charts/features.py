"""Figures of single features: how often each was selected, and what weight it has."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from benchbed.analysis.study import JobSummary
from benchbed.report.charts.canvas import (
    BLUE,
    GREEN,
    GREY,
    INK,
    MAX_PANELS,
    ORANGE,
    add_legend,
    cut_note,
    is_geometric,
    name_rows,
    panels,
    render,
)
from benchbed.report.document import Chart
from benchbed.report.sections.features import STEADY, leading_features, role
from benchbed.report.wording import listing, shortened

MAX_BARS = 20
_MAX_FREQUENCY_PANELS = 5
_ROLE_COLOURS = {"true": BLUE, "copy": GREEN, "noise": ORANGE, "": BLUE}


def frequency_chart(outcomes: Sequence[JobSummary]) -> Chart | None:
    """For jobs on one data set that all select."""
    info, dataset = outcomes[0].info, outcomes[0].dataset
    shown, more = leading_features(outcomes, MAX_BARS)
    if not shown or len(outcomes) > _MAX_FREQUENCY_PANELS:
        return None
    names = [info.features[at] for at in shown]
    roles = [role(info, name) for name in names]
    labels = 0.07 * min(32, max(map(len, names)))
    width = min(4.5, 7 / len(outcomes)) + labels / len(outcomes)
    titles = [outcome.method for outcome in outcomes]
    figure, grid = panels(titles, width, 0.5 + 0.18 * len(shown), len(outcomes), sharey=True)
    for axes, outcome in zip(grid, outcomes, strict=True):
        colours = [_ROLE_COLOURS[name] for name in roles]
        axes.barh(range(len(shown)), outcome.frequencies[shown], 0.7, color=colours)
        axes.axvline(STEADY, color=INK, linestyle="--", linewidth=0.8)
        axes.set(xlim=(0, 1.02), xticks=[0, 0.5, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        name_rows(axes, names)
    figure.supxlabel("Splits that selected the feature")
    if info.roles:
        add_legend(figure, {r: Patch(color=c) for r, c in _ROLE_COLOURS.items() if r in roles})
    caption = f"Selection frequencies on {dataset}. The dashed line is at {STEADY:.0%}."
    if more:
        caption += f" {more:,} less frequent features are in features.csv."
    return render(figure, f"frequency-{dataset}", caption)


def ranking_chart(outcomes: Sequence[JobSummary]) -> Chart | None:
    """The highest scores of jobs that rank features without selecting any."""
    ranking = [o for o in outcomes if not o.selects and np.isfinite(o.scores).any()]
    if not ranking:
        return None
    shown = ranking[:4]
    n_bars = min(MAX_BARS, max(len(outcome.scores) for outcome in shown))
    figure, grid = panels(_titles(shown), 4.4, 0.5 + 0.18 * n_bars, columns=2)
    for axes, outcome in zip(grid, shown, strict=True):
        order = np.argsort(-outcome.scores, kind="stable")[:MAX_BARS]
        axes.barh(range(len(order)), outcome.scores[order], 0.7, color=BLUE)
        name_rows(axes, [outcome.info.features[at] for at in order])
    figure.supxlabel("Mean score")
    caption = f"The features that {listing(dict.fromkeys(o.method for o in shown))} scored highest."
    return render(figure, "ranking", caption + cut_note(len(shown), len(ranking), "jobs"))


def pareto_charts(outcomes: Sequence[JobSummary]) -> list[Chart]:
    """The front and the feature weights of each job that traces a Pareto set."""
    fronts = {}
    for outcome in outcomes:
        traced = (cell.pareto_front for cell in outcome.cells if cell.pareto_front is not None)
        if (front := next(traced, None)) is not None and len(front):
            fronts[outcome] = np.asarray(front, dtype=float)
    if not fronts:
        return []
    shown = list(fronts)[:MAX_PANELS]
    note = cut_note(len(shown), len(fronts), "jobs")
    methods = listing(dict.fromkeys(outcome.method for outcome in shown), 3)
    size = (4.8, 2.6) if len(shown) == 1 else (2.7, 2.0)

    figure, grid = panels(_titles(shown), *size)
    handles = {}
    for axes, outcome in zip(grid, shown, strict=True):
        complexity, training, validation, chosen = fronts[outcome].T
        # With two bounds, a point on the front need not be the best at its total complexity.
        order = np.argsort(complexity, kind="stable")
        best = np.fmin.accumulate(training[order])
        axes.plot(complexity[order], best, color=BLUE, linewidth=1, drawstyle="steps-post")
        (handles["training"],) = axes.plot(complexity, training, "o", color=BLUE, ms=3.5)
        (handles["validation"],) = axes.plot(complexity, validation, "s", color=ORANGE, ms=3.5)
        (handles["chosen"],) = axes.plot(
            complexity[chosen > 0], validation[chosen > 0], "o", color=INK, ms=11, fillstyle="none"
        )
        axes.locator_params(nbins=4)
        if is_geometric(np.unique(complexity).tolist()):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_locator(NullLocator())
        axes.grid()
    figure.supxlabel("Complexity")
    figure.supylabel("Error")
    add_legend(figure, handles)
    caption = f"The Pareto front of {methods} on the first split, and the model chosen from it."
    charts = [render(figure, "pareto-front", caption + note)]

    if weighted := [outcome for outcome in shown if np.isfinite(outcome.scores).any()]:
        figure, grid = panels(_titles(weighted), size[0] + 0.4, size[1])
        for axes, outcome in zip(grid, weighted, strict=True):
            _weight_bars(axes, outcome)
        figure.supylabel("Mean weight")
        caption = (
            f"The weight that {methods} gave each feature, averaged over splits. "
            "Blue features were selected in most splits."
        )
        if any(len(outcome.scores) > MAX_BARS for outcome in weighted):
            caption += " Wide tables are labelled by 0-based position."
        charts.append(render(figure, "feature-weights", caption + note))
    return charts


def _weight_bars(axes: Axes, outcome: JobSummary) -> None:
    names = outcome.info.features
    positions = np.arange(len(names))
    colours = np.where(outcome.frequencies > 0.5, BLUE, GREY)
    if len(names) <= MAX_BARS:
        axes.bar(positions, outcome.scores, color=colours)
        upright = len(names) * max(map(len, names)) <= 30
        labels = [shortened(name, 10) for name in names]
        axes.set_xticks(positions, labels, rotation=0 if upright else 90)
    else:
        drawn = np.nan_to_num(outcome.scores) != 0
        thickness = max(0.5, 130 / len(names))
        axes.vlines(positions[drawn], 0, outcome.scores[drawn], colours[drawn], linewidth=thickness)
        axes.set_xlim(-1, len(names))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set_ylim(bottom=min(0, np.nanmin(outcome.scores)))
    axes.locator_params(axis="y", nbins=4)


def _titles(outcomes: Sequence[JobSummary]) -> list[str]:
    if len(outcomes) > 1 and len({outcome.method for outcome in outcomes}) == 1:
        return [outcome.dataset for outcome in outcomes]
    return [f"{outcome.method} on {outcome.dataset}" for outcome in outcomes]
