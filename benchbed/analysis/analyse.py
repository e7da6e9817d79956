"""A study reduced once to the numbers and decisions that every output shows."""

from collections import Counter
from dataclasses import replace

from benchbed.analysis.answer import find_answer
from benchbed.analysis.calibration import calibrate
from benchbed.analysis.conditions import compare_over_conditions
from benchbed.analysis.cost import score_by_time
from benchbed.analysis.curves import find_curves
from benchbed.analysis.jobs import JobResult
from benchbed.analysis.messages import distinct_messages
from benchbed.analysis.places import find_places
from benchbed.analysis.published import match_published
from benchbed.analysis.ranking import Ranking, Scores
from benchbed.analysis.standings import find_standings
from benchbed.analysis.tuning import swept_on_test_rows, tuning_choices
from benchbed.results.study import Study


class Analysis(Scores):
    """All that the files, the page and the terminal may say of a study."""

    def __init__(self, study: Study) -> None:
        chosen = (study.config.get("stats") or {}).get("metric") or _fallback_metric(study)
        super().__init__(study, [JobResult(job, study, chosen) for job in study.jobs])
        #: For a user's table, the model on all columns.
        self.references = {
            label: JobResult(job, study, chosen) for label, job in study.references.items()
        }
        self.statuses = sum((result.statuses for result in self.results), Counter[str]())
        self.conditions = conditions = compare_over_conditions(study, self.results)
        #: What is tested: each method once, however many sizes and downstream models it ran with.
        self.ranking = conditions.overall if conditions else Ranking(study, self.results)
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
        self.curves = find_curves(self.results, conditions)
        self.published = match_published(study.published, self.results)
        self.messages = distinct_messages(self.results, self.references.values())

    @property
    def answered(self) -> bool:
        """True when the answers for a user's tables leave nothing to say of methods."""
        return len(self.by_method) == 1 and set(self.by_dataset) <= set(self.references)


def analyse(study: Study) -> Analysis:
    """Compute a study's statistics and decisions. Pass the result to every writer."""
    return Analysis(study)


def _fallback_metric(study: Study) -> str | None:
    """With no test rows, top_p: unlike FDR or recall, selecting nothing or all cannot win it."""
    measured = {name for job in study.jobs for cell in job.cells for name in cell.metrics}
    usual = {info.task.default_metric for info in study.datasets.values()}
    return "top_p" if "top_p" in measured and not measured & usual else None
