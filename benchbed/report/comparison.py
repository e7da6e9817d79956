"""The section that compares methods over data sets, and the outputs of `benchbed compare`."""

from collections.abc import Container, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.decision import decide_over_datasets
from benchbed.analysis.statistics.comparison import MAX_PAIRED_METHODS, Comparison, compare
from benchbed.metrics import Metric
from benchbed.report.charts.canvas import drawing
from benchbed.report.charts.comparison import box_plots, critical_difference_chart
from benchbed.report.charts.scores import time_chart
from benchbed.report.charts.styles import Styles, study_styles
from benchbed.report.document import Block, Chart, Entry, Section, Table
from benchbed.report.files import comparison_summary, write_summary
from benchbed.report.render.html import write_page
from benchbed.report.render.latex import Paper
from benchbed.report.render.terminal import show
from benchbed.report.sections.comparison import friedman_table, pairs_table, ranks_table, verdict
from benchbed.report.sections.conditions import levels_tables, measure
from benchbed.report.sections.cost import time_table
from benchbed.report.wording import count
from benchbed.results.labels import check_display_names


def study_comparison(analysis: Analysis) -> Iterator[Block]:
    """Over all data sets, then at each size and downstream model, then on the subsets."""
    ranking, label = analysis.ranking, measure(analysis)
    if ranking.comparison is None:
        return
    metric = analysis.metric(ranking.score_metrics[0])
    styles = study_styles(analysis)
    yield from _blocks(ranking.comparison, label, metric, ranking.incomplete, styles)
    yield from levels_tables(analysis)
    for at, subset in enumerate(ranking.subsets, 1):
        if subset.comparison is None:
            continue
        names = f"On a subset that more methods have: {', '.join(subset.sources)}. "
        for block in _ranks(subset.comparison, label, metric, subset.incomplete):
            what = "Diagram" if isinstance(block, Chart) else "Ranks"
            yield replace(
                block,
                name=f"subset{at}-{block.name}",
                caption=names + block.caption,
                folded=f"{what} on {count(len(subset.sources), 'data set')} that more methods have",
            )


def score_against_time(analysis: Analysis) -> Iterator[Block]:
    if analysis.score_by_time:
        yield time_chart(analysis)
        yield replace(time_table(analysis), folded="Score and time of each method")


def _ranks(
    comparison: Comparison, label: str, metric: Metric | None, incomplete: Container[str]
) -> Iterator[Chart | Table]:
    n, k = comparison.scores.shape
    if comparison.critical_difference is not None and k <= MAX_PAIRED_METHODS:
        yield critical_difference_chart(comparison, comparison.critical_difference, incomplete)
    if n > 1 and k > 1:
        yield ranks_table(comparison, label, metric, incomplete)


def _blocks(
    comparison: Comparison,
    label: str,
    metric: Metric | None,
    incomplete: Container[str],
    styles: Styles,
) -> Iterator[Chart | Table]:
    if min(comparison.scores.shape) < 2:
        return
    yield from _ranks(comparison, label, metric, incomplete)
    yield box_plots(comparison, label, incomplete, styles)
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
    paper: Paper = Paper(),  # noqa: B008
) -> None:
    """Test `scores` (a row per data set, a column per method, NaN for missing) and report."""
    settings: dict[str, Any] = {
        "lower_is_better": lower_is_better,
        "alpha": alpha,
        "margin": margin,
    }
    comparison = compare(scores, **settings)
    decision = decide_over_datasets(comparison, "score")
    finding = verdict(comparison, decision, "score")
    check_display_names(paper.names, list(scores.columns), list(scores.index))
    named = scores.rename(index=paper.names, columns=paper.names)
    shown = compare(named, **settings) if paper.names else comparison
    with drawing():
        sections = [
            Section("Finding", [verdict(shown, decide_over_datasets(shown, "score"), "score")]),
            Section("Comparison", list(_blocks(shown, "score", None, (), {}))),
            Section("Scores", [_scores_table(named, lower_is_better)]),
        ]
    subtitle = f"{count(scores.shape[1], 'method')}, {count(len(scores), 'data set')}"
    write_page("Comparison of methods", subtitle, sections, folder, paper)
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
