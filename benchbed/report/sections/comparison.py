"""A comparison over data sets, in words and tables. The words claim only what a test showed."""

from collections.abc import Sequence
from math import factorial

from benchbed.analysis.statistics.comparison import MAX_PAIRED_METHODS, Comparison, Pair
from benchbed.analysis.statistics.friedman import Friedman
from benchbed.report.document import Entry, Finding, Table
from benchbed.report.wording import count, listing, number, p_number, p_phrase


def verdict(comparison: Comparison, measure: str) -> Finding:
    """`measure` names what was compared, such as "accuracy"."""
    n, k = comparison.scores.shape
    if n < 2 or k < 2:
        return Finding(
            "There are too few methods or data sets to test.",
            [
                "A test needs at least two methods with scores on the same two or more data "
                f"sets; this has {count(k, 'method')} on {count(n, 'data set')}.",
                *left_out(comparison),
            ],
        )
    test = comparison.friedman
    if test is None:
        headline, details = _two_methods(comparison, measure)
    else:
        headline, details = _many_methods(comparison, test, measure)
    return Finding(headline, [*details, *_equivalence(comparison), *left_out(comparison)])


def left_out(comparison: Comparison) -> list[str]:
    sentences = []
    if comparison.dropped_methods:
        names = listing(comparison.dropped_methods)
        sentences.append(f"Left out for lacking a score on most data sets: {names}.")
    if comparison.dropped_datasets:
        names = listing(comparison.dropped_datasets)
        sentences.append(f"Left out because not every method has a score there: {names}.")
    return sentences


def _two_methods(comparison: Comparison, measure: str) -> tuple[str, list[str]]:
    (pair,) = comparison.pairs
    n = len(comparison.scores)
    if pair.better:
        worse = _other(pair, pair.better)
        headline = f"{pair.better} is better than {worse} in {measure} over {n} data sets."
    else:
        headline = (
            f"No difference in {measure} was shown between {pair.first} and {pair.second} "
            f"over {n} data sets."
        )
    return headline, [
        f"{pair.first} wins on {pair.wins} and loses on {pair.losses} (Wilcoxon's signed-rank "
        f"test, {p_phrase(pair.wilcoxon_p_value)}). Two methods are too few for Friedman's test.",
        *_wilcoxon_is_powerless(comparison),
    ]


def _many_methods(comparison: Comparison, test: Friedman, measure: str) -> tuple[str, list[str]]:
    n, k = comparison.scores.shape
    best_rank = min(comparison.mean_ranks.values())
    leaders = [name for name, rank in comparison.mean_ranks.items() if rank == best_rank]
    lead = f"{listing(leaders, 3)} {'has' if len(leaders) == 1 else 'share'} the best mean rank"
    details = [_friedman_sentence(test, k)]
    if not comparison.methods_differ:
        headline = f"No difference in {measure} was shown among {k} methods on {n} data sets."
        details.append(f"{lead} ({best_rank:.2f}), but chance alone could give that order.")
        if 1 / factorial(k) ** (n - 1) > comparison.alpha:
            details.append(
                f"{n} data sets are too few: no result could reach {comparison.alpha:g}."
            )
        return headline, details

    headline = f"The {k} methods differ in {measure} over {n} data sets: {lead} ({best_rank:.2f})."
    if not comparison.pairs:
        return headline, [*details, f"Pairs are not tested past {MAX_PAIRED_METHODS} methods."]
    by_nemenyi = [(p.first, p.second) for p in comparison.pairs if comparison.outranks(p)]
    by_wilcoxon = [(p.better, _other(p, p.better)) for p in comparison.pairs if p.better]
    details.append(
        f"Nemenyi's test (critical difference {comparison.critical_difference:.2f}) "
        f"{_claims(by_nemenyi, comparison)}."
    )
    details += _wilcoxon_is_powerless(comparison) or [
        f"Wilcoxon's test with Holm's correction {_claims(by_wilcoxon, comparison)}."
    ]
    shown = {*by_nemenyi, *by_wilcoxon}
    rivals = [name for name in list(comparison.mean_ranks)[1:] if (leaders[0], name) not in shown]
    if rivals:
        details.append(
            f"Neither test shows {leaders[0]} to be better than {listing(rivals, 5, 'or')}."
        )
    return headline, details


