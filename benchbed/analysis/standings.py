"""Every method of a comparison over data sets on one scale, also those that ran on a few."""

from dataclasses import dataclass

import numpy as np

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
    gains = ranking.source_scores.loc[comparison.scores.index]
    gains = -gains if ranking.lower_is_better else gains
    standings = []
    for method in gains.dropna(axis=1, how="all"):
        rivals = [name for name in comparison.mean_ranks if name != method]
        ranks = rank_rows(gains[[method, *rivals]].dropna().to_numpy())[:, 0]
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
