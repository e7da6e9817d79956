"""report.html for a study: which sections it has, and in what order."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from benchbed.analysis.analyse import Analysis, analyse
from benchbed.analysis.ranking import Ranking
from benchbed.report.answer.blocks import answer_opening, answer_sections
from benchbed.report.answer.findings import file_names, table_name
from benchbed.report.charts.calibration import calibration_charts
from benchbed.report.charts.canvas import drawing
from benchbed.report.charts.curves import curve_charts
from benchbed.report.charts.features import frequency_chart, ranking_chart
from benchbed.report.charts.pareto import pareto_charts
from benchbed.report.charts.power import power_charts
from benchbed.report.charts.scores import size_chart, splits_chart
from benchbed.report.charts.standings import standings_chart
from benchbed.report.comparison import score_against_time, study_comparison
from benchbed.report.document import Block, Chart, Code, Headline, Section, Table
from benchbed.report.render.html import page_text, write_page
from benchbed.report.render.latex import Paper
from benchbed.report.sections import features, scores
from benchbed.report.sections.calibration import calibration_table
from benchbed.report.sections.conclusion import conclusions, gaps
from benchbed.report.sections.conditions import pooled
from benchbed.report.sections.messages import messages_table
from benchbed.report.sections.published import published_tables
from benchbed.report.sections.standings import families_table, standings_table
from benchbed.report.sections.tuning import tuning_tables
from benchbed.report.wording import capital, count, listing
from benchbed.results.labels import with_display_names
from benchbed.results.study import Study

_MAX_FREQUENCY_TABLES = 50
_MAX_FEATURES = 30
_MAX_OPEN_DATASETS = 5
#: The kinds of metric that describe a selection and its cost.
_SELECTION = ("sets", "selection", "cost")


def write_report(analysis: Analysis, folder: Path) -> Path:
    """Write report.html, figures/ and tables/, and return the path of the page."""
    paper = Paper(**analysis.study.config.get("paper", {}))
    if paper.names:
        analysis = analyse(with_display_names(analysis.study, paper.names))
    return write_page(*_titles(analysis), _sections(analysis), folder, paper)


def embedded_report(analysis: Analysis) -> str:
    """The same page, to be shown inside another. It writes nothing."""
    return page_text(*_titles(analysis), _sections(analysis), embedded=True)


def _sections(analysis: Analysis) -> list[Section]:
    # An answer says all that the splits show of one method, unless the truth is known.
    infos = analysis.study.datasets.values()
    brief = analysis.answered and not any(info.roles or info.roles_vary for info in infos)
    contents: dict[str, Iterable[Block | None]] = {
        "Finding": _opening(analysis),
        **answer_sections(analysis),
        "Calibration": _calibration(analysis),
        "Comparison": chain(_standings(analysis), study_comparison(analysis)),
        "Curves": curve_charts(analysis),
        "Published figures": published_tables(analysis),
        "Scores": () if brief else _scores(analysis),
        "Selection and cost": [scores.top_k_table(analysis)] if brief else _selection(analysis),
        "Tuning": tuning_tables(analysis),
        "Selected features": [ranking_chart(analysis.results)] if brief else _features(analysis),
        "Pareto fronts": pareto_charts(analysis.results),
        "Failures and warnings": _messages(analysis),
        "Data": _data(analysis),
        "How to reproduce": _reproduction(analysis.study),
    }
    with drawing(pdf=not analysis.answered or "paper" in analysis.study.config):
        sections = {name: list(filter(None, blocks)) for name, blocks in contents.items()}
        if not analysis.answers:
            _lead_with_a_chart(sections, analysis)
    return [Section(name, blocks) for name, blocks in sections.items()]


def _lead_with_a_chart(sections: dict[str, list[Block]], analysis: Analysis) -> None:
    """Put the chart that answers the study's question, for all methods, after the finding."""
    names = ("Calibration", *["Comparison"] * bool(analysis.standings), "Curves", "Scores")
    blocks = (block for name in names for block in sections[name])
    chart = next((b for b in blocks if isinstance(b, Chart) and not b.folded), None)
    first, *rest = sections["Finding"]
    if chart is not None and isinstance(first, Headline):
        for each in sections.values():
            each[:] = [block for block in each if block is not chart]
        # The rest of the details would push the chart off the first screen.
        brief = replace(first, details=first.details[:1])
        sections["Finding"] = [brief, chart, *first.details[1:], *rest]


