"""Which columns of a user's table matter: the votes of the splits, and the test behind them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from benchbed.analysis.jobs import JobResult

Verdict = Literal[
    "no_result", "no_selection", "missed", "nothing", "unsteady", "given_size", "untested", "matter"
]


@dataclass(frozen=True)
class Family:
    """A column and its near-duplicates, which split their votes."""

    name: str
    others: Sequence[str]
    #: Its near-duplicates that more than half of the splits chose beside it.
    beside: Sequence[str]
    #: The splits that chose any member, and those that chose the named one.
    votes: int
    own_votes: int
    #: Whether more than half of the splits chose a member.
    steady: bool


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    reference: JobResult
    #: The job that answers, out of `n_candidates`.
    result: JobResult | None = None
    n_candidates: int = 0
    #: Most often chosen first.
    families: Sequence[Family] = ()
    #: The metric to judge by, and whether it shows that the columns predict; None if untested.
    metric: str = ""
    predicts: bool | None = None
    #: How all columns together score against the chosen ones; None if untested.
    all_columns: Literal["better", "worse", "undecided"] | None = None

    @property
    def steady(self) -> list[Family]:
        return [family for family in self.families if family.steady]


def find_answer(
    results: Iterable[JobResult], reference: JobResult, alpha: float, margin: float
) -> Answer:
    candidates = [result for result in results if result.cells]
    if not candidates:
        return Answer("no_result", reference)
    result = _sparsest_of_the_best(candidates, margin)
    families = _families(result)
    metric, predicts = _evidence(result, alpha)
    verdict: Verdict
    if not result.selects:
        verdict = "no_selection"
    elif predicts is False or not result.chosen:
        # A second chance to find a signal, so it is held to a stricter level.
        verdict = "missed" if _evidence(reference, alpha / 2)[1] else "nothing"
    elif not any(family.steady for family in families):
        verdict = "unsteady"
    else:
        verdict = "given_size" if "top_k" in result.means else "matter" if predicts else "untested"
    lead = result.lead_over(reference.values.get(metric, {}), metric)
    all_columns = lead and (
        "undecided" if lead.p_value > alpha else "worse" if lead.mean > 0 else "better"
    )
    return Answer(
        verdict, reference, result, len(candidates), families, metric, predicts, all_columns
    )


def _families(result: JobResult) -> list[Family]:
    """A column joins the family of its most chosen near-duplicate.

    Two that are mostly chosen together stay apart: their small difference may be what matters.
    """
    names = result.info.features
    position = {name: at for at, name in enumerate(names)}
    selections = [cell.selected for cell in result.cells if cell.selected is not None]
    half = len(selections) / 2
    taken: set[str] = set()
    found = []
    for at in result.chosen:
        if names[at] in taken:
            continue
        twins = result.info.interchangeable.get(names[at], ())
        beside = [t for t in twins if sum(s[[at, position[t]]].all() for s in selections) > half]
        others = [name for name in twins if name not in {names[at], *taken, *beside}]
        taken.update([names[at], *others])
        members = [at, *(position[name] for name in others)]
        votes = sum(bool(selected[members].any()) for selected in selections)
        own_votes = sum(bool(selected[at]) for selected in selections)
        found.append(Family(names[at], others, beside, votes, own_votes, votes > half))
    return sorted(found, key=lambda family: -family.votes)


def _sparsest_of_the_best(candidates: Sequence[JobResult], margin: float) -> JobResult:
    """Of the methods that score within `margin` of the best, the one with the fewest columns."""
    for preferred in (lambda r: r.selects, _sets_its_own_size, lambda r: r.complete):
        candidates = list(filter(preferred, candidates)) or candidates
    metric = _usual_metric(candidates[0])
    scores = {result: result.means.get(metric, float("-inf")) for result in candidates}
    near = [result for result in candidates if scores[result] >= max(scores.values()) - margin]
    return min(near, key=lambda result: (result.frequencies.sum(), -scores[result]))


def _sets_its_own_size(result: JobResult) -> bool:
    given = result.job.config.get("method", {}).get("features_from")
    return "top_k" not in result.means and not given


def _evidence(result: JobResult, alpha: float) -> tuple[str, bool | None]:
    metric = _usual_metric(result)
    if "spearman" not in result.means:
        return metric, _beats_guessing(result, metric, alpha)
    # A few extreme values can hide any signal from R². The two tests share the level.
    predicts = _beats_guessing(result, metric, alpha / 2)
    if not predicts and _beats_guessing(result, "spearman", alpha / 2):
        return "spearman", True
    return metric, predicts


def _usual_metric(result: JobResult) -> str:
    """With a rare class, useful columns can leave accuracy at the majority's share."""
    known = (metric for metric in ("auc", "balanced_accuracy") if result.guesses(metric))
    return next(known, result.info.task.default_metric)


def _beats_guessing(result: JobResult, metric: str, alpha: float) -> bool | None:
    """A one-sided test over the splits; None where they allow none."""
    lead = result.lead_over(result.guesses(metric), metric)
    if lead is None:
        return None
    # A perfect score in every split has no spread to test.
    sure = lead.p_value / 2 <= alpha or min(result.values[metric].values()) == 1
    return sure and lead.mean > 0 and result.means[metric] > 0
