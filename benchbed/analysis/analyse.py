"""A study reduced once to the numbers and decisions that every output shows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from benchbed.analysis.answer import find_answer
from benchbed.analysis.calibration import POWER, calibrate
from benchbed.analysis.conditions import Conditions, compare_over_conditions
from benchbed.analysis.control import uninformative
from benchbed.analysis.cost import score_by_time
from benchbed.analysis.curves import find_curves
from benchbed.analysis.jobs import JobResult
from benchbed.analysis.messages import distinct_messages
from benchbed.analysis.places import find_places
from benchbed.analysis.power import at_realised_rate, power_curves
from benchbed.analysis.published import match_published
from benchbed.analysis.ranking import Ranking, Scores
from benchbed.analysis.standings import find_standings
from benchbed.analysis.tuning import swept_on_test_rows, tuning_choices
from benchbed.results.labels import ranking_metrics
from benchbed.results.study import Study


class Analysis(Scores):
    """All that the files, the page and the terminal may say of a study."""

    def __init__(self, study: Study) -> None:
        chosen = _score_metrics(study)
        super().__init__(study, [JobResult(j, study, chosen[j.dataset.label]) for j in study.jobs])
        #: For a user's table, the model on all columns.
        self.references = {
            label: JobResult(job, study, chosen[label]) for label, job in study.references.items()
        }
        self.statuses = sum((result.statuses for result in self.results), Counter[str]())
        stats = study.config.get("stats") or {}
        self.at_fdr: float | None = stats.get("at_fdr")
        self.control: str | None = stats.get("control")
        conditions, ranking = self._rank(self.results)
        tied = uninformative(ranking, self.control)
        counted = [result for result in self.results if result.dataset not in tied]
        #: Whether the control does as well as the best everywhere. Then every data set counts.
        self.control_always_ties = bool(tied) and not counted
        #: The data sets that are not counted, since the control does as well as the best.
        self.uninformative = tied if counted else []
        if self.uninformative:
            conditions, ranking = self._rank(counted)
        self.conditions = conditions
        #: What is tested: each method once, however many sizes and downstream models it ran with.
        self.ranking = ranking
        self.decision = replace(
            self.ranking.decision,
            pooled_over=conditions.pooled_over if conditions else {},
            optimistic=swept_on_test_rows(self.ranking),
        )
        if self.scored and not self.ranking.results:  # The methods share no size or model.
            self.decision = replace(self.decision, design="too_few")
        self.standings = find_standings(self.ranking)
        self.score_by_time = score_by_time(self.ranking)
        self.tuning = tuning_choices(self.results)
        self.places = find_places(self.ranking)
        self.answers = [
            find_answer(self.by_dataset.get(label, {}).values(), each, self.alpha, self.margin)
            for label, each in self.references.items()
        ]
        self.calibration = calibrate(self.results, self.sources, self.alpha)
        self.power_curves = power_curves(self.results) if self.calibration or self.at_fdr else []
        self.curves = find_curves(self.results, conditions)
        self.published = match_published(study.published, self.results)
        self.messages = distinct_messages(self.results, self.references.values())

    def _rank(self, results: Sequence[JobResult]) -> tuple[Conditions | None, Ranking]:
        if self.at_fdr is not None:
            return None, Ranking(self.study, at_realised_rate(self.study, results, self.at_fdr))
        conditions = compare_over_conditions(self.study, results)
        return conditions, conditions.overall if conditions else Ranking(self.study, results)

    @property
    def answered(self) -> bool:
        """True when the answers for a user's tables leave nothing to say of methods."""
        return len(self.by_method) == 1 and set(self.by_dataset) <= set(self.references)


def analyse(study: Study) -> Analysis:
    """Compute a study's statistics and decisions. Pass the result to every writer."""
    return Analysis(study)


def _score_metrics(study: Study) -> dict[str, str | None]:
    """By data set. None leaves it to the data set's task."""
    stats = study.config.get("stats") or {}
    named: Sequence[str | None] = ranking_metrics(stats)
    named = named or [POWER if stats.get("at_fdr") else _fallback_metric(study)]
    measured: dict[str, set[str | None]] = {label: set() for label in study.datasets}
    for job in study.jobs:
        measured[job.dataset.label].update(*(cell.metrics for cell in job.cells))
    return {
        label: next((name for name in named if name in has), named[0])
        for label, has in measured.items()
    }


def _fallback_metric(study: Study) -> str | None:
    """With no test rows, top_p: unlike FDR or recall, selecting nothing or all cannot win it."""
    measured = {name for job in study.jobs for cell in job.cells for name in cell.metrics}
    usual = {info.task.default_metric for info in study.datasets.values()}
    return "top_p" if "top_p" in measured and not measured & usual else None