def _titles(analysis: Analysis) -> tuple[str, str]:
    if len(analysis.answers) == len(analysis.by_dataset) == 1:
        [answer] = analysis.answers
        info = answer.reference.info
        size = f"{count(info.n_rows, 'row')}, {count(len(info.features), 'column')}"
        return (
            analysis.study.title or f"What matters for {info.target} in {table_name(answer)}",
            f"{size}, {info.task.label}, by {listing(analysis.by_method, 4)}",
        )
    methods = count(len(compared := analysis.ranking.by_method), "method")
    data = count(len(analysis.sources), "data set")
    title = " on ".join(
        listing(names) if 0 < len(listing(names)) <= 30 else counted
        for names, counted in ((compared, methods), (analysis.sources, data))
    )
    if len(analysis.by_dataset) > len(analysis.sources):
        data += f" in {len(analysis.by_dataset):,} variants"
    cells = count(analysis.statuses.total(), "cell")
    subtitle = f"{methods}, {data}, {cells} (a cell is one method on one split)"
    return analysis.study.title or title, subtitle


def _opening(analysis: Analysis) -> Iterator[Block | None]:
    for answer in analysis.answers:
        yield from answer_opening(answer, analysis)
    yield from conclusions(analysis)
    yield from gaps(analysis)
    yield from analysis.study.notes


def _calibration(analysis: Analysis) -> Iterator[Block]:
    power = power_charts(analysis)
    if analysis.at_fdr is not None:
        yield from islice(power, 1)
    if analysis.calibration:
        yield from calibration_charts(analysis)
        yield calibration_table(analysis.calibration, analysis.alpha)
    yield from power


def _standings(analysis: Analysis) -> Iterator[Block | None]:
    if analysis.standings:
        yield standings_chart(analysis)
        yield replace(standings_table(analysis), folded="The ratings as a table")
        yield families_table(analysis)


def _scores(analysis: Analysis) -> Iterator[Block | None]:
    ranking = analysis.ranking
    yield from (pooled(table, analysis) for table in _score_tables(ranking))
    if len(scored := {result.dataset for result in ranking.scored}) == 1:
        yield pooled(splits_chart(analysis, *scored), analysis)
    yield pooled(scores.intervals_table(ranking), analysis)
    if analysis.conditions and analysis.scored:
        yield replace(scores.jobs_table(analysis), folded="The score of every job")


def _score_tables(ranking: Ranking) -> Iterator[Table]:
    if len(ranking.by_dataset) == 1:
        (dataset,) = ranking.by_dataset
        if ranking.scored or ranking.measured("prediction"):
            yield scores.dataset_table(ranking, dataset, "prediction")
        return
    if ranking.scored:
        if 1 < len(ranking.sources) < len(ranking.by_dataset):
            yield scores.sources_table(ranking)
        table = scores.metric_table(ranking, None)
        yield replace(table, folded=f"All {len(table.rows):,} rows" * (len(table.rows) > 30))
    for name in ranking.measured("prediction"):
        if name not in ranking.score_metrics:
            title = capital(ranking.metric(name).label)
            yield replace(scores.metric_table(ranking, name), folded=title)


