"""A study reduced once to the numbers that the files, the terminal and the page all show."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from statistics import fmean

import numpy as np
import pandas as pd

from benchbed.analysis.statistics.comparison import Comparison, compare
from benchbed.analysis.statistics.intervals import Estimate, estimate
from benchbed.analysis.statistics.stability import nogueira
from benchbed.results.study import LOWER_IS_BETTER, DatasetInfo, Job, Study, Variant

SHARES = frozenset({"accuracy", "balanced_accuracy", "auc", "fdr", "recall", "null_rate", "top_p"})


class JobSummary:
    """One job, summarised over the splits that succeeded."""

    def __init__(self, job: Job, info: DatasetInfo) -> None:
        self.job = job
        self.info = info
        self.method = job.method.label
        self.dataset = job.dataset.label
        self.statuses = Counter(cell.status for cell in job.cells)
        self.cells = sorted((c for c in job.cells if c.status == "ok"), key=lambda c: c.split)
        self.selects = any(cell.selected is not None for cell in self.cells)
        #: By metric, then by split.
        self.values: dict[str, dict[int, float]] = {}
        for cell in self.cells:
            for metric, value in cell.metrics.items():
                if isfinite(value):
                    self.values.setdefault(metric, {})[cell.split] = float(value)
        self.means = {metric: fmean(found.values()) for metric, found in self.values.items()}
        if self.selects:
            stability = nogueira(self.frequencies, len(self.cells))
            if stability is not None:
                self.means["stability"] = stability

    @property
    def complete(self) -> bool:
        return 0 < len(self.cells) == len(self.job.cells)

    @cached_property
    def frequencies(self) -> np.ndarray:
        """The share of splits that used each feature; NaN when none succeeded."""
        counts = np.zeros(len(self.info.features))
        for cell in self.cells:
            counts += 1 if cell.selected is None else cell.selected
        return counts / len(self.cells) if self.cells else counts + np.nan

    @cached_property
    def scores(self) -> np.ndarray:
        """The mean score of each feature; NaN where it has none."""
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
        order = np.lexsort((-self.scores, -self.frequencies))
        return order[self.frequencies[order] > 0].tolist()

    def sd(self, metric: str) -> float | None:
        values = list(self.values.get(metric, {}).values())
        return float(np.std(values, ddof=1)) if len(values) > 1 else None

    def estimate(self, values: Sequence[float]) -> Estimate | None:
        """None where every split is the same rows, whose spread says nothing of new ones."""
        if self.info.fresh_draws:
            return estimate(values, 0.0)
        if self.job.config.get("protocol", {}).get("name") == "official":
            return None
        if self.means.get("n_test") and self.means.get("n_train"):
            return estimate(values, self.means["n_test"] / self.means["n_train"])
        return None

    def interval(self, metric: str, alpha: float) -> tuple[float, float] | None:
        found = self.estimate(list(self.values.get(metric, {}).values()))
        if found is None:
            return None
        low, high = found.interval(alpha)
        return (
            low
            if metric in ("r2", "baseline")
            else max(-1.0 if metric == "spearman" else 0.0, low),
            min(1.0, high) if metric in SHARES or metric in ("r2", "spearman") else high,
        )

    def lead_over(self, other: Mapping[int, float], metric: str) -> Estimate | None:
        """The paired difference from `other`, which holds a value per split."""
        own = self.values.get(metric, {})
        return self.estimate([own[split] - other[split] for split in own if split in other])

    def guessing(self, metric: str) -> float | None:
        """What ignoring every feature scores, where that is known."""
        if metric not in self.means:
            return None
        if metric in ("accuracy", "r2"):
            return self.means.get("baseline")
        if metric == "auc" or (metric == "balanced_accuracy" and self.info.task == "binary"):
            return 0.5
        return 0.0 if metric == "spearman" else None


@dataclass(frozen=True, eq=False)
class Analysis:
    study: Study
    outcomes: Sequence[JobSummary]
    #: By the label of the data set, then of the method.
    by_dataset: Mapping[str, Mapping[str, JobSummary]]
    by_method: Mapping[str, Sequence[JobSummary]]
    references: Mapping[str, JobSummary]
    #: The metric that judges methods on each data set.
    score_metric: Mapping[str, str]
    alpha: float
    margin: float

    @cached_property
    def score_metrics(self) -> list[str]:
        """The distinct metrics behind the scores that exist."""
        scored = (o for o in self.outcomes if self.score(o) is not None)
        return list(dict.fromkeys(self.score_metric[o.dataset] for o in scored))

    @property
    def lower_is_better(self) -> bool:
        return not LOWER_IS_BETTER.isdisjoint(self.score_metrics)

    @property
    def answered(self) -> bool:
        """True when the answers for an analyst's tables leave nothing to say of methods."""
        return len(self.by_method) == 1 and set(self.by_dataset) <= set(self.references)

    def score(self, outcome: JobSummary) -> float | None:
        return outcome.means.get(self.score_metric[outcome.dataset])

    def guessing(self, dataset: str, metric: str) -> float | None:
        fullest_first = sorted(self.by_dataset[dataset].values(), key=lambda o: -len(o.cells))
        guesses = (outcome.guessing(metric) for outcome in fullest_first)
        return next((guess for guess in guesses if guess is not None), None)

    @cached_property
    def score_table(self) -> pd.DataFrame:
        """Data sets by methods. A job with a failed split has no score: it lost the hard ones."""
        rows = {
            dataset: {method: self.score(o) for method, o in outcomes.items() if o.complete}
            for dataset, outcomes in self.by_dataset.items()
        }
        return pd.DataFrame(list(rows.values()), list(rows), list(self.by_method), dtype=float)

    @cached_property
    def blocks(self) -> dict[str, list[str]]:
        """The labels of each independent data set's variants."""
        blocks = defaultdict(list)
        for label, outcomes in self.by_dataset.items():
            dataset = next(iter(outcomes.values())).job.dataset
            # Another file is another data set; any other parameter only varies one.
            source = {key: value for key, value in dataset.swept.items() if key == "path"}
            blocks[Variant(dataset.name, source).label].append(label)
        return dict(blocks)

    @cached_property
    def comparison(self) -> Comparison | None:
        if len(self.by_method) < 2 or not self.score_metrics:
            return None
        rows = {}
        for block, labels in self.blocks.items():
            variants = self.score_table.loc[labels]
            rows[block] = variants.dropna(axis=1, how="all").dropna().mean()
        return compare(
            pd.DataFrame(rows).T.reindex(columns=list(self.by_method)),
            lower_is_better=self.lower_is_better,
            alpha=self.alpha,
            margin=self.margin,
        )


def analyse(study: Study | Analysis) -> Analysis:
    if isinstance(study, Analysis):
        return study
    outcomes = [JobSummary(job, study.datasets[job.dataset.label]) for job in study.jobs]
    by_dataset: dict[str, dict[str, JobSummary]] = {}
    by_method: dict[str, list[JobSummary]] = {}
    for outcome in outcomes:
        by_dataset.setdefault(outcome.dataset, {})[outcome.method] = outcome
        by_method.setdefault(outcome.method, []).append(outcome)

    settings = study.config.get("stats") or {}
    measured = {metric for outcome in outcomes for metric in outcome.means}
    metric = settings.get("metric")
    if metric is None and not measured & {"accuracy", "r2"} and "top_p" in measured:
        # Unlike FDR or recall, it cannot be won by selecting nothing, or everything.
        metric = "top_p"
    return Analysis(
        study,
        outcomes,
        by_dataset,
        by_method,
        references={
            label: JobSummary(job, study.datasets[label]) for label, job in study.references.items()
        },
        score_metric={
            label: metric or ("r2" if study.datasets[label].task == "regression" else "accuracy")
            for label in by_dataset
        },
        alpha=settings.get("alpha", 0.05),
        margin=settings.get("margin", 0.01),
    )
