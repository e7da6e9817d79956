"""The opening words of a report: what the analysis decided about the methods."""

from collections.abc import Iterator

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.decision import Decision
from benchbed.analysis.ranking import Ranking
from benchbed.analysis.statistics.comparison import Comparison
from benchbed.report.answer.findings import answer_headline
from benchbed.report.document import Headline
from benchbed.report.sections.calibration import calibration_finding
from benchbed.report.sections.comparison import left_out, verdict
from benchbed.report.sections.conditions import level_sentences, measure, pooling_sentences
from benchbed.report.sections.places import place_finding
from benchbed.report.sections.standings import control_sentences
from benchbed.report.sections.tuning import optimism
from benchbed.report.wording import (
    count,
    level,
    listing,
    mean_count,
    number,
    p_phrase,
    score_label,
    starred,
)
from benchbed.results.study import status_words


def conclusions(analysis: Analysis) -> Iterator[Headline]:
    """What the study shows of its methods."""
    if analysis.calibration:
        yield calibration_finding(analysis.calibration, analysis.alpha)
    yield from (place_finding(place, analysis) for place in analysis.places)
    if not analysis.answered:
        said = _methods(analysis)
        details = [*said.details, *pooling_sentences(analysis), *level_sentences(analysis)]
        yield Headline(said.headline, [*details, *control_sentences(analysis)])
    if analysis.decision.optimistic:
        yield optimism(analysis.decision)


def headline(analysis: Analysis) -> str:
    named = len(analysis.answers) > 1
    answers = [answer_headline(answer, named, analysis.alpha) for answer in analysis.answers]
    headlines = [block.headline for block in [*answers, *conclusions(analysis)]]
    return " ".join([*headlines, *gaps(analysis)])


def gaps(analysis: Analysis) -> Iterator[str]:
    """A sentence on the cells without a result, if there are any."""
    statuses = analysis.statuses
    if parts := [f"{n:,} {status_words(s)}" for s, n in sorted(statuses.items()) if s != "ok"]:
        names = dict.fromkeys(r.job.method.name for r in analysis.results if not r.complete)
        yield (
            f"Of {count(statuses.total(), 'cell')}, {listing(parts)}. The scores of "
            f"{listing(names, 5)} are marked *: means cover the splits that succeeded, and a job "
            "with a gap takes no part in a comparison."
        )


def _methods(analysis: Analysis) -> Headline:
    ranking = analysis.ranking
    design, comparison = analysis.decision.design, ranking.comparison
    if design == "too_few" and comparison is None:
        return Headline("The methods were not run alike, so they are not ranked.")
    if design == "no_result":
        return Headline("There is no result: no split succeeded.")
    if design == "no_score":
        return _no_score(analysis)
    if design == "one_job":
        return _one_job(ranking)
    if comparison is None:
        return _one_method(ranking)
    if design == "one_dataset":
        return _one_dataset(analysis, comparison)
    if design == "variants":
        return _variants(analysis, comparison)
    said = verdict(comparison, ranking.decision, measure(analysis))
    return Headline(said.headline, [*said.details, *_caveats(analysis)])


def _no_score(analysis: Analysis) -> Headline:
    wanted = dict.fromkeys(analysis.metric(name).label for name in analysis.score_metric.values())
    usable = ", ".join(sorted(analysis.measured("prediction", "selection", "sets", "cost")))
    return Headline(
        f"No job measured {' or '.join(wanted)}, so the methods are not ranked.",
        [f"Set stats.metric to one that was measured: {usable}."],
    )


def _one_job(analysis: Ranking) -> Headline:
    (result,) = analysis.scored or analysis.results
    metric, subject = result.metric(result.score_metric), f"On {result.dataset}, {result.method}"
    total = count(len(result.info.features), "feature")
    using = f"all {total}"
    if result.selects:
        kept = mean_count(float(result.frequencies.sum()))
        using = f"{kept} of {total}" + (" on average" if len(result.cells) > 1 else "")
    if result.score is None:
        untested = metric.kind == "prediction" and not result.means.get("n_test")
        why = "no rows were held out" if untested else f"{metric.label} does not apply here"
        return Headline(f"{subject} uses {using}.", [f"There is no score: {why}."])

    splits = count(len(result.cells), "draw" if result.info.fresh_draws else "split")
    detail = f"That is from {splits}"
    if (interval := result.interval(metric.name, analysis.alpha)) is not None:
        low, high = (number(end, metric) for end in interval)
        detail += f" ({level(analysis.alpha)} interval {low} to {high})"
    if (guess := result.guessing(metric.name)) is not None:
        detail += f"; guessing scores {number(guess, metric)}"
    score = f"{metric.label} {number(result.score, metric)}{'' if result.complete else '*'}"
    return Headline(f"{subject} scores {score} with {using}.", [f"{detail}."])


