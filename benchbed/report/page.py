"""report.html for a study: which sections it has, and in what order."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchbed.analysis.study import Analysis, analyse
from benchbed.report.charts.canvas import drawing
from benchbed.report.charts.comparison import comparison_blocks
from benchbed.report.charts.curves import curve_blocks
from benchbed.report.charts.features import frequency_chart, pareto_charts, ranking_chart
from benchbed.report.charts.scores import size_chart, splits_chart
from benchbed.report.document import Block, Code, Section, Table
from benchbed.report.render.html import publish
from benchbed.report.sections.answer import answer
from benchbed.report.sections.conclusion import finding, gaps
from benchbed.report.sections.features import (
    frequency_table,
    interaction_sentences,
    steady_sentence,
)
from benchbed.report.sections.messages import problems, problems_table
from benchbed.report.sections.published import published_tables
from benchbed.report.sections.scores import (
    SELECTION_METRICS,
    blocks_table,
    dataset_table,
    intervals_table,
    measured,
    methods_table,
    metric_table,
    top_k_table,
)
from benchbed.report.wording import capital, count, listing, metric_name, task_name
from benchbed.results.study import Study

_OTHER_SCORES = ("accuracy", "balanced_accuracy", "auc", "r2", "rmse", "spearman")
_MAX_FREQUENCY_TABLES = 50
_MAX_FEATURES = 30
_MAX_OPEN_DATASETS = 5
_GLOSSARY = {
    "fdr": "FDR is the share of selected features that are noise.",
    "recall": "Recall is the share of true features selected; a copy stands in for its original.",
    "null_rate": "The null rate is the share of noise features selected.",
    "top_p": "Top-p recovery is the share of the p true features among the p highest scores.",
    "stability": "Stability (Nogueira's index) is 1 for the same selection on every split and "
    "about 0 for random ones.",
}


def write_report(study: Study, out: Path) -> Path:
    """Write report.html, figures/ and tables/, and return the path of the page."""
    found = analyse(study)
    study = found.study
    contents = {
        "Finding": _opening(found),
        "Comparison": _comparison(found),
        "Curves": curve_blocks(found),
        "Published figures": published_tables(found),
        "Scores": _scores(found),
        "Selection and cost": _selection(found),
        "Selected features": _features(found),
        "Pareto fronts": _fronts(found),
        "Failures and warnings": _problems(found),
        "Data": _data(found),
        "How to reproduce": _reproduction(study),
    }
    with drawing():
        sections = [Section(name, list(filter(None, blocks))) for name, blocks in contents.items()]
    return publish(*_titles(found), sections, out)


def _titles(found: Analysis) -> tuple[str, str]:
    methods, data = count(len(found.by_method), "method"), count(len(found.blocks), "data set")
    title = " on ".join(
        listing(names) if 0 < len(listing(names)) <= 30 else counted
        for names, counted in ((found.by_method, methods), (found.blocks, data))
    )
    if len(found.by_dataset) > len(found.blocks):
        data += f" in {len(found.by_dataset):,} variants"
    cells = count(sum(len(job.cells) for job in found.study.jobs), "cell")
    subtitle = f"{methods}, {data}, {cells} (a cell is one method on one split)"
    return found.study.title or title, subtitle


def _opening(found: Analysis) -> Iterator[Block]:
    for dataset in found.references:
        yield from answer(found, dataset)
        yield from found.study.datasets[dataset].notes
    if not found.answered:
        yield finding(found)
    yield from gaps(found)
    yield from found.study.notes


def _comparison(found: Analysis) -> Iterator[Block]:
    if found.comparison is not None:
        yield from comparison_blocks(found.comparison, metric_name(*found.score_metrics))


def _fronts(found: Analysis) -> Iterator[Block]:
    yield from pareto_charts(found.outcomes)


def _scores(found: Analysis) -> Iterator[Block | None]:
    if len(found.by_dataset) == 1:
        (dataset,) = found.by_dataset
        yield dataset_table(found, dataset, [*_OTHER_SCORES, *SELECTION_METRICS, "fit_seconds"])
        yield _glossary(found)
    elif found.score_metrics:
        if 1 < len(found.blocks) < len(found.by_dataset):
            yield blocks_table(found)
        scores = metric_table(found, None)
        yield replace(scores, folded=f"All {len(scores.rows):,} rows" * (len(scores.rows) > 30))
        for metric in measured(found.outcomes, _OTHER_SCORES):
            if metric not in found.score_metrics:
                yield replace(metric_table(found, metric), folded=capital(metric_name(metric)))
    scored = {o.dataset for o in found.outcomes if found.score(o) is not None}
    if len(scored) == 1:
        yield splits_chart(found, *scored)
    yield intervals_table(found)


def _glossary(found: Analysis) -> str:
    return " ".join(_GLOSSARY[metric] for metric in measured(found.outcomes, _GLOSSARY))


def _selection(found: Analysis) -> Iterator[Block | None]:
    if len(found.by_dataset) > 1:
        metrics = measured(found.outcomes, [*SELECTION_METRICS, "fit_seconds"])
        yield methods_table(found, metrics)
        yield _glossary(found)
        yield size_chart(found)
        for metric in metrics:
            table = metric_table(found, metric)
            title = f"{capital(metric_name(metric))} by data set"
            is_open = len(table.rows) <= 12 and metric in ("n_selected", "fdr", "recall")
            yield replace(table, folded="" if is_open else title)
    else:
        yield size_chart(found)
    yield top_k_table(found)


def _features(found: Analysis) -> Iterator[Block | None]:
    selecting = {
        dataset: chosen
        for dataset, outcomes in found.by_dataset.items()
        if (chosen := [outcome for outcome in outcomes.values() if outcome.selects])
    }
    few = len(selecting) <= _MAX_OPEN_DATASETS
    for dataset, outcomes in list(selecting.items())[:_MAX_FREQUENCY_TABLES]:
        sentences = [line for outcome in outcomes for line in interaction_sentences(outcome)]
        table = frequency_table(outcomes, _MAX_FEATURES)
        chart = frequency_chart(outcomes) if few else None
        if len(selecting) == 1:
            yield from [*map(steady_sentence, outcomes), *sentences]
        elif few:
            yield " ".join([f"On {dataset},", *map(steady_sentence, outcomes), *sentences])
        else:
            table = replace(table, caption=" ".join([table.caption, *sentences]))
        yield chart
        if table.rows:
            folded = f"Selection frequencies on {dataset}" if chart or not few else ""
            yield replace(table, folded=folded)
    if len(selecting) > _MAX_FREQUENCY_TABLES:
        yield f"features.csv has the other {len(selecting) - _MAX_FREQUENCY_TABLES:,} data sets."
    yield ranking_chart(found.outcomes)


def _problems(found: Analysis) -> Iterator[Block]:
    every = problems(found)
    yield problems_table(every) if every else "Every cell succeeded, with no warning."


def _data(found: Analysis) -> Iterator[Block]:
    infos = {label: found.study.datasets[label] for label in found.by_dataset}
    rows = [
        (
            label,
            task_name(info),
            f"{info.n_rows:,}",
            f"{len(info.features):,}",
            str(len(info.roles.true)) if info.roles else "",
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
    for block, labels in found.blocks.items():
        notes = (n for label in labels if label not in found.references for n in infos[label].notes)
        yield from (f"{block}: {note}" for note in dict.fromkeys(notes))


def _reproduction(study: Study) -> Iterator[Block]:
    yield from map(Code, study.commands)
    if study.versions:
        yield f"With {', '.join(f'{name} {number}' for name, number in study.versions.items())}."
    if study.config:
        text = json.dumps(study.config, indent=2, ensure_ascii=False, default=str)
        yield Code(text, folded="Configuration")
