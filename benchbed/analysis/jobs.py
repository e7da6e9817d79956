"""One job, summarised over its splits."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import isfinite
from statistics import fmean

import numpy as np

from benchbed.analysis.statistics.intervals import (
    Estimate,
    estimate,
    mean_interval,
    standard_deviation,
    wilson_interval,
)
from benchbed.analysis.statistics.stability import nogueira
from benchbed.analysis.statistics.ties import without_rounding_error
from benchbed.results.study import Cell, DatasetInfo, Job, Study

#: A class is rare if it has under this part of an even share of the rows: 20% of them, of two.
_RARE = 0.4


class JobResult:
    """Means, intervals and selection frequencies, over the splits that succeeded."""

    def __init__(self, job: Job, study: Study, score_metric: str | None) -> None:
        self.job = job
        self.info = study.datasets[job.dataset.label]
        self.method = job.method.label
        self.dataset = job.dataset.label
        #: Whether the data set gets an answer, which then alone says how many features matter.
        self.answered = self.dataset in study.references
        #: The label of the rarest class of a user's table, if it is rare.
        self.rare_class = _rare_class(self.info) if self.answered else None
        #: The metric that ranks methods on this data set.
        self.score_metric = score_metric or self.info.task.default_metric
        if self.rare_class is not None and not score_metric:
            self.score_metric = _metric_for_a_rare_class(study, self.dataset)
        self.statuses = Counter(cell.status for cell in job.cells)
        self.cells = sorted((c for c in job.cells if c.status == "ok"), key=lambda c: c.split)
        self.selects = any(cell.selected is not None for cell in self.cells)
        #: Whether its selections can be tallied: not where each draw has other true features.
        self.tallied = self.selects and not self.info.roles_vary
        #: By metric, then by split.
        self.values: dict[str, dict[int, float]] = {}
        for cell in self.cells:
            for metric, value in cell.metrics.items():
                if isfinite(value):
                    self.values.setdefault(metric, {})[cell.split] = float(value)
        self.means = {metric: fmean(found.values()) for metric, found in self.values.items()}
        self.values.pop("stability", None)  # A leaderboard repeats a job's in each of its cells.
        if self.tallied and (stability := nogueira(self.frequencies, len(self.cells))) is not None:
            self.means["stability"] = stability
        self.metric = study.metric

    @property
    def complete(self) -> bool:
        return 0 < len(self.cells) == len(self.job.cells)

    @property
    def gaps(self) -> dict[str, int]:
        """The number of splits with each status that is no success."""
        return {status: n for status, n in sorted(self.statuses.items()) if status != "ok"}

    @property
    def reports_sets(self) -> bool:
        if self.job.config.get("stored"):  # A leaderboard keeps only their metrics.
            return self.means.get("set_size", 1) > 1
        return any(cell.sets for cell in self.cells)

    @property
    def score(self) -> float | None:
        return self.means.get(self.score_metric)

    @cached_property
    def frequencies(self) -> np.ndarray:
        """The share of splits that used each feature; NaN when none succeeded."""
        counts = np.zeros(len(self.info.features))
        for cell in self.cells:
            counts += 1 if cell.selected is None else cell.selected
        return counts / len(self.cells) if self.cells else counts + np.nan

    @cached_property
    def feature_scores(self) -> np.ndarray:
        """The mean of the method's own score for each feature; NaN where it has none."""
        sums, counts = np.zeros((2, len(self.info.features)))
        for cell in self.cells:
            if cell.scores is not None:
                finite = np.isfinite(cell.scores)
                sums += np.where(finite, cell.scores, 0)
                counts += finite
        return sums / np.where(counts > 0, counts, np.nan)

    @cached_property
    def chosen(self) -> list[int]:
        """The features ever selected: most often first, then by score."""
        if not self.selects:
            return []
        order = np.lexsort((-self.feature_scores, -self.frequencies))
        return order[self.frequencies[order] > 0].tolist()

    @property
    def split_correlation(self) -> float:
        """Between the scores of two splits: 0 for fresh draws, 1 for refits on the same rows."""
        if self.info.fresh_draws:
            return 0.0
        if not (n_test := self.means.get("n_test")):
            return 1.0
        return max(n_test / (self.means["n_train"] + n_test), self.info.test_overlap)

    def sd(self, metric: str) -> float | None:
        return standard_deviation(list(self.values.get(metric, {}).values()))

    def interval(self, metric: str, alpha: float) -> tuple[float, float] | None:
        values, correlation = list(self.values.get(metric, {}).values()), self.split_correlation
        found = mean_interval(values, correlation, alpha, self.metric(metric).bounds)
        if metric != "accuracy" or len(values) < 2 or correlation >= 1:
            return found
        # A few splits can score alike by chance, but the rows tested limit what they can show.
        rows = self.means["n_test"] / (correlation + (1 - correlation) / len(values))
        low, high = wilson_interval(self.means[metric], rows, alpha)
        return (min(low, found[0]), max(high, found[1])) if found else (low, high)

    def lead_over(self, other: Mapping[int, float], metric: str) -> Estimate | None:
        """The paired difference from `other`, which holds a value per split."""
        return paired_lead(self.values.get(metric, {}), other, self.split_correlation)

    def guesses(self, metric: str) -> Mapping[int, float]:
        """What ignoring every feature scores on each split; empty where that is unknown."""
        if metric not in self.values:
            return {}
        chance = self.metric(metric).chance_for(self.info.task)
        if isinstance(chance, str):
            return self.values.get(chance, {})
        return {} if chance is None else dict.fromkeys(self.values[metric], chance)

    def guessing(self, metric: str) -> float | None:
        guesses = self.guesses(metric)
        return fmean(guesses.values()) if guesses else None


