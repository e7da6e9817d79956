"""Where the methods that were set beside a stored leaderboard stand on it."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchbed.analysis.ranking import Ranking


@dataclass(frozen=True)
class Place:
    """Its fields are the keys of `places` in summary.json."""

    method: str
    #: By mean rank, from 1; tied methods share the better place. None if it was not ranked.
    place: int | None
    among: int
    mean_rank: float | None
    #: By Wilcoxon's test with Holm's correction.
    better_than: Sequence[str]
    worse_than: Sequence[str]


def find_places(ranking: Ranking) -> list[Place]:
    if "leaderboard" not in ranking.study.config:
        return []
    ranks = ranking.comparison.mean_ranks if ranking.comparison else {}
    pairs = ranking.decision.by_wilcoxon
    return [
        Place(
            method,
            1 + sum(other < ranks[method] for other in ranks.values()) if method in ranks else None,
            len(ranks),
            ranks.get(method),
            [worse for better, worse in pairs if better == method],
            [better for better, worse in pairs if worse == method],
        )
        for method in ranking.by_method
        if not ranking.is_stored(method)
    ]
