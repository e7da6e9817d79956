"""Every method of a comparison over data sets on one scale, also those that ran on a few."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchbed.analysis.ranking import Ranking
from benchbed.analysis.statistics.friedman import rank_rows
from benchbed.analysis.statistics.intervals import mean_interval


@dataclass(frozen=True)
class Standing:
    """Its fields are the keys of `standings` in summary.json."""

    method: str
    #: The share of the other ranked methods that it beats, as a mean over its data sets. A tie is
    #: half a win, so for a ranked method this is its mean rank on a scale from 1 down to 0.
    win_rate: float
    interval: tuple[float, float] | None
    datasets: int
    #: False if the tests leave it out for lacking data sets.
    ranked: bool
    #: False if a split of it has no result.
    complete: bool


def find_standings(ranking: Ranking) -> list[Standing]:
    """The ranked methods and then the others, each the best first."""
    comparison = ranking.comparison
    if comparison is None or min(comparison.scores.shape) < 2:
        return []
    standings = []
    for method in ranking.by_method:
        rivals = [name for name in comparison.mean_ranks if name != method]
        columns = [method, *rivals]
        if method in comparison.mean_ranks:
            scores = comparison.scores[columns]
        else:
            shared = (ranking.score_table.loc[each, columns] for each in ranking.sources.values())
            scores = pd.DataFrame([table.dropna().mean() for table in shared]).dropna()
        if scores.empty:
            continue
        ranks = rank_rows(scores.to_numpy() * (-1 if ranking.lower_is_better else 1))[:, 0]
        wins = 1 - (ranks - 1) / len(rivals)
        standings.append(
            Standing(
                method,
                float(np.mean(wins)),
                mean_interval(wins.tolist(), 0.0, ranking.alpha, (0, 1)),
                len(wins),
                method in comparison.mean_ranks,
                method not in ranking.incomplete,
            )
        )
    return sorted(standings, key=lambda each: (not each.ranked, -each.win_rate))
