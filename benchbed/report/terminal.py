"""The summary that ends a command."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from benchbed.analysis.study import Analysis, JobSummary, analyse
from benchbed.report.document import Entry, Finding, Table
from benchbed.report.sections.answer import answer
from benchbed.report.sections.conclusion import finding, gaps
from benchbed.report.sections.features import (
    frequency_line,
    frequency_table,
    interaction_sentences,
    steady_sentence,
)
from benchbed.report.sections.messages import problems
from benchbed.report.sections.published import published_tables
from benchbed.report.sections.scores import (
    blocks_table,
    dataset_table,
    methods_table,
    metric_table,
    top_k_mismatches,
)
from benchbed.report.wording import printable, shortened
from benchbed.results.study import Study

MAX_ROWS = 50
_MAX_DETAILED_DATASETS = 4
_MAX_DETAILED_JOBS = 20
_MAX_MESSAGES = 8
#: In order of importance: a narrow terminal loses the last ones.
_EXTRAS = ("n_selected", "fdr", "recall", "stability", "fit_seconds", "null_rate", "top_p")
_STYLES = {"failed": "red", "skipped": "yellow", "warning": "yellow"}

Printable = Finding | Table | Text


def print_summary(study: Study, console: Console) -> None:
    """Print the finding, the numbers behind it, and what went wrong."""
    show(_summary(analyse(study), console.width), console)


def show(blocks: Iterable[Printable], console: Console) -> None:
    for block in blocks:
        console.print()
        if isinstance(block, Finding):
            console.print(_text(block.headline, "bold"))
            for detail in block.details:
                console.print(_text(detail))
        elif isinstance(block, Table):
            console.print(_text(block.caption, "dim"))
            console.print(_rich_table(block))
            if len(block.rows) > MAX_ROWS:
                console.print(_text(f"The report has {len(block.rows) - MAX_ROWS:,} more rows."))
        else:
            console.print(block)


def _fits(table: Table, width: int) -> bool:
    columns = zip(table.header, *table.rows[:MAX_ROWS], strict=True)
    return sum(max(cell_len(str(cell)) for cell in column) + 3 for column in columns) - 3 <= width


def _summary(found: Analysis, width: int) -> Iterator[Printable]:
    for dataset in found.references:
        yield from answer(found, dataset)
    if not found.answered:
        yield finding(found)
        few = len(found.by_dataset) <= _MAX_DETAILED_DATASETS
        if few and (len(found.outcomes) <= _MAX_DETAILED_JOBS or len(found.by_dataset) == 1):
            yield from _each_dataset(found, width)
        else:
            yield from _overview(found, width)
    yield from _lines(top_k_mismatches(found))
    yield from published_tables(found)
    yield from _lines(found.study.notes)
    yield from _problems(found)


def _each_dataset(found: Analysis, width: int) -> Iterator[Printable]:
    for dataset, outcomes in found.by_dataset.items():
        yield _narrowed(dataset_table(found, dataset, _EXTRAS), width)
        selecting = [outcome for outcome in outcomes.values() if outcome.selects]
        table = frequency_table(selecting, 15) if selecting and len(found.by_dataset) == 1 else None
        if table and table.rows and _fits(table, width):
            yield table
            yield from _lines([*map(steady_sentence, selecting), *_interactions(selecting)])
        else:
            yield from _selection_lines(selecting)


def _overview(found: Analysis, width: int) -> Iterator[Printable]:
    if found.score_metrics:
        tables = [metric_table(found, None), metric_table(found, None, spread=False)]
        if len(found.blocks) < len(found.by_dataset):
            tables.append(blocks_table(found))
        yield from [t for t in tables if len(t.rows) <= MAX_ROWS // 2 and _fits(t, width)][:1]
    yield _narrowed(methods_table(found, _EXTRAS), width)
    yield from _selection_lines([outcome for outcome in found.outcomes if outcome.selects])


def _selection_lines(selecting: Sequence[JobSummary]) -> Iterator[Text]:
    if len(selecting) > _MAX_DETAILED_JOBS:
        yield _text("The selected features are in the report and in features.csv.")
    elif selecting:
        lines = [frequency_line(outcome, 4) for outcome in selecting]
        if len(selecting) == 1:
            lines.append(steady_sentence(selecting[0]))
        title = "Selected features, with the share of splits that chose each:"
        yield from _lines([title, *lines, *_interactions(selecting)])


def _interactions(outcomes: Sequence[JobSummary]) -> list[str]:
    return [line for outcome in outcomes for line in interaction_sentences(outcome, 3)]


def _narrowed(table: Table, width: int) -> Table:
    while len(table.header) > 3 and not _fits(table, width):
        table = replace(table, header=table.header[:-1], rows=[row[:-1] for row in table.rows])
    return table


def _problems(found: Analysis) -> Iterator[Text]:
    lines = [_text(sentence, "bold") for sentence in gaps(found)]
    every = problems(found)
    for kind, style in _STYLES.items():
        of_kind = [problem for problem in every if problem.kind == kind]
        for problem in of_kind[:_MAX_MESSAGES]:
            message = f"{problem.method} on {problem.where}: {shortened(problem.text, 500)}"
            lines.append(_text(f"{kind}: ", style) + _text(message))
        if len(of_kind) > _MAX_MESSAGES:
            lines.append(_text(f"{kind}: {len(of_kind) - _MAX_MESSAGES:,} more in the report."))
    if lines:
        yield Text("\n").join(lines)


def _lines(sentences: Iterable[str]) -> Iterator[Text]:
    if lines := [_text(sentence) for sentence in sentences]:
        yield Text("\n").join(lines)


def _text(text: str, style: str = "") -> Text:
    """A Text is never read as markup or emoji codes."""
    return Text.assemble((printable(text), style))


def _rich_table(table: Table) -> rich.table.Table:
    drawn = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for at, heading in enumerate(table.header):
        words = at in table.text_columns
        drawn.add_column(
            _text(heading), justify="left" if words else "right", overflow="fold", no_wrap=not words
        )
    for row in table.entries[:MAX_ROWS]:
        drawn.add_row(*map(_cell, row))
    return drawn


def _cell(entry: Entry) -> Text:
    return _text(str(entry), "red" if entry.gap else "bold" if entry.strong else "")
