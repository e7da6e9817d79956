"""The outputs of `benchbed compare`, for any table of scores."""

from pathlib import Path

import numpy as np
import pandas as pd
from rich.console import Console

from benchbed.analysis.statistics.comparison import compare
from benchbed.errors import UserError
from benchbed.report.charts.canvas import drawing
from benchbed.report.charts.comparison import comparison_blocks
from benchbed.report.document import Entry, Section, Table
from benchbed.report.files import comparison_summary, write_summary
from benchbed.report.render.html import publish
from benchbed.report.sections.comparison import ranks_table, verdict
from benchbed.report.terminal import show
from benchbed.report.wording import count


def write_comparison(
    scores: pd.DataFrame,
    out: Path,
    console: Console,
    *,
    lower_is_better: bool = False,
    alpha: float = 0.05,
    margin: float = 0.01,
) -> None:
    """Test `scores` (a row per data set, a column per method, NaN for missing) and report."""
    _check(scores, alpha, margin)
    comparison = compare(scores, lower_is_better=lower_is_better, alpha=alpha, margin=margin)
    finding = verdict(comparison, "score")
    settings = {"lower_is_better": lower_is_better, "alpha": alpha, "margin": margin}
    write_summary({"config": {"stats": settings}, **comparison_summary(comparison)}, out)
    with drawing():
        blocks = list(comparison_blocks(comparison, "score"))
    sections = [
        Section("Finding", [finding]),
        Section("Comparison", blocks),
        Section("Scores", [_scores_table(scores, lower_is_better)]),
    ]
    subtitle = f"{count(scores.shape[1], 'method')}, {count(len(scores), 'data set')}"
    publish("Comparison of methods", subtitle, sections, out)
    ranks = [ranks_table(comparison, "score")] if comparison.mean_ranks else []
    show([finding, *ranks], console)


def _check(scores: pd.DataFrame, alpha: float, margin: float) -> None:
    if not 0 < alpha < 1:
        raise UserError(f"alpha is {alpha}. Give a level between 0 and 1, such as 0.05.")
    if not 0 <= margin < np.inf:
        raise UserError(f"margin is {margin}. Give a difference of 0 or more, such as 0.01.")
    for kind, names in (("method", scores.columns), ("data set", scores.index)):
        if names.has_duplicates:
            raise UserError(
                f"The {kind} '{names[names.duplicated()][0]}' appears twice. Give each its own "
                "name, or average repeated runs first: they are not independent."
            )
    if np.isinf(scores.to_numpy(dtype=float)).any():
        raise UserError("A score is infinite. Give a number, or leave the cell empty.")


def _scores_table(scores: pd.DataFrame, lower_is_better: bool) -> Table:
    best = scores.min(axis=1) if lower_is_better else scores.max(axis=1)
    decimals = next((d for d in range(6) if scores.round(d).equals(scores)), None)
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
