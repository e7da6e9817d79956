"""Methods compared over sizes and downstream models, in words and tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.conditions import Level
from benchbed.report.document import Chart, Entry, Table
from benchbed.report.sections.comparison import marks_note, rank_entries
from benchbed.report.sections.scores import marked, marked_note
from benchbed.report.wording import gap_note, listing, number, p_number, score_label, starred
from benchbed.results.labels import DOWNSTREAM, SIZE

Captioned = TypeVar("Captioned", Table, Chart | None, Table | None)
_OVER = {SIZE: "area under the curve over top_k", DOWNSTREAM: "mean over downstream models"}
_TESTS = {"friedman": "Friedman", "wilcoxon": "Wilcoxon"}


def measure(analysis: Analysis) -> str:
    """What ranks the methods, such as "accuracy (area under the curve over top_k)"."""
    if analysis.at_fdr is not None:
        return f"{score_label(analysis)} at a realised FDR of {analysis.at_fdr:g}"
    over = ", ".join(_OVER[key] for key in analysis.decision.pooled_over)
    return score_label(analysis) + f" ({over})" * bool(over)


def pooled(block: Captioned, analysis: Analysis, apart_from: str = "") -> Captioned:
    """With a caption that says what its numbers are pooled over, if anything."""
    over = [_OVER[key] for key in analysis.decision.pooled_over if key != apart_from]
    if block is not None and analysis.at_fdr is not None:
        note = f" Each method is at its best for a realised FDR of at most {analysis.at_fdr:g}."
        return replace(block, caption=block.caption + note)
    if block is None or not over:
        return block
    return replace(block, caption=f"{block.caption} Each number is the {' and the '.join(over)}.")


def pooling_sentences(analysis: Analysis) -> Iterator[str]:
    if analysis.at_fdr is not None:
        yield (
            "For each kind of problem, each method gets the level or size that gives it the most "
            f"power at a realised FDR of at most {analysis.at_fdr:g}. That choice knows the truth, "
            "which a user of a method that only ranks does not."
        )
    if (conditions := analysis.conditions) is None:
        return
    for key, values in conditions.pooled_over.items():
        shown = listing(map(str, values))
        if not values:
            yield f"The methods share no value of {key}. Sweep the same values for each."
        elif key == SIZE:
            yield (
                f"Each method counts once, by the area under its curve over top_k = {shown}, "
                "divided by the range of top_k."
            )
        else:
            yield f"Each method counts once, by its mean over the downstream models {shown}."
        if constant := listing(conditions.constant[key]):
            yield f"{key} was not swept for {constant}, so one score stands at every value."


def level_sentences(analysis: Analysis) -> Iterator[str]:
    for key, levels in _by_key(analysis).items():
        ahead: dict[str, list[str]] = {}
        for level in levels:
            if leaders := listing(level.ranking.decision.leaders, 2):
                ahead.setdefault(leaders, []).append(_name(level))
        if not ahead:
            continue
        sentence = "; ".join(f"{name} at {listing(at, 5)}" for name, at in ahead.items())
        sentence = f"Ahead by {key}: {sentence}."
        if any(level.ranking.decision.test for level in levels):
            differ = [_name(level) for level in levels if level.ranking.decision.differ]
            sentence += f" A difference was shown at {listing(differ, 5) or 'none of these'}."
        yield sentence


def levels_tables(analysis: Analysis) -> Iterator[Table]:
    """For each condition, the methods by its values: mean ranks, or on one data set, scores."""
    by_rank = len(analysis.sources) > 1
    for key, levels in _by_key(analysis).items():
        if not (columns := {_name(each): c for each in levels if (c := _column(each, by_rank))}):
            continue
        tested = [level.ranking for level in levels if _name(level) in columns]
        overall = analysis.ranking.comparison
        ranked = (method for column in columns.values() for method in column)
        methods = dict.fromkeys([*(overall.mean_ranks if overall else ()), *ranked])
        incomplete = {method for ranking in tested for method in ranking.incomplete}
        rows: list[list[Entry | str]] = [
            [starred(method, incomplete), *(column.get(method, "") for column in columns.values())]
            for method in methods
        ]
        decisions = [ranking.decision for ranking in tested if ranking.decision.test]
        if by_rank:
            comparisons = [each.comparison for each in tested if each.comparison]
            rows.append(["(data sets)", *(str(len(each.scores)) for each in comparisons)])
            if names := dict.fromkeys(_TESTS.get(str(each.test), "t-test") for each in decisions):
                p_values = (p_number(ranking.decision.p_value) for ranking in tested)
                rows.append([f"({' or '.join(names)} p)", *p_values])
            fullest = max(comparisons, key=lambda comparison: len(comparison.pairs))
            caption = f"Mean rank by {score_label(analysis)} at each {key}. {marks_note(fullest)}"
        else:
            caption = f"Mean {score_label(analysis)} at each {key}. Bold marks the best."
            caption += marked_note(decisions)
        if decisions:
            caption += " Each column is tested by itself."
        for other in analysis.decision.pooled_over.keys() - {key}:
            caption += f" A score is the {_OVER[other]}."
        caption += gap_note(methods, incomplete)
        header = [f"k = {name}" if name.isdigit() else name for name in columns]
        yield Table(
            f"{'ranks' if by_rank else 'scores'}-by-{key}", caption, ["Method", *header], rows
        )


def _column(level: Level, by_rank: bool) -> dict[str, Entry]:
    ranking, comparison = level.ranking, level.ranking.comparison
    if comparison is None or not comparison.mean_ranks:
        return {}
    if by_rank:
        return rank_entries(comparison)
    decision, metric = ranking.decision, ranking.metric(ranking.score_metrics[0])
    return {
        method: marked(
            Entry(number(score, metric), strong=method in decision.leaders), method, decision
        )
        for method, score in comparison.scores.iloc[0].items()
    }


def _by_key(analysis: Analysis) -> dict[str, Sequence[Level]]:
    levels = analysis.conditions.levels if analysis.conditions else ()
    return {level.key: [each for each in levels if each.key == level.key] for level in levels}


def _name(level: Level) -> str:
    if level.value is None:
        return "own size" if level.key == SIZE else "default"
    return str(level.value)
