"""Figures from papers, matched to the jobs that repeat them."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchbed.analysis.jobs import JobResult, mean_over
from benchbed.results.study import Job, Published


@dataclass(frozen=True)
class Match:
    published: Published
    #: Our jobs of the same method and data that have the metric.
    results: Sequence[JobResult]
    mean: float | None
    #: False when we did not run the method on that data at all.
    ran: bool
    #: True when a split of a matching job failed or was skipped.
    gap: bool


def same_data(published: Published, job: Job) -> bool:
    if published.dataset not in (None, job.dataset.name):
        return False
    # A command that fixes the parameter to one value has it in the configuration alone.
    settings = {**job.config.get("dataset", {}), **job.dataset.swept}
    return all(
        key not in job.dataset.swept if value is None else settings.get(key) == value
        for key, value in published.where.items()
    )


def match_published(figures: Sequence[Published], results: Sequence[JobResult]) -> list[Match]:
    """The published figures for data sets that this study holds."""
    matches = []
    for published in figures:
        on_data = [result for result in results if same_data(published, result.job)]
        ours = [r for r in on_data if r.method == published.method] or [
            r for r in on_data if r.job.method.name == published.method
        ]
        if on_data:
            measured = [result for result in ours if published.metric in result.means]
            mean, gap = mean_over(ours, published.metric), not all(r.complete for r in ours)
            matches.append(Match(published, measured, mean, bool(ours), gap))
    return matches
