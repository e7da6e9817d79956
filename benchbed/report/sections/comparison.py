"""A comparison over data sets, in words and tables."""

from collections.abc import Container, Iterator

from benchbed.analysis.decision import Decision, Pairs
from benchbed.analysis.statistics.comparison import MAX_PAIRED_METHODS, Comparison, Pair
from benchbed.analysis.statistics.friedman import Friedman
from benchbed.metrics import Metric
from benchbed.report.document import Entry, Headline, Table
from benchbed.report.wording import count, gap_note, listing, number, p_number, p_phrase, starred

_KINDS = {
    "exact": "exact",
    "permutation": "by permutation",
    "iman_davenport": "Iman-Davenport",
    "normal": "normal approximation",
}


def verdict(comparison: Comparison, decision: Decision, measure: str) -> Headline:
    """`measure` names what was compared, such as "accuracy"."""
    n, k = comparison.scores.shape
    if decision.p_value is None:
        return Headline(
            "There are too few methods or data sets to test.",
            [
                "A test needs at least two methods with scores on the same two or more data "
                f"sets; this has {count(k, 'method')} on {count(n, 'data set')}.",
                *left_out(comparison),
            ],
        )
    p = f"{p_phrase(decision.p_value)} ({_KINDS[str(decision.p_value_kind)]})"
    words = _two_methods if decision.design == "two_methods" else _many_methods
    headline, *details = words(comparison, decision, measure, p)
    return Headline(
        headline, [*details, *_equivalence(comparison, decision), *left_out(comparison)]
    )


def left_out(comparison: Comparison) -> Iterator[str]:
    if names := listing(comparison.dropped_methods):
        yield f"Left out for lacking a score on too many data sets: {names}."
    if names := listing(comparison.dropped_datasets):
        yield f"Left out because not every method has a score there: {names}."


def _two_methods(comparison: Comparison, decision: Decision, measure: str, p: str) -> Iterator[str]:
    (pair,), over = comparison.pairs, f"over {len(comparison.scores)} data sets"
    if pair.better:
        yield f"{pair.better} is better than {pair.worse} in {measure} {over}."
    else:
        yield f"No difference in {measure} was shown between {pair.first} and {pair.second} {over}."
    yield (
        f"Wilcoxon's signed-rank test: {p}. Before rounding, {pair.first} wins on {pair.wins} and "
        f"loses on {pair.losses}. Two methods are too few for Friedman's test."
    )
    yield from _too_few_for_wilcoxon(comparison, decision)


def _many_methods(
    comparison: Comparison, decision: Decision, measure: str, p: str
) -> Iterator[str]:
    (n, k), leaders = comparison.scores.shape, decision.leaders
    lead = (
        f"{listing(leaders, 3)} {'has' if len(leaders) == 1 else 'share'} the best mean rank "
        f"({comparison.mean_ranks[leaders[0]]:.2f})"
    )
    if not decision.differ:
        yield f"No difference in {measure} was shown among {k} methods on {n} data sets."
        yield f"Friedman test: {p}. {lead}, but chance alone could give that order."
        if "friedman" in decision.datasets_needed:
            yield f"{n} data sets are too few: no result could reach {decision.alpha:g}."
        return
    yield f"The {k} methods differ in {measure} over {n} data sets: {lead}."
    yield f"Friedman test: {p}."
    if not comparison.pairs:
        yield f"Pairs are not tested past {MAX_PAIRED_METHODS} methods."
        return
    yield (
        f"Nemenyi's test (critical difference {comparison.critical_difference:.2f}) "
        f"{_claims(decision.by_nemenyi, comparison)}."
    )
    yield from _too_few_for_wilcoxon(comparison, decision) or [
        f"Wilcoxon's test with Holm's correction {_claims(decision.by_wilcoxon, comparison)}."
    ]
    if rivals := listing(decision.not_beaten, 5, "or"):
        yield f"Neither test shows {leaders[0]} to be better than {rivals}."


def _claims(ordered_pairs: Pairs, comparison: Comparison) -> str:
    beaten: dict[str, list[str]] = {}
    for better, worse in ordered_pairs:
        beaten.setdefault(better, []).append(worse)
    claims = [f"{name} ahead of {listing(rest, 4)}" for name, rest in beaten.items()]
    if len(ordered_pairs) > 6:
        return f"separates {len(ordered_pairs)} of {len(comparison.pairs)} pairs, with {claims[0]}"
    return f"puts {'; '.join(claims)}" if claims else "separates no pair"


def _too_few_for_wilcoxon(comparison: Comparison, decision: Decision) -> list[str]:
    if not (needed := decision.datasets_needed.get("wilcoxon")):
        return []
    test = "Wilcoxon's test" + (" with Holm's correction" if len(comparison.pairs) > 1 else "")
    n = len(comparison.scores)
    return [f"{n} data sets are too few for {test} to separate a pair; it needs {needed}."]


