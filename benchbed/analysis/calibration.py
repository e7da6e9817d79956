"""The realised false discovery rate against the one that a method was asked to keep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from benchbed.analysis.jobs import JobResult
from benchbed.analysis.statistics.intervals import mean_interval
from benchbed.results.labels import SIZE

#: The parameter by which any method takes its level, and the metrics that check it.
REQUESTED, REALISED, POWER = "fdr", "set_fdr", "set_power"


@dataclass(frozen=True)
class CalibrationPoint:
    """One method at one level. Its fields are the keys of `calibration` in summary.json."""

    method: str
    requested: float
    #: The variants of data sets on which the method completed every level.
    problems: int
    #: By metric: the mean over those problems, and its interval.
    means: Mapping[str, float]
    intervals: Mapping[str, tuple[float, float]]
    #: Whether the whole interval of the realised rate lies above the level.
    exceeds: bool
    #: The independent data set with the highest realised rate, and that rate.
    worst_dataset: str
    worst: float
    #: False if a split of the method has no result, so that it lacks some problem.
    complete: bool


def calibrate(
    results: Sequence[JobResult],
    sources: Mapping[str, Sequence[str]],
    alpha: float,
) -> list[CalibrationPoint]:
    """Empty unless the study sweeps `method.fdr` on data whose true features are known."""
    grid: dict[str, dict[float, dict[str, JobResult]]] = {}
    incomplete = set()
    for result in results:
        swept = result.job.method.swept
        # A given size overrules the level.
        if isinstance(level := swept.get(REQUESTED), int | float) and swept.get(SIZE) is None:
            levels = grid.setdefault(method := result.job.method.without(REQUESTED, SIZE).label, {})
            if not result.complete:
                incomplete.add(method)
            if result.complete and REALISED in result.means:
                levels.setdefault(level, {})[result.dataset] = result
    points = []
    for method, levels in grid.items():
        for level, by_dataset in sorted(levels.items()):
            own = {k: r for k, r in by_dataset.items() if all(k in at for at in levels.values())}
            if own:
                points.append(_point(method, level, own, sources, alpha, method not in incomplete))
    return points


def _point(
    method: str,
    level: float,
    problems: Mapping[str, JobResult],
    sources: Mapping[str, Sequence[str]],
    alpha: float,
    complete: bool,
) -> CalibrationPoint:
    means, intervals = {}, {}
    for name in (REALISED, POWER):
        if results := [result for result in problems.values() if name in result.means]:
            values = [result.means[name] for result in results]
            means[name] = fmean(values)
            # A single problem has only its splits to vary over.
            interval = mean_interval(values, 0.0, alpha, (0, 1)) or results[0].interval(name, alpha)
            if interval:
                intervals[name] = interval
    rates = {
        source: fmean(each)
        for source, labels in sources.items()
        if (each := [problems[label].means[REALISED] for label in labels if label in problems])
    }
    worst = max(rates, key=rates.__getitem__)
    exceeds = REALISED in intervals and intervals[REALISED][0] > level
    return CalibrationPoint(
        method, level, len(problems), means, intervals, exceeds, worst, rates[worst], complete
    )
