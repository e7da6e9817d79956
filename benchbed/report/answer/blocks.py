"""The sections that the answer for a user's table adds to the page."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.answer import Answer
from benchbed.report.answer import charts, findings, model, procedure, sentences, tables
from benchbed.report.answer.forest import forest_plot
from benchbed.report.answer.vocabulary import Vocabulary
from benchbed.report.charts.canvas import MAX_PANELS
from benchbed.report.document import Block
from benchbed.report.wording import listing

_MAX_ROWS = 48
#: Findings past the first figure's are folded, and those past this many are not drawn.
_MAX_DRAWN = 2 * MAX_PANELS
Blocks = Iterator[Block | None]


def answer_opening(answer: Answer, analysis: Analysis) -> Blocks:
    """The first screen, and the tables behind it."""
    words = Vocabulary.of(answer)
    yield findings.answer_headline(answer, len(analysis.answers) > 1, analysis.alpha)
    yield forest_plot(words)
    yield tables.effects_table(words, _MAX_ROWS)
    if answer.findings:
        yield findings.findings_table(answer, _MAX_ROWS)
    yield from findings.twin_sentences(answer, 5)
    yield model.saved_sentence(answer, analysis.alpha)
    yield findings.audit_sentence(answer)
    decided = {decision.sentence for decision in answer.reference.info.decisions}
    notes = [*answer.reference.info.notes, *words.explanation.notes]
    yield from (f"Note: {note}" for note in notes if note not in decided)
    yield tables.long_names_table(words)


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
    words = Vocabulary.of(answer)
    explanation, told = words.explanation, findings.first_covariates(words)
    yield from sentences.finding_sentences(words, findings.FIRST_FINDINGS, _MAX_DRAWN)
    if len(answer.findings) > _MAX_DRAWN:
        yield "summary.json has a sentence for each further finding."
    yield from sentences.covariate_sentences(words, [c for c in words.info.adjust if c not in told])
    leads = [finding.features[0] for finding in explanation.findings]
    drawn = [name for name in [*leads, *words.info.adjust] if name in explanation.curves]
    for start in range(0, min(len(drawn), _MAX_DRAWN), MAX_PANELS):
        chart = charts.curves_chart(drawn[start : start + MAX_PANELS], words)
        yield replace(chart, folded="The curves of further columns" if start else "")
    for pair in explanation.pairs:
        yield sentences.pair_sentence(pair, words)
        yield charts.pair_chart(pair, words)
    pairs = [set(pair.features) for pair in explanation.pairs]
    if rest := [each for each in explanation.interactions if set(each) not in pairs]:
        together = (" with ".join(map(words.name, each)) for each in rest)
        yield f"Also found to act together: {listing(together, 10)}."
    yield charts.importance_chart(words, findings.importance_meaning(words))


def _others(answer: Answer, analysis: Analysis) -> Blocks:
    yield from tables.others_sentences(answer, 10)
    yield tables.others_table(answer)
    if answer.findings and answer.others("undecided"):
        yield findings.power_sentence(answer)


def _prediction(answer: Answer, analysis: Analysis) -> Blocks:
    if (result := answer.result) is None:
        return
    if answer.metric in result.means:
        yield model.prediction_table(answer, result)
    yield from model.model_sentences(
        answer, result, findings.model_file(answer, analysis), analysis.alpha
    )
    yield from procedure.context_sentences(answer, result)
    words = Vocabulary.of(answer)
    yield procedure.classes_table(words)
    if thresholds := words.explanation.thresholds:
        yield charts.thresholds_chart(thresholds, words)
        if (table := procedure.thresholds_table(thresholds, words)).rows:
            yield table
    if groups := words.explanation.risk_groups:
        yield charts.survival_chart(groups, procedure.group_names(groups), words)
        yield procedure.risk_table(groups)


def _method(answer: Answer, analysis: Analysis) -> Blocks:
    if answer.result is not None:
        yield procedure.method_paragraph(answer, answer.result, analysis.study.versions)