def _equivalence(comparison: Comparison, decision: Decision) -> Iterator[str]:
    margin = f"±{decision.margin:g}"
    if alike := [f"{first} with {second}" for first, second in decision.equivalent]:
        more = f"; and {count(len(alike) - 4, 'more pair')}" if len(alike) > 4 else ""
        yield f"Shown to be equivalent within {margin}: {'; '.join(alike[:4])}{more}."
    elif comparison.pairs and not decision.differ:
        yield (
            "Showing no difference is not showing that there is none: no pair passed the "
            f"equivalence test at a margin of {margin}."
        )
    elif len(decision.by_wilcoxon) < len(comparison.pairs):
        yield f"Other pairs are undecided: none passed the equivalence test at {margin}."


def rank_entries(comparison: Comparison) -> dict[str, Entry]:
    """Each method's mean rank: the best in bold, and marked where a test shows the best better."""
    (first, best), *_ = comparison.mean_ranks.items()
    marks = {
        pair.second: "†" * (pair.better == first) + "‡" * comparison.outranks(pair)
        for pair in comparison.pairs
        if pair.first == first
    }
    return {
        method: Entry(f"{rank:.2f}", strong=rank == best, mark=marks.get(method, ""))
        for method, rank in comparison.mean_ranks.items()
    }


def marks_note(comparison: Comparison) -> str:
    """What the marks of `rank_entries` mean."""
    if not comparison.pairs:
        return "Bold marks the best; no pair was tested."
    tests = "Wilcoxon's signed-rank test"
    if comparison.friedman:
        tests += (
            " with Holm's correction over all pairs, ‡ by Nemenyi's test; both after Friedman's"
        )
    return f"Bold marks the best. † Worse than the best at level {comparison.alpha:g} by {tests}."


def ranks_table(
    comparison: Comparison, measure: str, metric: Metric | None, incomplete: Container[str] = ()
) -> Table:
    averages = comparison.averages
    rows: list[tuple[Entry | str, ...]] = [
        (
            starred(method, incomplete),
            rank,
            *(number(value, metric) for value in averages.loc[method]),
        )
        for method, rank in rank_entries(comparison).items()
    ]
    caption = (
        f"Methods by {measure} ({'lower' if comparison.lower_is_better else 'higher'} is better) "
        f"over {count(len(comparison.scores), 'data set')}. Rank 1 is best. "
    ) + marks_note(comparison)
    caption += gap_note(comparison.mean_ranks, incomplete)
    return Table("ranks", caption, ("Method", "Mean rank", "Mean", "Median"), rows)


def friedman_table(test: Friedman) -> Table:
    forms = [
        ("chi-square", f"{test.statistic:.4f}", test.p_value),
        ("Iman-Davenport F", f"{test.iman_davenport_statistic:.4g}", test.iman_davenport_p_value),
    ]
    if test.permutation_p_value is not None:
        forms.append((_KINDS[test.deciding_kind], "", test.permutation_p_value))
    rows = [
        (name, statistic, Entry(p_number(p, 5), strong=name == forms[-1][0]))
        for name, statistic, p in forms
    ]
    caption = "Friedman's test in each of its forms. The last one decides."
    return Table("friedman", caption, ("Form", "Statistic", "p"), rows)


def pairs_table(comparison: Comparison, metric: Metric | None) -> Table:
    rows = [
        (
            pair.first,
            pair.second,
            number(pair.difference, metric),
            f"{pair.wins}/{pair.ties}/{pair.losses}",
            p_number(pair.nemenyi_p_value),
            p_number(pair.holm_p_value),
            p_number(pair.equivalence_p_value),
            Entry(_conclusion(pair, comparison), strong=pair.better is not None),
        )
        for pair in comparison.pairs
    ]
    return Table(
        "pairs",
        "Each pair of methods. A's wins, ties and losses are counted before rounding, so two "
        "scores that print alike can still be a win or a loss. The p-values of Wilcoxon's test "
        f"and of the equivalence test (margin ±{comparison.margin:g}) carry Holm's correction; "
        f"conclusions are at level {comparison.alpha:g}.",
        ("A", "B", "Mean A - B", "W/T/L", "Nemenyi p", "Wilcoxon p", "Equivalence p", "Conclusion"),
        rows,
        text_columns=(0, 1, 7),
        folded=f"All {len(rows)} pairs" if len(rows) > 15 else "",
    )


def _conclusion(pair: Pair, comparison: Comparison) -> str:
    if pair.better is None and comparison.outranks(pair):
        return "A ranks higher" + (", within the margin" if pair.equivalent else " (Nemenyi only)")
    if pair.better is None:
        return "equivalent" if pair.equivalent else "undecided"
    side = "A" if pair.better == pair.first else "B"
    return f"{side} is better" + (", within the margin" if pair.equivalent else "")
