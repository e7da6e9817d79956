"""The sections that the answer for a user's table adds to the page."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.answer import Answer
from benchbed.report.charts import answer as charts
from benchbed.report.charts.canvas import MAX_PANELS
from benchbed.report.document import Block
from benchbed.report.sections import answer as texts
from benchbed.report.sections import effects, hazards, model, procedure
from benchbed.report.wording import listing

_MAX_ROWS = 48
#: Findings past the first figure's are folded, and those past this many are not drawn.
_MAX_DRAWN = 2 * MAX_PANELS
Blocks = Iterator[Block | None]


def answer_opening(answer: Answer, analysis: Analysis) -> Blocks:
    """The first screen, and the table behind it."""
    yield texts.answer_finding(answer, len(analysis.answers) > 1, analysis.alpha)
    if words := effects.output_words(answer):
        yield charts.importance_chart(answer.findings, words)
    notes = [*answer.reference.info.notes, *(words.explanation.notes if words else ())]
    decided = {decision.sentence for decision in answer.reference.info.decisions}
    yield from (f"Note: {note}" for note in notes if note not in decided)
    if answer.findings:
        yield texts.findings_table(answer, _MAX_ROWS)
    yield hazards.hazard_table(answer, _MAX_ROWS)
    yield from texts.twin_sentences(answer, 5)
    yield texts.audit_sentence(answer)


def answer_sections(analysis: Analysis) -> dict[str, Blocks]:
    """By title. With several tables, each one's blocks follow its name."""

    def of_each(blocks_of: Callable[[Answer, Analysis], Blocks]) -> Blocks:
        for answer in analysis.answers:
            blocks = list(filter(None, blocks_of(answer, analysis)))
            if blocks and len(analysis.answers) > 1:
                yield f"For {answer.reference.dataset}:"
            yield from blocks

    return {
        "Effects": of_each(_effects),
        "Other columns": of_each(_others),
        "Prediction": of_each(_prediction),
        "Method": of_each(_method),
    }


def _effects(answer: Answer, analysis: Analysis) -> Blocks:
    if (words := effects.output_words(answer)) is None:
        return
    for start in range(0, min(len(answer.findings), _MAX_DRAWN), MAX_PANELS):
        shown = answer.findings[start : start + MAX_PANELS]
        yield from effects.numbered_sentences(answer, start, start + MAX_PANELS)
        if chart := charts.effects_chart(shown, start + 1, words):
            folded = f"The effects of findings {start + 1} to {start + len(shown)}"
            yield replace(chart, folded=folded if start else "")
    if len(answer.findings) > _MAX_DRAWN:
        yield "summary.json has a sentence for each further finding."
    for pair in words.explanation.pairs:
        yield effects.pair_sentence(pair, words)
        yield charts.pair_chart(pair, words)
    drawn = [set(pair.features) for pair in words.explanation.pairs]
    if rest := [each for each in words.explanation.interactions if set(each) not in drawn]:
        yield f"Also found to act together: {listing((' with '.join(each) for each in rest), 10)}."


def _others(answer: Answer, analysis: Analysis) -> Blocks:
    if (table := texts.others_table(answer, 30)).rows:
        yield table
    if answer.findings and answer.others("none"):
        yield texts.power_sentence(answer)


def _prediction(answer: Answer, analysis: Analysis) -> Blocks:
    if (result := answer.result) is None:
        return
    if answer.metric in result.means:
        yield model.prediction_table(answer, result)
    yield from model.model_sentences(
        answer, result, texts.model_file(answer, analysis), analysis.alpha
    )
    yield from procedure.context_sentences(answer, result)
    words = effects.output_words(answer)
    if words and (thresholds := words.explanation.thresholds):
        yield charts.thresholds_chart(thresholds, words)
        if (table := procedure.thresholds_table(thresholds, words)).rows:
            yield table
    if words and (groups := words.explanation.risk_groups):
        yield charts.survival_chart(groups, hazards.group_names(groups), words)
        yield hazards.risk_table(groups, result.info.target)


def _method(answer: Answer, analysis: Analysis) -> Blocks:
    if answer.result is not None:
        yield procedure.method_paragraph(answer, answer.result, analysis.study.versions)
