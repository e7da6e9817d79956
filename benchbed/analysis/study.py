"""A study reduced once to the numbers and decisions that every output shows."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import pandas as pd

from benchbed.analysis.answer import find_answer
from benchbed.analysis.calibration import calibrate
from benchbed.analysis.curves import find_curves
from benchbed.analysis.decision import Decision, decide
from benchbed.analysis.jobs import JobResult
from benchbed.analysis.messages import distinct_messages
from benchbed.analysis.published import match_published
from benchbed.analysis.statistics.comparison import Comparison, compare
from benchbed.results.study import Study, Variant

#: Another value of one of these is another table; any other parameter only varies one.
_SOURCE_KEYS = ("path", "base")


class Analysis:
    """All that the files, the page and the terminal may say of a study."""

    def __init__(self, study: Study) -> None:
        settings = study.config.get("stats") or {}
        self.study = study
        self.metric = study.metric
        self.alpha: float = settings.get("alpha", 0.05)
        self.margin: float = settings.get("margin", 0.01)
        chosen = settings.get("metric") or _fallback_metric(study)
        self.results = [JobResult(job, study, chosen) for job in study.jobs]
        #: For a user's table, the model on all columns.
        self.references = {
            label: JobResult(job, study, chosen) for label, job in study.references.items()
        }
        #: By the label of the data set, then of the method.
        self.by_dataset: dict[str, dict[str, JobResult]] = {}
        self.by_method: dict[str, list[JobResult]] = {}
        for result in self.results:
            self.by_dataset.setdefault(result.dataset, {})[result.method] = result
            self.by_method.setdefault(result.method, []).append(result)
        #: By the label of the data set.
        self.score_metric = {result.dataset: result.score_metric for result in self.results}
        #: The labels of the variants of each independent data set.
        self.sources: dict[str, list[str]] = {}
        for label, dataset in {r.dataset: r.job.dataset for r in self.results}.items():
            source = {key: value for key, value in dataset.swept.items() if key in _SOURCE_KEYS}
            self.sources.setdefault(Variant(dataset.name, source).label, []).append(label)
        self.scored = [result for result in self.results if result.score is not None]
        #: The distinct metrics behind the scores that exist.
        self.score_metrics = list(dict.fromkeys(result.score_metric for result in self.scored))
        self.statuses = sum((result.statuses for result in self.results), Counter[str]())

        lower = any(self.metric(name).lower_is_better for name in self.score_metrics)
        self.comparison = self._compare(lower)
        tested = Decision(" or ".join(self.score_metrics) or None, lower, self.alpha, self.margin)
        self.decision = decide(tested, self.results, self.comparison, len(self.sources))
        self.answers = [
            find_answer(self.by_dataset.get(label, {}).values(), each, self.alpha, self.margin)
            for label, each in self.references.items()
        ]
        self.calibration = calibrate(self.results, self.sources, self.alpha)
        self.curves = find_curves(self.results)
        self.published = match_published(study.published, self.results)
        self.messages = distinct_messages(self.results, self.references.values())

    @property
    def answered(self) -> bool:
        """True when the answers for a user's tables leave nothing to say of methods."""
        return len(self.by_method) == 1 and set(self.by_dataset) <= set(self.references)

    def measured(self, *kinds: str, among: Iterable[JobResult] | None = None) -> list[str]:
        """The metrics of these kinds that some job has: counts first, then kind by kind.

        Where no method reports sets, the metrics of sets only repeat those of single features.
        """
        results = self.results if among is None else list(among)
        present = {name for result in results for name in result.means}
        if not any(cell.sets for result in results for cell in result.cells):
            kinds = tuple(kind for kind in kinds if kind != "sets")
        metrics = [self.metric(n) for n in (*self.study.metrics, "stability") if n in present]
        metrics = [metric for kind in kinds for metric in metrics if metric.kind == kind]
        return [metric.name for metric in sorted(metrics, key=lambda metric: not metric.is_count)]

    def guessing(self, dataset: str, metric: str) -> float | None:
        fullest_first = sorted(self.by_dataset[dataset].values(), key=lambda r: -len(r.cells))
        guesses = (result.guessing(metric) for result in fullest_first)
        return next((guess for guess in guesses if guess is not None), None)

    def best(self, dataset: str, metric: str) -> float | None:
        """The best mean among the complete jobs, where there are several."""
        results = self.by_dataset[dataset].values()
        means = [r.means[metric] for r in results if r.complete and metric in r.means]
        pick = min if self.metric(metric).lower_is_better else max
        return pick(means) if len(means) > 1 else None

    @cached_property
    def score_table(self) -> pd.DataFrame:
        """Data sets by methods. A job with a failed split has no score: it lost the hard ones."""
        rows = [
            {method: result.score for method, result in results.items() if result.complete}
            for results in self.by_dataset.values()
        ]
        return pd.DataFrame(rows, list(self.by_dataset), list(self.by_method), dtype=float)

    @cached_property
    def source_scores(self) -> pd.DataFrame:
        """Independent data sets by methods: the mean over the variants that the methods share."""
        rows = {
            source: self.score_table.loc[labels].dropna(axis=1, how="all").dropna().mean()
            for source, labels in self.sources.items()
        }
        return pd.DataFrame(rows).T.reindex(columns=list(self.by_method))

    def _compare(self, lower: bool) -> Comparison | None:
        if len(self.by_method) < 2 or not self.scored:
            return None
        scores = self.source_scores
        return compare(scores, lower_is_better=lower, alpha=self.alpha, margin=self.margin)


def analyse(study: Study) -> Analysis:
    """Compute a study's statistics and decisions. Pass the result to every writer."""
    return Analysis(study)


def _fallback_metric(study: Study) -> str | None:
    """With no test rows, top_p: unlike FDR or recall, selecting nothing or all cannot win it."""
    measured = {name for job in study.jobs for cell in job.cells for name in cell.metrics}
    usual = {info.task.default_metric for info in study.datasets.values()}
    return "top_p" if "top_p" in measured and not measured & usual else None