def _friedman_sentence(test: Friedman, k: int) -> str:
    parts = [
        f"Friedman chi-square = {test.statistic:.4f} with {k - 1} degrees of freedom, "
        + (f"p = {test.p_value:.5f}" if test.p_value >= 1e-4 else p_phrase(test.p_value)),
        f"Iman-Davenport F = {test.iman_davenport_statistic:.4g}, "
        + p_phrase(test.iman_davenport_p_value),
    ]
    if test.permutation_p_value is not None:
        kind = "exact" if test.exact else "permutation"
        parts.append(f"{kind} {p_phrase(test.permutation_p_value)}")
    return "; ".join(parts) + ", which decides."


def _other(pair: Pair, name: str) -> str:
    return pair.second if name == pair.first else pair.first


def _claims(ordered_pairs: Sequence[tuple[str, str]], comparison: Comparison) -> str:
    beaten: dict[str, list[str]] = {}
    for better, worse in ordered_pairs:
        beaten.setdefault(better, []).append(worse)
    claims = [f"{name} ahead of {listing(rest, 4)}" for name, rest in beaten.items()]
    if len(ordered_pairs) > 6:
        return f"separates {len(ordered_pairs)} of {len(comparison.pairs)} pairs, with {claims[0]}"
    return f"puts {'; '.join(claims)}" if claims else "separates no pair"


def _wilcoxon_is_powerless(comparison: Comparison) -> list[str]:
    n, n_pairs = len(comparison.scores), len(comparison.pairs)
    needed = 2
    while n_pairs * 2.0 ** (1 - needed) > comparison.alpha:
        needed += 1
    if n >= needed:
        return []
    test = "Wilcoxon's test" + (" with Holm's correction" if n_pairs > 1 else "")
    return [f"{n} data sets are too few for {test} to separate a pair; it needs {needed}."]


def _equivalence(comparison: Comparison) -> list[str]:
    margin = f"±{comparison.margin:g}"
    alike = [f"{p.first} with {p.second}" for p in comparison.pairs if p.equivalent]
    if alike:
        more = f"; and {count(len(alike) - 4, 'more pair')}" if len(alike) > 4 else ""
        return [f"Shown to be equivalent within {margin}: {'; '.join(alike[:4])}{more}."]
    if comparison.pairs and not comparison.methods_differ and not comparison.pairs[0].better:
        return [
            "Showing no difference is not showing that there is none: no pair passed the "
            f"equivalence test at a margin of {margin}."
        ]
    if any(pair.better is None for pair in comparison.pairs):
        return [f"Other pairs are undecided: none passed the equivalence test at {margin}."]
    return []


def ranks_table(comparison: Comparison, measure: str) -> Table:
    scores = comparison.scores
    rows = [
        (method, f"{rank:.2f}", number(scores[method].mean()), number(scores[method].median()))
        for method, rank in comparison.mean_ranks.items()
    ]
    direction = "lower" if comparison.lower_is_better else "higher"
    caption = (
        f"Methods by {measure} ({direction} is better) over {count(len(scores), 'data set')}. "
        "Rank 1 is best."
    )
    return Table("ranks", caption, ("Method", "Mean rank", "Mean", "Median"), rows)


def pairs_table(comparison: Comparison) -> Table:
    n = len(comparison.scores)
    rows = [
        (
            pair.first,
            pair.second,
            number(pair.difference),
            f"{pair.wins}/{n - pair.wins - pair.losses}/{pair.losses}",
            p_number(pair.nemenyi_p_value),
            p_number(pair.holm_p_value),
            p_number(pair.equivalence_p_value),
            Entry(_conclusion(pair, comparison), strong=pair.better is not None),
        )
        for pair in comparison.pairs
    ]
    return Table(
        "pairs",
        "Each pair of methods, with wins, ties and losses of A. The p-values of Wilcoxon's test "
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
