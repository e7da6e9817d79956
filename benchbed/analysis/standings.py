"""Every method of a comparison over data sets on one scale, also those that ran on a few."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from benchbed.analysis.jobs import JobResult
from benchbed.analysis.ranking import Ranking
from benchbed.analysis.statistics.ratings import bootstrap_intervals, elo
from benchbed.analysis.statistics.ties import without_rounding_error

#: A bootstrap of fewer data sets gives intervals that are far too narrow.
MIN_FOR_INTERVAL = 5
_MAX_METHODS = 100


@dataclass(frozen=True)
class Standing:
    """Its fields are the keys of `standings` in summary.json."""

    method: str
    #: Elo's, from a game with each other method on each problem that both ran on.
    rating: float
    interval: tuple[float, float] | None
    #: The share of its games that it won. A tie is half a win.
    win_rate: float
    datasets: int
    #: False if a split of it has no result.
    complete: bool


def find_standings(ranking: Ranking) -> list[Standing]:
    """The best first."""
    methods = list(ranking.by_method)
    if len(ranking.sources) < 2 or not 2 <= len(methods) <= _MAX_METHODS or not ranking.scored:
        return []
    sign = -1 if ranking.lower_is_better else 1
    # The variants of a data set share one game.
    wins = np.array(
        [
            np.mean([_wins(ranking.by_dataset[label], methods, sign) for label in labels], axis=0)
            for labels in ranking.sources.values()
        ]
    )
    games = wins.sum(axis=1) + wins.sum(axis=2)
    playing, counts = games.any(axis=0), np.count_nonzero(games, axis=0)
    if counts.max() < 2:
        return []
    wins, anchors = wins[:, playing][:, :, playing], (counts == counts.max())[playing]
    ratings = elo(wins.sum(axis=0), anchors).round(6)
    intervals = bootstrap_intervals(wins, anchors, ranking.alpha).round(6).tolist()
    standings = [
        Standing(
            methods[k],
            float(ratings[at]),
            (intervals[at][0], intervals[at][1]) if counts[k] >= MIN_FOR_INTERVAL else None,
            float(wins[:, at].sum() / games[:, k].sum()),
            int(counts[k]),
            methods[k] not in ranking.incomplete,
        )
        for at, k in enumerate(np.flatnonzero(playing))
    ]
    return sorted(standings, key=lambda each: -each.rating)


def _wins(results: Mapping[str, JobResult], methods: Sequence[str], sign: int) -> np.ndarray:
    """A job that failed or timed out loses. One that was skipped, or not run, does not play."""
    scores = np.full(len(methods), np.nan)
    for at, result in enumerate(map(results.get, methods)):
        if result is not None and result.complete and result.score is not None:
            scores[at] = sign * result.score
    scores = without_rounding_error(scores, np.nanmax(np.abs(scores), initial=0))
    for at, result in enumerate(map(results.get, methods)):
        if result is not None and result.gaps.keys() & {"failed", "timeout"}:
            scores[at] = -np.inf
    wins = (scores[:, None] > scores) + (scores[:, None] == scores) / 2
    np.fill_diagonal(wins, 0)
    return np.asarray(wins)
