"""What a study shows about its methods: which test applies, and what it found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from math import factorial
from statistics import fmean
from typing import Any, Literal

from benchbed.analysis.jobs import JobResult, paired_lead
from benchbed.analysis.statistics.comparison import Comparison
from benchbed.analysis.statistics.intervals import Estimate
from benchbed.analysis.statistics.pairwise import MAX_EXACT, holm

Design = Literal[
    "no_result",
    "no_score",
    "one_job",
    "one_method",
    "too_few",
    "one_dataset",
    "variants",
    "two_methods",
    "many_methods",
]
Pairs = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Decision:
    """Its fields are the keys of `decision` in summary.json; docs/results.md defines them."""

    metric: str | None
    lower_is_better: bool
    alpha: float
    margin: float
    design: Design = "no_result"
    test: Literal["friedman", "wilcoxon", "paired_t", "corrected_paired_t"] | None = None
    p_value: float | None = None
    p_value_kind: str | None = None
    differ: bool | None = None
    #: The methods with the best mean rank.
    leaders: Sequence[str] = ()
    #: The others, by whether a test shows the first leader to be better.
    beaten: Sequence[str] = ()
    not_beaten: Sequence[str] = ()
    #: On one data set, the first leader against each other method, with Holm's correction.
    leader_p_values: Mapping[str, float] = field(default_factory=dict)
    #: Pairs of (better, worse).
    by_nemenyi: Pairs = ()
    by_wilcoxon: Pairs = ()
    equivalent: Pairs = ()
    #: By test, the data sets it needs before any result could reach alpha, if there are fewer.
    datasets_needed: Mapping[str, int] = field(default_factory=dict)
    #: The values of `top_k` and of `downstream` that each method's score is pooled over.
    pooled_over: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    #: By method, its swept parameters, whose best values are thus picked on test rows.
    optimistic: Mapping[str, Sequence[str]] = field(default_factory=dict)


def decide(
    settings: Decision, results: Sequence[JobResult], comparison: Comparison | None, n_sources: int
) -> Decision:
    """Fill in `settings` for a study that has `n_sources` independent data sets."""
    scored = [result for result in results if result.score is not None]
    if not any(result.cells for result in results):
        return settings
    if len(results) == 1 or len(scored) == 1:
        return replace(settings, design="one_job")
    if comparison is None:
        return replace(settings, design="one_method" if scored else "no_score")
    if len(comparison.mean_ranks) >= 2:
        if len({result.dataset for result in scored}) == 1:
            by_method = {result.method: result for result in scored}
            ranked = [by_method[method] for method in comparison.mean_ranks]
            return decide_over_splits(replace(settings, leaders=_leaders(comparison)), ranked)
        if n_sources == 1:
            variants = replace(settings, design="variants", leaders=_leaders(comparison))
            return _decide_over_variants(variants, scored, list(comparison.mean_ranks))
    return decide_over_datasets(comparison, settings.metric)


def decide_over_datasets(comparison: Comparison, metric: str | None) -> Decision:
    alpha, pairs = comparison.alpha, comparison.pairs
    decision = Decision(metric, comparison.lower_is_better, alpha, comparison.margin, "too_few")
    n, k = comparison.scores.shape
    if n < 2 or k < 2:
        return decision
    # The least p-value that n data sets can give: all of them agree.
    least = {"wilcoxon": lambda n: len(pairs) * 2.0 ** (1 - n)}
    if (friedman := comparison.friedman) is None:
        (pair,) = pairs
        p, kind = pair.wilcoxon_p_value, "exact" if n - pair.ties <= MAX_EXACT else "normal"
    else:
        p, kind = friedman.deciding_p_value, friedman.deciding_kind
        least["friedman"] = lambda n: 1 / factorial(k) ** (n - 1)
    by_nemenyi = [(pair.first, pair.second) for pair in pairs if comparison.outranks(pair)]
    by_wilcoxon = [(pair.better, pair.worse) for pair in pairs if pair.better]
    first, *others = comparison.mean_ranks
    beaten = [name for name in others if (first, name) in {*by_nemenyi, *by_wilcoxon}]
    return replace(
        decision,
        design="many_methods" if friedman else "two_methods",
        test="friedman" if friedman else "wilcoxon",
        p_value=p,
        p_value_kind=kind,
        differ=p <= alpha,
        leaders=_leaders(comparison),
        beaten=beaten,
        not_beaten=[name for name in others if name not in beaten],
        by_nemenyi=by_nemenyi,
        by_wilcoxon=by_wilcoxon,
        equivalent=[(pair.first, pair.second) for pair in pairs if pair.equivalent],
        datasets_needed={
            test: next(more for more in count(n) if p_at(more) <= alpha)
            for test, p_at in least.items()
            if p_at(n) > alpha
        },
    )


def _leaders(comparison: Comparison) -> list[str]:
    best = min(comparison.mean_ranks.values())
    return [method for method, rank in comparison.mean_ranks.items() if rank == best]


def decide_over_splits(settings: Decision, ranked: Sequence[JobResult]) -> Decision:
    """`ranked` holds the jobs on one data set, the best first."""
    best, *others = ranked
    metric, decision = best.score_metric, replace(settings, design="one_dataset")
    leads = [best.lead_over(other.values.get(metric, {}), metric) for other in others]
    names = [other.method for other in others]
    return _test_leads(decision, dict(zip(names, leads, strict=True)), best.split_correlation)


def _decide_over_variants(
    decision: Decision, scored: Sequence[JobResult], ranked: Sequence[str]
) -> Decision:
    """Test each draw's mean over the variants. Variants may share random numbers; draws do not."""
    variants: dict[str, dict[str, Mapping[int, float]]] = {}
    for result in scored:
        if result.complete and result.method in ranked:
            if not result.info.fresh_draws:
                return decision
            values = result.values.get(result.score_metric, {})
            variants.setdefault(result.dataset, {})[result.method] = values
    shared = [methods for methods in variants.values() if len(methods) == len(ranked)]
    draws = set.intersection(*(set(values) for methods in shared for values in methods.values()))
    best, *others = (
        {draw: fmean(methods[method][draw] for methods in shared) for draw in sorted(draws)}
        for method in ranked
    )
    leads = (paired_lead(best, other, 0.0) for other in others)
    return _test_leads(decision, dict(zip(ranked[1:], leads, strict=True)), 0.0)


def _test_leads(
    decision: Decision, leads: Mapping[str, Estimate | None], correlation: float
) -> Decision:
    """`leads` holds the leader's lead over each other method."""
    if None in leads.values():
        return decision
    # The leader was picked after the fact, so the family is every pair, not only its own.
    untested = len(leads) * (len(leads) - 1) // 2
    adjusted = holm([lead.p_value for lead in leads.values() if lead] + [1.0] * untested).tolist()
    p_values = dict(zip(leads, adjusted, strict=False))
    beaten = [method for method, p in p_values.items() if p <= decision.alpha]
    return replace(
        decision,
        test="corrected_paired_t" if correlation else "paired_t",
        p_value=min(p_values.values()),
        p_value_kind="holm",
        differ=bool(beaten),
        beaten=beaten,
        not_beaten=[method for method in p_values if method not in beaten],
        leader_p_values=p_values,
    )
