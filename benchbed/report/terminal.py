"""The summary that ends a command: what it holds, and in what order."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rich.console import Console
from rich.text import Text

from benchbed.analysis.analyse import Analysis
from benchbed.analysis.answer import Answer
from benchbed.analysis.jobs import JobResult
from benchbed.report.answer import findings
from benchbed.report.answer.model import saved_sentence
from benchbed.report.answer.sentences import pair_sentence
from benchbed.report.answer.tables import effects_table, others_sentences
from benchbed.report.answer.vocabulary import Vocabulary
from benchbed.report.render.terminal import MAX_ROWS, Printable, fits, narrowed, show, text
from benchbed.report.sections import features, scores
from benchbed.report.sections.calibration import calibration_table
from benchbed.report.sections.conclusion import conclusions, gaps
from benchbed.report.sections.conditions import levels_tables, pooled
from benchbed.report.sections.cost import time_sentence
from benchbed.report.sections.messages import full_text, where
from benchbed.report.sections.published import published_tables
from benchbed.report.sections.standings import families_table, standings_table
from benchbed.report.sections.tuning import tuning_sentence
from benchbed.report.wording import describe, shortened

_MAX_DETAILED_DATASETS = 4
_MAX_DETAILED_JOBS = 20
_MAX_MESSAGES = 8
_MAX_FINDINGS, _MAX_EFFECTS = 10, 16
#: The kinds of metric beside the score. A narrow terminal loses the last ones.
_KINDS = ("sets", "selection", "cost")
_STYLES = {"skipped": "yellow", "warning": "yellow"}


def print_summary(analysis: Analysis, console: Console) -> None:
    """Print the finding, the numbers behind it, and what went wrong."""
    show(_summary(analysis, console.width), console)


def summary_text(analysis: Analysis) -> str:
    """The same as plain text."""
    file = io.StringIO()
    print_summary(analysis, Console(file=file, width=100, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in file.getvalue().strip().splitlines())


def _summary(analysis: Analysis, width: int) -> Iterator[Printable]:
    for answer in analysis.answers:
        yield from _answer(answer, analysis, width)
    yield from conclusions(analysis)
    n_datasets = len(analysis.by_dataset)
    few_jobs = len(analysis.results) <= _MAX_DETAILED_JOBS and not analysis.calibration
    if analysis.calibration:
        yield narrowed(calibration_table(analysis.calibration, analysis.alpha), width)
    if not analysis.answered:
        detailed = n_datasets == 1 or (n_datasets <= _MAX_DETAILED_DATASETS and few_jobs)
        yield from (_each_dataset if detailed else _overview)(analysis, width)
        yield from (narrowed(table, width) for table in levels_tables(analysis))
    if "leaderboard" in analysis.study.config and analysis.standings:
        yield narrowed(standings_table(analysis), width)
    if families := families_table(analysis):
        yield narrowed(families, width)
    yield from _lines(filter(None, [time_sentence(analysis), tuning_sentence(analysis)]))
    yield from _lines(scores.top_k_mismatches(analysis))
    yield from published_tables(analysis)
    yield from _lines(analysis.study.notes)
    yield from _lines(_messages(analysis))


def _answer(answer: Answer, analysis: Analysis, width: int) -> Iterator[Printable]:
    yield findings.answer_headline(answer, len(analysis.answers) > 1, analysis.alpha)
    if answer.findings:
        yield findings.brief_findings_table(answer, _MAX_FINDINGS, width)
    words = Vocabulary.of(answer)
    if estimates := effects_table(words, _MAX_EFFECTS):
        brief = replace(estimates, caption=f"{words.meaning}, with the others held.")
        yield narrowed(brief, width, least=4)
    rest = [
        *(pair_sentence(pair, words) for pair in words.explanation.pairs[:1]),
        *findings.twin_sentences(answer, 2),
        *others_sentences(answer, 4),
        findings.audit_sentence(answer),
        saved_sentence(answer, analysis.alpha),
    ]
    table = f"{findings.table_name(answer)}: {describe(answer.reference.info)}."
    notes = [f"Note: {note}" for note in words.explanation.notes]
    yield from _lines(filter(None, [*rest, *notes, table]))


def _each_dataset(analysis: Analysis, width: int) -> Iterator[Printable]:
    for dataset, results in analysis.by_dataset.items():
        if dataset in analysis.ranking.by_dataset:
            means = scores.dataset_table(analysis.ranking, dataset, *_KINDS)
            yield narrowed(pooled(means, analysis), width)
        selecting = [result for result in results.values() if result.tallied]
        alone = selecting and len(analysis.by_dataset) == 1
        table = features.frequency_table(selecting, 15) if alone else None
        if table and table.rows and fits(table, width):
            yield table
            yield from _lines([*features.steady_sentences(selecting), *_groups(selecting)])
        else:
            yield from _selection_lines(selecting)


def _overview(analysis: Analysis, width: int) -> Iterator[Printable]:
    ranking = analysis.ranking
    if ranking.score_metrics:
        tables = [scores.metric_table(ranking, None, spread) for spread in (True, False)]
        if len(ranking.sources) < len(ranking.by_dataset):
            tables.append(scores.sources_table(ranking))
        fitting = [t for t in tables if len(t.rows) <= MAX_ROWS // 2 and fits(t, width)]
        yield from (pooled(table, analysis) for table in fitting[:1])
    yield narrowed(pooled(scores.methods_table(ranking, *_KINDS), analysis), width)
    yield from _selection_lines([result for result in analysis.results if result.tallied])


def _selection_lines(selecting: Sequence[JobResult]) -> Iterator[Text]:
    if len(selecting) > _MAX_DETAILED_JOBS:
        yield text("The selected features are in the report and in features.csv.")
    elif selecting:
        lines = [features.frequency_line(result, 4) for result in selecting]
        if len(selecting) == 1:
            lines += features.steady_sentences(selecting)
        title = "Selected features, with the share of splits that chose each:"
        yield from _lines([title, *lines, *_groups(selecting)])


def _groups(results: Sequence[JobResult]) -> Iterator[str]:
    for result in results:
        yield from features.set_sentences(result, 3) + features.interaction_sentences(result, 3)


def _messages(analysis: Analysis) -> Iterator[Text]:
    yield from (text(sentence, "bold") for sentence in gaps(analysis))
    names = findings.file_names(analysis)
    for kind in dict.fromkeys(message.kind for message in analysis.messages):
        of_kind = [message for message in analysis.messages if message.kind == kind]
        for message in of_kind[:_MAX_MESSAGES]:
            line = f"{where(message, names)}: {shortened(full_text(message), 500)}"
            yield text(f"{kind}: ", _STYLES.get(kind, "red")) + text(line)
        if len(of_kind) > _MAX_MESSAGES:
            yield text(f"{kind}: {len(of_kind) - _MAX_MESSAGES:,} more in the report.")


def _lines(sentences: Iterable[str | Text]) -> Iterator[Text]:
    if lines := [text(line) if isinstance(line, str) else line for line in sentences]:
        yield Text("\n").join(lines)
