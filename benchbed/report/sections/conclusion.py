"""The opening words of a study's report."""

from collections import Counter

from benchbed.analysis.statistics.pairwise import holm
from benchbed.analysis.study import Analysis, JobSummary
from benchbed.report.document import Finding
from benchbed.report.sections.comparison import left_out, verdict
from benchbed.report.wording import (
    count,
    level,
    listing,
    mean_count,
    metric_name,
    number,
    p_phrase,
)


def finding(found: Analysis) -> Finding:
    """What the study shows about its methods."""
    if not any(outcome.cells for outcome in found.outcomes):
        return Finding("There is no result: no split succeeded.")
    if len(found.outcomes) == 1:
        return _one_job(found, found.outcomes[0])
    if not found.score_metrics:
        return Finding(_no_score(found), [_how_to_score(found)])
    measure = metric_name(*found.score_metrics)
    scored = [outcome for outcome in found.outcomes if found.score(outcome) is not None]
    if len(scored) == 1:
        return _one_job(found, scored[0])
    if found.comparison is None:
        return _one_method(found, measure)
    if len({outcome.dataset for outcome in scored}) == 1:
        return _one_dataset(found, scored[0].dataset, measure)
    if len(found.blocks) == 1:
        return _variants_only(found, measure)
    said = verdict(found.comparison, measure)
    return Finding(said.headline, [*said.details, *_caveats(found)])


def gaps(found: Analysis) -> list[str]:
    """A sentence on the cells without a result, if there are any."""
    statuses = sum((outcome.statuses for outcome in found.outcomes), Counter[str]())
    parts = [f"{statuses[kind]:,} {kind}" for kind in ("failed", "skipped") if statuses[kind]]
    if not parts:
        return []
    return [
        f"Of {count(statuses.total(), 'cell')}, {listing(parts)}. Means cover the splits that "
        "succeeded, and a job with a gap takes no part in a comparison."
    ]


def _no_score(found: Analysis) -> str:
    measure = metric_name(*dict.fromkeys(found.score_metric.values()))
    return f"No job measured {measure}, so the methods are not ranked."


def _how_to_score(found: Analysis) -> str:
    measured = {metric for outcome in found.outcomes for metric in outcome.means}
    usable = sorted(measured - {"n_features", "n_train", "n_test", "baseline", "top_k"})
    return f"Set stats.metric to one that was measured: {', '.join(usable)}."


def _one_job(found: Analysis, outcome: JobSummary) -> Finding:
    metric = found.score_metric[outcome.dataset]
    total = count(len(outcome.info.features), "feature")
    using = f"all {total}"
    if outcome.selects:
        kept = mean_count(float(outcome.frequencies.sum()))
        using = f"{kept} of {total}" + (" on average" if len(outcome.cells) > 1 else "")
    if metric not in outcome.means:
        tested = outcome.means.get("n_test")
        why = f"{metric_name(metric)} does not apply here" if tested else "no rows were held out"
        return Finding(
            f"On {outcome.dataset}, {outcome.method} uses {using}.", [f"There is no score: {why}."]
        )

    score = f"{metric_name(metric)} {number(outcome.means[metric], metric)}"
    splits = count(len(outcome.cells), "draw" if outcome.info.fresh_draws else "split")
    detail = f"That is from {splits}"
    if (interval := outcome.interval(metric, found.alpha)) is not None:
        low, high = (number(end, metric) for end in interval)
        detail += f" ({level(found.alpha)} interval {low} to {high})"
    if (guess := outcome.guessing(metric)) is not None:
        detail += f"; guessing scores {number(guess)}"
    return Finding(
        f"On {outcome.dataset}, {outcome.method} scores {score} with {using}.", [f"{detail}."]
    )


def _one_method(found: Analysis, measure: str) -> Finding:
    scored = [(score, o.dataset) for o in found.outcomes if (score := found.score(o)) is not None]
    (low, at_low), (high, at_high) = min(scored), max(scored)
    span = f"from {number(low)} ({at_low}) to {number(high)} ({at_high})"
    if number(low) == number(high):
        span = f"of {number(low)} on {count(len(scored), 'data set')}"
    return Finding(
        f"{found.outcomes[0].method} has {measure} {span}.",
        ["One method is too few for a comparison, so nothing was tested."],
    )


def _one_dataset(found: Analysis, dataset: str, measure: str) -> Finding:
    assert found.comparison is not None
    outcomes = found.by_dataset[dataset]
    ranked = [outcomes[method] for method in found.comparison.mean_ranks]
    if len(ranked) < 2:
        return verdict(found.comparison, measure)
    best, metric = ranked[0], found.score_metric[dataset]
    ranks = found.comparison.mean_ranks
    leaders = [method for method in ranks if ranks[method] == ranks[best.method]]
    headline = (
        f"On {dataset}, {listing(leaders, 3)} {'has' if len(leaders) == 1 else 'share'} the best "
        f"mean {measure} ({number(best.means[metric], metric)})"
    )
    scope = "One data set is too few for Friedman's test, and says nothing of other data."
    leads = [best.lead_over(other.values.get(metric, {}), metric) for other in ranked[1:]]
    if None in leads:
        return Finding(f"{headline}.", ["These splits allow no test of the difference.", scope])

    # The leader was picked after the fact, so the family is every pair, not only its own.
    untested = len(ranked) * (len(ranked) - 1) // 2 - len(leads)
    adjusted = holm([lead.p_value for lead in leads if lead] + [1.0] * untested)
    beaten: list[str] = []
    level_with: list[str] = []
    for other, p in zip(ranked[1:], adjusted, strict=False):
        (beaten if p <= found.alpha else level_with).append(f"{other.method} ({p_phrase(p)})")
    test = "paired t-test" if best.info.fresh_draws else "corrected paired t-test"
    details = []
    if beaten:
        details.append(f"{best.method} is better than {listing(beaten, 5)}.")
    if level_with:
        details.append(
            f"{best.method} was not shown to be better than {listing(level_with, 5, 'or')}. "
            "That does not show that they perform alike."
        )
    details.append(f"The p-values are from the {test} over splits, with Holm's correction. {scope}")
    unscored = []
    if missing := [method for method in outcomes if method not in ranks]:
        unscored = [f"Left out for lacking a complete score: {listing(missing)}."]
    ending = "." if beaten else ", but no difference was shown."
    return Finding(headline + ending, [*details, *unscored])


def _variants_only(found: Analysis, measure: str) -> Finding:
    assert found.comparison is not None
    scores = found.comparison.scores
    if scores.shape[1] < 2 or scores.empty:
        return verdict(found.comparison, measure)
    (name,) = found.blocks
    n = len(found.score_table[scores.columns].dropna())
    means = [f"{method} {number(value)}" for method, value in scores.iloc[0].items()]
    return Finding(
        f"Mean {measure} over {count(n, 'variant')} of {name}, best first: {listing(means, 4)}.",
        [
            "Variants of one data set are not independent, and one data set is too few for "
            "Friedman's test. This order describes them and claims nothing more.",
            *left_out(found.comparison),
        ],
    )


def _caveats(found: Analysis) -> list[str]:
    sentences = []
    if pooled := [block for block, labels in found.blocks.items() if len(labels) > 1]:
        sentences.append(
            "Variants of a data set are not independent, so each of these counts once, by its "
            f"mean over the variants that the methods share: {listing(pooled)}."
        )
    if len(found.score_metrics) > 1:
        sentences.append(
            "The score is accuracy for classes and R² for regression. Ranks are unaffected; "
            "means, Wilcoxon's test and the margin treat the two as one scale."
        )
    return sentences