def _one_method(analysis: Ranking) -> Headline:
    ends = sorted(analysis.scored, key=lambda result: (result.score, result.dataset))
    low, high = (number(r.score, r.metric(r.score_metric)) for r in (ends[0], ends[-1]))
    span = f"from {low} ({ends[0].dataset}) to {high} ({ends[-1].dataset})"
    if low == high:
        span = f"of {low} on {count(len(ends), 'data set')}"
    return Headline(
        f"{ends[0].method} has {score_label(analysis)} {span}.",
        ["One method is too few for a comparison, so nothing was tested."],
    )


def _one_dataset(analysis: Analysis, comparison: Comparison) -> Headline:
    decision, dataset = analysis.decision, analysis.ranking.scored[0].dataset
    leaders, best = decision.leaders, analysis.ranking.by_dataset[dataset][decision.leaders[0]]
    metric = best.metric(best.score_metric)
    lead = (
        f"On {dataset}, {listing(leaders, 3)} {'has' if len(leaders) == 1 else 'share'} the best "
        f"mean {measure(analysis)} ({number(best.score, metric)})"
    )
    scope = "One data set is too few for Friedman's test, and says nothing of other data."
    if decision.test is None:
        return Headline(f"{lead}.", ["These splits allow no test of the difference.", scope])

    details = list(_leads(decision))
    test = "paired t-test" if decision.test == "paired_t" else "corrected paired t-test"
    details.append(f"The p-values are from the {test} over splits, with Holm's correction. {scope}")
    if missing := listing(comparison.dropped_methods):
        details.append(f"Left out for lacking a complete score: {missing}.")
    return Headline(lead + ("." if decision.differ else ", but no difference was shown."), details)


def _leads(decision: Decision) -> Iterator[str]:
    """What the tests of the leader against each other method showed."""
    best = decision.leaders[0]
    tested = {name: f"{name} ({p_phrase(p)})" for name, p in decision.leader_p_values.items()}
    if beaten := listing((tested[name] for name in decision.beaten), 5):
        yield f"{best} is better than {beaten}."
    if rivals := listing((tested[name] for name in decision.not_beaten), 5, "or"):
        yield (
            f"{best} was not shown to be better than {rivals}. "
            "That does not show that they perform alike."
        )


def _variants(analysis: Analysis, comparison: Comparison) -> Headline:
    (name,), scores = analysis.sources, comparison.scores
    variants = count(len(analysis.ranking.score_table[scores.columns].dropna()), "variant")
    metric = analysis.metric(analysis.score_metrics[0])
    means = [
        f"{starred(method, analysis.ranking.incomplete)} {number(value, metric)}"
        for method, value in scores.iloc[0].items()
    ]
    details = [
        "Variants of one data set are not independent, and one data set is too few for "
        "Friedman's test. This order describes them and claims nothing more."
    ]
    if analysis.decision.test:
        details = [
            *_leads(analysis.decision),
            "The p-values are from the paired t-test over draws, of each draw's mean over the "
            "variants, with Holm's correction. They say nothing of one variant, or of other data.",
        ]
    return Headline(
        f"Mean {measure(analysis)} over {variants} of {name}, best first: {listing(means, 4)}.",
        [*details, *left_out(comparison)],
    )


def _caveats(analysis: Analysis) -> Iterator[str]:
    for best in analysis.standings[:1]:
        if analysis.decision.leaders and best.method not in analysis.decision.leaders:
            yield f"{best.method} has the highest rating, which leaves no method out."
    for subset in analysis.ranking.subsets:
        if subset.comparison and len(subset.sources) > 1:
            said = verdict(subset.comparison, subset.decision, score_label(analysis)).headline
            yield f"On a subset that more methods have: {said}"
    if analysis.calibration and analysis.at_fdr is None:
        yield "This order takes no account of whether a method keeps the requested rate."
    if pooled := [source for source, labels in analysis.sources.items() if len(labels) > 1]:
        yield (
            "Variants of a data set are not independent, so each of these counts once, by its "
            f"mean over the variants that the methods share: {listing(pooled)}."
        )
    if len(analysis.score_metrics) > 1:
        yield (
            f"The score is {score_label(analysis)}, by the data set. Ranks are unaffected; "
            "means, Wilcoxon's test and the margin treat them as one scale."
        )
