"""Methods compared on data sets, with one job for each pair."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from math import nan

import pandas as pd

from benchbed.analysis.decision import Decision, decide, decide_over_splits
from benchbed.analysis.jobs import JobResult
from benchbed.analysis.statistics.comparison import Comparison, compare
from benchbed.results.study import Study, Variant

#: Another value of one of these is another table; any other parameter only varies one.
SOURCE_KEYS = ("path", "base", "id")
_MAX_SUBSETS = 3


class Scores:
    """Jobs by method and by data set, with no test."""

    def __init__(self, study: Study, results: Sequence[JobResult]) -> None:
        settings = study.config.get("stats") or {}
        self.study = study
        self.results = results
        self.metric = study.metric
        self.alpha: float = settings.get("alpha", 0.05)
        self.margin: float = settings.get("margin", 0.01)
        #: By the label of the data set, then of the method.
        self.by_dataset: dict[str, dict[str, JobResult]] = {}
        self.by_method: dict[str, list[JobResult]] = {}
        for result in results:
            self.by_dataset.setdefault(result.dataset, {})[result.method] = result
            self.by_method.setdefault(result.method, []).append(result)
        #: By the label of the data set.
        self.score_metric = {result.dataset: result.score_metric for result in results}
        #: The labels of the variants of each independent data set.
        self.sources: dict[str, list[str]] = {}
        for label, dataset in {r.dataset: r.job.dataset for r in results}.items():
            source = {key: value for key, value in dataset.swept.items() if key in SOURCE_KEYS}
            self.sources.setdefault(Variant(dataset.name, source).label, []).append(label)
        self.scored = [result for result in results if result.score is not None]
        #: The distinct metrics behind the scores that exist.
        self.score_metrics = list(dict.fromkeys(result.score_metric for result in self.scored))
        self.lower_is_better = any(self.metric(n).lower_is_better for n in self.score_metrics)

    def measured(self, *kinds: str, among: Iterable[JobResult] | None = None) -> list[str]:
        """The metrics of these kinds that some job has: counts first, then kind by kind.

        Where no method reports sets, the metrics of sets only repeat those of single features.
        """
        results = self.results if among is None else list(among)
        present = {name for result in results for name in result.means}
        if not any(result.reports_sets for result in results):
            kinds = tuple(kind for kind in kinds if kind != "sets")
        metrics = [self.metric(n) for n in (*self.study.metrics, "stability") if n in present]
        metrics = [metric for kind in kinds for metric in metrics if metric.kind == kind]
        return [metric.name for metric in sorted(metrics, key=lambda metric: not metric.is_count)]

    @cached_property
    def incomplete(self) -> set[str]:
        """The methods that have no result on some split, for whatever reason."""
        return {result.method for result in self.results if not result.complete}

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
        """Independent data sets by methods: the mean over the variants that the methods share.

        A method that lacks most data sets is left out, so it takes no variant from the others.
        """
        tables = {
            source: self.score_table.loc[labels].dropna(axis=1, how="all")
            for source, labels in self.sources.items()
        }
        counts = Counter(method for table in tables.values() for method in table)
        rows = {}
        for source, table in tables.items():
            compared = [method for method in table if 2 * counts[method] >= len(tables)]
            rows[source] = table.dropna(subset=compared or None).mean(skipna=False)
        return pd.DataFrame(rows).T.reindex(columns=list(self.by_method))


class Ranking(Scores):
    """Scores with their tests."""

    def __init__(self, study: Study, results: Sequence[JobResult]) -> None:
        super().__init__(study, results)
        metric = " or ".join(self.score_metrics) or None
        self._settings = Decision(metric, self.lower_is_better, self.alpha, self.margin)
        tested = len(self.by_method) > 1 and self.scored
        self.comparison = self._compare(self.source_scores) if tested else None
        self.decision = decide(self._settings, results, self.comparison, len(self.sources))

    @cached_property
    def on_each_dataset(self) -> dict[str, Decision]:
        """The best method against each other one, where the splits allow a test."""
        decisions, sign = {}, 1 if self.lower_is_better else -1
        for dataset, row in self.score_table.iterrows():
            order = (sign * row.dropna()).sort_values(kind="stable").index
            if len(ranked := [self.by_dataset[dataset][method] for method in order]) > 1:
                decision = decide_over_splits(replace(self._settings, leaders=[order[0]]), ranked)
                if decision.test is not None:
                    decisions[dataset] = decision
        return decisions

    @cached_property
    def subsets(self) -> list["Ranking"]:
        """On the data sets of each method that `comparison` left out, all that have them."""
        has = self.score_table.notna()
        left_out = self.comparison.dropped_methods if self.comparison else ()
        covered = dict.fromkeys(tuple(has.index[has[method]]) for method in left_out)
        rankings = []
        for labels in sorted(filter(None, covered), key=len, reverse=True)[:_MAX_SUBSETS]:
            methods = set(has.columns[has.loc[list(labels)].all()])
            results = [r for r in self.results if r.dataset in labels and r.method in methods]
            rankings += [Ranking(self.study, results)] if len(methods) > 1 else []
        return rankings

    def is_stored(self, method: str) -> bool:
        """Whether its scores come from a leaderboard."""
        name = self.by_method[method][0].job.method.name
        return any(job.config.get("stored") and job.method.name == name for job in self.study.jobs)

    def _compare(self, scores: pd.DataFrame) -> Comparison:
        # A stored rival that lacks some data sets must not take data sets away from a new method.
        partial = (
            method
            for method, results in self.by_method.items()
            if len(results) < len(self.by_dataset) or method in self.incomplete
        )
        scores = scores.assign(**dict.fromkeys(filter(self.is_stored, partial), nan))
        lower = self.lower_is_better
        return compare(scores, lower_is_better=lower, alpha=self.alpha, margin=self.margin)
