"""Score against time."""

from dataclasses import dataclass
from statistics import fmean

from benchbed.analysis.ranking import Ranking
from benchbed.analysis.statistics.ties import without_rounding_error


@dataclass(frozen=True)
class TimedScore:
    """Its fields are the keys of `score_by_time` in summary.json."""

    method: str
    score: float
    #: The mean time of a fit.
    seconds: float
    #: Whether no other method is at least as good on both, and better on one.
    unbeaten: bool


def score_by_time(ranking: Ranking) -> list[TimedScore]:
    """Means over the data sets that were compared, the fastest method first."""
    comparison = ranking.comparison
    if comparison is None or comparison.scores.empty or "fit_seconds" in ranking.score_metrics:
        return []
    methods = list(comparison.scores.columns)
    shared = ranking.score_table[methods].dropna().index
    blocks = [[d for d in ranking.sources[name] if d in shared] for name in comparison.scores.index]
    scale, sign = comparison.scores.abs().max(axis=None), -1 if ranking.lower_is_better else 1
    points = {}
    for method in methods:
        means = [[ranking.by_dataset[label][method].means for label in each] for each in blocks]
        if all(block and all("fit_seconds" in each for each in block) for block in means):
            seconds = fmean(fmean(each["fit_seconds"] for each in block) for block in means)
            score = float(without_rounding_error(comparison.scores[method].mean(), scale))
            points[method] = score, seconds
    timed = [
        TimedScore(
            method,
            *own,
            not any(
                sign * s >= sign * own[0] and t <= own[1] for s, t in {*points.values()} - {own}
            ),
        )
        for method, own in points.items()
    ]
    return sorted(timed, key=lambda point: point.seconds) if len(timed) > 1 else []