def _selection(analysis: Analysis) -> Iterator[Block | None]:
    ranking = analysis.ranking
    names, several = ranking.measured(*_SELECTION), len(analysis.by_dataset) > 1
    if several:
        yield pooled(scores.methods_table(ranking, *_SELECTION), analysis)
    else:
        each = analysis if analysis.conditions else ranking
        yield replace(scores.dataset_table(each, *each.by_dataset, *_SELECTION), name="selection")
    yield scores.glossary(analysis, names)
    yield size_chart(analysis)
    yield from score_against_time(analysis)
    for at, name in enumerate(names * several):
        table, metric = scores.metric_table(ranking, name), analysis.metric(name)
        title = f"{capital(metric.label)} by data set"
        is_open = len(table.rows) <= 12 and at < 3 and (metric.is_count or metric.kind != "cost")
        yield pooled(replace(table, folded="" if is_open else title), analysis)
    yield scores.top_k_table(analysis)


def _features(analysis: Analysis) -> Iterator[Block | None]:
    selecting = {
        dataset: chosen
        for dataset, results in analysis.by_dataset.items()
        if (chosen := [result for result in results.values() if result.tallied])
    }
    few = len(selecting) <= _MAX_OPEN_DATASETS
    for dataset, results in list(selecting.items())[:_MAX_FREQUENCY_TABLES]:
        sentences = [line for result in results for line in features.interaction_sentences(result)]
        table = features.frequency_table(results, _MAX_FEATURES)
        chart = frequency_chart(results) if few else None
        if len(selecting) == 1:
            yield from [*features.steady_sentences(results), *sentences]
        elif few:
            said = [*features.steady_sentences(results), *sentences]
            yield " ".join([f"On {dataset},", *said]) if said else None
        else:
            table = replace(table, caption=" ".join([table.caption, *sentences]))
        yield chart
        if table.rows:
            folded = f"Selection frequencies on {dataset}" if chart or not few else ""
            yield replace(table, folded=folded)
        if (sets := features.sets_table(results, _MAX_FEATURES)).rows:
            is_open = few and len(sets.rows) <= _MAX_FEATURES
            yield replace(sets, folded="" if is_open else f"Sets found on {dataset}")
    if len(selecting) > _MAX_FREQUENCY_TABLES:
        yield f"features.csv has the other {len(selecting) - _MAX_FREQUENCY_TABLES:,} data sets."
    yield ranking_chart(analysis.results)


def _messages(analysis: Analysis) -> Iterator[Block]:
    messages = analysis.messages
    if messages:
        yield messages_table(messages, file_names(analysis))
    elif any(answer.explanation and answer.explanation.notes for answer in analysis.answers):
        yield "Every cell succeeded. The notes under the answer are from the fit on all rows."
    else:
        yield "Every cell succeeded, with no warning."


def _data(analysis: Analysis) -> Iterator[Block]:
    infos = {label: analysis.study.datasets[label] for label in analysis.by_dataset}
    rows = [
        (
            file_names(analysis).get(label, label),
            info.task.label,
            f"{info.n_rows:,}",
            f"{len(info.features):,}",
            str(len(info.roles.true)) if info.roles else "by draw" * info.roles_vary,
            "fresh draws" if info.fresh_draws else "one table",
        )
        for label, info in infos.items()
    ]
    yield Table(
        "datasets",
        "The data sets. True features are known only where the data were made for the purpose.",
        ("Data set", "Task", "Rows", "Features", "True", "Splits come from"),
        rows,
        text_columns=(0, 1, 5),
        folded=f"All {len(rows):,} data sets" if len(rows) > 20 else "",
    )
    for source, labels in analysis.sources.items():
        notes = (n for each in labels if each not in analysis.references for n in infos[each].notes)
        yield from (f"{source}: {note}" for note in dict.fromkeys(notes))


def _reproduction(study: Study) -> Iterator[Block]:
    yield from map(Code, study.commands)
    if study.versions:
        yield f"With {', '.join(f'{name} {number}' for name, number in study.versions.items())}."
    if study.config:
        text = json.dumps(study.config, indent=2, ensure_ascii=False, default=str)
        yield Code(text, folded="Configuration")