def with_stability(study: Study) -> Study:
    """With each job's stability in its cells, for a table that keeps no selections."""

    def of_job(job: Job) -> Job:
        if (stability := JobResult(job, study, None).means.get("stability")) is None:
            return job
        cells = [replace(c, metrics={**c.metrics, "stability": stability}) for c in job.cells]
        return replace(job, cells=cells)

    return replace(study, jobs=[of_job(job) for job in study.jobs])


def cells_by_split(results: Iterable[JobResult]) -> list[list[Cell]]:
    """For each split that all the jobs have, their cells."""
    jobs = [{cell.split: cell for cell in result.job.cells} for result in results]
    return [[each[split] for each in jobs] for split in sorted(set.intersection(*map(set, jobs)))]


def paired_lead(
    own: Mapping[int, float], other: Mapping[int, float], correlation: float
) -> Estimate | None:
    """The mean difference on the splits that both have."""
    pairs = np.array([(own[at], other[at]) for at in own if at in other]).reshape(-1, 2)
    leads = without_rounding_error(pairs[:, 0] - pairs[:, 1], np.abs(pairs).max(initial=0))
    return estimate(leads.tolist(), correlation)


def _rare_class(info: DatasetInfo) -> str | None:
    shares = info.class_shares
    rarest = min(shares, key=shares.__getitem__, default=None)
    return rarest if rarest is not None and shares[rarest] < _RARE / len(shares) else None


def _metric_for_a_rare_class(study: Study, dataset: str) -> str:
    """AUC, unless a method gives no class scores."""
    cells = (c for job in study.jobs if job.dataset.label == dataset for c in job.cells)
    scored = [cell.metrics for cell in cells if "balanced_accuracy" in cell.metrics]
    return "auc" if all("auc" in metrics for metrics in scored) else "balanced_accuracy"


def mean_over(results: Iterable[JobResult], metric: str) -> float | None:
    """The mean over the jobs that have the metric."""
    values = [r.means[metric] for r in results if metric in r.means]
    return fmean(values) if values else None


def mean_sizes_and_scores(
    scored: Sequence[JobResult],
) -> tuple[dict[str, tuple[float, float]], int]:
    """Each method's share of the features and its score, over the data sets that all have."""
    methods, counts = {r.method: None for r in scored}, Counter(r.dataset for r in scored)
    shared = [result for result in scored if counts[result.dataset] == len(methods)]
    means = {}
    for method in methods if shared else ():
        own = [result for result in shared if result.method == method]
        share = fmean(r.means["n_selected"] / len(r.info.features) for r in own)
        means[method] = share, fmean(r.means[r.score_metric] for r in own)
    return means, len(shared) // len(methods)
