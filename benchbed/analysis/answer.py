"""The answer for a user's table: the findings of one fit on all rows, and what the splits add."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from statistics import fmean
from typing import Any, Literal

from benchbed.analysis.effects import EFFECT_COLUMNS, leading_effect
from benchbed.analysis.jobs import JobResult
from benchbed.analysis.statistics.intervals import Estimate
from benchbed.results.explanation import Explanation, Finding, Relation

Verdict = Literal[
    "no_result",
    "no_selection",
    "missed",
    "nothing",
    "unsteady",
    "unconfirmed",
    "given_size",
    "untested",
    "matter",
]
#: By metric, then by split.
SplitScores = Mapping[str, Mapping[int, float]]
#: The columns of findings.csv.
FINDING_COLUMNS = (
    "finding",
    "feature",
    "lead",
    "probability",
    "importance",
    "importance_low",
    "importance_high",
    "direction",
    "frequency",
    "class",
)


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    reference: JobResult
    #: The job that answers, out of `n_candidates`.
    result: JobResult | None = None
    n_candidates: int = 0
    #: The most important first.
    findings: Sequence[Finding] = ()
    #: The metric to judge by, and whether it shows that the procedure predicts better than
    #: guessing, or than the adjusted columns alone if there are any. None if untested.
    metric: str = ""
    predicts: bool | None = None
    #: How the reference on all columns scores against the procedure; None if untested.
    all_columns: Literal["better", "worse", "undecided"] | None = None
    #: The splits in which each kind of model was the reference, the commonest first.
    reference_models: Mapping[str, int] = field(default_factory=dict)
    #: The scores of the reference on the adjusted columns alone.
    adjusted_alone: SplitScores = field(default_factory=dict)

    @property
    def gain(self) -> Estimate | None:
        """In `metric`, over the adjusted columns alone."""
        alone = self.adjusted_alone.get(self.metric, {})
        return self.result.lead_over(alone, self.metric) if self.result else None

    @property
    def explanation(self) -> Explanation | None:
        """None where there was no fit on all rows. The findings are then those of most splits."""
        return self.result.job.explanation if self.result else None

    def frequency(self, finding: Finding) -> float | None:
        """The share of the splits that found any of its features, if they select."""
        if self.result is None or not self.result.tallied:
            return None
        return _frequency(self.result, finding.features)

    def others(self, *relations: Relation) -> list[str]:
        """The features in no finding whose intervals allow this, the likeliest to add first."""
        others = self.explanation.others if self.explanation else {}
        return [name for name, relation in others.items() if relation in relations]

    def rows(self) -> list[dict[str, Any]]:
        """A row for each finding and feature, by `FINDING_COLUMNS`."""
        rows = []
        for number, each in enumerate(self.findings, 1):
            sizes = each.probability, each.importance, each.importance_low, each.importance_high
            frequency = self.frequency(each)
            directions = each.direction, *each.member_directions
            for at, (name, direction) in enumerate(zip_longest(each.features, directions)):
                values = (
                    number,
                    name,
                    at == 0,
                    *sizes,
                    direction or None,
                    frequency,
                    self.label(name),
                )
                rows.append(dict(zip(FINDING_COLUMNS, values, strict=True)))
        return rows

    def label(self, feature: str) -> str | None:
        """Of several classes, the one that the feature marks, which its direction is about."""
        if (explanation := self.explanation) is None or len(explanation.outputs) < 2:
            return None
        if curve := explanation.curves.get(feature):
            return explanation.outputs[curve.output]
        effect = leading_effect(explanation, feature)
        return effect.label if effect else None

    def effect_rows(self) -> list[dict[str, Any]]:
        """By `EFFECT_COLUMNS`."""
        effects = self.explanation.effects if self.explanation else ()
        return [{key: getattr(e, name) for key, name in EFFECT_COLUMNS.items()} for e in effects]


def find_answer(
    results: Iterable[JobResult], reference: JobResult, alpha: float, margin: float
) -> Answer:
    candidates = [result for result in results if result.cells]
    if not candidates:
        return Answer("no_result", reference)
    result = _sparsest_of_the_best(candidates, margin)
    explanation = result.job.explanation
    alone: dict[str, dict[int, float]] = {}
    for split, scores in explanation.adjusted_alone.items() if explanation else ():
        for name, score in scores.items():
            alone.setdefault(name, {})[int(split)] = score
    metric, predicts = _evidence(result, alone, alpha)
    findings = explanation.findings if explanation else _found_by_most_splits(result)
    verdict: Verdict
    if findings and predicts is False:
        verdict = "unconfirmed"
    elif findings:
        verdict = "given_size" if "top_k" in result.means else "matter" if predicts else "untested"
    elif not result.selects and (predicts or not explanation):
        verdict = "no_selection"
    elif predicts and result.chosen:
        verdict = "unsteady"
    else:
        # A second chance to find a signal, so it is held to a stricter level.
        verdict = "missed" if _evidence(reference, alone, alpha / 2)[1] else "nothing"
    lead = result.lead_over(reference.values.get(metric, {}), metric)
    all_columns: Literal["better", "worse", "undecided"] | None = None
    if lead:
        all_columns = (
            "undecided" if lead.p_value > alpha else "worse" if lead.mean > 0 else "better"
        )
    kinds = Counter(cell.tuned["model"] for cell in reference.cells if "model" in cell.tuned)
    models = dict(kinds.most_common())
    evidence = metric, predicts, all_columns, models, alone
    return Answer(verdict, reference, result, len(candidates), findings, *evidence)


def _frequency(result: JobResult, names: Sequence[str]) -> float:
    positions = [result.info.features.index(name) for name in names]
    return fmean(
        (cell.selected is not None and cell.selected[positions].any())
        or any(name in each for each in cell.sets for name in names)
        for cell in result.cells
    )


def _found_by_most_splits(result: JobResult) -> list[Finding]:
    """Near-duplicates share out their votes, so one that few splits chose joins its twin."""
    names = result.info.features
    free = {name for name, share in zip(names, result.frequencies, strict=True) if share <= 0.5}
    findings = []
    for at in result.chosen:
        lead = names[at]
        if lead in free or result.frequencies[at] > 0.5:
            twins = [name for name in result.info.interchangeable.get(lead, ()) if name in free]
            if _frequency(result, members := [lead, *twins]) > 0.5:
                findings.append(Finding(members))
                free -= set(members)
    return findings


def _sparsest_of_the_best(candidates: Sequence[JobResult], margin: float) -> JobResult:
    """Of the methods that score within `margin` of the best, the one with the fewest columns."""
    for preferred in (
        lambda r: r.job.explanation is not None,
        lambda r: r.selects,
        _sets_its_own_size,
        lambda r: r.complete,
    ):
        candidates = list(filter(preferred, candidates)) or candidates
    metric = _usual_metric(candidates[0])
    scores = {result: result.means.get(metric, float("-inf")) for result in candidates}
    near = [result for result in candidates if scores[result] >= max(scores.values()) - margin]
    return min(near, key=lambda result: (result.frequencies.sum(), -scores[result]))


def _sets_its_own_size(result: JobResult) -> bool:
    given = result.job.config.get("method", {}).get("features_from")
    return "top_k" not in result.means and not given


def _evidence(result: JobResult, alone: SplitScores, alpha: float) -> tuple[str, bool | None]:
    metric = _usual_metric(result)
    predicts = _predicts(result, alone, metric, alpha)
    # A few extreme values can hide any signal from R².
    if not predicts and "spearman" in result.means and _predicts(result, alone, "spearman", alpha):
        return "spearman", True
    return metric, predicts


def _usual_metric(result: JobResult) -> str:
    """With a rare class, useful columns can leave accuracy at the majority's share."""
    known = (metric for metric in ("auc", "balanced_accuracy") if result.guesses(metric))
    return next(known, result.info.task.default_metric)


def _predicts(result: JobResult, alone: SplitScores, metric: str, alpha: float) -> bool | None:
    """By the very interval that is shown: that of the gain over the covariates, or else that of
    the score. None where the splits allow none."""
    to_beat = alone.get(metric, {}) if result.info.adjust else result.guesses(metric)
    if (lead := result.lead_over(to_beat, metric)) is None:
        return None
    if result.info.adjust:
        is_clear = lead.interval(alpha)[0] > 0 and (lead.error > 0 or lead.p_value <= alpha)
    elif interval := result.interval(metric, alpha):
        is_clear = interval[0] > fmean(to_beat.values())
    else:  # Splits that all score alike give no interval.
        is_perfect = min(result.values[metric].values()) == 1
        is_clear = lead.mean > 0 and (is_perfect or lead.p_value / 2 <= alpha)
    return is_clear and result.means[metric] > 0
