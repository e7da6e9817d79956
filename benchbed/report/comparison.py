"""The section that compares methods over data sets, and the outputs of `benchbed compare`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import pandas as pd
from rich.console import Console

from benchbed.analysis.decision import decide_over_datasets
from benchbed.analysis.statistics.comparison import MAX_PAIRED_METHODS, Comparison, compare
from benchbed.metrics import Metric
from benchbed.report.charts.canvas import drawing
from benchbed.report.charts.comparison import box_plots, critical_difference_chart
from benchbed.report.document import Block, Entry, Section, Table
from benchbed.report.files import comparison_summary, write_summary
from benchbed.report.render.html import write_page
from benchbed.report.render.terminal import show
from benchbed.report.sections.comparison import friedman_table, pairs_table, ranks_table, verdict
from benchbed.report.wording import count


def comparison_blocks(
    comparison: Comparison, measure: str, metric: Metric | None
) -> Iterator[Block]:
    n, k = comparison.scores.shape
    if n < 2 or k < 2:
        return
    if comparison.critical_difference is not None and k <= MAX_PAIRED_METHODS:
        yield critical_difference_chart(comparison, comparison.critical_difference)
    yield box_plots(comparison, measure)
    yield ranks_table(comparison, measure, metric)
    if comparison.friedman:
        yield friedman_table(comparison.friedman)
    if comparison.pairs:
        yield pairs_table(comparison, metric)


def write_comparison(
    scores: pd.DataFrame,
    folder: Path,
    console: Console,
    *,
    lower_is_better: bool = False,
    alpha: float = 0.05,
    margin: float = 0.01,
) -> None:
    """Test `scores` (a row per data set, a column per method, NaN for missing) and report."""
    comparison = compare(scores, lower_is_better=lower_is_better, alpha=alpha, margin=margin)
    decision = decide_over_datasets(comparison, "score")
    finding = verdict(comparison, decision, "score")
    with drawing():
        sections = [
            Section("Finding", [finding]),
            Section("Comparison", list(comparison_blocks(comparison, "score", None))),
            Section("Scores", [_scores_table(scores, lower_is_better)]),
        ]
    subtitle = f"{count(scores.shape[1], 'method')}, {count(len(scores), 'data set')}"
    write_page("Comparison of methods", subtitle, sections, folder)
    settings = {"lower_is_better": lower_is_better, "alpha": alpha, "margin": margin}
    summary = {"config": {"stats": settings}, **comparison_summary(comparison)}
    write_summary(summary | {"decision": asdict(decision), "conclusion": finding.headline}, folder)
    tables = [ranks_table(comparison, "score", None)] if comparison.mean_ranks else []
    tables += [friedman_table(comparison.friedman)] if comparison.friedman else []
    show([finding, *tables], console)


def _scores_table(scores: pd.DataFrame, lower_is_better: bool) -> Table:
    best = scores.min(axis=1) if lower_is_better else scores.max(axis=1)
    fixed = range(0 if (scores.abs() >= 1e15).any(axis=None) else 6)
    decimals = next((d for d in fixed if scores.round(d).equals(scores)), None)
    shape = ".6g" if decimals is None else f".{decimals}f"
    rows: list[list[Entry | str]] = [
        [
            str(dataset),
            *(
                Entry("missing", gap=True)
                if pd.isna(score)
                else Entry(f"{score:{shape}}", strong=score == best[dataset])
                for score in row
            ),
        ]
        for dataset, row in scores.iterrows()
    ]
    caption = "The scores as given. Bold marks the best of a row, not a significant lead."
    return Table("scores", caption, ["Data set", *map(str, scores.columns)], rows)
